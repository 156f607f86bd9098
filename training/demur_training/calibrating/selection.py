"""Chooses and fits a bundle's correction, from `--calibrator` and `--class-shares`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.manifest import Calibrator, Manifest
from demur.errors import InvalidInput, show_all
from demur.rejection.calibration import shares_in_order
from demur.rejection.correction import Correction, share_shift
from demur_training.calibrating.calibrators import Sample, fit_calibrator
from demur_training.choices import CalibratorName
from demur_training.messages import say, warn

FEWEST_ROWS_TO_CHOOSE = 50
_FEWEST_ERRORS_TO_CHOOSE = 5  # without errors, the most confident calibrator always wins
_FEW_ROWS = 100
_FOLDS = 5
_MOST_ROWS_TO_CHOOSE = 10_000
_MOST_CLASSES_FOR_CURVES = 50  # with more, curves take minutes to fit and have too few rows for each class
_LEAST_PROBABILITY = 1e-9
_LINES = (CalibratorName.NONE, CalibratorName.TEMPERATURE, CalibratorName.SIGMOID)
_SIMPLEST_FIRST = (*_LINES, CalibratorName.BOOTSTRAP, CalibratorName.ISOTONIC, CalibratorName.HISTOGRAM)


@dataclass(frozen=True)
class CorrectionOptions:
    calibrator: CalibratorName = CalibratorName.NONE
    class_shares: Mapping[str, float] | None = None

    def shares(self, classes: Sequence[str], calibration_labels: Ints) -> Floats | None:
        """The validated shares, in the order of the classes."""
        if self.class_shares is None:
            return None
        shares = shares_in_order(self.class_shares, classes, "--class-shares")
        absent = [name for k, name in enumerate(classes) if k not in calibration_labels]
        if absent and len(calibration_labels):
            cause = f"the calibration rows hold no {show_all(absent)}, so they cannot be weighted to these shares"
            raise InvalidInput(cause, "--class-shares")
        return shares


def correct(
    manifest: Manifest, name: CalibratorName, sample: Sample, mix: Floats, shares: Floats | None
) -> tuple[Manifest, Correction | None]:
    """`mix` is the amount of each class in the training data, and `shares` is its share of real traffic."""
    sample, shift = sample[sample.weights > 0], np.zeros(len(mix))
    if shares is not None:
        if not mix.all():
            raise InvalidInput(
                "the model learnt from no row of some class, so none can be reweighted", "--class-shares"
            )
        shift = share_shift(mix, shares)
        totals = np.bincount(sample.labels, sample.weights, len(mix))
        sample = replace(sample, weights=sample.weights * shares[sample.labels] / totals[sample.labels])

    rows = len(sample.labels)
    if name is CalibratorName.AUTO:
        if rows < FEWEST_ROWS_TO_CHOOSE:
            name, how = CalibratorName.NONE, "there are too few rows to choose one"
        elif (sample.scores.top != sample.labels).sum() < _FEWEST_ERRORS_TO_CHOOSE:
            name, how = CalibratorName.NONE, f"the model makes too few errors on {rows:,} rows to choose one"
        else:
            name, how = (
                best_calibrator(sample, shift),
                f"chosen on the held-out scores of {rows:,} rows",
            )
        say(f"Calibrator: {name} ({how}).")
    elif name is not CalibratorName.NONE:
        if rows < 2:
            raise InvalidInput(f"there are too few rows to fit {name}; give more, or use none", "--calibrator")
        say(f"Calibrator: {name} (fitted on {rows:,} rows).")
        if rows < _FEW_ROWS:
            warn(f"a calibrator fitted on under {_FEW_ROWS} rows can do more harm than good")

    calibrator = Calibrator.model_validate({"kind": name.value, "rows": 0 if name is CalibratorName.NONE else rows})
    class_shares = None if shares is None else tuple(shares.tolist())
    manifest = manifest.model_copy(update={"calibrator": calibrator, "class_shares": class_shares})
    return manifest, fit_calibrator(name, sample, shift) if manifest.is_corrected else None


def best_calibrator(sample: Sample, shift: Floats) -> CalibratorName:
    """The simplest one whose cross-validated log loss is within a standard error of the lowest."""
    sample = sample[np.random.default_rng(0).permutation(len(sample.labels))[:_MOST_ROWS_TO_CHOOSE]]
    names = _SIMPLEST_FIRST if len(shift) <= _MOST_CLASSES_FOR_CURVES else _LINES
    losses = np.array([_validated_losses(name, sample, shift) for name in names])
    excess = losses - losses[losses.mean(axis=1).argmin()]
    return names[int((excess.mean(axis=1) <= excess.std(axis=1) / np.sqrt(excess.shape[1])).argmax())]


def _validated_losses(name: CalibratorName, sample: Sample, shift: Floats) -> Floats:
    folds, given = np.empty(len(sample.labels), dtype=np.int64), np.empty(len(sample.labels))
    folds[sample.labels.argsort(kind="stable")] = np.arange(len(folds)) % _FOLDS
    for fold in range(_FOLDS):
        held = sample[folds == fold]
        scores = replace(held.scores, correction=fit_calibrator(name, sample[folds != fold], shift))
        given[folds == fold] = scores.probabilities[np.arange(len(scores)), held.labels]
    return np.asarray(-np.log(given.clip(_LEAST_PROBABILITY, None)) * sample.weights)
