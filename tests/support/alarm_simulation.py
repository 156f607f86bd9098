"""Months of traffic with known rates, looked at every ten minutes as the alerts look at them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import fdtri

from demur.stats import alarms

STEP, DAY = 600, 144  # The seconds in a step, and the steps in a day.
WEEK, MONTH = 7 * DAY, 31 * DAY


@dataclass(frozen=True)
class Scenario:
    """A rate is part / (part + rest). Each side has shares of its decisions that are labelled with some chance."""

    target: float
    daily: int
    part: tuple[tuple[float, float], ...]
    rest: tuple[tuple[float, float], ...]


def _audited(chance):
    return ((1, chance),)


_SURE, _DOUBTFUL = ((0.8, 0.01), (0.2, 0.06)), ((0.2, 0.01), (0.8, 0.06))
SCENARIOS = {
    "error rate 2%, 500 audits a day": Scenario(0.02, 25_000, _audited(0.02), _audited(0.02)),
    "error rate 10%, 50 audits a day": Scenario(0.1, 2500, _audited(0.02), _audited(0.02)),
    "error rate 2%, audits by doubt": Scenario(0.02, 25_000, _DOUBTFUL, _SURE),
    "error rate 2%, audits by doubt, confident errors": Scenario(0.02, 25_000, _audited(0.01), _SURE),
    "error rate 5%, half the traffic hardly audited": Scenario(
        0.05, 25_000, _audited(0.02), ((0.5, 0.04), (0.5, 4e-4))
    ),
    "reject rate 10%, 25,000 decisions a day": Scenario(0.1, 25_000, _audited(1), _audited(1)),
    "reject rate 10%, 200 decisions a day": Scenario(0.1, 200, _audited(1), _audited(1)),
    "class reject rate 10%": Scenario(0.1, 5000, _audited(0.8), _SURE),
    "class error rate 2%": Scenario(0.02, 5000, _DOUBTFUL, ((0.1, 0.8), (0.7, 0.01), (0.2, 0.06))),
}


def _sampled(rng, decisions, strata):
    """The running sums of the weights and of their squares."""
    shares, chances = np.array(strata).T
    labels = rng.binomial(rng.multinomial(decisions, shares), chances)
    return np.vstack([(0, 0), np.c_[labels @ (1 / chances), labels @ chances**-2.0].cumsum(axis=0)])


@cache
def _starts(look, new):
    """In steps. Nothing finer is simulated, so the bets that start each minute are left out."""
    starts, stakes = alarms.starts((MONTH + look) * STEP - 1, DAY * STEP)
    stakes[-1] *= new  # An older model's first bet is no longer kept.
    on_grid = starts % STEP == 0
    return (starts[on_grid] // STEP - MONTH).clip(0), stakes[on_grid]


def first_alarms(rng, scenario, before, rate, steps=MONTH, new=False):
    """After a week at the rate `before`: the first step at which the day's interval lies above the target, and the
    first at which the alert fires. Each is infinite if there is none. A `new` model had no traffic in that week.
    """
    rates = np.r_[np.full(WEEK, before), np.full(steps, rate)]
    decisions = rng.poisson(scenario.daily / DAY * (1 + 0.8 * np.sin(2 * np.pi * np.arange(len(rates)) / DAY)))
    decisions[: WEEK * new] = 0
    part = rng.binomial(decisions, rates)
    so_far = np.c_[_sampled(rng, part, scenario.part), _sampled(rng, decisions - part, scenario.rest)]
    heaviest = 1 / min(chance for _, chance in scenario.rest)
    unseen, looks = np.array([0, 0, heaviest, heaviest**2]), np.arange(WEEK + 1, len(so_far))

    x, x_squares, y, y_squares = (so_far[looks] - so_far[looks - DAY] + unseen).clip(1e-9).T
    odds = fdtri(2 * x**2 / x_squares, 2 * y**2 / y_squares, 0.025) * x / y
    suspect = looks[odds / (1 + odds) > scenario.target]

    def fires(look):
        starts, stakes = _starts(look, new)
        sums = so_far[look] - so_far[starts]
        return alarms.is_above(scenario.target, np.column_stack([sums, np.full(len(sums), heaviest)]), stakes)

    return next(iter(suspect), np.inf) - WEEK, next(filter(fires, suspect), np.inf) - WEEK
