"""Running an ONNX graph. The only module that imports onnxruntime."""

import os

# Read once, at import. Without it onnxruntime's Linux wheel uploads telemetry.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

from demur.bundle.encoder import Encoder
from demur.bundle.manifest import GraphSpec
from demur.errors import BundleError
from demur.rejection.arrays import Floats

_ROWS_AT_ONCE = 4096  # bounds the memory of the graph's inner layers
_FATAL_ONLY = 4  # failures reach the user as exceptions; the runtime's own log would repeat them


class Graph:
    """Checked values in, raw scores out."""

    def __init__(self, onnx: bytes, spec: GraphSpec, encoder: Encoder, width: int) -> None:
        options = onnxruntime.SessionOptions()
        # Cores are used by running more workers; the default is a spinning thread on each.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A graph may name other files for its weights. Nothing lies under this path, so such a graph fails to load.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        options.log_severity_level = _FATAL_ONLY
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's exceptions share no narrower base
            raise BundleError(f"onnxruntime cannot load the graph: {error}") from error
        self._encoder, self._outputs, self._width = encoder, [spec.output], width
        self._inputs = [(i.name, i.dtype, encoder.columns_of(i.features)) for i in spec.inputs]

    def run(self, values: Floats) -> Floats:
        """Raises `BundleError` if the graph fails, or gives anything but a row of scores per instance."""
        scores = np.empty((len(values), self._width))
        for start in range(0, len(values), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            scores[rows] = self._run_once(values[rows])
        return scores

    def run_or_nan(self, values: Floats) -> Floats:
        """As `run`, with NaN for each row that the graph fails on, so that one row cannot fail the others."""
        try:
            return self.run(values)
        except BundleError:
            if len(values) == 1:
                return np.full((1, self._width), np.nan)
            return np.vstack([self.run_or_nan(half) for half in np.array_split(values, 2)])

    def _run_once(self, values: Floats) -> Floats:
        encoded = self._encoder.encode(values)
        with np.errstate(over="ignore"):
            feeds = {name: encoded.take(columns, axis=1).astype(dtype) for name, dtype, columns in self._inputs}
        try:
            scores: Floats = np.asarray(self._session.run(self._outputs, feeds)[0], dtype=np.float64)
        except Exception as error:
            raise BundleError(f"the graph failed on {len(values)} rows: {error}") from error
        if scores.shape != (len(values), self._width):
            expected = f"[{len(values)}, {self._width}]"
            raise BundleError(f"the graph gave scores of shape {list(scores.shape)}; expected {expected}")
        for feed in feeds.values():
            if (overflowed := np.isinf(feed)).any():  # a ReLU can turn an infinite input into a confident answer
                scores[overflowed.any(axis=1)] = np.nan
        return scores
