"""What reviewers and admins do with the queue."""

from demur.errors import InvalidInput
from demur.serving.access import Principal
from demur.serving.metrics import Metrics
from demur.serving.threads import Store
from demur.serving.waiting import Gone, Waiting
from demur.store import claiming, leases, queue
from demur.store.leases import Lease
from demur.store.reviews import State


class Reviewing:
    def __init__(self, store: Store, metrics: Metrics, waiting: Waiting) -> None:
        self._store, self._metrics, self._waiting = store, metrics, waiting

    async def claim(
        self,
        who: Principal,
        reviewer: str | None,
        model: str | None,
        limit: int,
        lease_seconds: float | None,
        wait_seconds: float,
        gone: Gone,
    ) -> list[claiming.Claimed]:
        """With a key, the reviewer's name is the key's."""
        name = who.name or reviewer
        if not name:
            raise InvalidInput("is required while the service has no keys", "reviewer")
        return await self._waiting.until(
            lambda: self._store.write(claiming.claim, name, model, limit, lease_seconds), wait_seconds, gone
        )

    async def resolve(self, who: Principal, review: str, lease: str, label: str, note: str | None) -> State:
        state, new_label = await self._store.write(leases.give_verdict, _lease(who, review, lease), label, note)
        self._metrics.count_labels([new_label])
        return state

    async def renew(self, who: Principal, review: str, lease: str, lease_seconds: float | None) -> float:
        return await self._store.write(leases.renew, _lease(who, review, lease), lease_seconds)

    async def release(self, who: Principal, review: str, lease: str, note: str | None) -> None:
        await self._store.write(leases.release, _lease(who, review, lease), note)

    async def escalate(self, who: Principal, review: str, lease: str, note: str | None) -> None:
        await self._store.write(leases.escalate, _lease(who, review, lease), note)

    async def page(
        self, model: str | None, state: State, limit: int, cursor: str | None
    ) -> tuple[list[queue.Listed], str | None]:
        return await self._store.read(queue.page, model, state, limit, cursor)


def _lease(who: Principal, review: str, token: str) -> Lease:
    return Lease(review, token, who.owner)
