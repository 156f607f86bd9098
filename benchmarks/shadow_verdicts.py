"""How often a shadow that is no better is called `better`, and how soon a better one is, for docs/figures.

python -m benchmarks.shadow_verdicts [--runs 200] [--only PATTERN]

It uses the service's own audit draw, tallies and verdict, without a database. The labels are simulated.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from benchmarks.splits import markdown
from demur.arrays import NO_LABEL
from demur.rejection.policy import Policy
from demur.shadow import tally
from demur.shadow.costs import REJECTED, Costs
from demur.shadow.judging import judge
from demur.stats.sampling import draw

COST, BATCH = 0.2, 250
POLICY, COSTS = Policy(cost=COST), Costs("ab", COST)
SPREAD, USUAL, GOOD = 4.0, 2.0, 1.0  # Standard deviations: of the true log-odds, and of two versions' noise.
LATE = 8  # batches


def answers(rng, log_odds, noise):
    """Those of a calibrated version that sees the log-odds through noise."""
    shrink = SPREAD**2 / (SPREAD**2 + noise**2)
    seen = shrink * (log_odds + rng.normal(0, noise, len(log_odds))) / np.sqrt(1 + np.pi / 8 * shrink * noise**2)
    return np.where(expit(abs(seen)) <= 1 - COST, REJECTED, seen > 0)


def noisy(served, shadow):
    def world(rng, _, size=BATCH):
        log_odds = rng.normal(0, SPREAD, size)
        truth = (rng.random(size) < expit(log_odds)).astype(int)
        return answers(rng, log_odds, served), answers(rng, log_odds, shadow), truth

    return world


def identical(rng, batch, size=BATCH):
    served, _, truth = noisy(USUAL, USUAL)(rng, batch, size)
    return served, served, truth


def break_even(rng, batch, size=BATCH):
    """It accepts all that the served version rejects, and its errors there cost just what the reviews did."""
    served, _, truth = identical(rng, batch, size)
    return served, np.where(served == REJECTED, truth ^ (rng.random(size) < COST), served), truth


def by_turns(rng, batch, size=BATCH):
    """Worse in even batches, and better by as much in odd ones."""
    return (noisy(USUAL, GOOD) if batch % 2 else noisy(GOOD, USUAL))(rng, batch, size)


@dataclass(frozen=True)
class Scenario:
    world: Callable
    chances: tuple[float, ...] = (0.02,)  # Of an audit, for each batch in turn.
    pace: float = 1.0  # Reviewers work through this many batches while one arrives.
    errors_late: bool = False  # A label that shows an error of the shadow's comes later than the others.
    expiring: float = 0.0  # The share of reviews and audits that get no label.
    errors_expiring: float = 0.0  # The same, among those that would show an error of the shadow's.


EQUAL, BETTER = noisy(USUAL, USUAL), noisy(USUAL, GOOD)
NO_BETTER = {
    "identical": Scenario(identical),
    "equally good, but different": Scenario(EQUAL),
    "accepts more, at the same cost": Scenario(break_even),
    "slightly worse": Scenario(noisy(USUAL, 2.1)),
    "better while audits are 20%, worse while they are 1%": Scenario(by_turns, (0.01, 0.2)),
    "equally good; reviewers keep half the pace": Scenario(EQUAL, pace=0.5),
    "equally good; its errors are labelled late": Scenario(EQUAL, errors_late=True),
    "equally good; half its errors are never labelled": Scenario(EQUAL, errors_expiring=0.5),
}
CLEARLY_BETTER = {
    "audits 2%": Scenario(BETTER),
    "audits 10%": Scenario(BETTER, (0.1,)),
    "audits 1% and 20% by turns": Scenario(BETTER, (0.01, 0.2)),
    "reviewers keep half the pace": Scenario(BETTER, pace=0.5),
    "its errors are labelled late": Scenario(BETTER, errors_late=True),
    "5% of reviews expire": Scenario(BETTER, expiring=0.05),
    "20% of reviews expire": Scenario(BETTER, expiring=0.2),
}


def readings(scenario: Scenario, seed: int, decisions: int) -> Iterator[tuple[bool, bool]]:
    """After each batch: whether the verdict is `better`, and whether an ordinary weighted 95% interval says so."""
    rng, periods, due = np.random.default_rng(seed), np.zeros(200, tally.LAYOUT), defaultdict(list)
    sums, total, squares = tally.numbers(periods), 0.0, 0.0
    for batch in range(decisions // BATCH):
        (served, shadow, truth), chance = scenario.world(rng, batch), scenario.chances[batch % len(scenario.chances)]
        sent = served == REJECTED
        sent[draw(np.where(sent, 0, chance), rng)] = True
        pairs = tally.Pairs(served, shadow, np.where(served == REJECTED, 1, chance), sent)
        wrong = (shadow != REJECTED) & (shadow != truth)
        truth[rng.random(BATCH) < scenario.expiring + scenario.errors_expiring * wrong] = NO_LABEL
        when = int(batch / scenario.pace) + LATE * (wrong & scenario.errors_late)
        for period, rows in tally.periods(batch * BATCH, BATCH):
            sums[period] += tally.numbers(tally.of_decisions(own := pairs[rows], COSTS))[0]
            for at in np.unique(when[rows]).tolist():
                chosen = own.asked & (when[rows] == at)
                due[at].append((period, own[chosen], truth[rows][chosen]))
        for earlier, own, labels in due.pop(batch, []):
            sums[earlier] += tally.numbers(tally.of_labels(own, COSTS, labels))[0]
            weighted = (COSTS.saving(own.served, own.shadow, labels) / own.chance)[labels != NO_LABEL]
            total, squares = total + weighted.sum(), squares + weighted @ weighted
        yield judge(periods[: period + 1], 1, 2, POLICY).verdict == "better", total > 1.96 * np.sqrt(squares)


def true_saving(scenario: Scenario) -> float:
    rng = np.random.default_rng(0)
    return np.mean([COSTS.saving(*scenario.world(rng, batch, 1_000_000)).mean() for batch in (0, 1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=200, help="of each shadow that is no better; a quarter for others")
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression for the scenarios' names")
    arguments = parser.parse_args()

    rows = []
    for name, scenario in NO_BETTER.items():
        if re.search(arguments.only, name):
            ever = [np.any(list(readings(scenario, seed, 20_000)), axis=0) for seed in range(arguments.runs)]
            rows.append([name, f"{true_saving(scenario):.4f}", *(f"{share:.1%}" for share in np.mean(ever, axis=0))])
    print(
        markdown(["the shadow", "true saving", "ever `better`", "an ordinary interval"], rows), end="\n\n", flush=True
    )

    rows = []
    for name, scenario in CLEARLY_BETTER.items():
        if re.search(arguments.only, name):
            runs = (enumerate(readings(scenario, seed, 50_000), 1) for seed in range(max(arguments.runs // 4, 1)))
            needed = [next((n * BATCH for n, (better, _) in run if better), np.inf) for run in runs]
            quantiles = np.quantile(needed, [0.5, 0.9], method="higher")
            rows.append([name, *(f"{each:,.0f}" if each < np.inf else "over 50,000" for each in quantiles)])
    print(markdown([f"a shadow that saves {true_saving(Scenario(BETTER)):.4f}", "median", "90% of runs"], rows))


if __name__ == "__main__":
    main()
