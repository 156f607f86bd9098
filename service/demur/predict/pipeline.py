"""The steps of a prediction, in order. Every protocol goes through `Pipeline.predict`.

admit → decode → snapshot → prepare → [in a batch: score → rule → commit] → encode

Texts and pictures are scored ahead of the batch, in the model's `ContentQueue`.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol, TypeVar

from demur.auth.roles import Principal
from demur.bundle.bundle import Bundle
from demur.bundle.folder import Model
from demur.bundle.instances import Instances
from demur.bundle.manifest import Manifest
from demur.bundle.runtimes import SlowRuntime
from demur.db.async_database import AsyncDatabase
from demur.errors import DemurError
from demur.live.promise import LivePromise
from demur.predict.admission import LARGE_BYTES, NO_PERMIT, Admission
from demur.predict.answers import Decided
from demur.predict.batcher import Batcher
from demur.predict.content_queue import SMALL_BYTES, ContentQueue
from demur.predict.policy_cache import PolicyCache
from demur.predict.recording import NewRequest
from demur.predict.solver import Solver
from demur.quality.monitor import Monitor
from demur.records import attachments, idempotency, payloads
from demur.records.ids import IdMask
from demur.records.references import References
from demur.registry.catalog import Catalog
from demur.rejection.policy import Policy
from demur.reviews import routing

Response = TypeVar("Response", covariant=True)

_ALL_LARGE_BYTES = 16 << 20  # Bounds the decoded bodies of all models together.


class Prediction(Protocol[Response]):
    """A decoded request. Protocols differ only in how they make one, and in its two methods."""

    policy: Policy | None
    priority: int
    queue: str | None
    due_seconds: float | None
    references: References | None  # Read it after `take_instances`, which may set it.
    wants_probabilities: bool

    def take_instances(self, manifest: Manifest) -> tuple[Sequence[object], Sequence[bytes] | None]:
        """Hands over the instances, and the JSON of each one's context. Tensors cannot be read without the features."""

    def encode(self, decided: Decided) -> Response: ...


@dataclass(frozen=True)
class Snapshot:
    """One version under one set of settings. A request keeps its snapshot to the end, even if the model is reloaded."""

    model: Model
    admission: Admission
    policies: PolicyCache
    batcher: Batcher
    monitor: Monitor
    live: LivePromise | None  # Only the served version has one.

    @cached_property
    def content(self) -> ContentQueue | None:
        runtime = self.model.bundle.runtime
        return ContentQueue(self.model.name, runtime) if isinstance(runtime, SlowRuntime) else None


class Pipeline:
    def __init__(self, catalog: Catalog[Snapshot], solver: Solver, database: AsyncDatabase, mask: IdMask) -> None:
        self._catalog, self._solver, self._database, self._mask = catalog, solver, database, mask
        self._large_bodies = Admission("the service", exempt_bytes=LARGE_BYTES, capacity_bytes=_ALL_LARGE_BYTES)

    async def predict(
        self,
        who: Principal,
        model: str,
        version: int | None,
        key: idempotency.Key | None,
        body_size: int,
        decode: Callable[[], Prediction[Response]],
    ) -> Response:
        """Returns only after the decisions are committed."""
        served = self._catalog.served(model)
        permit = await served.admission.enter(body_size) if served else NO_PERMIT
        large_body_permit = NO_PERMIT
        try:
            if body_size > LARGE_BYTES:
                large_body_permit = await self._large_bodies.enter(body_size)
            prediction = decode()
            try:
                snapshot, policy = await self._catalog.get(model, version), prediction.policy
                queue = routing.queue_for(who.scope, model, prediction.queue)
                bundle, solved = snapshot.model.bundle, snapshot.policies.get(policy)
                if (content := snapshot.content) and (body_size > SMALL_BYTES or content.has_images):
                    # Scoring this much may outlast a caller's patience, and its retry must not start the work again.
                    if answer := await self._first_answer(key):
                        return prediction.encode(answer)
                    instances, sent, contexts, large = await asyncio.to_thread(_prepare, bundle, prediction)
                else:
                    instances, sent, contexts, large = _prepare(bundle, prediction)
                if solved is None:
                    permit.release()  # Other requests must not wait while this one's policy is solved.
                    rule = await self._solver.run(partial(snapshot.policies.solve, policy))
                    solved = snapshot.policies.add(policy, rule)
                if content:
                    permit.release()  # The queue has limits of its own.
                    large_body_permit.release()
                    instances.scores, instances.contents = await content.score(instances, body_size), {}
            except DemurError:
                # A retry gets its first answer, even if the model has changed since and would now refuse it.
                if answer := await self._first_answer(key):
                    return prediction.encode(answer)
                raise
            request = NewRequest(
                who.name, solved.stored, b"", sent, contexts, prediction.priority, key,
                prediction.references, queue, prediction.due_seconds, large,
            )  # fmt: skip
            decided = await snapshot.batcher.submit(request, instances, solved, prediction.wants_probabilities)
            return prediction.encode(decided)
        finally:
            permit.release()
            large_body_permit.release()

    async def _first_answer(self, key: idempotency.Key | None) -> Decided | None:
        if key is None:
            return None
        first = await self._database.predictions.read(idempotency.first_answer, key, time.time())
        return Decided.repeating(first, self._mask) if first else None


def _prepare(
    bundle: Bundle, prediction: Prediction[object]
) -> tuple[Instances, list[bytes], Sequence[bytes] | None, Sequence[attachments.Attachment]]:
    """Checks the instances, and serialises them for storing. Their Python objects, which are large, are freed here."""
    given, contexts = prediction.take_instances(bundle.manifest)
    instances = bundle.runtime.prepare(given)
    rows, large = attachments.detach(instances.rows, bundle.manifest) if instances.contents else (instances.rows, ())
    sent, instances.rows = payloads.serialise(rows), ()
    return instances, sent, contexts, large
