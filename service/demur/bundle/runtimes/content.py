"""The runtime of a model with texts or pictures: encoders and n-grams, and a head that also takes the other columns."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from demur.arrays import Floats, Mask
from demur.bundle.content.arrays import CONTENT, parse_content
from demur.bundle.content.readers import FeatureReader, Reading
from demur.bundle.content.texts import as_text
from demur.bundle.images.files import file_of
from demur.bundle.instances import InstanceParser, Instances
from demur.bundle.manifest import ContentFeature, ImageEncoderSpec, Manifest, TextEncoderSpec, TextFeature
from demur.bundle.novelty import Novelty
from demur.bundle.runtimes.graph import Graph
from demur.bundle.runtimes.tabular import GRAPH
from demur.bundle.values import coder_of
from demur.errors import BundleError

if TYPE_CHECKING:
    from demur.bundle.content.image_embedder import ImageEmbedder
    from demur.bundle.content.text_embedder import TextEmbedder


class ContentRuntime:
    def __init__(self, manifest: Manifest, read_file: Callable[[str], bytes]) -> None:
        assert manifest.graph is not None
        self._parser = InstanceParser(manifest, [coder_of(feature) for feature in manifest.features])
        self._columns = {feature.name: i for i, feature in enumerate(manifest.features)}
        arrays = parse_content(manifest, read_file(CONTENT))
        embedders = {spec.name: _embedder(spec, read_file) for spec in manifest.encoders}
        self._readers = {
            f.name: FeatureReader(f, arrays[f.name], embedders.get(f.encoder or "")) for f in manifest.content_features
        }
        self._inputs = [graph_input for graph_input in manifest.graph.inputs if graph_input.takes != "columns"]
        self._graph = Graph(read_file(GRAPH), manifest)
        self._novelty = Novelty(manifest.features, manifest.graph)

    @property
    def failure(self) -> str | None:
        return self._graph.failure

    def prepare(self, instances: Sequence[object]) -> Instances:
        batch = self._parser.parse(instances)
        for name, reader in self._readers.items():
            cells = [row[self._columns[name]] for row in batch.rows]
            batch.contents[name] = (
                list(map(as_text, cells))
                if isinstance(reader.feature, TextFeature)
                else [file_of(cell) if cell else None for cell in cells]
            )
        return batch

    def score(self, batch: Instances) -> tuple[Floats, Mask]:
        readings = {
            name: reader.read(batch.contents[name], batch.embeddings.get(name))
            for name, reader in self._readers.items()
        }
        tensors = {i.name: readings[i.features[0]].tensors[i.takes] for i in self._inputs}
        novel = self._novelty.of(batch.values, batch.texts)
        for name, reading in readings.items():
            novel |= _is_novel(self._readers[name].feature, reading)
        if len(readings) == len(self._columns):
            novel |= np.all([reading.empty for reading in readings.values()], axis=0)
        return self._graph.run_or_nan(batch.values, batch.texts, tensors), novel


def _is_novel(feature: ContentFeature, reading: Reading) -> Mask:
    far = reading.distance > (feature.familiarity.threshold if feature.familiarity else np.inf)
    return far | reading.cut | (reading.empty & (not feature.had_missing))


def _embedder(
    spec: TextEncoderSpec | ImageEncoderSpec, read_file: Callable[[str], bytes]
) -> "TextEmbedder | ImageEmbedder":
    try:
        if isinstance(spec, TextEncoderSpec):
            from demur.bundle.content.text_embedder import TextEmbedder

            return TextEmbedder(spec, read_file(spec.graph_file), read_file(spec.tokenizer_file))
        from demur.bundle.content.image_embedder import ImageEmbedder

        return ImageEmbedder(spec, read_file(spec.graph_file))
    except ModuleNotFoundError as error:
        advice = f"install it with: pip install 'demur[{spec.type}]'"
        raise BundleError(f"this model needs the package {error.name}; {advice}") from None
