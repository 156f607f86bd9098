"""Real models' doubts, and whether each of their labels was wrong, for the benchmark of audits."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.splits import read
from demur.arrays import Floats, Mask

SHUFFLED = ("adult", "covtype", "letter", "satimage", "phoneme", "mammography")
STREAMS = ("elec2", "weather", "occupancy")  # These stay in time order, so their models go stale.
MODELS = {
    "LightGBM": lambda: LGBMClassifier(n_estimators=60, n_jobs=1, verbose=-1, reg_lambda=1),
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=300)),
    "naive Bayes": GaussianNB,  # It is left uncalibrated, and so makes many confident errors.
}
_MOST_ROWS = 50_000


@dataclass(frozen=True)
class Scored:
    doubts: Floats
    wrong: Mask
    calibration_doubts: Floats
    calibration_wrong: Mask


def scored(data: Path, name: str, model: str, cache: Path) -> Scored:
    """A stream's first 15% train and its next 5% calibrate. For a shuffled set, 30% and 10% do."""
    path = cache / f"{name}-{model}.npz"
    if not path.exists():
        table = read(data, name)
        if name in SHUFFLED:
            table = table.sample(min(len(table), _MOST_ROWS), shuffle=True, seed=0)
        features = table.drop("label")
        x = features.to_dummies(features.select(pl.col(pl.String)).columns).to_numpy().astype(float)
        y = np.unique(table["label"].to_numpy(), return_inverse=True)[1]
        first, second = (int(len(y) * share) for share in ((0.3, 0.4) if name in SHUFFLED else (0.15, 0.2)))
        fitted = MODELS[model]().fit(x[:first], y[:first])
        if model != "naive Bayes":
            calibrator = CalibratedClassifierCV(FrozenEstimator(fitted), method="temperature")
            fitted = calibrator.fit(x[first:second], y[first:second])
        own, rest = fitted.predict_proba(x[first:second]), fitted.predict_proba(x[second:])
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(path, 1 - rest.max(1), rest.argmax(1) != y[second:], 1 - own.max(1), own.argmax(1) != y[first:second])
    return Scored(*np.load(path).values())
