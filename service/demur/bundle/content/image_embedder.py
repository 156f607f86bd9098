"""Runs an image encoder on picture files."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from demur.bundle.content.embeddings import Embeddings, EncoderGraph
from demur.bundle.images.decoding import pixels
from demur.bundle.manifest import ImageEncoderSpec

_PIXELS_AT_ONCE = 2 * 224 * 224  # With fewer, reading the weights takes much of the time; more gain nothing.


class ImageEmbedder:
    def __init__(self, spec: ImageEncoderSpec, onnx: bytes, threads: int = 1) -> None:
        self.spec, self.graph = spec, EncoderGraph(spec, onnx, threads)

    def embed(self, files: Iterable[bytes | None]) -> Embeddings:
        """Holds one file at a time. Raises `InvalidInput` for a broken one."""
        resize, present, outputs = self.spec.resize, list[bool](), []
        decoded = (None if file is None else pixels(file, resize) for file in files)
        while some := list(islice(decoded, max(_PIXELS_AT_ONCE // (resize.width * resize.height), 1))):
            present += [one is not None for one in some]
            if batch := [one for one in some if one is not None]:
                outputs.append(self.graph.run({"pixels": np.stack(batch)}, len(batch)))
        result = Embeddings.blank(len(present), self.spec)
        if outputs:
            result.vectors[present], result.logits[present] = np.hsplit(np.concatenate(outputs), [self.spec.width])
            result.empty[present] = False
        return result
