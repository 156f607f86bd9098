"""Making a foreign ONNX file fit to serve: one file, one float input, one tensor of scores."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import onnx

from demur.errors import InvalidInput, show_all

_FLOATS: dict[int, Literal["float32", "float64"]] = {
    onnx.TensorProto.FLOAT: "float32",
    onnx.TensorProto.DOUBLE: "float64",
}


@dataclass(frozen=True)
class ForeignGraph:
    onnx: bytes
    input: str
    dtype: Literal["float32", "float64"]
    features: int | None  # how many the input takes, if it says
    output: str
    scores: int | None  # how many the output gives, if it says
    classes: tuple[str, ...] | None  # in the order of the scores, if it says


def read_graph(path: Path, output: str | None) -> ForeignGraph:
    try:
        model = onnx.load(path, format="protobuf")  # folds in external weights, from the graph's own folder only
    except Exception as error:  # protobuf, the checker and the file system each raise their own
        raise InvalidInput(f"cannot be read as an ONNX model: {error}", str(path)) from None
    graph = model.graph
    classes = _class_labels(graph)
    _remove_zipmap(graph)

    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    if len(inputs) != 1 or not _is_float_matrix(inputs[0]):
        found = show_all(onnx.helper.printable_value_info(value) for value in inputs) or "none"
        raise InvalidInput(f"expected one float input of shape [rows, features]; found {found}", str(path))
    outputs = [value for value in graph.output if _is_float_matrix(value) and output in (None, value.name)]
    if len(outputs) != 1:
        found = show_all(value.name for value in graph.output)
        cause = f"expected one float output of shape [rows, classes] among {found}; name it with --output"
        raise InvalidInput(cause, str(path))

    if _size(inputs[0], 0) is not None:  # exported for a fixed number of rows; most graphs work for any
        for value in (inputs[0], *graph.output):
            for dimension in value.type.tensor_type.shape.dim[:1]:
                dimension.dim_param = "rows"
        graph.ClearField("value_info")
    return ForeignGraph(
        onnx=model.SerializeToString(),
        input=inputs[0].name,
        dtype=_FLOATS[inputs[0].type.tensor_type.elem_type],
        features=_size(inputs[0], 1),
        output=outputs[0].name,
        scores=_size(outputs[0], 1),
        classes=classes,
    )


def _is_float_matrix(value: onnx.ValueInfoProto) -> bool:
    tensor = value.type.tensor_type
    return tensor.elem_type in _FLOATS and (len(tensor.shape.dim) == 2 or not tensor.HasField("shape"))


def _size(value: onnx.ValueInfoProto, axis: int) -> int | None:
    dimensions = value.type.tensor_type.shape.dim
    return (dimensions[axis].dim_value or None) if dimensions else None


def _class_labels(graph: onnx.GraphProto) -> tuple[str, ...] | None:
    """scikit-learn's classifiers and ZipMap carry their classes; the last such node has the last word."""
    for node in reversed(graph.node):
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels_"):
                return (*(text.decode() for text in attribute.strings), *map(str, attribute.ints))
    return None


def _remove_zipmap(graph: onnx.GraphProto) -> None:
    """ZipMap turns a tensor of probabilities into a list of dicts. Give the tensor instead."""
    for node in [node for node in graph.node if node.op_type == "ZipMap"]:
        for value in graph.output:
            if value.name == node.output[0]:
                value.CopyFrom(onnx.helper.make_tensor_value_info(node.input[0], onnx.TensorProto.FLOAT, [None, None]))
                graph.node.remove(node)
