"""The answer to a request to predict. Probabilities in it are numpy rows, which orjson writes without a copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from demur.bundle.decisions import describe
from demur.rejection.arrays import Floats
from demur.store.idempotency import Replay
from demur.store.ids import Veil, decision_id
from demur.store.models import StoredBundle

Answer = dict[str, Any]


def worded(
    bundle: StoredBundle,
    policy: str,
    request: str,
    queued: bool,
    results: Sequence[tuple[int, int, float, bool]],
    probabilities: Floats | None,
) -> Answer:
    """`request` is the id as users see it, and `probabilities` must be contiguous."""
    decisions = [
        {
            "id": decision_id(request, i),
            **describe(reason, suggestion, confidence, bundle.classes),
            "queued": queued and reason > 0,
        }
        for i, (reason, suggestion, confidence, _) in enumerate(results)
    ]
    if probabilities is not None:
        for i, decision in enumerate(decisions):
            decision["probabilities"] = None if decision["confidence"] is None else probabilities[i]
    return {"model": bundle.model, "version": bundle.version, "policy": orjson.loads(policy), "decisions": decisions}


def replayed(replay: Replay, veil: Veil) -> Answer:
    kept, results = replay.probabilities, replay.results
    probabilities = None if kept is None else np.frombuffer(kept, "<f8").reshape(len(results), -1)
    queued = any(result.queued for result in results)
    request = veil.request(replay.request)
    answer = worded(replay.bundle, replay.policy, request, queued, [result[:4] for result in results], probabilities)
    if probabilities is not None:
        for erased in np.flatnonzero(np.isnan(probabilities[:, 0])):
            answer["decisions"][erased]["probabilities"] = None
    return answer
