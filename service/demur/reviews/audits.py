"""Drawing the random sample of decisions that measures the error rate."""

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.settings import Settings
from demur.records.buckets import DAY
from demur.stats import sampling
from demur.stats.assisted import NO_EVIDENCE, Evidence, best_tilt
from demur.stats.sampling import Chances, RecentDoubts

_LEAST_LEFT = 0.01  # A spent budget still counts as this much of an audit, so that the chance never reaches 0.
_GROWTH = 1.25  # The tilt is chosen again when the expected number of audits has changed by this factor.


class Auditor:
    """Draws the audits of one version under one set of settings, for one batch at a time.

    `prior` shows where the version's errors lay before any audit. Without any evidence, chances are even.
    """

    def __init__(self, prior: Evidence = NO_EVIDENCE, rng: np.random.Generator | None = None) -> None:
        self._prior = self._evidence = prior
        self._rng, self._recent = rng or np.random.default_rng(), RecentDoubts()
        self._accepted_since_learning = 0
        self._tilt = self._tilt_is_for = 0.0

    def learn(self, audited: Evidence) -> None:
        """Takes the recent audits, in place of those that it was given before."""
        self._evidence, self._accepted_since_learning, self._tilt_is_for = self._prior + audited, 0, 0.0

    def chances(
        self,
        doubts: Floats,
        rate: float,
        settings: Settings,
        used: int,
        accepted_last_day: float,
        tilt: float | None = None,
    ) -> Chances:
        """For one batch's accepted decisions. `rate` is the mean chance, as far as the day's budget allows it.

        Live control gives a `tilt` of its own.
        """
        per_day, count = settings.audits_per_day, len(doubts)
        mean = audit_chance(paced_rate(rate, per_day, accepted_last_day), per_day, used, count)
        if not (mean and settings.audit_by_doubt):
            return Chances.even(mean)
        self._accepted_since_learning += count
        daily = min(rate * (accepted_last_day + self._accepted_since_learning), per_day)
        expected = daily * settings.targets.window_seconds / DAY
        if not self._tilt_is_for / _GROWTH <= expected <= self._tilt_is_for * _GROWTH:
            self._tilt, self._tilt_is_for = best_tilt(self._evidence, expected), expected
        chances = self._recent.chances(doubts, mean, self._tilt if tilt is None else tilt)
        most = _left(per_day, used) / 2
        if chances.slope and count > most and (total := chances.of(doubts).sum()) > most:
            return chances.times(most / total)  # This batch is more doubtful than usual.
        return chances

    def draw(self, chances: Floats) -> Ints:
        return sampling.draw(chances, self._rng)


def audit_chance(rate: float, per_day: int, used: int, accepted: int) -> float:
    """The mean chance for the decisions of one batch of requests.

    It is `rate` until half the day's audits are used, and then falls with the square of what is left. One batch,
    however large, takes at most half of what is left.
    """
    left = _left(per_day, used)
    return min(rate * min(1.0, 2 * left / per_day) ** 2, left / 2 / max(accepted, 1))


def paced_rate(rate: float, per_day: int, accepted_last_day: float) -> float:
    """Lowers the rate so that the budget lasts through a day with as much traffic as the last one.

    Otherwise the first hour could spend it all, and leave the rest of the day almost unmeasured.
    """
    return min(rate, per_day / max(accepted_last_day, 1))


def _left(per_day: int, used: int) -> float:
    return max(per_day - used, _LEAST_LEFT)
