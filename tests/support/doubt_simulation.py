"""Populations of accepted decisions whose doubts are right or wrong in different ways, and audits of them."""

import numpy as np

from demur.stats.assisted import Audited, assisted_share
from demur.stats.sampling import chances_by_doubt

# How a decision's chance of being wrong depends on its doubt, up to a factor.
MODELS = {
    "calibrated": lambda doubts: doubts,
    "errors unrelated to doubt": np.ones_like,
    "only the surest half errs": lambda doubts: 1.0 * (doubts < np.median(doubts)),
    "a fifth of the errors are confident": lambda doubts: doubts + doubts.mean() / 2 * (doubts < np.median(doubts)),
    "half of the errors are confident": lambda doubts: doubts + doubts.mean() * 2 * (doubts < np.median(doubts)),
    "only the most doubtful fifth errs": lambda doubts: 1.0 * (doubts > np.quantile(doubts, 0.8)),
}


def population(rng, model, error_rate, size=50_000):
    doubts = rng.beta(0.3, 4, size).clip(max=0.5)
    relative = MODELS[model](doubts)
    return doubts, rng.random(size) < error_rate * relative / relative.mean()


def interval(doubts, wrong, chances, mean_doubt, floor):
    """From the audits' doubts, results and chances."""
    sides = (Audited.of(1 / chances[rows], doubts[rows]) for rows in (wrong, ~wrong))
    return assisted_share(*sides, mean_doubt, 1 / floor)


def audited(rng, doubts, wrong, audits, tilt, trials):
    """The estimates, lower limits and upper limits of some independent samples."""
    usual = doubts.mean()
    plan = chances_by_doubt(audits / len(doubts), tilt, usual, doubts.max())
    chances = plan.of(doubts)
    samples = rng.choice(len(doubts), (trials, audits), p=chances / chances.sum())
    found = [interval(doubts[rows], wrong[rows], chances[rows], usual, plan.floor) for rows in samples]
    return np.array([(each.estimate, each.lower, each.upper) for each in found]).T


def coverage(rng, doubts, wrong, audits, tilt, trials):
    _, lower, upper = audited(rng, doubts, wrong, audits, tilt, trials)
    return np.mean((lower <= wrong.mean()) & (wrong.mean() <= upper))
