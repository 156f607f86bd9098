"""The answer to a request to predict."""

from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np

from demur.bundle.decisions import NO_CLASS, REASON_NAMES
from demur.rejection.arrays import Floats
from demur.store import results
from demur.store.idempotency import Replay
from demur.store.ids import Veil
from demur.store.models import StoredBundle


@dataclass(slots=True)
class Answer:
    bundle: StoredBundle
    policy: str  # JSON
    request: str  # the id as users see it
    queued: bool
    results: bytes
    probabilities: Floats | None  # if asked for; contiguous. NaN where the model has none, or they were erased

    def decisions(self) -> list[dict[str, Any]]:
        """Each as `describe` words it, which a call per decision would make the dearest step of a large request.

        A confidence may be NaN and probabilities are numpy rows: orjson writes the one as null, and the other as is.
        """
        classes, request, queued = self.bundle.classes, self.request, self.queued
        decisions = [
            {
                "id": f"{request}-{i}",
                "outcome": "rejected" if reason else "accepted",
                "label": None if reason else classes[suggestion],
                "suggestion": None if suggestion == NO_CLASS else classes[suggestion],
                "confidence": confidence,
                "reason": REASON_NAMES[reason],
                "queued": queued and reason > 0,
            }
            for i, (reason, suggestion, confidence, _, _, _) in enumerate(results.fields(self.results))
        ]
        if (shares := self.probabilities) is not None:
            for i, decision in enumerate(decisions):
                row = shares[i]
                decision["probabilities"] = None if isnan(row[0]) else row
        return decisions


def replayed(replay: Replay, veil: Veil) -> Answer:
    kept, packed = replay.probabilities, replay.results
    probabilities = None if kept is None else np.frombuffer(kept, "<f8").reshape(results.count(packed), -1)
    queued = results.count_flag(packed, results.QUEUED) > 0
    return Answer(replay.bundle, replay.policy, veil.request(replay.request), queued, packed, probabilities)
