"""Exports a blend of networks and trees to ONNX, and checks that both give the same scores.

The graph is built node by node, with separate matrices for each member. onnxruntime prepares a plain matrix once, but
a stack of matrices on every call, which makes a single row six times slower. torch's exporter is not used, because
tracing thirty separate members takes longer than training them.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from demur.arrays import Floats
from demur.bundle.encoder import Encoder
from demur.bundle.runtimes.graph import Graph
from demur.errors import BundleError
from demur.rejection.links import Link
from demur_training.networks import embeddings
from demur_training.networks.network import Network, NetworkGroup
from demur_training.networks.tree_group import PROBABILITY_LIMITS, TreeGroup

INPUT, OUTPUT = "x", "scores"
_OPSET, _IR_VERSION = 20, 9
_TREES_DOMAIN, _TREES_OPSET = "ai.onnx.ml", 3  # In later ones, a leaf cannot hold a value for each class.
_TOLERANCE = 1e-3  # relative to a row's largest score; rounding errors stay under a tenth of this
_CHECKED_ROWS = 2000


class Nodes:
    """Call it to add a node. Its inputs are the names of earlier outputs, or constants."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: str | Tensor | float, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def _constant(self, value: Tensor | float) -> str:
        array = value.detach().numpy() if isinstance(value, Tensor) else np.array(value, dtype=np.float32)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return str(self.constants[-1].name)


def to_onnx(network: Network, width: int) -> bytes:
    add = Nodes()
    x, scores = INPUT, []
    if isinstance(network.first, embeddings.Normaliser) and any(isinstance(g, NetworkGroup) for g in network.groups):
        x = normalised(add, network.first, INPUT)
    for group, weight in zip(network.groups, network.weights, strict=True):
        if isinstance(group, TreeGroup):
            scores.append(add("Mul", tree_scores(add, group, INPUT), weight))
        else:
            for member, seen in enumerate(embedded(add, group, x)):
                scores.append(member_scores(add, group, member, seen, weight / group.members))
    return summed_model(add, scores, {INPUT: width}, network(torch.zeros(1, width)).shape[1])


def summed_model(add: Nodes, scores: Sequence[str], inputs: Mapping[str, int], outputs: int) -> bytes:
    """The graph whose output is the sum of these nodes. `inputs` gives each input's width."""
    add("Sum", *scores)
    add.nodes[-1].output[0] = OUTPUT
    shapes = {**inputs, OUTPUT: outputs}
    *given, returned = (helper.make_tensor_value_info(n, TensorProto.FLOAT, ["rows", w]) for n, w in shapes.items())
    graph = helper.make_graph(add.nodes, "demur", given, [returned], add.constants)
    opsets = [helper.make_opsetid("", _OPSET)]
    if any(node.domain == _TREES_DOMAIN for node in add.nodes):
        opsets.append(helper.make_opsetid(_TREES_DOMAIN, _TREES_OPSET))
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())


def normalised(add: Nodes, normaliser: embeddings.Normaliser, x: str) -> str:
    def scaled(values: str, middle: Tensor, spread: Tensor, limits: tuple[float, float]) -> str:
        return add("Clip", add("Div", add("Sub", values, middle), spread), *limits)

    parts = []
    if len(normaliser.numbers):
        numbers = scaled(
            add("Gather", x, normaliser.numbers, axis=1), normaliser.middle, normaliser.spread, embeddings.FINITE
        )
        parts.append(scaled(add("Asinh", numbers), normaliser.mean, normaliser.deviation, embeddings.NUMBER_LIMITS))
    if len(normaliser.flags):
        parts.append(
            scaled(add("Gather", x, normaliser.flags, axis=1), normaliser.low, normaliser.step, embeddings.FLAG_LIMITS)
        )
    return add("Concat", *parts, axis=1)


def embedded(add: Nodes, group: NetworkGroup, x: str) -> list[str]:
    """The embedded input of each member."""
    embedding = group.embedding
    if isinstance(embedding, embeddings.Periodic):
        numbers = add("Unsqueeze", add("Gather", x, embedding.embedded, axis=1), torch.tensor([2]))
        numbers = add("Transpose", numbers, perm=[1, 2, 0])
        return [add("Concat", x, _periodic(add, embedding, member, numbers), axis=1) for member in range(group.members)]
    if isinstance(embedding, embeddings.Whitened):
        first, rest = (
            add("Gather", x, part, axis=1) for part in torch.arange(embedding.width).tensor_split([embedding.numbers])
        )
        x = add("Concat", add("MatMul", first, embedding.whitening), rest, axis=1)
    elif isinstance(embedding, embeddings.Binned):
        progress = add(
            "Mul", add("Sub", add("Gather", x, embedding.sources, axis=1), embedding.starts), embedding.slopes
        )
        x = add("Concat", x, add("Sub", add("Clip", progress, 0.0, 1.0), embedding.means), axis=1)
    return [x] * group.members


def _periodic(add: Nodes, embedding: embeddings.Periodic, member: int, numbers: str) -> str:
    """`numbers` is [numbers, 1, rows]."""
    angles = add("Add", add("Mul", 2 * math.pi * embedding.frequencies[member], numbers), embedding.phases[member])
    return add("Transpose", add("Flatten", add("MatMul", embedding.mixtures[member], add("Cos", angles)), axis=2))


def member_scores(add: Nodes, group: NetworkGroup, member: int, x: str, share: float) -> str:
    *hidden, (last, last_bias) = ((w[member], b[member, 0]) for w, b in zip(group.weights, group.biases, strict=True))
    for layer, (weight, bias) in enumerate(hidden):
        output = add(group.config.activation.title(), add("Gemm", x, weight, bias))
        x = add("Add", x, output) if group.config.residual and layer else output
    return add("Gemm", x, last * share, last_bias * share)


def tree_scores(add: Nodes, group: TreeGroup, x: str) -> str:
    model = group.model
    logits = add("TreeEnsembleRegressor", x, domain=_TREES_DOMAIN, **model.attributes())
    if model.floor is not None:
        logits = add("Log", add("Add", logits, model.floor))
    elif model.outputs == 1:
        logits = add("Mul", logits, torch.tensor([-0.5, 0.5]))
    if group.link is Link.SOFTMAX:
        return logits
    p = add("Clip", add("Softmax", logits, axis=1), *PROBABILITY_LIMITS)
    if group.link in (Link.OVA_SQUARED, Link.OVA_SQUARED_HINGE):
        return add("Sub", add("Mul", p, 2.0), 1.0)
    log_odds = add("Log", add("Div", p, add("Sub", 1.0, p)))
    return add("Div", log_odds, 2.0) if group.link is Link.OVA_EXPONENTIAL else log_odds


def check_agreement(network: Network, graph: Graph, encoder: Encoder, values: Floats) -> None:
    """Compare on real rows, on rows that each lack one value, and on a row alone. Raises `BundleError`."""
    gaps = np.repeat(values[:1], min(values.shape[1], _CHECKED_ROWS), axis=0)
    np.fill_diagonal(gaps, np.nan)
    for rows in (values[:: len(values) // _CHECKED_ROWS + 1], gaps, values[:1]):
        check_close(graph.run(rows), network(torch.tensor(encoder.encode(rows)).float()).numpy())


def check_close(found: Floats, expected: Floats) -> None:
    difference = np.abs(found - expected)
    if not (difference <= _TOLERANCE * (1 + np.abs(expected).max(axis=1, keepdims=True))).all():
        raise BundleError(
            f"export failed: the graph and the fitted model disagree by {difference.max():.3g}; nothing was written"
        )
