"""A test of "this rate is above its target" that may be repeated at any time.

Each sampled row is a bet that the odds are higher than the target's. While they are not, the expected wealth never
grows, so by Ville's inequality the chance that it ever grows 1/α-fold is at most α. A breach may begin at any time, so
a month's stake is spread over many starting times, as in Shiryaev and Roberts's detector.
docs/explanation/alerts.md has the details, and tests/stats/test_alarms.py checks them by simulation.
"""

import numpy as np

from demur.arrays import Floats, Ints

FALSE_ALARMS = 0.05  # The share of months in which a model that meets its targets may raise an alarm.

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_MONTH = 31 * _DAY
_GRIDS = (  # Bets start every so many seconds, are kept for so long, and have this share of the stake.
    (_MINUTE, 10 * _MINUTE, 0.05),
    (10 * _MINUTE, 2 * _HOUR, 0.05),
    (_HOUR, _DAY, 0.15),
    (6 * _HOUR, 7 * _DAY, 0.4),
)
_DAILY_SHARE = 0.05  # For bets that start each day, and are kept for a month or a longer window.
_FIRST_SHARE = 0.3  # For one bet that starts with the first decision, and is kept as long.
_NEARLY = 0.99
_AMPLE = 100.0  # A logarithm of wealth that decides the test, and does not overflow.
_LOG_ODDS_RATIOS: Floats = 6.4 * 0.5 ** np.arange(9)  # The bets are on 600 times the target's odds, down to 1.025.


def starts(now: float, window_seconds: float) -> tuple[Ints, Floats]:
    """The times at which the bets that are still kept began, from the latest down to 0, and each one's stake."""
    grids = [*_GRIDS, (_DAY, max(_MONTH, window_seconds), _DAILY_SHARE)]
    times = [step * np.arange(-((kept - now) // step), now // step + 1).astype(np.int64) for step, kept, _ in grids]
    # Over a month, the bets of (month + kept) / step + 1 starting times are looked at.
    shares = [share / ((_MONTH + kept) / step + 1) for step, kept, share in grids]
    found, places = np.unique(np.concatenate(times), return_inverse=True)
    stakes = np.bincount(places, np.repeat(shares, list(map(len, times))))
    return np.append(found[::-1], 0), np.append(stakes[::-1], _FIRST_SHARE)


def is_above(target: float, sums: Floats, stakes: Floats, targets: int = 1) -> bool:
    """Whether part / (part + rest) has been shown to be above `target`, which is one of so many `targets`.

    `sums` has a row for each of the `starts`, with what was sampled since: the part's weights and their squares, the
    same for the rest, and the heaviest weight that the rest could have drawn. Each side counts as its effective number
    of rows, which is exact if its weights are equal.
    """
    kept = sums[:, 0] > 0
    kept[-1] &= np.abs(sums[-1] - sums[-2]).max() < 0.5  # Otherwise the first decision is too long ago.
    if target >= 1 or not kept.any():
        return False
    if target <= 0:
        return True
    part, part_squares, rest, rest_squares, heaviest = sums[kept].T[:, :, None]
    # A sample that is lighter than it could be may have missed a heavy row, so one such row is added.
    missed = np.where(rest_squares < _NEARLY * heaviest * rest, 1, 1e-9)  # Not 0, so that an empty rest has a weight.
    rest, rest_squares = rest + missed * heaviest, rest_squares + missed * heaviest**2
    part_weight, rest_weight = part_squares / part, rest_squares / rest
    odds = target / (1 - target) * rest_weight / part_weight  # That an effective row is one of the part's.
    hits, rows = part / part_weight, part / part_weight + rest / rest_weight
    log_wealth = hits * _LOG_ODDS_RATIOS - rows * (np.log1p(odds * np.exp(_LOG_ODDS_RATIOS)) - np.log1p(odds))
    wealth = stakes[kept] @ np.exp(np.minimum(log_wealth, _AMPLE)).mean(axis=1)
    return bool(wealth >= targets / FALSE_ALARMS)
