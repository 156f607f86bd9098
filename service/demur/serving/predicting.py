"""Predict: check a request, and have it decided and stored."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from demur.bundle.manifest import Manifest
from demur.errors import DemurError, Unavailable
from demur.rejection.policy import Policy
from demur.serving.answers import Answer, replayed
from demur.serving.catalog import Catalog
from demur.serving.threads import Store, Threads
from demur.serving.turnstile import Turn
from demur.store import idempotency
from demur.store.idempotency import Key
from demur.store.ids import Veil
from demur.store.recording import NewRequest

T = TypeVar("T")

_SOLVING_SECONDS = 30.0
_MOST_WAITING_TO_SOLVE = 256


@dataclass(slots=True)
class Prediction:
    """A request to predict, as any protocol's handler hands it over."""

    caller: str
    model: str
    version: int | None
    # Or, where only the features say how to read what was sent, a function that gives the instances and contexts.
    instances: Sequence[object] | Callable[[Manifest], tuple[Sequence[object], Sequence[bytes] | None]]
    policy: Policy | None = None
    contexts: Sequence[bytes] | None = None  # JSON
    priority: int = 0
    probabilities: bool = False
    key: Key | None = None


class Predicting:
    def __init__(self, catalog: Catalog, store: Store, veil: Veil) -> None:
        self._catalog, self._store, self._veil = catalog, store, veil
        # One thread of its own: whoever sends new policies waits only for others who do.
        self._solver = Threads("solve", 1, _SOLVING_SECONDS, "the policy was not solved in time; send it again")
        self._solving = 0

    async def predict(self, request: Prediction, turn: Turn) -> Answer:
        """The answer, after it was committed."""
        try:
            lane = await self._catalog.lane(request.model, request.version)
            model, policy = lane.model, request.policy
            terms = lane.terms.ready(policy)
            given, contexts = request.instances, request.contexts
            if callable(given):
                given, contexts = given(model.bundle.manifest)
            instances = model.bundle.parser.parse(given)
            if terms is None:
                turn.end()  # other callers must not wait for this one's policy
                terms = lane.terms.of(policy, await self.solve(partial(model.bundle.rule, policy or model.policy)))
        except DemurError:
            # A retry gets its first answer, even if the model has since changed so that it would now be refused.
            if request.key and (replay := await self._store.read(idempotency.replay, request.key, time.time())):
                return replayed(replay, self._veil)
            raise
        new = NewRequest(request.caller, terms.stored, b"", instances.rows, contexts, request.priority, request.key)
        return await lane.submit(new, instances, terms.rule, request.probabilities)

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
