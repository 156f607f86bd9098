"""Finds the encoders inside an imported graph, and the feature that each one gets.

An encoder turns a value that it does not know into zeros or a default, and the model answers as surely as ever. So
the bundle records the known codes, and any other value is a novel input.

Converters put any chain of slices, casts and imputers before an encoder. Instead of following that chain, we send each
feature its own random numbers, and look at which of them arrive.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import onnx
from onnx import numpy_helper

from demur.bundle.instances import Instances
from demur.bundle.manifest import GraphSpec
from demur_training.importing.graphs import ImportedGraph
from demur_training.importing.tensors import read_tensor
from demur_training.tables.features import number_feature

Codes = Sequence[str] | Sequence[float]

_MARKER_ROWS = 8
_MOST_INDICES = 10_000  # a larger embedding table is a text model's, and each token would list all of it


def encoder_codes(imported: ImportedGraph, spec: GraphSpec) -> dict[str, list[Codes]]:
    """For each feature, the codes of every encoder that gets it unchanged."""
    return _arrivals(imported, spec, _encoders(imported.original.graph))


def split_into_words(imported: ImportedGraph, spec: GraphSpec) -> set[str]:
    """The features that the graph reads as free text."""
    splitters = (node for node in imported.original.graph.node if node.op_type in ("Tokenizer", "StringSplit"))
    return set(_arrivals(imported, spec, ((node.input[0], ()) for node in splitters)))


def _arrivals(imported: ImportedGraph, spec: GraphSpec, tensors: Iterable[tuple[str, Codes]]) -> dict[str, list[Codes]]:
    """For each feature, the codes that go with each of these tensors that holds it."""
    names = [name for graph_input in spec.inputs for name in graph_input.features]
    markers = np.random.default_rng(0).integers(2, 128, (_MARKER_ROWS, len(names)))  # these fit every numeric type
    texts = markers[:, [names.index(name) for name in spec.text_features]].astype(str).astype(object)
    features = [number_feature(name, np.zeros(1), scaled=False) for name in names]
    by_markers = {tuple(column): name for column, name in zip(markers.T.tolist(), names, strict=True)}

    found: dict[str, list[Codes]] = defaultdict(list)
    for tensor, codes in tensors:
        arrived = read_tensor(imported, tensor, spec, features, Instances(markers.astype(float), texts))
        for column in () if arrived is None else arrived.T:
            with suppress(KeyError, ValueError):  # this column holds something else than one feature's markers
                found[by_markers[tuple(column.astype(float).tolist())]].append(codes)
    return found


def _encoders(graph: onnx.GraphProto) -> Iterator[tuple[str, Codes]]:
    """The tensor that each encoder gets, and the codes that it knows."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    for node in graph.node:
        constant = [constants.get(name) for name in node.input]
        if node.op_type in ("OneHotEncoder", "LabelEncoder", "CategoryMapper"):
            for attribute in node.attribute:
                if attribute.name.startswith(("cats_", "keys_", "classes_")):
                    yield node.input[0], _listed(onnx.helper.get_attribute_value(attribute))
        elif node.op_type == "Equal" and constant[1] and np.prod(constant[1].dims) > 1:  # one-hot, by comparison
            yield node.input[0], _listed(constant[1])
        elif node.op_type == "OneHot" and constant[1]:
            yield node.input[0], range(int(numpy_helper.to_array(constant[1]).item()))
        elif node.op_type == "Gather" and constant[0] and constant[0].dims and not constant[1]:  # an embedding
            by_row = not any(attribute.i for attribute in node.attribute)  # its only attribute is the axis
            if by_row and constant[0].dims[0] <= _MOST_INDICES:
                yield node.input[1], range(constant[0].dims[0])


def _listed(codes: onnx.TensorProto | Sequence[bytes] | Sequence[float]) -> Codes:
    items = numpy_helper.to_array(codes).ravel().tolist() if isinstance(codes, onnx.TensorProto) else codes
    if items and isinstance(items[0], bytes | str):
        return [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items]
    # ONNX keeps the key 0.1 as a float32, and callers send it with its short digits.
    return [float(str(np.float32(item))) if item % 1 else float(item) for item in items]
