"""What an encoder gives for a column of texts or pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from demur.arrays import Ints, Mask, Vectors
from demur.bundle.manifest import EncoderSpec
from demur.bundle.runtimes.graph import open_session
from demur.errors import BundleError


@dataclass(frozen=True)
class Embeddings:
    vectors: Vectors  # zeros for an empty text or a missing picture
    logits: Vectors  # of an imported classifier; no columns for a plain encoder
    empty: Mask
    cut: Mask  # the text was too long, and its middle was not read

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice | Ints | Mask) -> "Embeddings":
        return Embeddings(self.vectors[rows], self.logits[rows], self.empty[rows], self.cut[rows])

    @classmethod
    def blank(cls, rows: int, spec: EncoderSpec) -> Self:
        """Rows that are all empty, to be filled in."""
        vectors, logits = (np.zeros((rows, width), np.float32) for width in (spec.width, spec.logits))
        return cls(vectors, logits, np.ones(rows, bool), np.zeros(rows, bool))

    @classmethod
    def joined(cls, parts: Sequence["Embeddings"]) -> Self:
        return cls(*map(np.concatenate, zip(*((p.vectors, p.logits, p.empty, p.cut) for p in parts), strict=True)))


class EncoderGraph:
    def __init__(self, spec: EncoderSpec, onnx: bytes, threads: int) -> None:
        self._spec, self._session = spec, open_session(onnx, threads)
        self._outputs = ["embedding", "logits"] if spec.logits else ["embedding"]

    def run(self, tensors: dict[str, NDArray[Any]], rows: int) -> Vectors:
        """Each row's embedding, followed by its logits. Raises `BundleError`."""
        try:
            outputs = self._session.run(self._outputs, tensors)
        except Exception as error:  # onnxruntime's exceptions share no narrower base
            raise BundleError(f"{self._spec.graph_file} failed on {rows} rows: {error}") from error
        for name, output, width in zip(self._outputs, outputs, (self._spec.width, self._spec.logits), strict=False):
            if output.shape != (rows, width):
                shapes = f"of shape {list(output.shape)}; expected {[rows, width]}"
                raise BundleError(f"{self._spec.graph_file} gave {name} {shapes}")
        return np.hstack(outputs, dtype=np.float32)
