"""How one model's learning stands. The learner acts on it, and the API reports it."""

from dataclasses import dataclass, replace
from typing import Self

from demur.bundle.folder import Model
from demur.db.database import Transaction
from demur.decisions import bulk
from demur.learning import counting, runs
from demur.learning.objections import objection
from demur.learning.plan import Step, Trial
from demur.learning.runs import Run
from demur.registry import patches, revisions
from demur.registry.bundles import bundles_of
from demur.shadow import comparisons
from demur.shadow.judging import judge_skill


@dataclass(frozen=True)
class Overview:
    model: Model
    time: float
    runs: list[Run]  # as stored, the newest first
    counted: int  # the labels of its decisions
    new_labels: int  # labels and examples since the last training that ran to its end
    current: bool  # Whether `model` has the settings in force. If not, it says nothing of the runs.
    trial: Trial | None = None
    comparison: int | None = None

    @classmethod
    def without_trial(cls, tx: Transaction, model: Model) -> Self:
        own, counted = runs.recent(tx, model.name), counting.of_decisions(tx, model.name)
        before, since = next(((run.counted, run.started_at) for run in own if not run.cut_short), (0, 0.0))
        new_labels = counted - before + counting.examples_since(tx, model.name, since)
        current = revisions.in_force(tx, model.name).values == patches.stored(model.settings)
        return cls(model, tx.now(), own, counted, new_labels, current)

    @classmethod
    def read(cls, tx: Transaction, model: Model) -> Self:
        found = cls.without_trial(tx, model)
        run = found.open_run
        if not (run and run.learnt and found.current and model.settings.learning) or found.by_owner(run):
            return found
        identity = comparisons.identify(tx, model)
        periods = comparisons.tallies(tx, identity.id)
        bundle = next((each.id for each in bundles_of(tx, model.name) if each.version == model.version), 0)
        failing = comparisons.progress(tx, identity.id).last_problem is not None
        trial = Trial(
            state=run.state,
            recalibrated=run.learnt.method == "recalibrated",
            labels_since=found.counted - run.counted_at_step + counting.examples_since(tx, model.name, run.changed_at),
            skill=judge_skill(periods),
            objection=objection(periods, model, identity.shadow),
            idle=not len(periods) and (failing or not bulk.has_requests(tx, bundle, identity.since)),
        )
        return replace(found, trial=trial, comparison=identity.id)

    @property
    def last_run(self) -> Run | None:
        return self.runs[0] if self.runs else None

    @property
    def open_run(self) -> Run | None:
        return next((run for run in self.runs if run.is_open), None)

    def by_owner(self, run: Run) -> Step | None:
        """What a person's change of the settings has made of a run, if its row does not yet say so."""
        served, shadow = self.model.version, comparisons.shadow_of(self.model)
        if not self.current:
            return None
        if run.version == served and run.state != "promoted":
            return Step("promoted", "An owner promoted it." + (f" {run.reason}" if run.state == "ready" else ""))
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
