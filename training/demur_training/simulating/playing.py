"""Plays scored rows in order, through the service's own rules, audit draw and live control."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from demur.arrays import NO_LABEL, Floats, Ints, Mask
from demur.bundle.decisions import Decisions, Scored, decide
from demur.bundle.live import audit_plan, cases_of
from demur.bundle.settings import Settings
from demur.rejection.live.cases import CASE, Cases, set_audits
from demur.rejection.live.control import STEP_ROWS, Control, Progress, State
from demur.rejection.rules import Rule
from demur.stats.sampling import RecentDoubts, draw

_FIXED_TILT = 0.3  # The service learns its own from its audits. It changes which rows are audited, not how many.
_NOT_GOVERNED = -1

Drawing = Callable[[Floats], Ints]  # picks the places to audit, given each one's chance


@dataclass(frozen=True)
class Pace:
    delay: int = 0  # rows from a decision to its label
    rows_per_day: int | None = None  # Without it there are no days, and so no `audits_per_day`.
    step_rows: int = STEP_ROWS


class PlayedStep(NamedTuple):
    end: int  # the number of rows so far
    rule: Rule  # the one that decided this step's rows
    audit_rate: float
    allowance: Floats | None  # as shown when the step has ended
    state: State | None


@dataclass(frozen=True)
class Played:
    truth: Ints
    cases: Cases
    steps: list[PlayedStep]
    allowance: Floats | None  # once every label has arrived

    @property
    def accepted(self) -> Mask:
        return np.asarray(self.cases["accepted"])

    @property
    def audited(self) -> Mask:
        return np.asarray(self.cases["audited"])

    @property
    def wrong(self) -> Mask:
        return np.asarray(self.accepted & (self.cases["suggestion"] != self.truth))


def play(
    scored: Scored, truth: Ints, settings: Settings, steering: Rule | Control, pace: Pace, drawing: Drawing
) -> Played:
    """With one version throughout."""
    player = Player(truth, settings, steering, pace, drawing)
    while rows := player.next_rows():
        player.step(scored[rows])
    return player.finish()


def seeded_draw(seed: int) -> Drawing:
    rng = np.random.default_rng(seed)
    return lambda chances: draw(chances, rng)


class Player:
    """Takes one step at a time, so that the version can change between two."""

    def __init__(self, truth: Ints, settings: Settings, steering: Rule | Control, pace: Pace, drawing: Drawing) -> None:
        self.truth, self.cases = truth, np.empty(len(truth), CASE)
        self.decided = self.labelled = 0  # how many rows are decided, and how many of them have had their labels
        self._settings, self._pace, self._drawing = settings, pace, drawing
        self._progress_of: dict[Control, Progress] = {}
        self._governor = np.full(len(truth), _NOT_GOVERNED)  # for each row, a place in `_progress_of`
        self._steps: list[PlayedStep] = []
        self._accepted = 0
        self.serve(steering)

    def serve(self, steering: Rule | Control) -> None:
        """As in the service, the account goes on, and a version that comes back remembers what it had learnt."""
        self._steering, self._doubts = steering, RecentDoubts()
        if isinstance(steering, Control) and steering not in self._progress_of:
            self._progress_of[steering] = steering.start(
                next((each.account for each in self._progress_of.values()), None)
            )

    def next_rows(self) -> slice | None:
        end = min(self.decided + self._pace.step_rows, len(self.truth))
        return slice(self.decided, end) if end > self.decided else None

    def step(self, scored: Scored) -> Decisions:
        """`scored` are the `next_rows`, as the served version scores them."""
        settings, steering, affordable = self._settings, self._steering, self._affordable_rate()
        rows = slice(self.decided, self.decided + len(scored.failed))
        if isinstance(steering, Control):
            progress = self._progress_of[steering]
            rule, score = steering.rule(progress), steering.tracker.score(scored.scores)
            rate, tilt = audit_plan(steering, steering.audit_rate_now(progress), settings)
            self._governor[rows] = list(self._progress_of).index(steering)
        else:
            rule, score = steering, scored.scores.certainty
            rate, tilt = settings.audit_rate, _FIXED_TILT * settings.audit_by_doubt
        made, rate, step = decide(scored, rule, settings), min(rate, affordable), self.cases[rows]
        step[:] = cases_of(score, made)
        accepted = np.flatnonzero(step["accepted"])
        doubts = 1 - made.confidence[accepted]
        chances = self._doubts.chances(doubts, rate, tilt).of(doubts)
        set_audits(step, accepted, chances, accepted[self._drawing(chances)], settings.feedback == "complete")
        self._accepted, self.decided = self._accepted + len(accepted), rows.stop
        self._steps.append(
            PlayedStep(rows.stop, rule, rate, *self._advance(step, rows.stop - self._pace.delay, affordable))
        )
        return made

    def finish(self) -> Played:
        allowance, _ = self._advance(self.cases[:0], self.decided, 1)
        return Played(self.truth, self.cases, self._steps, allowance)

    def _advance(self, new: Cases, labelled: int, affordable: float) -> tuple[Floats | None, State | None]:
        """As in the service, the decisions move the thresholds when they commit, and the labels when they arrive."""
        due = np.arange(self.labelled, max(labelled, 0))
        due, control, self.labelled = due[self.cases["awaited"][due]], self._steering, max(labelled, 0)
        if not isinstance(control, Control):
            return None, None
        progress, own = self._progress_of[control], list(self._progress_of).index(control)
        if len(new):
            control.add_decisions(progress, new, affordable_rate=affordable)
            control.steer(progress, affordable)
        if len(due := due[self._governor[due] != _NOT_GOVERNED]):
            for governor in np.unique(self._governor[due]):
                rows = due[self._governor[due] == governor]
                control.add_labels(
                    progress, self.cases[rows], self.truth[rows], np.full(len(rows), NO_LABEL), governor == own
                )
            control.steer(progress, affordable)
        return control.allowance(progress.account), control.state(progress.account)

    def _affordable_rate(self) -> float:
        accepted_share, per_day = (self._accepted + 1) / (self.decided + 1), self._pace.rows_per_day
        return min(self._settings.audits_per_day / (per_day * accepted_share), 1) if per_day else 1
