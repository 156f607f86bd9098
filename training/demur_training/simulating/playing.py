"""Plays scored rows in order, through the service's own rules, audit draw and live control."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from demur.arrays import Floats, Ints, Mask
from demur.bundle.decisions import Scored, decide
from demur.bundle.live import audit_plan, cases_of
from demur.bundle.settings import Settings
from demur.rejection.live.cases import CASE, NO_LABEL, Cases, set_audits
from demur.rejection.live.control import STEP_ROWS, Control, State
from demur.rejection.rules import Rule
from demur.stats.sampling import RecentDoubts, draw

_FIXED_TILT = 0.3  # The service learns its own from its audits. It changes which rows are audited, not how many.


@dataclass(frozen=True)
class Pace:
    delay: int = 0  # rows from a decision to its label
    rows_per_day: int | None = None  # Without it there are no days, and so no `audits_per_day`.
    step_rows: int = STEP_ROWS


class Step(NamedTuple):
    end: int  # the number of rows so far
    rule: Rule  # the one that decided this step's rows
    audit_rate: float
    allowance: Floats | None  # as shown when the step has ended
    state: State | None


@dataclass(frozen=True)
class Played:
    truth: Ints
    cases: Cases
    steps: list[Step]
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
    scored: Scored,
    truth: Ints,
    settings: Settings,
    steering: Rule | Control,
    pace: Pace,
    drawing: Callable[[Floats], Ints],
) -> Played:
    """`drawing` picks the places to audit, given each one's chance."""
    driver = _Live(steering, settings) if isinstance(steering, Control) else _Fixed(steering, settings)
    cases, steps = np.empty(len(truth), CASE), []
    doubts, labelled, accepted_so_far = RecentDoubts(), 0, 0
    for start in range(0, len(truth), pace.step_rows):
        end = min(start + pace.step_rows, len(truth))
        rows, affordable = scored[start:end], _affordable_rate(settings, pace, (accepted_so_far + 1) / (start + 1))
        rule, (rate, tilt) = driver.rule(), driver.audit_plan()
        rate = min(rate, affordable)
        made = decide(rows, rule, settings)
        step = cases[start:end]
        step[:] = cases_of(driver.score(rows), made)
        accepted = np.flatnonzero(step["accepted"])
        own_doubts = 1 - made.confidence[accepted]
        chances = doubts.chances(own_doubts, rate, tilt).of(own_doubts)
        drawn = accepted[drawing(chances)]
        set_audits(step, accepted, chances, drawn, complete=settings.feedback == "complete")
        accepted_so_far += len(accepted)
        due = slice(labelled, labelled := max(end - pace.delay, 0))
        steps.append(Step(end, rule, rate, *driver.advance(step, cases[due], truth[due], affordable)))
    allowance, _ = driver.advance(cases[:0], cases[labelled:], truth[labelled:], 1)
    return Played(truth, cases, steps, allowance)


def seeded_draw(seed: int) -> Callable[[Floats], Ints]:
    rng = np.random.default_rng(seed)
    return lambda chances: draw(chances, rng)


def _affordable_rate(settings: Settings, pace: Pace, accepted_share: float) -> float:
    return min(settings.audits_per_day / (pace.rows_per_day * accepted_share), 1) if pace.rows_per_day else 1


class _Fixed:
    def __init__(self, rule: Rule, settings: Settings) -> None:
        self._rule, self._settings = rule, settings

    def rule(self) -> Rule:
        return self._rule

    def audit_plan(self) -> tuple[float, float]:
        return self._settings.audit_rate, _FIXED_TILT * self._settings.audit_by_doubt

    def score(self, rows: Scored) -> Floats:
        return rows.scores.certainty

    def advance(self, new: Cases, due: Cases, truth: Ints, affordable: float) -> tuple[None, None]:
        return None, None


class _Live:
    def __init__(self, control: Control, settings: Settings) -> None:
        self._control, self._settings, self._standing = control, settings, control.start()

    def rule(self) -> Rule:
        return self._control.rule(self._standing)

    def audit_plan(self) -> tuple[float, float]:
        return audit_plan(self._control, self._control.audit_rate_now(self._standing), self._settings)

    def score(self, rows: Scored) -> Floats:
        return self._control.tracker.score(rows.scores)

    def advance(self, new: Cases, due: Cases, truth: Ints, affordable: float) -> tuple[Floats, State]:
        """As in the service, the decisions move the thresholds when they commit, and the labels when they arrive."""
        control, standing, awaited = self._control, self._standing, due["awaited"]
        if len(new):
            control.add_decisions(standing, new, affordable_rate=affordable)
            control.steer(standing, affordable)
        if count := np.count_nonzero(awaited):
            control.add_labels(standing, due[awaited], truth[awaited], np.full(count, NO_LABEL))
            control.steer(standing, affordable)
        return control.allowance(standing.account), control.state(standing.account)
