"""Eight Gaussians in the plane, whose Bayes risk is known. The paper's own are in an appendix that we lack."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import softmax

from benchmarks.journal import Journal
from benchmarks.ni2019.trials import Split, run
from demur_training.choices import Loss, Objective
from demur_training.networks.betas import extreme_betas

CLASSES, UNITS = 8, 3
COSTS = (0.05, 0.2, 0.4)
SIZES = (200, 800, 8_000, 80_000)
_TEST_ROWS = 100_000
_DEVIATION = 0.3
# Four on an inner ring, which all overlap at the centre, and four between them further out.
_ANGLES = np.arange(CLASSES) * np.pi / 4
_MEANS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) * np.tile([0.6, 1.2], 4)[:, None]


def draw(rows: int, seed: list[int]) -> tuple[np.ndarray, np.ndarray]:
    labels = np.arange(rows) % CLASSES
    return _MEANS[labels] + _DEVIATION * np.random.default_rng(seed).normal(size=(rows, 2)), labels


def bayes(cost: float) -> dict[str, float]:
    """The best possible rule, on the test rows."""
    x, labels = draw(_TEST_ROWS, [0])
    eta = softmax(-np.square(x[:, None] - _MEANS).sum(axis=2) / (2 * _DEVIATION**2), axis=1)
    rejected = eta.max(axis=1) <= 1 - cost
    return {"risk": np.where(rejected, cost, eta.argmax(axis=1) != labels).mean(), "rejected": rejected.mean()}


def _objectives() -> Iterator[tuple[str, Objective]]:
    for cost in COSTS:
        betas = extreme_betas(Loss.MPC_LOGISTIC, cost, CLASSES)
        for method, beta in zip(("MPC+log+acc", "MPC+log+rej"), betas, strict=True):
            yield method, Objective(Loss.MPC_LOGISTIC, cost, beta)
    yield "OVA+log", Objective(Loss.OVA_LOGISTIC)
    yield "CE", Objective(Loss.CE)


def trial(journal: Journal, number: int) -> Iterator[dict]:
    for size in SIZES:
        split = Split(*draw(size, [1, size, number]), *draw(_TEST_ROWS, [0]), CLASSES)
        for method, objective in _objectives():
            costs = COSTS if objective.cost is None else [objective.cost]
            key = ("synthetic", size, method, costs[0], number)
            for result in journal.get(key, partial(run, split, objective, costs, UNITS, number)):
                yield {"size": size, "method": method} | result
