"""The recipes against calibrated LightGBM: python -m benchmarks.model_quality --data FOLDER

Each figure is the 0-1-c risk on the test rows, averaged over five costs. Demur's go through `demur train` and
`demur predict`, so a row rejected as novel costs c like any other. Run it again to go on after a stop.
"""

import contextlib
import io
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import lightgbm
import numpy as np
import polars as pl
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from scipy.stats import gmean

from benchmarks.journal import Journal
from benchmarks.policy_data import parser
from benchmarks.splits import COSTS, ORDINARY_SETS, PAPER_SETS, SHUFFLED_TRAINING_ROWS, markdown, split
from demur.cli import main as demur_main
from demur_training.networks import recipes, trainer

SETS = (*PAPER_SETS, *ORDINARY_SETS)
OPTIONS = {
    "best": "--holdout 0",
    "networks": "--holdout 0",  # `best` without its trees
    "paper": "--holdout 0 --recipe paper",
    "fast": "--holdout 0 --recipe fast",
    "holdout": "",
    "ova": "--holdout 0 --loss ova-logistic",
}
METHODS = ("lightgbm", *OPTIONS)
_FOLDS = 5


def demur(*arguments: object) -> None:
    said = io.StringIO()
    try:
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            demur_main([str(argument) for argument in arguments])
    except SystemExit as stopped:
        if stopped.code:
            raise RuntimeError(said.getvalue()) from None


def with_demur(training: pl.DataFrame, test: pl.DataFrame, options: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each test row's suggestion and confidence; the latter is 0 where the row is rejected at any cost."""
    with tempfile.TemporaryDirectory() as scratch:
        model, given, asked, answers = (Path(scratch, name) for name in ("m", "train.csv", "test.csv", "out.csv"))
        training.write_csv(given)
        test.drop("label").write_csv(asked)
        demur("train", given, "--label", "label", "--out", model, "--seed", seed, *options.split())
        demur("predict", model, asked, "--policy", '{"cost": 1}', "--out", answers)
        decided = pl.read_csv(answers, infer_schema=False)
    confidence = decided["confidence"].cast(pl.Float64).fill_null(0).to_numpy()
    return decided["suggestion"].to_numpy(), np.where(decided["outcome"] == "accepted", confidence, 0)


def with_lightgbm(training: pl.DataFrame, test: pl.DataFrame, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of five cross-validation models, each stopped early, with a temperature fitted out of fold."""
    table = pl.concat([training, test]).drop("label")
    categories = [i for i, dtype in enumerate(table.dtypes) if dtype == pl.String]
    x, asked = np.split(table.with_columns(pl.col(pl.String).rank("dense")).to_numpy().astype(float), [len(training)])
    classes, labels = np.unique(training["label"].to_numpy(), return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(x))
    folds = order[labels[order].argsort(kind="stable")].argsort() % _FOLDS
    settings = {"learning_rate": 0.05, "bagging_fraction": 0.8, "bagging_freq": 1, "feature_fraction": 0.8}
    settings |= {"objective": "multiclass", "num_class": len(classes), "min_sum_hessian_in_leaf": 0.01}
    settings |= {"seed": seed, "num_threads": 1, "verbosity": -1}
    held, scores = np.empty((len(x), len(classes))), np.zeros((len(asked), len(classes)))
    for fold in range(_FOLDS):
        fitting = lightgbm.Dataset(x[folds != fold], labels[folds != fold], categorical_feature=categories)
        checking = fitting.create_valid(x[folds == fold], labels[folds == fold])
        stopping = lightgbm.early_stopping(30, verbose=False)
        model = lightgbm.train(settings, fitting, 2_000, [checking], callbacks=[stopping])
        held[folds == fold] = model.predict(x[folds == fold], raw_score=True, num_threads=1)
        scores += model.predict(asked, raw_score=True, num_threads=1) / _FOLDS
    found = minimize_scalar(lambda t: -log_softmax(held * t, axis=1)[np.arange(len(x)), labels].mean(), bounds=(0.1, 5))
    return classes[scores.argmax(axis=1)], softmax(scores * found.x, axis=1).max(axis=1)


def trial(data: Path, name: str, method: str, number: int, most_test_rows: int) -> dict[str, float]:
    training, test = split(data, name, number)
    test = test.sample(min(most_test_rows, len(test)), seed=0)
    started = time.process_time()
    if method == "lightgbm":
        suggestion, confidence = with_lightgbm(training, test, number)
    elif method == "networks":
        with patch.object(trainer, "recipe_for", lambda *given: replace(recipes.recipe_for(*given), trees=False)):
            suggestion, confidence = with_demur(training, test, OPTIONS[method], number)
    else:
        suggestion, confidence = with_demur(training, test, OPTIONS[method], number)
    wrong = suggestion != test["label"].to_numpy()
    risk = float(np.mean([np.where(confidence <= 1 - cost, cost, wrong).mean() for cost in COSTS]))
    print(f"{name} {method} {number}: {risk:.4f}", flush=True)
    return {"risk": risk, "cpu_seconds": time.process_time() - started}


def report(risks: dict[str, dict[str, float]]) -> str:
    methods = list(next(iter(risks.values())))
    rows = [[name, *(f"{risk:.4f}" for risk in found.values())] for name, found in risks.items()]
    groups = {"the paper's five": PAPER_SETS, "the ordinary five": ORDINARY_SETS}
    for (group, names), base in product(groups.items(), ("paper", "lightgbm", "best")):
        if base in methods and set(names) <= set(risks):
            ratios = (gmean([risks[name][method] / risks[name][base] for name in names]) for method in methods)
            rows.append([f"{group}, against {base}", *(f"{ratio:.3f}" for ratio in ratios)])
    return markdown(["set", *methods], rows)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="where results are kept")
    options.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    options.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    options.add_argument("--splits", type=int, default=10, help="of each set that has no official split")
    options.add_argument("--test-rows", type=int, default=100_000, help="at most so many, drawn at random")
    asked = options.parse_args()
    journal = Journal(asked.work / "model-quality.jsonl")
    risks: dict[str, dict[str, float]] = {name: {} for name in asked.sets}
    for method in asked.methods:
        for name in asked.sets:
            results = [
                journal.get(
                    (name, method, i, asked.test_rows), partial(trial, asked.data, name, method, i, asked.test_rows)
                )
                for i in range(asked.splits if name in SHUFFLED_TRAINING_ROWS else 1)
            ]
            risks[name][method] = float(np.mean([result["risk"] for result in results]))
    print(report(risks))


if __name__ == "__main__":
    main()
