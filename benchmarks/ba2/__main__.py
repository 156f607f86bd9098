"""BA2, by exact search and by the hull walk, against BA, Chow's rule, RO-SVM and RO-TWSVM. It prints the tables of
docs/figures and draws its plots. A run that is stopped goes on where it was.

python -m benchmarks.ba2 --data FOLDER [--plots docs/figures/ba2]
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.ba2 import plots
from benchmarks.ba2.folds import POSITIVE, Fold, folds
from benchmarks.ba2.methods import at_costs, within_bounds
from benchmarks.policy_data import parser

TABLED = [(0.2, 0.2), (0.3, 0.1)]  # bounds on the negatives and on the positives
BOUNDS = [*((bound, bound) for bound in (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)), (0.3, 0.1)]
# The ranges that the costs of a false alarm and of a miss are drawn from, where a review costs 1.
COSTS = {"alike": ((2, 8), (2, 8)), "misses dearer": ((2, 4), (5, 25)), "alarms dearer": ((5, 25), (2, 4))}
DRAWS = 20

Counts = dict[str, np.ndarray]


def pooled(results: list[Counts]) -> Iterator[tuple[str, np.ndarray]]:
    """Over one repeat's folds, in which each row is tested once."""
    return ((method, sum(result[method] for result in results)) for method in results[0])


def rates(counts: np.ndarray) -> dict[str, float | None]:
    accepted = counts[:, :2].sum(axis=1)
    rnr, rpr = counts[:, 2] / counts.sum(axis=1)
    return {"auc": (counts[:, 0] / accepted).mean() if accepted.all() else None, "rpr": rpr, "rnr": rnr}


def bound_rows(scored: list[Fold], scorer: str) -> Iterator[dict[str, Any]]:
    for negatives, positives in BOUNDS:
        for method, counts in pooled([within_bounds(fold, scorer, negatives, positives) for fold in scored]):
            error = counts[:, 1].sum() / counts[:, :2].sum()
            yield {"negatives": negatives, "positives": positives, "method": method, "error": error} | rates(counts)


def cost_rows(scored: list[Fold], scorer: str, repeat: int) -> Iterator[dict[str, Any]]:
    for model, ranges in COSTS.items():
        for prices in np.random.default_rng(repeat).uniform(*np.transpose(ranges), (DRAWS, 2)):
            for method, counts in pooled([at_costs(fold, scorer, *prices) for fold in scored]):
                cost = (counts[:, 1] @ prices + counts[:, 2].sum()) / counts.sum()
                yield {"costs": model, "method": method, "cost": cost} | rates(counts)


def print_table(title: str, means: pl.DataFrame, cell: Callable[[dict[str, Any]], str]) -> None:
    print(f"\n{title}\n\n| | {' | '.join(POSITIVE)} |\n{'| --- ' * (len(POSITIVE) + 1)}|")
    for (method,), rows in means.group_by("method", maintain_order=True):
        print(f"| {method} | {' | '.join(cell(row) for row in rows.iter_rows(named=True))} |")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("build/ba2"), help="where each fold's scores are kept")
    options.add_argument("--plots", type=Path, help="the folder for the plots; default: --work")
    options.add_argument("--repeats", type=int, default=3, help="of five-fold cross-validation")
    options.add_argument("--scorer", choices=["twin", "svm"], default="twin", help="for BA2, BA and Chow's rule")
    given = options.parse_args()
    for folder in (given.work, given.plots or given.work):
        folder.mkdir(parents=True, exist_ok=True)

    bounded, priced = [], []
    for repeat in range(given.repeats):
        for name in POSITIVE:
            print(f"repeat {repeat + 1} of {given.repeats}: {name}", file=sys.stderr, flush=True)
            scored = list(folds(given.data, given.work, name, repeat))
            bounded += [{"data": name} | row for row in bound_rows(scored, given.scorer)]
            priced += [{"data": name} | row for row in cost_rows(scored, given.scorer, repeat)]

    spread = pl.col("auc").std().fill_null(0).alias("spread")
    by_bound = pl.DataFrame(bounded).group_by("data", "negatives", "positives", "method", maintain_order=True)
    by_bound = by_bound.agg(pl.col("auc", "rpr", "rnr", "error").mean(), spread)
    by_cost = (
        pl.DataFrame(priced, infer_schema_length=None).group_by("data", "costs", "method", maintain_order=True).mean()
    )
    for negatives, positives in TABLED:
        title = f"Bounds of {positives:.0%} on positives and {negatives:.0%} on negatives: AUC (rpr, rnr)"
        chosen = by_bound.filter(negatives=negatives, positives=positives)
        print_table(title, chosen, "{auc:.3f} ({rpr:.0%}, {rnr:.0%})".format_map)
        print_table("Its AUC's standard deviation over the repeats", chosen, "{spread:.3f}".format_map)
        print_table("Wrong among accepted", chosen, "{error:.1%}".format_map)
    for model in COSTS:
        title = f"Error costs {model}: mean cost per row (rpr, rnr)"
        print_table(title, by_cost.filter(costs=model), "{cost:.3f} ({rpr:.0%}, {rnr:.0%})".format_map)
    plots.against_bound(by_bound, (given.plots or given.work) / "bounds.png")
    plots.costs(by_cost, (given.plots or given.work) / "costs.png")


if __name__ == "__main__":
    main()
