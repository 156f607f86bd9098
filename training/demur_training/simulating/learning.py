"""`simulate --learn`: the learner's loop, with its own training, gate and plan. No owner is asked."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from demur.arrays import Ints
from demur.bundle.folder import Model
from demur.bundle.settings import Learning
from demur.errors import DemurError
from demur.learning import plan
from demur.learning.job import Learnt
from demur_training.evaluation.offline import read_labelled
from demur_training.learning.rows import LabelledRows
from demur_training.simulating.playing import Pace, Played, Player, seeded_draw
from demur_training.simulating.shadowing import Shadowing
from demur_training.simulating.versions import Version, Versions
from demur_training.tables.contents import sent_cells
from demur_training.tables.table import ReadOptions, Table


@dataclass
class SimulatedRun:
    trained_at_row: int
    labels: int
    state: plan.State
    reason: str
    version: int | None = None
    learnt: Learnt | None = None
    promoted_at_row: int | None = None


Listener = Callable[
    [SimulatedRun, Version], None
]  # is told of each step, and gets the run's version or else the served one


def read_examples(model: Model, data: Path, label: str, reading: ReadOptions) -> LabelledRows:
    """In a random order, as the service gives them."""
    table, truth = read_labelled(model, data, label, reading)
    rows = LabelledRows(
        sent_cells(table, model.bundle.manifest.features), truth, np.ones_like(truth), np.zeros(len(truth))
    )
    return rows[np.random.default_rng(0).permutation(len(rows))]


class Loop:
    def __init__(
        self, model: Model, folder: Path, table: Table, truth: Ints, examples: LabelledRows | None, listener: Listener
    ) -> None:
        """`folder` is that of the model's version."""
        self._learning = (model.settings.learning or Learning()).model_copy(update={"promote": "auto"})
        self._first = replace(model, settings=model.settings.model_copy(update={"learning": self._learning}))
        self._folder, self._table, self._truth, self._listener = folder, table, truth, listener
        self._cells = sent_cells(table, model.bundle.manifest.features)
        self._examples = examples
        self.runs: list[SimulatedRun] = []

    def play(self, pace: Pace, seed: int, examples_are_new: bool = True) -> Played:
        """If the examples are not new, the served version has learnt from them, and they make no training due."""
        with tempfile.TemporaryDirectory(prefix="demur-simulate-") as scratch:
            self._versions, self._seed = Versions(self._table, Path(scratch)), seed
            self.served = self._versions.open(self._first, self._folder)
            self._shadowing: Shadowing | None = None
            self._counted_at_training = self._counted_at_step = 0 if examples_are_new else len(self._examples or ())
            player = self._player = Player(
                self._truth, self._first.settings, self.served.steering, pace, seeded_draw(seed)
            )
            while rows := player.next_rows():
                while self._advance():
                    pass
                made = player.step(self.served.score(rows))
                if self._shadowing:
                    self._shadowing.add_decisions(rows, made, player.cases[rows])
                    self._shadowing.add_labels(self._truth[: player.labelled])
            if self.runs and self.runs[-1].state == "shadow":
                self.runs[-1].reason = "The table ended before the gate had decided."
            return player.finish()

    def _advance(self) -> bool:
        """Takes one step, and returns whether there was one."""
        labelled = np.flatnonzero(self._player.cases["awaited"][: self._player.labelled])
        counted = len(labelled) + len(self._examples or ())
        new_labels, since = counted - self._counted_at_training, counted - self._counted_at_step
        if self._shadowing:
            run = self.runs[-1]
            recalibrated = bool(run.learnt and run.learnt.method == "recalibrated")
            trial = plan.Trial(run.state, recalibrated, since, *self._shadowing.judge())
            if not (step := plan.next_step(trial, self._learning, new_labels)):
                return False
            self._end_trial(run, step, self._shadowing.shadow)
        elif plan.is_due(self._learning, new_labels):
            self._counted_at_training = counted
            self._train(self._rows(labelled))
        else:
            return False
        self._counted_at_step = counted
        return True

    def _train(self, rows: LabelledRows) -> None:
        number = max(run.version or 0 for run in self.runs) if self.runs else 0
        number, seed = max(number, self._first.version) + 1, 1000 * self._seed + len(self.runs)
        self.runs.append(run := SimulatedRun(self._player.decided, len(rows), "shadow", ""))
        try:
            candidate, run.learnt = self._versions.learn(self.served, number, rows, seed)
        except DemurError as error:
            run.state, run.reason = "failed", f"Training failed: {error}"
            return self._listener(run, self.served)
        run.version, self._shadowing = number, Shadowing(self.served, candidate)
        return self._listener(run, candidate)

    def _end_trial(self, run: SimulatedRun, step: plan.Step, shadow: Version) -> None:
        before, own, self._shadowing = self.served, self.served if run.state == "promoted" else shadow, None
        if promoting := step.state == "promoted" and run.state != "promoted":
            run.promoted_at_row = self._player.decided
            self._shadowing = None if before.model.bundle.manifest.no_model else Shadowing(shadow, before)
        if promoting or step.state == "rolled_back":
            self.served = shadow
            self._player.serve(shadow.steering)
        if step.state != run.state:
            run.state, run.reason = step
            self._listener(run, own)

    def _rows(self, labelled: Ints) -> LabelledRows:
        every = LabelledRows(self._cells, self._truth, np.zeros(len(self._truth), np.int64), np.zeros(len(self._truth)))
        rows = replace(every[labelled], stands_for=1 / self._player.cases["chance"][labelled].astype(float))
        return self._examples.followed_by(rows) if self._examples else rows
