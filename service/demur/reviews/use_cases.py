"""What reviewers and admins do with the queue. Ids come in masked, and go out masked."""

from dataclasses import replace
from functools import partial
from typing import TypeVar

from demur.auth.roles import Principal, Role
from demur.db.async_database import AsyncDatabase
from demur.errors import InvalidInput
from demur.long_polls import Disconnected, LongPolls
from demur.metrics import Metrics
from demur.records.ids import IdMask
from demur.reviews import claiming, leases, listing, queue
from demur.reviews.batcher import VerdictBatcher
from demur.reviews.leases import Lease, Verdict
from demur.reviews.lifecycle import State
from demur.reviews.shapes import Case, ClaimedReview, ClaimQuestion, Queue, ReviewsAnswer

AnyCase = TypeVar("AnyCase", bound=Case)


class Reviews:
    def __init__(self, database: AsyncDatabase, metrics: Metrics, polls: LongPolls, mask: IdMask) -> None:
        self._database, self._metrics, self._polls, self._mask = database, metrics, polls, mask
        self._verdicts = VerdictBatcher(database)

    async def claim(self, who: Principal, asked: ClaimQuestion, left: Disconnected) -> list[ClaimedReview]:
        if not (name := who.name or asked.reviewer):
            raise InvalidInput("is required while the service has no keys", "reviewer")
        claim = partial(
            claiming.claim,
            scope=who.scope.in_queue(asked.queue),
            reviewer=name,
            model=asked.model,
            limit=asked.limit,
            lease_seconds=asked.lease_seconds,
            claim_id=asked.claim_id,
            resume=asked.resume,
            machine=who.machine,
            images=asked.images,
        )
        return self._masked(await self._polls.until(lambda: self._database.write(claim), asked.wait_seconds, who, left))

    async def resolve(self, who: Principal, review: str, lease: str, label: str, note: str | None) -> State:
        state, new_label = await self._verdicts.give(Verdict(self._lease(who, review, lease), label, note))
        self._metrics.count_labels([new_label])
        return state

    async def renew(self, who: Principal, review: str, lease: str, lease_seconds: float | None) -> float:
        return await self._database.write(leases.renew, self._lease(who, review, lease), lease_seconds)

    async def release(self, who: Principal, review: str, lease: str, note: str | None, keep_place: bool) -> State:
        return await self._database.write(leases.release, self._lease(who, review, lease), note, keep_place)

    async def escalate(self, who: Principal, review: str, lease: str, note: str | None) -> State:
        if who.machine:  # The next step up from a machine is a person.
            return await self.release(who, review, lease, note, keep_place=False)
        await self._database.write(leases.escalate, self._lease(who, review, lease), note)
        return "escalated"

    async def page(
        self,
        who: Principal,
        model: str | None,
        state: State,
        limit: int,
        cursor: str | None,
        in_queue: str | None,
        overdue: bool,
    ) -> ReviewsAnswer:
        scope, after = who.scope.in_queue(in_queue), cursor and self._mask(cursor)
        listed, cursor = await self._database.read(listing.page, scope, model, state, limit, after, overdue)
        return ReviewsAnswer(reviews=self._masked(listed), next_cursor=cursor and self._mask(cursor))

    async def queues(self, who: Principal, reviewer: str | None) -> list[Queue]:
        name, monitors = who.name or reviewer or "", who.may(Role.MONITOR)
        # While the service is open, whoever gives a reviewer's name is taken for one.
        blind = not (monitors or who.machine) if who.name else bool(reviewer)
        found = await self._database.read(queue.lengths, who.scope, name, monitors, blind, who.machine)
        if monitors or not who.may_somewhere(Role.MONITOR):
            return found
        # A person who monitors some models, and only reviews others, gets a monitor's counts for the first.
        monitored = replace(who.scope, models=who.acting_as(Role.MONITOR).models)
        real = {each.model: each for each in await self._database.read(queue.lengths, monitored, name, True)}
        return [real.get(each.model, each) for each in found]

    def _lease(self, who: Principal, review: str, token: str) -> Lease:
        return Lease(self._mask(review), token, who.scope)

    def _masked(self, cases: list[AnyCase]) -> list[AnyCase]:
        return [case.model_copy(update={"id": self._mask(case.id)}) for case in cases]
