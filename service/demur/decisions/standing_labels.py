"""Reading the labels that stand for many decisions at once, and waiting for those that are pending."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import Field

from demur.auth.roles import Principal
from demur.auth.scopes import Scope
from demur.db.async_database import AsyncDatabase
from demur.db.database import Transaction
from demur.decisions.reading import Located, locate_all
from demur.decisions.shapes import Status
from demur.long_polls import Disconnected, LongPolls
from demur.records import machine_labels
from demur.records.ids import IdMask
from demur.shapes import LONGEST_WAIT_SECONDS, RequestBody, ResponseBody

_MOST_IDS = 5_000  # These fit in a body of 256 KiB.


class LabelsQuestion(RequestBody):
    ids: list[Annotated[str, Field(max_length=200)]] = Field(max_length=_MOST_IDS, fail_fast=True)
    wait_seconds: float = Field(0, ge=0, le=LONGEST_WAIT_SECONDS, description="How long to wait until none is pending.")


class StandingLabel(ResponseBody):
    id: str
    status: Status
    label: str | None


class LabelsAnswer(ResponseBody):
    labels: list[StandingLabel] = Field(description="In the order of `ids`.")
    unknown: list[str] = Field(description="Ids that are not this caller's decisions.")


class StandingLabels:
    """Ids come in masked, and go out masked."""

    def __init__(self, database: AsyncDatabase, polls: LongPolls, mask: IdMask) -> None:
        self._database, self._polls, self._mask = database, polls, mask

    async def wait_for(self, who: Principal, asked: LabelsQuestion, left: Disconnected) -> LabelsAnswer:
        stored = {public: self._mask(public) for public in asked.ids}
        found = await self._database.read(read, list(stored.values()), who.scope)
        pending = sorted(decision for decision, (status, _) in found.items() if status == "pending")

        async def settled() -> bool:
            # One open review is reason enough to wait on, so most polls read only the newest, which is judged last.
            if not await self._database.read(_pending, pending[-1:]):
                pending[:] = sorted(await self._database.read(_pending, pending))
            return not pending

        if pending and asked.wait_seconds:
            await self._polls.until(settled, asked.wait_seconds, who, left)
            found = await self._database.read(read, list(stored.values()), who.scope)

        answer = LabelsAnswer(labels=[], unknown=[])
        for public in asked.ids:
            if standing := found.get(stored[public]):
                answer.labels.append(StandingLabel(id=public, status=standing[0], label=standing[1]))
            else:
                answer.unknown.append(public)
        return answer


def read(tx: Transaction, decisions: Sequence[str], scope: Scope) -> dict[str, tuple[Status, str | None]]:
    """Each decision's status and label. One outside the scope is left out, as if it did not exist."""
    return of(tx, locate_all(tx, decisions, scope))


def of(tx: Transaction, located: Iterable[Located]) -> dict[str, tuple[Status, str | None]]:
    by_model = {found.id: (found.bundle, found.result.label) for found in located}
    query = "SELECT decision, label FROM labels WHERE source <> 'feedback' AND decision IN (...)"
    by_people: dict[str, int] = dict(tx.run_in(query, list(by_model)))
    unlabelled = [decision for decision, (_, label) in by_model.items() if label is None and decision not in by_people]
    given = {decision: own.label for decision, own in machine_labels.of_all(tx, unlabelled).items()} | by_people
    pending = _pending(tx, [decision for decision in unlabelled if decision not in given])
    found: dict[str, tuple[Status, str | None]] = {}
    for decision, (bundle, label) in by_model.items():
        name = bundle.class_name(given.get(decision, label))
        found[decision] = "decided" if name is not None else "pending" if decision in pending else "unanswered", name
    return found


def _pending(tx: Transaction, decisions: Sequence[str]) -> set[str]:
    rows = tx.run_in("SELECT decision, kind, settled_at FROM reviews WHERE decision IN (...)", decisions)
    return {decision for decision, kind, settled_at in rows if kind == "review" and settled_at is None}
