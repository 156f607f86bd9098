"""How a promise stands. It counts decisions and labels, and knows nothing of the version that made them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from demur.arrays import NO_LABEL, Floats, Ints
from demur.rejection.live.cases import Cases
from demur.rejection.live.excess import Excess
from demur.stats.ledger import Ledger

# Each audit adds 1 to the silence, and each answer takes 2 off. So it grows while fewer than half are answered.
BLIND_SILENCE = 20
_MOST_SILENCE = 60
_FEEDBACK_SILENCE = 0.02  # Feedback is awaited for every decision, and comes in bursts, so each adds less.


@dataclass
class Account:
    """Arrays have an entry for the bound, or for each class's bound."""

    ledger: Ledger
    excess: Floats  # An unbiased estimate. An awaited label counts as the model expects it.
    base: Floats  # The same, for what the bound is a share of.
    debt: Floats  # The excess and the margin, less credit that was too large to keep.
    ceiling: Floats  # The true excess is at most this, even if every awaited label is the worst possible.
    likely_ceiling: Floats  # The same, if the awaited labels are as the model expects.
    highest: Floats  # The highest `likely_ceiling` so far.
    decisions: int = 0
    rejected: int = 0
    audits: int = 0
    unchecked: float = 0  # how many decisions the awaited labels stand for
    silence: float = 0

    @classmethod
    def open(cls, sums: int, audit_rate: float) -> Self:
        excess, base, debt, ceiling, likely_ceiling, highest = (np.zeros(sums) for _ in range(6))
        return cls(Ledger.open(sums, audit_rate), excess, base, debt, ceiling, likely_ceiling, highest)

    def add_decisions(self, excess: Excess, cases: Cases, audit_rate: float) -> None:
        guessed, base = (each.sum(axis=0) for each in excess.guessed(cases))
        self._move(guessed, base, excess.margins)
        accepted, chances = cases["accepted"], cases["chance"].astype(float)
        self.decisions += len(cases)
        self.rejected += len(cases) - int(np.count_nonzero(accepted))
        self.audits += int(np.count_nonzero(cases["audited"]))
        if not excess.uses_labels:
            return
        self.ceiling += excess.worst(cases).sum(axis=0)
        self.ledger.add(guessed, chances)
        needed = cases[excess.needs_label(cases)]
        self._wait(excess, needed, 1)
        # With the day's audits spent, no label is awaited. Those that should have been drawn count as unanswered.
        missed = audit_rate * np.count_nonzero(chances < audit_rate / 10)
        self.silence = min(self.silence + _silence_of(needed) + missed, _MOST_SILENCE)

    def add_labels(self, excess: Excess, cases: Cases, labels: Ints, before: Ints) -> None:
        """`before` is the label that each one replaces, or `NO_LABEL`."""
        needed, first = excess.needs_label(cases), before == NO_LABEL
        self._wait(excess, cases[needed & first], -1)
        self._see(excess, cases[needed], labels[needed], 1)
        self._see(excess, cases[needed & ~first], before[needed & ~first], -1)
        self.silence = max(self.silence - 2 * _silence_of(cases[needed & first]), 0)

    def close_step(self, excess: Excess, risk: float, most_credit: Floats | float) -> None:
        self.debt = np.maximum(self.debt, -most_credit)
        if excess.uses_labels:
            likely, certain = self.ledger.limits(risk)
            self.ceiling = np.minimum(self.ceiling, certain)
            self.likely_ceiling = np.minimum(likely, self.ceiling)
        else:
            self.ceiling, self.likely_ceiling = self.excess.copy(), self.excess.copy()
        self.highest = np.maximum(self.highest, self.likely_ceiling)

    @property
    def blind(self) -> bool:
        return self.silence >= BLIND_SILENCE

    def _move(self, excess: Floats, base: Floats, margin: Floats) -> None:
        self.excess += excess
        self.debt += excess + margin * base
        self.base += base

    def _wait(self, excess: Excess, cases: Cases, sign: int) -> None:
        if len(cases):
            chances = cases["chance"].astype(float)
            self.ledger.wait(excess.worst(cases) - excess.guessed(cases)[0], chances, sign)
            self.unchecked += sign * float((1 / chances).sum())

    def _see(self, excess: Excess, cases: Cases, labels: Ints, sign: int) -> None:
        if len(cases):
            chances = cases["chance"].astype(float)
            (known, known_base), (guessed, base) = excess.known(cases, labels), excess.guessed(cases)
            self.ledger.see(known - guessed, chances, sign)
            self._move(sign / chances @ (known - guessed), sign / chances @ (known_base - base), excess.margins)


def _silence_of(awaited: Cases) -> float:
    return float(np.where(awaited["audited"], 1, _FEEDBACK_SILENCE * awaited["accepted"]).sum())
