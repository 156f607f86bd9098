"""What a guarantee costs on real data.

    python -m benchmarks.guarantee_power --data FOLDER [--draws 200] [--only ba2|mapie]

Boosted trees score the rows that they were not trained on. Those stand for the population: each draw samples
calibration rows from them with replacement, so a rule's rates on all of them are its true rates.
The comparison with MAPIE needs `pip install mapie`.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.policy_data import boosted_scores, parser
from demur.errors import InvalidInput
from demur.rejection.calibration import Calibration
from demur.rejection.policy import Policy
from demur.rejection.solving import solve

BA2_CASES = [("adult", 2000, (0.2, 0.2)), ("adult", 2000, (0.3, 0.1)), ("adult", 2000, (0.1, 0.3))]
BA2_CASES += [("adult", 300, (0.2, 0.2)), ("phoneme", 1000, (0.2, 0.2))]
ERROR_CASES = [("adult", 2000, 0.01), ("adult", 2000, 0.05), ("adult", 500, 0.05), ("adult", 8000, 0.02)]
ERROR_CASES += [("phoneme", 1000, 0.05), ("satimage", 1000, 0.02), ("letter", 2000, 0.01)]
GRIDS = {"default": np.linspace(0, 0.99, 100), "log-odds": 1 / (1 + np.exp(-np.linspace(0, 10, 100)))}
MAPIE_SETTINGS = [("default", "bonferroni_holm"), ("log-odds", "bonferroni_holm"), ("default", "fixed_sequence")]


def splits(rows: Calibration, size: int, draws: int) -> Iterator[tuple[Calibration, Calibration]]:
    rng = np.random.default_rng(size)
    for _ in range(draws):
        yield rows[rng.integers(len(rows), size=size)], rows


def ba2_gain(folder: Path, draws: int) -> None:
    print("| data | rows | bounds | AUC: one threshold | plain | guaranteed | gain kept | broken: plain | guaranteed |")
    print("| --- " * 9 + "|")
    for name, size, bounds in BA2_CASES:
        rows, classes = boosted_scores(folder, name)
        plain = {"max_class_reject_rates": dict(zip(classes, bounds, strict=True))}
        policies = [Policy.parse(p) for p in ({"max_class_reject_rates": {"*": 0}}, plain, plain | {"guarantee": 0.95})]
        aucs, broken = np.zeros(3), np.zeros(3)
        for calibration, population in splits(rows, size, draws):
            members = [population.labels == k for k in (0, 1)]
            for i, policy in enumerate(policies):
                rejected, label = solve(policy, classes, calibration).apply(population.scores)
                aucs[i] += np.mean([(label[members[k] & ~rejected] == k).mean() for k in (0, 1)]) / draws
                broken[i] += any(rejected[members[k]].mean() > bounds[k] for k in (0, 1)) / draws
        cells = [name, f"{size:,}", " / ".join(map(str, bounds)), *(f"{auc:.4f}" for auc in aucs)]
        cells += [f"{(aucs[2] - aucs[0]) / (aucs[1] - aucs[0]):.0%}", f"{broken[1]:.1%}", f"{broken[2]:.1%}"]
        print("|", " | ".join(cells), "|", flush=True)


def demur_accepts(calibration: Calibration, population: Calibration, classes: list[str], bound: float) -> np.ndarray:
    try:
        return (
            ~solve(Policy(max_error_rate=bound, guarantee=0.95), classes, calibration).apply(population.scores).rejected
        )
    except InvalidInput:
        return np.zeros(len(population), dtype=bool)


def mapie_accepts(
    calibration: Calibration, population: Calibration, bound: float, grid: str, method: str
) -> np.ndarray:
    """Controls the precision of "this label is right", predicted from the top probability."""
    from mapie.risk_control import BinaryClassificationController

    top = calibration.scores.probabilities.max(axis=1)
    reached = GRIDS[grid][
        GRIDS[grid] <= top.max()
    ]  # a threshold that accepts no row gets NaN, which stops Holm's steps
    controller = BinaryClassificationController(
        lambda p: np.c_[1 - p, p],
        "precision",
        1 - bound,
        confidence_level=0.95,
        list_predict_params=reached,
        fwer_method=method,
    )
    with warnings.catch_warnings(action="ignore"):  # it warns when no threshold passes
        controller.calibrate(top, (~calibration.wrong).astype(int))
    if controller.best_predict_param is None:
        return np.zeros(len(population), dtype=bool)
    return controller.predict(population.scores.probabilities.max(axis=1)) == 1


def coverage(folder: Path, draws: int) -> None:
    print("Mean share of the population accepted (0 when refused), and in brackets how often the bound was broken.\n")
    print("| data | rows | bound | Demur |", *(f"MAPIE, {grid} grid, {method} |" for grid, method in MAPIE_SETTINGS))
    print("| --- " * (4 + len(MAPIE_SETTINGS)) + "|")
    for name, size, bound in ERROR_CASES:
        rows, classes = boosted_scores(folder, name)
        results = []
        for calibration, population in splits(rows, size, draws):
            accepted = [demur_accepts(calibration, population, classes, bound)]
            accepted += [mapie_accepts(calibration, population, bound, *setting) for setting in MAPIE_SETTINGS]
            results.append([(a.mean(), population.wrong[a].sum() > bound * a.sum()) for a in accepted])
        cells = [f"{share:.1%} ({broken:.0%})" for share, broken in np.mean(results, axis=0)]
        print("|", " | ".join([name, f"{size:,}", f"{bound:.0%}", *cells]), "|", flush=True)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--draws", type=int, default=200)
    options.add_argument("--only", choices=["ba2", "mapie"])
    chosen = options.parse_args()
    if chosen.only != "mapie":
        ba2_gain(chosen.data, chosen.draws)
    if chosen.only != "ba2":
        print()
        coverage(chosen.data, chosen.draws)


if __name__ == "__main__":
    main()
