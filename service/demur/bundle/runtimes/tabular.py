"""The runtime of an ONNX graph whose features are numbers, dates, categories and booleans."""

from collections.abc import Sequence

from demur.arrays import Floats, Mask
from demur.bundle.instances import InstanceParser, Instances
from demur.bundle.manifest import Manifest
from demur.bundle.novelty import Novelty
from demur.bundle.runtimes.graph import Graph
from demur.bundle.values import coder_of

GRAPH = "model.onnx"


class TabularRuntime:
    def __init__(self, manifest: Manifest, onnx: bytes) -> None:
        self._parser = InstanceParser(manifest, [coder_of(feature) for feature in manifest.features])
        self._graph = Graph(onnx, manifest)
        self._novelty = Novelty(manifest.features, manifest.graph)
        # One run warms the graph up, and fails if it does not take and give what the manifest says.
        examples = self.prepare([manifest.example] * 2)
        self._graph.run(examples.values, examples.texts)

    @property
    def failure(self) -> str | None:
        return self._graph.failure

    def prepare(self, instances: Sequence[object]) -> Instances:
        return self._parser.parse(instances)

    def score(self, batch: Instances) -> tuple[Floats, Mask]:
        return self._graph.run_or_nan(batch.values, batch.texts), self._novelty.of(batch.values, batch.texts)
