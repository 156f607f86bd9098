"""The versions of a simulation that learns: making the next one, and scoring the table's rows with each."""

import io
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path

from demur.bundle.content.embeddings import Embeddings
from demur.bundle.creating import written
from demur.bundle.decisions import Scored
from demur.bundle.folder import Model
from demur.bundle.instances import Instances
from demur.bundle.live import control_of
from demur.learning.job import Job, Learnt
from demur.rejection.live.control import Control
from demur.rejection.rules import Rule
from demur_training.learning.next_version import next_version
from demur_training.learning.rows import LabelledRows
from demur_training.tables.contents import read_batch
from demur_training.tables.table import Table


@dataclass(frozen=True)
class Version:
    model: Model
    folder: Path
    steering: Rule | Control
    batch: Instances  # the whole table

    def score(self, rows: slice) -> Scored:
        return self.model.bundle.score(self.batch[rows], self.model.settings)


def steering_of(model: Model) -> Rule | Control:
    return control_of(model.bundle, model.policy, model.settings) if model.is_live else model.rule()


class Versions:
    def __init__(self, table: Table, scratch: Path) -> None:
        self._table, self._scratch = table, scratch
        self._embeddings: dict[str, Embeddings] = {}  # Every version has the same encoders.

    def open(self, model: Model, folder: Path) -> Version:
        """Raises `InvalidInput` if it cannot serve its settings."""
        model.check()
        manifest, batch = model.bundle.manifest, read_batch(self._table, model.bundle.manifest)
        if manifest.encoders and not self._embeddings:
            from demur_training.learning.contents import embedded, encoders_in

            self._embeddings = embedded(manifest.features, encoders_in(manifest, folder), batch.contents)
        batch.embeddings = self._embeddings
        return Version(model, folder, steering_of(model), batch)

    def learn(self, served: Version, number: int, rows: LabelledRows, seed: int) -> tuple[Version, Learnt]:
        model, folder = served.model, self._scratch / str(number)
        job = Job(model=model.name, base=str(served.folder), version=model.version, settings=model.settings, seed=seed)
        with redirect_stderr(io.StringIO()):  # Each training's progress would bury the runs' own lines.
            files, learnt = next_version(job, rows)
        return self.open(replace(model, version=number, bundle=written(folder, files)), folder), learnt
