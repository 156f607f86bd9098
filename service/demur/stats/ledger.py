"""Running sums that are only partly seen, and upper limits on them that hold at all times.

Each case adds an amount x to a sum. x is learnt only if the case is drawn, with a known chance π. Before that there is
only a guess m, and x − m is at most 1. For a bet λ, every case is charged m, and a drawn one is also charged

    g(x − m), where g(d) = d − log((1 − (1 − π) exp(λ d)) / π) / λ.

This makes the mean of exp(λ (x − charge)) exactly 1, whatever x is. So exp(λ (sum − charges)) is a martingale, and so
is a weighted mean of it over several bets. By Ville's inequality, that mean ever reaches 1 / risk with a probability of
at most `risk`. Solving for the sum gives the limit. Nothing is assumed of the amounts or the guesses.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from demur.arrays import Floats

_BETS = 0.6 / 2.0 ** np.arange(12)  # as shares of the usual chance; small ones suit long runs and low chances
_WEIGHTS = np.array([0.55, 0.22, 0.1, 0.05, 0.03, 0.02, *[0.005] * 6])
_LEAST_CHANCE = 1.2  # as a multiple of the bet; g grows without limit as the chance falls to the bet
_NEWTON_STEPS = 2


@dataclass
class Ledger:
    """Holds several sums at once. Amounts have a row per case and a column per sum."""

    bets: Floats
    charged: Floats  # bet × sum; a drawn case that is still unseen counts as its guess
    awaited: Floats  # bet × sum: the most that those unseen cases can add

    @classmethod
    def open(cls, sums: int, usual_chance: float) -> Self:
        return cls(usual_chance * _BETS, np.zeros((len(_BETS), sums)), np.zeros((len(_BETS), sums)))

    def add(self, guessed: Floats, chances: Floats) -> None:
        """Enters new cases: the total of their guesses, and each one's chance."""
        self.charged += guessed
        if chances.min(initial=1) < _LEAST_CHANCE * self.bets[0]:
            # A bet cannot use a case whose chance is too low for it, and assumes the worst of that case.
            self.charged += np.searchsorted(np.sort(chances), _LEAST_CHANCE * self.bets)[:, None]

    def wait(self, room: Floats, chances: Floats, sign: int = 1) -> None:
        """Enters drawn cases. `room` is the most by which each may pass its guess. A sign of −1 ends the wait."""
        self.awaited += sign * self._charges(room, chances)

    def see(self, surprises: Floats, chances: Floats, sign: int = 1) -> None:
        """Enters by how much drawn cases passed their guesses. A sign of −1 takes that back, for a correction."""
        self.charged += sign * self._charges(surprises, chances)

    def limits(self, risk: float) -> tuple[Floats, Floats]:
        """Upper limits on the sums: if unseen cases are as guessed, and whatever they are."""
        bets, charges = self.bets[:, None], np.hstack([self.charged, self.charged + self.awaited])
        alone = charges - np.log(risk * _WEIGHTS)[:, None] / bets
        limit = alone.min(axis=0)
        for _ in range(_NEWTON_STEPS):  # The function is convex, so each step is still a valid limit.
            terms = np.exp(bets * (limit - alone))
            total = terms.sum(axis=0)
            limit = limit - np.log(total) * total / (self.bets @ terms)
        return limit[: len(limit) // 2], limit[len(limit) // 2 :]

    def _charges(self, surprises: Floats, chances: Floats) -> Floats:
        drawn = chances < 1
        charges: Floats = np.tile(surprises[~drawn].sum(axis=0), (len(self.bets), 1))
        bets, surprises, chances = self.bets[:, None, None], surprises[drawn], chances[drawn, None]
        usable = chances >= _LEAST_CHANCE * bets
        surprises = surprises * usable
        charges += (surprises - np.log1p((1 - 1 / chances) * np.expm1(bets * surprises)) / bets).sum(axis=1)
        return charges
