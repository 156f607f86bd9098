"""How one model's learning stands. The learner acts on it, and the API reports it."""

from dataclasses import dataclass, replace
from typing import Self

from demur.bundle.folder import Model
from demur.db.database import Transaction
from demur.learning import runs
from demur.learning.plan import Step, Trial
from demur.learning.runs import Run
from demur.registry import patches, revisions
from demur.shadow import comparisons
from demur.shadow.judging import judge, judge_skill


@dataclass(frozen=True)
class Situation:
    model: Model
    now: float
    counted: int
    runs: list[Run]  # as stored, the newest first
    trial: Trial | None = None
    comparison: int | None = None
    current: bool = (
        True  # False if `model` has other settings than those in force, so that it says nothing of the runs.
    )

    @classmethod
    def without_trial(cls, tx: Transaction, model: Model) -> Self:
        current = revisions.in_force(tx, model.name).values == patches.stored(model.settings)
        return cls(model, tx.now(), runs.count_labels(tx, model.name), runs.newest(tx, model.name), current=current)

    @classmethod
    def read(cls, tx: Transaction, model: Model) -> Self:
        found = cls.without_trial(tx, model)
        run = found.open_run
        if not (run and run.learnt and found.current and model.settings.learning) or found.by_owner(run):
            return found
        identity = comparisons.identify(tx, model)
        periods = comparisons.tallies(tx, identity.id)
        exceeds = not model.settings.live and judge(periods, model.version, identity.shadow, model.policy).exceeds_bound
        recalibrated, since = run.learnt.method == "recalibrated", found.counted - run.counted_at_step
        return replace(
            found, trial=Trial(run.state, recalibrated, since, judge_skill(periods), exceeds), comparison=identity.id
        )

    @property
    def open_run(self) -> Run | None:
        return next((run for run in self.runs if run.is_open), None)

    @property
    def new_labels(self) -> int:
        """Since the last training that ran to its end."""
        last = next((run for run in self.runs if not run.repeat), None)
        return max(self.counted - (last.counted if last else 0), 0)

    def by_owner(self, run: Run) -> Step | None:
        """What a person's change of the settings has made of a run, if its row does not yet say so."""
        served, shadow = self.model.version, comparisons.shadow_of(self.model)
        if not self.current:
            return None
        if run.version == served and run.state != "promoted":
            return Step("promoted", "An owner promoted it.")
        if run.state in ("shadow", "ready") and served != run.base:
            return Step("dropped", f"An owner put version {served} in service.")
        if run.state in ("shadow", "ready") and shadow != run.version:
            return Step("dropped", "An owner ended its shadow.")
        if run.state == "promoted" and served == run.base and run is self._last_promoted:
            return Step("rolled_back", f"An owner went back to version {served}.")
        if run.watched and (served, shadow) != (run.version, run.base):
            return Step("promoted", run.reason)
        return None

    @property
    def _last_promoted(self) -> Run:
        return max((run for run in self.runs if run.state == "promoted"), key=lambda run: run.promoted_at or 0)
