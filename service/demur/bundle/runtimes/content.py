"""The runtime of a model with texts or pictures: encoders and n-grams, and a head that also takes the other columns."""

from collections.abc import Callable, Sequence

import numpy as np

from demur.arrays import Floats, Mask
from demur.bundle.content.loading import load_readers
from demur.bundle.images.files import file_of
from demur.bundle.instances import MEASURES, ContentScores, InstanceParser, Instances
from demur.bundle.manifest import Manifest
from demur.bundle.novelty import Novelty
from demur.bundle.runtimes.graph import Graph, Tensors, without_values
from demur.bundle.runtimes.tabular import GRAPH
from demur.bundle.values import coder_of
from demur.errors import BundleError, InvalidInput, field_path

# Work is counted in characters of text. It only has to compare the rows of one model roughly.
_WORK_OF_ROW = 20
_WORK_OF_PICTURE = 2000
_MOST_WORK_OF_TEXT = 20_000
_BYTES_A_CHARACTER = 1000  # Decoding this much of a picture's file is like reading a character.


class ContentRuntime:
    def __init__(self, manifest: Manifest, read_file: Callable[[str], bytes]) -> None:
        assert manifest.graph is not None
        self.failure: str | None = None
        self._parser = InstanceParser(manifest, [coder_of(feature) for feature in manifest.features])
        self._features = [(manifest.features.index(feature), feature) for feature in manifest.content_features]
        self.has_images = any(feature.type == "image" for feature in manifest.features)
        self._only_content = len(self._features) == len(manifest.features)
        self._readers = load_readers(manifest, read_file)
        self._inputs = [graph_input for graph_input in manifest.graph.inputs if graph_input.takes != "columns"]
        self._graph = Graph(read_file(GRAPH), manifest)
        self._width = manifest.link.width(len(manifest.classes))
        self._novelty = Novelty(manifest.features, manifest.graph)
        # One run warms the graphs up, and fails if they do not take and give what the manifest says.
        examples = self.prepare([manifest.example] * 2)
        self._graph.run(examples.values, examples.texts, self._read_features(examples, 0)[0])

    def prepare(self, instances: Sequence[object]) -> Instances:
        """Checks a picture's header only. Damage further in is found when it is scored."""
        batch = self._parser.parse(instances)
        for column, feature in self._features:
            cells = [row[column] or "" for row in batch.rows]
            batch.contents[feature.name] = cells if feature.type == "text" else _files(cells, feature.name)
        return batch

    def work(self, batch: Instances) -> list[int]:
        columns = (map(_work_of, cells) for cells in batch.contents.values())
        return [_WORK_OF_ROW + sum(row) for row in zip(*columns, strict=True)]

    def score(self, batch: Instances) -> tuple[Floats, Mask]:
        scores = batch.scores or self.read(batch)
        return scores.raw, scores.novel

    def read(self, batch: Instances, first: int = 0) -> ContentScores:
        rows = len(batch.values)
        try:
            tensors, novel, measures = self._read_features(batch, first)
        except BundleError as error:
            self.failure = without_values(error, has_text=True)
            if rows > 1:  # One row must not fail the others.
                return ContentScores.joined([self.read(batch[i : i + 1], first + i) for i in range(rows)])
            measures = np.full((rows, len(MEASURES) * len(self._features)), np.nan)
            return ContentScores(np.full((rows, self._width), np.nan), np.zeros(rows, bool), measures)
        raw = self._graph.run_or_nan(batch.values, batch.texts, tensors)
        self.failure = self._graph.failure or self.failure
        for tensor in tensors.values():  # A ReLU can turn NaN into a confident answer.
            raw[~np.isfinite(tensor).all(axis=1)] = np.nan
        return ContentScores(raw, novel | self._novelty.of(batch.values, batch.texts), measures)

    def _read_features(self, batch: Instances, first: int) -> tuple[Tensors, Mask, Floats]:
        readings = {
            name: reader.read(batch.contents[name], batch.embeddings.get(name), first)
            for name, reader in self._readers.items()
        }
        novel = np.any([reading.novel for reading in readings.values()], axis=0)
        if self._only_content:  # There is nothing to decide on, even if some training rows were like that.
            novel |= np.all([reading.empty for reading in readings.values()], axis=0)
        tensors = {i.name: readings[i.features[0]].tensors[i.takes] for i in self._inputs}
        return tensors, novel, np.hstack([reading.measures for reading in readings.values()])


def _files(cells: Sequence[str], feature: str) -> list[bytes | None]:
    from demur.bundle.images.decoding import check_header  # It needs an extra.

    files: list[bytes | None] = []
    for i, cell in enumerate(cells):
        try:
            files.append(file := file_of(cell) if cell else None)
            if file is not None:
                check_header(file)
        except InvalidInput as error:
            raise InvalidInput(error.cause, field_path(["instances", i, feature])) from None
    return files


def _work_of(cell: str | bytes | None) -> int:
    if isinstance(cell, bytes):
        return _WORK_OF_PICTURE + len(cell) // _BYTES_A_CHARACTER
    return min(len(cell or ""), _MOST_WORK_OF_TEXT)
