"""One snapshot's part in keeping a promise: counting its decisions, taking steps, and following other workers."""

import asyncio
from typing import NamedTuple

from demur.bundle.folder import Model
from demur.bundle.live import audit_plan, control_of
from demur.db.async_database import AsyncDatabase
from demur.db.database import Transaction
from demur.live import points
from demur.live.storage import Storage
from demur.records import live_inbox
from demur.registry.bundles import StoredBundle
from demur.rejection.live.cases import CASE
from demur.rejection.live.control import STEP_ROWS, Progress
from demur.rejection.rules import Rule
from demur.reviews.audits import paced_rate

# A step that uses labels costs as much as fifteen small requests, and under such load its labels come thousands of
# decisions later anyway. So it waits for this many decisions for each request in the batch.
_DECISIONS_PER_CALLER = 10


class PromiseStep(NamedTuple):
    number: int
    progress: Progress  # Nothing changes it any more.


class LivePromise:
    """Requests read `rule` and `audit_plan`. Both change only after the step that they come from has committed."""

    rule: Rule
    audit_plan: tuple[float, float]
    latest: PromiseStep

    def __init__(self, model: Model, bundle: StoredBundle, database: AsyncDatabase, traffic: dict[str, float]) -> None:
        self.model, self._bundle, self._database, self._accepted_last_day = model, bundle, database, traffic
        self.control = control_of(model.bundle, model.policy, model.settings)
        self._storage = Storage(bundle, model.policy, self.control)
        self.id = self._storage.promise
        self._uncounted = 0
        self._searching = asyncio.Lock()

    async def open(self) -> None:
        await self._database.predictions.write(self._storage.open)
        self.latest = PromiseStep(*await self._database.predictions.read(self._storage.load))
        self._plan_audits()
        await self._find_rule()

    def count(self, tx: Transaction, first_request: str, cases: bytes, requests: int) -> PromiseStep | None:
        """Enters a batch in its own transaction. When a step is due, it shares that commit. Pass it to `adopt` then."""
        new = live_inbox.NewDecisions(first_request, self._bundle.id, cases)
        self._uncounted += len(cases) // CASE.itemsize
        due_after = max(STEP_ROWS, _DECISIONS_PER_CALLER * requests) if self.control.excess.uses_labels else STEP_ROWS
        if self._uncounted >= due_after and (step := self._step(tx, wait=False, new=new)):
            return step
        live_inbox.add_decisions(tx, self.id, new)
        return None

    def adopt(self, step: PromiseStep) -> None:
        """A rule that needs a search is left to `catch_up`, so that no request waits for one."""
        if step.number > self.latest.number:
            self.latest = step
            self._plan_audits()
            if not self.control.tracker.slow_rule:
                self.rule = self.control.rule(step.progress)

    async def catch_up(self) -> None:
        """Counts what no batch has counted, such as labels that came since the last one, and follows other workers."""
        waiting, step = await self._database.read(self._look)
        if step := await self._database.write(self._step, wait=True) if waiting else step:
            self.adopt(step)
        if self.control.tracker.slow_rule:
            await self._find_rule()

    def audit_rate_now(self) -> float:
        return min(self.audit_plan[0], self._affordable_rate())

    def _affordable_rate(self) -> float:
        return paced_rate(1, self.model.settings.audits_per_day, self._accepted_last_day[self.model.name])

    def _look(self, tx: Transaction) -> tuple[bool, PromiseStep | None]:
        if live_inbox.has_entries(tx, self.id):
            return True, None
        return False, PromiseStep(*self._storage.load(tx)) if self._storage.steps(tx) > self.latest.number else None

    def _step(self, tx: Transaction, wait: bool, new: live_inbox.NewDecisions | None = None) -> PromiseStep | None:
        if not self._storage.lock(tx, wait):
            return None
        control, (number, progress), self._uncounted = self.control, self._storage.load(tx), 0
        if not (entries := live_inbox.take(tx, self.id, new)):
            return PromiseStep(number, progress)
        affordable, before = self._affordable_rate(), progress.account.decisions
        for bundle, cases, labels in entries:
            if labels is None:
                control.add_decisions(progress, cases, bundle == self._bundle.id, affordable)
            else:
                control.add_labels(progress, cases, labels[:, 0], labels[:, 1], bundle == self._bundle.id)
        control.steer(progress, affordable)
        self._storage.save(tx, number + 1, progress)
        if points.is_due(before, progress.account.decisions):
            points.add(tx, self.id, self.model.version, control, progress.account, self.rule, self.audit_rate_now())
        return PromiseStep(number + 1, progress)

    def _plan_audits(self) -> None:
        wanted = self.control.audit_rate_now(self.latest.progress)
        self.audit_plan = audit_plan(self.control, wanted, self.model.settings)

    async def _find_rule(self) -> None:
        async with self._searching:
            self.rule = await asyncio.to_thread(self.control.rule, self.latest.progress)
