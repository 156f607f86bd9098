"""Makes a transformer's ONNX graph about twice as fast, by multiplying its matrices in 8-bit integers.

onnxruntime's own dynamic quantisation takes one scale from the whole batch, so a row's answer would depend on its
neighbours. Here each token has its own scale. A few channels of a transformer are much larger than the others, and
would leave those only a few steps; so part of their size is moved into the weights (SmoothQuant, Xiao et al. 2023).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from tokenizers import Tokenizer

from demur.arrays import Vectors
from demur.bundle.runtimes.graph import open_session
from demur_training.messages import say

GraphInputs = Mapping[str, NDArray[Any]]

_MOST_NOISE = 0.02  # the error's share of the variance between embeddings
_FEWEST_WEIGHTS = 1 << 14  # a smaller matrix gains nothing
_LARGE_TABLE = 1 << 20
_MICROSOFT = "com.microsoft"
_SENTENCES = (
    "Where is my parcel? I ordered it on 3 May.",
    "Thanks!",
    "The app crashes whenever I open the settings, and restarting the phone did not help at all.",
    "cancel my subscription",
    "What a wonderful evening we had.",
    "Is there a fee for sending $250 abroad?",
    "The patient reports a dry cough and a mild fever.",
    "YOU WON!!! Click here to claim your prize",
    "Please find the signed contract attached. Kind regards",
    "Der Zug nach Hamburg fällt heute aus.",
    "How long should rice be boiled?",
    "The home team lost in extra time.",
)


def quantised_text_encoder(graph: bytes, tokenizer_file: bytes) -> bytes:
    """It reads no data of the user's, so one encoder always gives one graph, and its embeddings can be cached."""
    tokenizer = Tokenizer.from_buffer(tokenizer_file)
    tokenizer.no_padding()
    tokenizer.enable_truncation(32)
    sentences = [np.array([tokenizer.encode(sentence).ids]) for sentence in _SENTENCES]
    scrambled = np.repeat(sentences[2], 16, axis=0)  # Random tokens reach the channels that these sentences do not.
    scrambled[:, 1:-1] = np.random.default_rng(0).integers(tokenizer.get_vocab_size(), size=scrambled[:, 1:-1].shape)
    samples = [{"input_ids": ids, "attention_mask": np.ones_like(ids)} for ids in [scrambled, *sentences]]
    return quantised(graph, samples[: len(samples) // 2], samples[1:])


def quantised(graph: bytes, samples: Sequence[GraphInputs], checks: Sequence[GraphInputs]) -> bytes:
    """The scales come from `samples`. If the embeddings of `checks` would change too much, the graph is kept."""
    expected = _embeddings(graph, checks)
    model = onnx.load_from_string(graph)
    if not (products := _products_by_input(model.graph)):
        return graph
    rewrite = _Rewrite(model.graph)
    for name, largest in _largest_values(model, list(products), samples).items():
        rewrite.multiply_in_integers(name, products[name], largest)
    rewrite.halve_tables()
    rewrite.finish()
    if all(opset.domain != _MICROSOFT for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(_MICROSOFT, 1))
    result: bytes = model.SerializeToString()
    del model, rewrite
    if not np.square(_embeddings(result, checks) - expected).mean() <= _MOST_NOISE * expected.var(axis=0).mean():
        say("This encoder would lose too much in 8 bits, so it stays in float32, at about half the speed.")
        return graph
    return result


def _embeddings(graph: bytes, samples: Sequence[GraphInputs]) -> Vectors:
    session = open_session(graph)
    return np.vstack([session.run(["embedding"], sample)[0] for sample in samples])


def _products_by_input(graph: onnx.GraphProto) -> dict[str, list[onnx.NodeProto]]:
    """The nodes that multiply by a large matrix of weights. Attention's three share their input."""
    matrices = {t.name for t in graph.initializer if _is_matrix(t, _FEWEST_WEIGHTS)}
    products = defaultdict(list)
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in matrices:
            products[node.input[0]].append(node)
    return products


def _is_matrix(tensor: onnx.TensorProto, least_size: int) -> bool:
    is_float_matrix = tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) == 2
    return is_float_matrix and tensor.dims[0] * tensor.dims[1] >= least_size


def _largest_values(model: onnx.ModelProto, names: list[str], samples: Sequence[GraphInputs]) -> dict[str, Vectors]:
    """Of each channel of these tensors."""
    own_outputs = len(model.graph.output)
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    session = open_session(model.SerializeToString())
    del model.graph.output[own_outputs:]
    found = [[abs(t).reshape(-1, t.shape[-1]).max(axis=0) for t in session.run(names, sample)] for sample in samples]
    return {name: np.max(each, axis=0) for name, *each in zip(names, *found, strict=True)}


def integer_weights(weights: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    """With a scale for each column.

    A processor without VNNI adds the products of two neighbouring rows in 16 bits. With inputs of up to 255, that sum
    cannot overflow if the two weights add up to at most 128, which leaves one step for rounding.
    """
    largest = np.maximum(abs(weights).max(axis=0), abs(weights[1:] + weights[:-1]).max(axis=0))
    scales = np.maximum(largest / 127, 1e-12).astype(np.float32)
    return np.rint(weights / scales).astype(np.int8), scales


class _Rewrite:
    """Collects the nodes that replace others, and applies them all in `finish`."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph, self._weights = graph, {tensor.name: tensor for tensor in graph.initializer}
        self._replacements: dict[str, list[onnx.NodeProto]] = {}  # by the replaced node's output
        self._nodes: list[onnx.NodeProto] = []
        self._count = 0
        self._step, self._zero = self._constant(np.float32(1 / 127)), self._constant(np.uint8(128))

    def multiply_in_integers(self, name: str, products: Sequence[onnx.NodeProto], largest: Vectors) -> None:
        matrices = [numpy_helper.to_array(self._weights[node.input[1]]) for node in products]
        # A channel that was quiet in the samples may not be so later, so none counts as smaller than the median.
        largest = np.maximum(largest, max(float(np.median(largest)), 1e-6))
        moved = np.sqrt(largest / np.maximum(abs(np.hstack(matrices)).max(axis=1), 1e-6)).astype(np.float32)

        smooth = self._node("Mul", name, self._constant(1 / moved))
        size = self._node("ReduceMax", self._node("Abs", smooth), self._constant(np.array([-1], np.int64)))
        size = self._node("Max", size, self._constant(np.float32(1e-12)))
        integers = self._node("QuantizeLinear", self._node("Div", smooth, size), self._step, self._zero)
        for node, matrix in zip(products, matrices, strict=True):
            weights, scales = map(self._constant, integer_weights(matrix * moved[:, None]))
            inputs = integers, weights, self._step, scales, self._zero
            self._replace(node, "Mul", self._node("MatMulIntegerToFloat", *inputs, domain=_MICROSOFT), size)

    def halve_tables(self) -> None:
        """The table of tokens is most of what remains, and float16 holds it well."""
        for node in self._graph.node:
            table = self._weights.get(node.input[0]) if node.op_type == "Gather" else None
            if table is not None and _is_matrix(table, _LARGE_TABLE) and not any(a.i for a in node.attribute):
                rows = self._node("Gather", self._constant(numpy_helper.to_array(table).astype("f2")), node.input[1])
                self._replace(node, "Cast", rows, to=onnx.TensorProto.FLOAT)

    def finish(self) -> None:
        graph = self._graph
        nodes = [new for node in graph.node for new in self._replacements.get(node.output[0], [node])]
        replaced = {name for node in graph.node if node.output[0] in self._replacements for name in node.input}
        unused = replaced - {name for node in nodes for name in node.input}
        del graph.node[:]
        graph.node.extend(nodes)
        for i in reversed([i for i, tensor in enumerate(graph.initializer) if tensor.name in unused]):
            del graph.initializer[i]

    def _name(self) -> str:
        self._count += 1
        return f"int8.{self._count}"

    def _constant(self, value: Any) -> str:
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name := self._name()))
        return name

    def _node(self, operator: str, *inputs: str, domain: str | None = None) -> str:
        self._nodes.append(helper.make_node(operator, inputs, [name := self._name()], domain=domain))
        return name

    def _replace(self, node: onnx.NodeProto, operator: str, *inputs: str, **attributes: Any) -> None:
        last = helper.make_node(operator, inputs, node.output, **attributes)
        self._replacements[node.output[0]], self._nodes = [*self._nodes, last], []
