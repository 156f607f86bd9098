"""Runs an image encoder on picture files."""

from collections.abc import Iterable

import numpy as np

from demur.bundle.content.embeddings import Embeddings, EncoderGraph
from demur.bundle.images.decoding import pixels
from demur.bundle.manifest import ImageEncoderSpec


class ImageEmbedder:
    def __init__(self, spec: ImageEncoderSpec, onnx: bytes, threads: int = 1) -> None:
        self.spec, self._graph = spec, EncoderGraph(spec, onnx, threads)

    def embed(self, files: Iterable[bytes | None]) -> Embeddings:
        """Decodes and runs one picture at a time, which fills a core. Raises `InvalidInput` for a broken file."""
        decoded = (None if file is None else pixels(file, self.spec.resize)[np.newaxis] for file in files)
        outputs = [None if one is None else self._graph.run({"pixels": one}, 1)[0] for one in decoded]
        result = Embeddings.blank(len(outputs), self.spec)
        for row, output in enumerate(outputs):
            if output is not None:
                result.vectors[row], result.logits[row] = np.split(output, [self.spec.width])
                result.empty[row] = False
        return result
