"""Predict: check a request, have it decided and stored, and word the answer."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import orjson

from demur.bundle.decisions import describe
from demur.errors import DemurError, Unavailable
from demur.rejection.arrays import Floats
from demur.rejection.policy import Policy
from demur.serving.catalog import Catalog
from demur.serving.lane import Decided, Job
from demur.serving.threads import Store, Threads
from demur.serving.turnstile import Turn
from demur.store import idempotency
from demur.store.idempotency import Key, Replay
from demur.store.ids import Veil, decision_id
from demur.store.models import StoredBundle

T = TypeVar("T")

_SOLVING_SECONDS = 30.0
_MOST_WAITING_TO_SOLVE = 256


@dataclass(slots=True)
class Prediction:
    """A request to predict, as any protocol's handler hands it over."""

    caller: str
    model: str
    version: int | None
    instances: Sequence[object]
    policy: Policy | None = None
    contexts: Sequence[Any] | None = None
    priority: int = 0
    probabilities: bool = False
    key: Key | None = None


class Predicting:
    def __init__(self, catalog: Catalog, store: Store, veil: Veil) -> None:
        self._catalog, self._store, self._veil = catalog, store, veil
        # One thread of its own: whoever sends new policies waits only for others who do.
        self._solver = Threads("solve", 1, _SOLVING_SECONDS, "the policy was not solved in time; send it again")
        self._solving = 0

    async def predict(self, request: Prediction, turn: Turn) -> dict[str, Any]:
        """The answer, after it was committed. Probabilities in it are numpy rows."""
        try:
            lane = await self._catalog.lane(request.model, request.version)
            model = lane.model
            if request.policy:
                model.settings.check_request_policy(request.policy, model.bundle.manifest.classes)
            policy = request.policy or model.policy
            instances = model.bundle.parser.parse(request.instances)
            rule = model.bundle.ready_rule(policy)
            if rule is None:
                turn.end()  # other callers must not wait for this one's policy
                rule = await self.solve(lambda: model.bundle.rule(policy))
        except DemurError:
            # A retry gets its first answer, even if the model has since changed so that it would now be refused.
            if request.key and (replay := await self._store.read(idempotency.replay, request.key, time.time())):
                return _replayed(replay, self._veil)
            raise
        job = Job(
            request.caller,
            instances,
            request.contexts,
            request.priority,
            policy,
            rule,
            request.key,
            request.probabilities,
        )
        outcome = await lane.submit(job)
        if not isinstance(outcome, Decided):
            return _replayed(outcome, self._veil)
        probabilities = outcome.probabilities if request.probabilities else None
        stored_id, queued = outcome.stored
        return _answer(
            lane.stored, policy.text, self._veil.request(stored_id), queued, outcome.decisions, probabilities
        )

    async def solve(self, work: Callable[[], T]) -> T:
        """Run a search of the calibration rows off the event loop."""
        if self._solving >= _MOST_WAITING_TO_SOLVE:
            raise Unavailable("too many new policies are waiting to be solved")
        self._solving += 1
        try:
            return await self._solver.run(work)
        finally:
            self._solving -= 1

    def close(self) -> None:
        self._solver.close()


def _replayed(replay: Replay, veil: Veil) -> dict[str, Any]:
    kept, results = replay.probabilities, replay.results
    probabilities = None if kept is None else np.frombuffer(kept, "<f8").reshape(len(results), -1)
    queued = any(result.queued for result in results)
    request = veil.request(replay.request)
    return _answer(replay.bundle, replay.policy, request, queued, [r[:4] for r in results], probabilities)


def _answer(
    bundle: StoredBundle,
    policy: str,
    request: str,
    queued: bool,
    results: Sequence[tuple[int, int, float, bool]],
    probabilities: Floats | None,
) -> dict[str, Any]:
    decisions = [
        {
            "id": decision_id(request, i),
            **describe(reason, suggestion, confidence, bundle.classes),
            "queued": queued and reason > 0,
        }
        for i, (reason, suggestion, confidence, _) in enumerate(results)
    ]
    if probabilities is not None:
        for decision, row in zip(decisions, np.ascontiguousarray(probabilities), strict=True):
            decision["probabilities"] = row if row[0] == row[0] else None  # NaN: there are none
    return {"model": bundle.model, "version": bundle.version, "policy": orjson.loads(policy), "decisions": decisions}
