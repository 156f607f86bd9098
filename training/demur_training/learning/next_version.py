"""From the served version and labelled rows to the files of a new version."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from demur.arrays import Mask
from demur.bundle.files import read_manifest, to_files
from demur.bundle.manifest import LEARNT, Manifest
from demur.errors import InvalidInput, show
from demur.learning.job import Job, Learnt, method_for, root_of
from demur.rejection.calibration import Calibration
from demur.rejection.scores import Scores, fits
from demur_training.learning.holding_out import hold_out
from demur_training.learning.rows import LabelledRows

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Fitted:
    """A model, and its scores for the rows that were held out."""

    manifest: Manifest
    onnx: bytes | None
    files: Mapping[str, bytes]
    scores: Scores
    novel: Mask
    half_life: int | None


def next_version(job: Job, rows: LabelledRows, private: bool = False) -> tuple[dict[str, bytes], Learnt]:
    """With `private`, cached embeddings are kept only for these rows, so that an erased decision leaves none."""
    base = read_manifest(Path(job.base))
    method, rng = method_for(base), np.random.default_rng([job.seed, 5])
    if method == "recalibrated":  # It has no score for a class that was added.
        rows = rows[np.flatnonzero(rows.labels < base.scored_classes)]
    if len(rows) < FEWEST_ROWS:
        raise InvalidInput(f"it needs at least {FEWEST_ROWS} labels, and has {len(rows)}")
    held = hold_out(rows, job.settings, len(base.classes), method == "recalibrated", rng)
    fitting = np.setdiff1d(np.arange(len(rows)), held.rows)
    if len(present := np.unique(rows.labels[fitting])) < 2:
        raise InvalidInput(f"every label to learn from is {show(base.classes[present[0]])}; it needs two classes")
    if method == "recalibrated":
        from demur_training.learning.recalibrating import recalibrate

        fitted = recalibrate(job, rows, fitting, held.rows)
    else:
        from demur_training.learning.retraining import retrain  # Only this needs torch.

        fitted = retrain(job, base, rows, fitting, held.rows, private)

    copies = held.copies * fits(fitted.scores.link, fitted.scores.raw)
    order = np.repeat(np.arange(len(copies)), copies)
    repeated = np.r_[False, order[1:] == order[:-1]]
    labels, novel = rows.labels[held.rows][order], fitted.novel[order]
    calibration = Calibration(fitted.scores[order], labels, None, novel, None if held.even else repeated)
    examples = int(np.count_nonzero(rows.copies))
    learnt = Learnt(
        method=method,
        base=job.version,
        root=root_of(base, job.version),
        examples=examples,
        decisions=len(rows) - examples,
        calibrated_on=len(held.rows),
        half_life=fitted.half_life,
    )
    manifest = fitted.manifest.model_copy(update={"origin": fitted.manifest.origin | {LEARNT: learnt.model_dump()}})
    return to_files(manifest, fitted.onnx, calibration, fitted.files), learnt
