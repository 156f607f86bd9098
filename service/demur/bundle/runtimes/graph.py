"""Running an ONNX graph. The only module that imports onnxruntime."""

import os
import re
from collections.abc import Mapping

# Read once, at import. Without it onnxruntime's Linux wheel uploads telemetry.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

from demur.arrays import Floats, Ints, Vectors
from demur.bundle.instances import Texts
from demur.bundle.manifest import Manifest
from demur.bundle.runtimes.graph_inputs import GraphInputs
from demur.errors import BundleError, show
from demur.rejection.scores import with_first_class

_ROWS_AT_ONCE = 512  # keeps the graph's inner layers in the cache, and a worker small
_MOST_FAILURES = 2000  # failed runs for one batch; enough to find about 300 scattered bad rows in 10,000
_FAILURES_IN_A_ROW = 64  # after these, the graph is taken to fail on everything
_FATAL_ONLY = 4  # failures reach the user as exceptions; the runtime's own log would repeat them

Tensors = Mapping[str, Vectors]  # inputs that are ready, by name: what was read from texts and pictures
_NONE: Tensors = {}


def open_session(onnx: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # More cores are used by running more workers. By default, onnxruntime keeps a thread spinning on each core.
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A graph may name other files for its weights. Nothing lies under this path, so such a graph fails to load.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    options.log_severity_level = _FATAL_ONLY
    try:
        session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:  # onnxruntime's exceptions share no narrower base
        raise BundleError(f"onnxruntime cannot load the graph: {error}") from error
    session._model_bytes = None  # It keeps this second copy of the weights only to fall back on another provider.
    return session


class Graph:
    """Takes checked values, and returns raw scores."""

    def __init__(self, onnx: bytes, manifest: Manifest) -> None:
        assert manifest.graph is not None
        self.spec = spec = manifest.graph
        self._session = open_session(onnx)
        self._inputs, self._outputs, self._link = GraphInputs(spec, manifest.features), [spec.output], manifest.link
        self._width, self._fixed_rows = manifest.score_width, spec.rows
        self._single = spec.single_score
        self.failure: str | None = None  # why the last `run_or_nan` had to split its batch

    def run(self, values: Floats, texts: Texts | None = None, ready: Tensors = _NONE) -> Floats:
        """Raises `BundleError` if the graph fails, or gives anything but a row of scores per instance."""
        if not self._fixed_rows and 0 < len(values) <= _ROWS_AT_ONCE:
            return self._run_once(values, texts, ready)
        scores, step = np.empty((len(values), self._width)), self._fixed_rows or _ROWS_AT_ONCE
        for start in range(0, len(values), step):
            count = min(step, len(values) - start)
            # For a graph that takes a fixed number of rows, the last row is repeated as padding.
            rows = start + np.arange(step).clip(0, count - 1) if self._fixed_rows else slice(start, start + step)
            scores[start : start + step] = self._run_once(*_rows_of(values, texts, ready, rows))[:count]
        return scores

    def run_or_nan(self, values: Floats, texts: Texts | None = None, ready: Tensors = _NONE) -> Floats:
        """As `run`, with NaN for each row that the graph fails on, so that one row cannot fail the others."""
        self.failure = None
        try:
            return self.run(values, texts, ready)
        except BundleError as error:
            self.failure = without_values(error, has_text=texts is not None)
        return self._run_in_parts(values, texts, ready)

    def _run_in_parts(self, values: Floats, texts: Texts | None, ready: Tensors) -> Floats:
        """Halves a batch that has failed, and each half that fails again. Rows that it gives up on stay NaN."""
        scores = np.full((len(values), self._width), np.nan)
        failures = in_a_row = 0

        def attempt(start: int, end: int) -> bool:
            nonlocal failures, in_a_row
            try:
                scores[start:end] = self.run(*_rows_of(values, texts, ready, slice(start, end)))
            except BundleError:
                failures, in_a_row = failures + 1, in_a_row + 1
                return False
            in_a_row = 0
            return True

        def split(start: int, end: int) -> None:
            if end - start < 2 or failures >= _MOST_FAILURES:
                return
            # When nothing works any more, the last row tells whether good rows follow, such as another caller's.
            if in_a_row >= _FAILURES_IN_A_ROW and not attempt(end - 1, end):
                return
            middle = (start + end) // 2
            for half in (start, middle), (middle, end):
                if not attempt(*half):
                    split(*half)

        split(0, len(values))
        return scores

    def _run_once(self, values: Floats, texts: Texts | None, ready: Tensors) -> Floats:
        tensors, unfit = self._inputs.tensors(values, texts)
        tensors.update(ready)
        try:
            scores: Floats = np.asarray(self._session.run(self._outputs, tensors)[0], dtype=np.float64)
        except Exception as error:
            raise BundleError(f"the graph failed on {len(values)} rows: {error}") from error
        expected = len(values), 1 if self._single else self._width
        if scores.shape != expected:
            if [size for size in scores.shape if size != 1] != [size for size in expected if size != 1]:
                raise BundleError(f"the graph gave scores of shape {list(scores.shape)}; expected {list(expected)}")
            scores = scores.reshape(expected)
        if self._single:
            scores = with_first_class(self._link, scores)
        for rows in unfit:
            scores[rows] = np.nan
        return scores


def _rows_of(
    values: Floats, texts: Texts | None, ready: Tensors, rows: slice | Ints
) -> tuple[Floats, Texts | None, Tensors]:
    return values[rows], None if texts is None else texts[rows], {name: ready[name][rows] for name in ready}


def without_values(error: BundleError, has_text: bool) -> str:
    """The cause, fit for a log. onnxruntime's messages quote the values that a node could not take."""
    if (cause := error.__cause__) is None:
        return str(error)
    node = re.search(r"while running (\w+) node\. Name:'(.*?)' Status Message: (.*)", str(cause), re.DOTALL)
    if node is None:
        return f"the graph failed: {type(cause).__name__}"
    # Numbers can be found and hidden. Text cannot, so then the message is left out.
    message = "" if has_text else ": " + re.sub(r"-?\d[\d.e+-]*", "#", node[3]).strip()
    return f"the graph's {node[1]} node {show(node[2])} failed with {type(cause).__name__}{message}"
