"""The last step of training and importing: write the bundle, and summarise how well it does."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from demur.arrays import Floats, Ints, Mask
from demur.bundle.changes import changes_for_callers
from demur.bundle.files import to_files
from demur.bundle.folder import add_version, open_model, served_manifest, served_version
from demur.bundle.manifest import Manifest, TrainedRule
from demur.bundle.settings import SETTINGS_FILE, read_settings
from demur.errors import show_all
from demur.rejection.calibration import Calibration
from demur.rejection.correction import Correction
from demur.rejection.evaluation.rates import measure
from demur.rejection.evaluation.warnings import FEW_ROWS
from demur.rejection.policy import Policy
from demur.rejection.rules import CertaintyRule
from demur.rejection.scores import Scores, fits
from demur.rejection.solving import solve
from demur.rounding import percent, rounded
from demur_training.evaluation.baseline import warn_if_no_better
from demur_training.messages import grid, say, warn
from demur_training.tables.table import Table
from demur_training.tables.values import not_probabilities

_COSTS = (0.05, 0.1, 0.2, 0.3, 0.4)


@dataclass(frozen=True)
class BundleParts:
    """A bundle before it is written. The scores come from the same graph that will be served."""

    manifest: Manifest
    onnx: bytes | None
    calibration_table: Table
    scores: Floats
    labels: Ints
    correction: Correction | None = None
    novel: Mask | None = None
    files: Mapping[str, bytes] | None = None  # those that texts and pictures need


def publish(parts: BundleParts, folder: Path) -> Path:
    """Writes the bundle as the model's next version, and returns that version's folder."""
    classes, trained = parts.manifest.classes, parts.manifest.trained_rule
    calibration = checked_calibration(parts)
    settings = read_settings(folder)
    changes = changes_for_callers(served_manifest(folder), parts.manifest)
    version = add_version(folder, to_files(parts.manifest, parts.onnx, calibration, parts.files))

    if len(calibration.labels):
        rare = [name for name, count in zip(classes, calibration.counts, strict=True) if count < FEW_ROWS]
        if rare and trained is None:
            warn(f"under {FEW_ROWS} calibration rows for {show_all(rare)}: bounds on these classes will mean little")
        say(_summary(calibration, classes, trained))
        warn_if_no_better(calibration.scores.top, calibration.labels, calibration.weights, classes)
    elif trained is None:
        say("There are no calibration rows, so this version serves costs and refuses bounds.")
    if trained is not None:
        say(f"This version serves the cost {trained.cost:g}, and refuses every other policy.")
    for change in changes:
        warn(f"version {version} {change}")
    served = served_version(folder, settings)
    if served == version:
        if settings.policy is None and trained is None:
            default = open_model(folder).policy.text
            say(f"The policy is {default} until {folder / SETTINGS_FILE} sets one. Try others with: demur evaluate")
        say(f"Wrote version {version}. Serve it with: demur serve {folder.parent}")
    else:
        say(f"Wrote version {version}; version {served} is still served. Switch with: demur promote {folder} {version}")
    return folder / str(version)


def checked_calibration(parts: BundleParts) -> Calibration:
    """Raises `InvalidInput`, with the line, for scores that do not fit their link."""
    table, link = parts.calibration_table, parts.manifest.link
    if not (fitting := fits(link, parts.scores)).all():
        row = int(fitting.argmin())
        if np.isfinite(parts.scores[row]).all():
            raise not_probabilities(table, row, parts.scores[row])
        cause = "the model gives no finite scores for this row; fill in its missing values, or take it out"
        raise table.problem(row, None, cause)
    shares = None if parts.manifest.class_shares is None else np.array(parts.manifest.class_shares)
    return Calibration(Scores(link, parts.scores, parts.correction), parts.labels, shares, parts.novel)


def _summary(calibration: Calibration, classes: tuple[str, ...], trained: TrainedRule | None) -> str:
    rows = []
    for cost in _COSTS if trained is None else [trained.cost]:
        policy = Policy(cost=cost)
        rule = solve(policy, classes, calibration) if trained is None else CertaintyRule(trained.threshold)
        rates = measure(rule.apply(calibration.scores), calibration.labels, classes, policy, calibration.weights)
        rows.append([f"{cost:g}", percent(rates.reject_rate), percent(rates.error_rate), rounded(rates.risk or 0, 4)])
    wrong = percent(float(np.average(calibration.wrong, weights=calibration.weights)))
    weighted = "" if calibration.shares is None else ", weighted to the class shares"
    title = f"On the {len(calibration):,} calibration rows{weighted}, {wrong} are wrong if none is rejected."
    return title + "\n" + grid(["cost", "rejected", "wrong among accepted", "0-1-c risk"], rows)
