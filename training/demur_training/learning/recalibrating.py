"""A new calibrator and new calibration rows for a model that Demur cannot train. This needs no torch."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from demur.arrays import Floats, Ints, Mask
from demur.bundle.bundle import Bundle
from demur.bundle.files import CALIBRATION, read_bundle
from demur.bundle.images.files import as_base64
from demur.bundle.runtimes.tabular import GRAPH
from demur.learning.job import Job
from demur.rejection.scores import Scores, fits
from demur_training.calibrating.calibrators import Sample
from demur_training.calibrating.selection import FEWEST_ROWS_TO_CHOOSE, correct
from demur_training.choices import CalibratorName
from demur_training.learning.next_version import Fitted
from demur_training.learning.recency import choose_half_life, weights_by_age
from demur_training.learning.rows import LabelledRows

_ROWS_AT_ONCE = 32
_MOST_ROWS = 10_000  # A calibrator has few parameters.


def recalibrate(job: Job, rows: LabelledRows, fitting: Ints, held: Ints) -> Fitted:
    # Complaints are mostly errors, and would teach the calibrator that the model is worse than it is.
    if len(unbiased := fitting[(rows.stands_for + rows.copies)[fitting] > 0]) >= FEWEST_ROWS_TO_CHOOSE:
        fitting = unbiased
    base, fitting = read_bundle(Path(job.base)), fitting[-_MOST_ROWS:]
    link, raw = base.manifest.link, _scored(base, rows[fitting])[0]
    usable = fits(link, raw)
    scores, labels = Scores(link, raw[usable]), rows.labels[fitting][usable]
    half_life = choose_half_life(scores.distribution, labels, rows.stands_for[fitting][usable])
    sample = Sample(scores, labels, weights_by_age(len(labels), half_life))
    manifest, correction = correct(
        base.manifest, CalibratorName.AUTO, sample, np.ones(base.manifest.scored_classes), None
    )
    files = {name: Path(job.base, name).read_bytes() for name in manifest.sha256 if name != CALIBRATION}
    raw, novel = _scored(base, rows[held])
    return Fitted(
        manifest, files.pop(GRAPH, None), files, replace(scores, raw=raw, correction=correction), novel, half_life
    )


def _scored(bundle: Bundle, rows: LabelledRows) -> tuple[Floats, Mask]:
    parts = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        columns = [map(_as_sent, rows.cells[f.name][start : start + _ROWS_AT_ONCE]) for f in bundle.manifest.features]
        parts.append(bundle.runtime.score(bundle.runtime.prepare(list(zip(*columns, strict=True)))))
    raw, novel = map(np.concatenate, zip(*parts, strict=True))
    return raw, novel


def _as_sent(cell: Any) -> Any:
    return as_base64(cell.read_bytes()) if isinstance(cell, Path) else cell
