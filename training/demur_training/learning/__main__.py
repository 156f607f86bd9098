"""One training of `demur learn`. Its argument is a folder with the files that `demur.learning.job` names."""

import logging.config
import os
import shutil
import sys
import threading
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
from pydantic_core import from_json

from demur import logs
from demur.bundle.creating import tried
from demur.bundle.files import read_manifest
from demur.errors import DemurError, InvalidInput
from demur.extras import missing_extra
from demur.learning.job import BUNDLE, JOB, RESULT, ROWS, Job, JobResult, Learnt, TrainingRow
from demur_training.learning.next_version import next_version
from demur_training.learning.rows import LabelledRows


def main(folder: Path) -> None:
    ending = threading.Lock()
    threading.Thread(target=_end_with_parent, args=[folder, ending], daemon=True).start()
    logging.config.dictConfig(logs.CONFIG)
    try:
        # Progress and warnings may quote users' values, and would break a log of JSON lines.
        with Path(os.devnull).open("w") as nowhere, redirect_stderr(nowhere):
            result = JobResult(learnt=learn(Job.model_validate_json((folder / JOB).read_bytes()), folder))
    except DemurError as error:
        result = JobResult(failure=str(error))
    except Exception as error:
        cause = missing_extra(error, "train") if isinstance(error, ModuleNotFoundError) else None
        if cause is None:
            logs.exception("training crashed")
        result = JobResult(failure=cause or f"an unexpected {type(error).__name__}; the learner's log has its place")
    with ending:
        (folder / RESULT).write_text(result.model_dump_json())


def learn(job: Job, folder: Path) -> Learnt:
    """Reads the rows in `folder`, and writes the bundle there."""
    files, learnt = next_version(job, _rows(job, folder), private=True)
    try:
        tried(job.model, folder / BUNDLE, files, job.settings)
    except InvalidInput as error:
        raise InvalidInput(f"the new version cannot serve the settings: {error}") from None
    return learnt


def _rows(job: Job, folder: Path) -> LabelledRows:
    features = read_manifest(Path(job.base)).features
    with (folder / ROWS).open("rb") as file:
        rows = [TrainingRow(*from_json(line)) for line in file]
    cells = {feature.name: [row.cells[i] for row in rows] for i, feature in enumerate(features)}
    for name in (feature.name for feature in features if feature.type == "image"):
        cells[name] = [Path(cell) if cell else None for cell in cells[name]]
    labels, copies, stands_for = (np.array([row[i] for row in rows]) for i in (1, 2, 3))
    return LabelledRows(cells, labels, copies, stands_for)


def _end_with_parent(folder: Path, ending: threading.Lock) -> None:
    """A parent that was killed has not removed the folder, which holds users' rows."""
    os.read(sys.stdin.fileno(), 1)
    ending.acquire()  # The training may fail for want of its files, and must not end the process before all are gone.
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
