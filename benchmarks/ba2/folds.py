"""Each fold's scores from both SVMs. They are the slow part, so each fold is saved as soon as it is done."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.ba2.twin_svm import TwinSVM
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.scores import Scores

POSITIVE = {"pima": "1", "german": "bad", "phoneme": "1", "mammography": "1"}
FOLDS = 5

_CALIBRATION_SHARE = 0.3
_MOST_TUNING_ROWS = 2500
_MACHINES = {"svm": (SVC(class_weight="balanced"), (0.3, 3, 30)), "twin": (TwinSVM(), (0.1, 0.5, 2.5))}
_WIDTHS = (0.1, 0.5, 2.5, 12.5)  # the kernel's gamma, times the number of columns


@dataclass(frozen=True)
class Fold:
    """By machine: "svm" or "twin"."""

    calibration: dict[str, Calibration]
    test: dict[str, Calibration]


def folds(data: Path, work: Path, name: str, repeat: int) -> Iterator[Fold]:
    table = pl.read_csv(data / f"{name}.csv.gz", infer_schema_length=None)
    y = (table["label"].cast(pl.String) == POSITIVE[name]).to_numpy().astype(np.int64)
    features = table.drop("label")
    texts = features.select(pl.col(pl.String)).columns
    x = (features.to_dummies(texts) if texts else features).to_numpy().astype(float)

    for number, (rest, test) in enumerate(StratifiedKFold(FOLDS, shuffle=True, random_state=repeat).split(x, y)):
        fit, calibration = train_test_split(rest, test_size=_CALIBRATION_SHARE, stratify=y[rest], random_state=repeat)
        if not (path := work / f"{name}-{repeat}-{number}.npz").exists():
            scaled = StandardScaler().fit(x[fit]).transform(x)
            draft = path.with_suffix(".draft.npz")
            np.savez(draft, **{machine: _log_odds(machine, scaled, y, fit) for machine in _MACHINES})
            draft.replace(path)
        with np.load(path) as saved:
            rows = {key: Calibration(Scores(Link.SOFTMAX, np.c_[0 * y, saved[key]]), y) for key in _MACHINES}
        yield Fold(*({key: scored[part] for key, scored in rows.items()} for part in (calibration, test)))


def _log_odds(machine: str, x: np.ndarray, y: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """Of every row. The rows to `fit` alone choose the parameters, train the machine and fit Platt's sigmoid."""
    model, penalties = _MACHINES[machine]
    tuning = fit[:_MOST_TUNING_ROWS]  # they come shuffled
    grid = {"C": penalties, "gamma": [width / x.shape[1] for width in _WIDTHS]}
    best = (
        GridSearchCV(model, grid, scoring="roc_auc", cv=3, error_score="raise")
        .fit(x[tuning], y[tuning])
        .best_estimator_
    )
    unseen = cross_val_predict(best, x[fit], y[fit], cv=3, method="decision_function")
    platt = LogisticRegression(C=1e4).fit((unseen / unseen.std())[:, None], y[fit])
    return platt.decision_function((best.fit(x[fit], y[fit]).decision_function(x) / unseen.std())[:, None])
