"""The runtime of a model with texts or pictures: encoders and n-grams, and a head that also takes the other columns."""

from collections.abc import Callable

import numpy as np

from demur.arrays import Floats, Mask
from demur.bundle.content.loading import load_readers
from demur.bundle.instances import MEASURES, ContentScores, Instances
from demur.bundle.manifest import Manifest
from demur.bundle.novelty import Novelty
from demur.bundle.runtimes.content_inputs import ContentInputs
from demur.bundle.runtimes.graph import Graph, Tensors, without_values
from demur.bundle.runtimes.tabular import GRAPH
from demur.errors import BundleError


class ContentRuntime(ContentInputs):
    def __init__(self, manifest: Manifest, read_file: Callable[[str], bytes]) -> None:
        assert manifest.graph is not None
        super().__init__(manifest)
        self.failure: str | None = None
        self._only_content = len(self._features) == len(manifest.features)
        self._readers = load_readers(manifest, read_file)
        self._inputs = [graph_input for graph_input in manifest.graph.inputs if graph_input.takes != "columns"]
        self._graph = Graph(read_file(GRAPH), manifest)
        self._width = manifest.score_width
        self._novelty = Novelty(manifest.features, manifest.graph)
        # One run warms the graphs up, and fails if they do not take and give what the manifest says.
        examples = self.prepare([manifest.example] * 2)
        self._graph.run(examples.values, examples.texts, self._read_features(examples, 0)[0])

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
