"""How often a bound with "guarantee": 0.95 is broken, over simulated calibration sets whose truth is known.

    python -m benchmarks.guarantee_validity [--draws 1000] [--sizes 100 500 2000 10000]

A population is a finite list of score rows with each one's true class probabilities, so a rule's true rates are sums,
not estimates. The same policy without the guarantee is the control.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.special import softmax

from demur.errors import InvalidInput
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.policy import Policy
from demur.rejection.rules import Rule
from demur.rejection.scores import Scores
from demur.rejection.solving import solve

POINTS = 50_000


@dataclass(frozen=True)
class Population:
    scores: Scores
    truth: np.ndarray  # P(class | point); the points are equally likely

    @property
    def classes(self) -> list[str]:
        return [str(k) for k in range(self.truth.shape[1])]

    def draw(self, rows: int, rng: np.random.Generator, rebalanced: bool) -> Calibration:
        if rebalanced:
            labels = np.arange(rows) % len(self.classes)
            points = np.empty(rows, dtype=int)
            for k, column in enumerate(self.truth.T):
                points[labels == k] = rng.choice(len(column), (labels == k).sum(), p=column / column.sum())
            return Calibration(self.scores[points], labels, self.truth.mean(axis=0))
        points = rng.integers(len(self.truth), size=rows)
        labels = (self.truth[points].cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)
        return Calibration(self.scores[points], labels)

    def breaks(self, rule: Rule, policy: Policy) -> bool:
        rejected, label = rule.apply(self.scores)
        wrong = self.truth * (label[:, None] != np.arange(len(self.classes))) * ~rejected[:, None]
        if policy.max_reject_rate is not None:
            return bool(rejected.mean() > policy.max_reject_rate)
        if policy.max_error_rate is not None:
            return bool(wrong.sum() > policy.max_error_rate * (~rejected).sum())
        counted = wrong if policy.max_class_error_rates else self.truth * rejected[:, None]
        return bool((counted.sum(axis=0) / self.truth.sum(axis=0) > policy.class_bounds(self.classes)).any())


def ordinary(classes: int, sharpness: float = 1.0, decimals: int = 12) -> Callable[[], Population]:
    """Unequal classes. Sharpness above 1 makes the model overconfident, and few decimals make ties."""

    @cache
    def make() -> Population:
        logits = np.random.default_rng(classes).normal(0, 2.5, (POINTS, classes)) + np.linspace(1, -1, classes)
        return Population(Scores(Link.SOFTMAX, sharpness * logits.round(decimals)), softmax(logits, axis=1))

    return make


def with_errors(chance: Callable[[np.ndarray], np.ndarray], points: int = POINTS) -> Callable[[], Population]:
    """Two classes. `chance` gives a point's chance of error from its rank, which is 0 for the most certain."""

    @cache
    def make() -> Population:
        ranks = (np.arange(points) + 0.5) / points
        second = np.arange(points) % 2 == 1
        margin, errors = np.where(second, 1, -1) * 8 * (1 - ranks), chance(ranks)
        positive = np.where(second, 1 - errors, errors)
        return Population(Scores(Link.SOFTMAX, np.c_[0 * margin, margin]), np.c_[1 - positive, positive])

    return make


@dataclass(frozen=True)
class Case:
    name: str
    population: Callable[[], Population]
    policy: dict[str, Any]
    rebalanced: bool = False


TWO, TIED, FOUR, FOUR_TIED = ordinary(2), ordinary(2, 3.0, 0), ordinary(4), ordinary(4, 3.0, 0)
BA2 = {"max_class_reject_rates": {"0": 0.3, "1": 0.1}}
MISSES = {"max_class_error_rates": {"1": 0.1, "*": 0.08}}
CASES = [
    Case(
        "error rate 1%; truth 1.05% at every threshold", with_errors(lambda u: 0.0105 + 0 * u), {"max_error_rate": 0.01}
    ),
    Case(
        "error rate 5%; truth 5.001% at every threshold",
        with_errors(lambda u: 0.05001 + 0 * u),
        {"max_error_rate": 0.05},
    ),
    Case("the same, on 6 distinct scores", with_errors(lambda u: 0.05001 + 0 * u, 6), {"max_error_rate": 0.05}),
    Case(
        "error rate 5%; truth crosses it 8 times",
        with_errors(lambda u: 0.05 + 0.01 * np.cos(25 * u)),
        {"max_error_rate": 0.05},
    ),
    Case("error rate 5%; two classes", TWO, {"max_error_rate": 0.05}),
    Case("error rate 10%; four classes, ties", FOUR_TIED, {"max_error_rate": 0.1}),
    Case("reject rate 10%; two classes", TWO, {"max_reject_rate": 0.1}),
    Case("reject rate 10%; four classes", FOUR, {"max_reject_rate": 0.1}),
    Case("reject rate 10%; four classes, error costs", FOUR, {"max_reject_rate": 0.1, "error_costs": {"3": {"0": 9}}}),
    Case("reject rate 20%; rebalanced", TWO, {"max_reject_rate": 0.2}, rebalanced=True),
    Case("class reject rates; two classes", TWO, BA2),
    Case("class reject rates; hull walk", TWO, BA2 | {"method": "hull_walk"}),
    Case("class reject rates; ties", TIED, BA2),
    Case("class reject rates; rebalanced", TWO, BA2, rebalanced=True),
    Case("class reject rates; four classes", FOUR, {"max_class_reject_rates": {"*": 0.2}}),
    Case("class error rates; two classes", TWO, MISSES),
    Case("class error rates; ties", TIED, MISSES),
    Case("class error rates; rebalanced", TWO, MISSES, rebalanced=True),
    Case("class error rates; four classes", FOUR, MISSES),
]


def simulate(case: Case, rows: int, draws: int, guarantee: float | None) -> tuple[int, int]:
    """In how many draws the bound is broken, and in how many the policy is refused."""
    population, policy = case.population(), Policy.parse(case.policy | {"guarantee": guarantee})
    rng, broken, refused = np.random.default_rng([rows, CASES.index(case)]), 0, 0
    for _ in range(draws):
        try:
            rule = solve(policy, population.classes, population.draw(rows, rng, case.rebalanced))
        except InvalidInput:
            refused += 1
        else:
            broken += population.breaks(rule, policy)
    return broken, refused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 500, 2000, 10_000])
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    options = parser.parse_args()
    control_draws, control_rows = max(options.draws // 5, 1), options.sizes[len(options.sizes) // 2]
    print("Broken, and in brackets refused, as shares of the draws.\n")
    print("| case |", *(f"{rows:,} rows |" for rows in options.sizes), f"no guarantee, {control_rows:,} rows |")
    print("| --- " * (len(options.sizes) + 2) + "|")
    for case in (case for case in CASES if options.only in case.name):
        cells = []
        for rows in options.sizes:
            broken, refused = simulate(case, rows, options.draws, 0.95)
            cells.append(f"{broken / options.draws:.1%}" + (f" ({refused / options.draws:.0%})" if refused else ""))
        control = simulate(case, control_rows, control_draws, None)[0] / control_draws
        print("|", " | ".join([case.name, *cells, f"{control:.0%}"]), "|", flush=True)


if __name__ == "__main__":
    main()
