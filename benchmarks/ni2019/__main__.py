"""Ni et al.'s synthetic experiment, Figure 2 and Table 4. It prints the tables of docs/figures and draws its plots.
A run that is stopped goes on where it was.

python -m benchmarks.ni2019 --data FOLDER [--plots docs/figures/ni2019]
"""

import sys
from pathlib import Path

import polars as pl

from benchmarks.journal import Journal
from benchmarks.ni2019 import plots, real, synthetic
from benchmarks.policy_data import parser
from benchmarks.splits import PAPER_SETS, SHUFFLED_TRAINING_ROWS, markdown


def percent(values: pl.Series) -> str:
    """The mean and standard deviation, over the trials that have a value."""
    known = values.drop_nulls() * 100
    if known.is_empty():
        return "–"
    return f"{known.mean():.1f}" + (f" ({known.std():.1f})" if len(known) > 1 else "")


def rejection_table(results: pl.DataFrame) -> str:
    largest, methods = results.filter(size=synthetic.SIZES[-1]), results["method"].unique(maintain_order=True)
    rows = [
        [
            str(cost),
            *(percent(largest.filter(cost=cost, method=method)["rejected"]) for method in methods),
            f"{100 * synthetic.bayes(cost)['rejected']:.1f}",
        ]
        for cost in synthetic.COSTS
    ]
    return markdown(["c", *methods, "Bayes"], rows)


def risk_table(results: pl.DataFrame) -> str:
    """The mean and standard deviation over the trials, of the risk averaged over the costs."""
    trials = results.group_by("set", "method", "trial").agg(pl.col("risk").mean())

    def cell(name: str, method: str) -> str:
        risks = trials.filter(set=name, method=method)["risk"]
        return f"{risks.mean():.4f}" + (f" ({risks.std():.4f})" if len(risks) > 1 else "")

    rows = [[name, *(cell(name, method) for method in real.METHODS)] for name in PAPER_SETS]
    return markdown(["set", *real.METHODS], rows)


def accuracy_table(results: pl.DataFrame) -> str:
    methods, rows = list(real.METHODS)[:4], []
    for name, by_cost in real.PUBLISHED.items():
        for cost, published in by_cost.items():
            ours = (percent(results.filter(set=name, cost=cost, method=method)["accuracy"]) for method in methods)
            rows.append([name, str(cost), *(f"{a} / *{b or '–'}*" for a, b in zip(ours, published, strict=True))])
    return markdown(["set", "c", *methods], rows)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="where results are kept")
    options.add_argument("--plots", type=Path, help="the folder for the plots; default: --work")
    options.add_argument("--trials", type=int, default=10, help="of vehicle and yeast, each on a new split")
    options.add_argument("--long-trials", type=int, default=10, help="of the other sets and the synthetic data")
    asked = options.parse_args()
    journal, folder = Journal(asked.work / "ni2019.jsonl"), asked.plots or asked.work
    made, found = [], []
    for number in range(max(asked.trials, asked.long_trials)):
        if number < asked.long_trials:
            made += synthetic.trial(journal, number)
        for name in PAPER_SETS:
            if number < (asked.trials if name in SHUFFLED_TRAINING_ROWS else asked.long_trials):
                found += real.trial(journal, asked.data, name, number)
        print(f"trial {number + 1} done", file=sys.stderr)

    by_size, by_set = (pl.DataFrame(rows, infer_schema_length=None) for rows in (made, found))
    folder.mkdir(parents=True, exist_ok=True)
    plots.risk_against_size(by_size, folder / "synthetic.png")
    plots.risk_against_cost(by_set, folder / "risk.png")
    print(f"Rejected (%), with {synthetic.SIZES[-1]:,} training rows\n\n{rejection_table(by_size)}\n")
    print(f"0-1-c risk, averaged over the five costs\n\n{risk_table(by_set)}\n")
    print(f"Accuracy (%) on accepted rows: ours (standard deviation) / published\n\n{accuracy_table(by_set)}")


if __name__ == "__main__":
    main()
