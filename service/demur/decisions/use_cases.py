"""What callers and admins do with a stored decision. Ids come in masked, and go out masked."""

from demur.auth.roles import Principal, Role
from demur.db.async_database import AsyncDatabase
from demur.db.database import Transaction
from demur.decisions import correcting, erasure, reading, standing_labels
from demur.decisions.feedback_requests import FeedbackRequests
from demur.decisions.finding import listing
from demur.decisions.finding.filters import Filters
from demur.decisions.images import Images
from demur.decisions.shapes import (
    CorrectQuestion,
    DecisionsAnswer,
    LabelsAnswer,
    LabelsQuestion,
    StandingLabel,
    StoredDecision,
)
from demur.long_polls import Disconnected, LongPolls
from demur.metrics import Metrics
from demur.records.ids import IdMask

_ERASED_AT_ONCE = 10


class Decisions:
    def __init__(self, database: AsyncDatabase, metrics: Metrics, polls: LongPolls, mask: IdMask) -> None:
        self._database, self._metrics, self._polls, self._mask = database, metrics, polls, mask
        self.feedback = FeedbackRequests(database, metrics, mask)
        self.images = Images(database, mask)

    async def read(self, who: Principal, decision: str, images: bool = True) -> StoredDecision:
        # While the service is open, whoever reads a decision may also be the one who audits it.
        sees_audits = who.role is Role.ADMIN and bool(who.name)
        found = await self._database.read(reading.read, self._mask(decision), who.scope, sees_audits, images)
        return found.model_copy(update={"id": decision})

    async def wait_for(
        self, who: Principal, decision: str, seconds: float, left: Disconnected, images: bool = True
    ) -> StoredDecision:
        async def settled() -> bool:
            return not await self._database.read(reading.is_pending, self._mask(decision))

        found = await self.read(who, decision, images)
        if found.status == "pending" and seconds and await self._polls.until(settled, seconds, who, left):
            return await self.read(who, decision, images)
        return found

    async def wait_for_labels(self, who: Principal, asked: LabelsQuestion, left: Disconnected) -> LabelsAnswer:
        stored = {public: self._mask(public) for public in asked.ids}
        found = await self._database.read(standing_labels.read, list(stored.values()), who.scope)
        pending = sorted(decision for decision, (status, _) in found.items() if status == "pending")

        async def settled() -> bool:
            # One open review is reason enough to wait on, so most polls read only the newest, which is judged last.
            if not await self._database.read(standing_labels.pending, pending[-1:]):
                pending[:] = sorted(await self._database.read(standing_labels.pending, pending))
            return not pending

        if pending and asked.wait_seconds:
            await self._polls.until(settled, asked.wait_seconds, who, left)
            found = await self._database.read(standing_labels.read, list(stored.values()), who.scope)

        answer = LabelsAnswer(labels=[], unknown=[])
        for public in asked.ids:
            if stored[public] in found:
                status, label = found[stored[public]]
                answer.labels.append(StandingLabel(id=public, status=status, label=label))
            else:
                answer.unknown.append(public)
        return answer

    async def page(
        self, who: Principal, model: str | None, caller: str | None, filters: Filters, limit: int, cursor: str | None
    ) -> DecisionsAnswer:
        def read(tx: Transaction) -> DecisionsAnswer:
            scope, mask = listing.narrowed(tx, who.scope, model, caller), self._mask
            found, following = listing.page(tx, mask, scope, filters, limit, cursor and mask(cursor))
            for decision in found:
                decision.id = mask(decision.id)
            return DecisionsAnswer(decisions=found, next_cursor=following and mask(following))

        return await self._database.read(read)

    async def cancel(self, who: Principal, decision: str) -> StoredDecision:
        await self._database.write(correcting.cancel, self._mask(decision), who.scope, who.name)
        return await self.read(who, decision)

    async def erase(self, who: Principal, decision: str) -> StoredDecision:
        await self._database.write(erasure.erase, self._mask(decision), who.scope, who.name)
        return await self.read(who, decision)

    async def erase_by_reference(self, who: Principal, model: str | None, caller: str | None, reference: str) -> int:
        """Erases a few in each transaction. If it fails halfway, the same call erases the rest."""
        scope, filters = await self._database.read(listing.narrowed, who.scope, model, caller), Filters(reference)
        erased, cursor = 0, None
        while True:
            found, cursor = await self._database.read(listing.page, self._mask, scope, filters, 1000, cursor)
            for start in range(0, len(found), _ERASED_AT_ONCE):
                part = [decision.id for decision in found[start : start + _ERASED_AT_ONCE]]
                erased += await self._database.write(erasure.erase_all, part, scope, who.name)
            if cursor is None:
                return erased

    async def correct(
        self, who: Principal, decision: str, question: CorrectQuestion, images: bool = True
    ) -> StoredDecision:
        correction = (who.name, question.label, question.note, question.revision)
        new_label = await self._database.write(correcting.correct, self._mask(decision), who.scope, *correction)
        self._metrics.count_labels([new_label])
        return await self.read(who, decision, images)
