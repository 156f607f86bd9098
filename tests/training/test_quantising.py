"""Quantising a graph keeps its embeddings, and keeps each row's independent of its batch."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from demur.bundle.runtimes.graph import open_session
from demur_training.quantising import integer_weights, quantised

RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(8200, 128)).astype(np.float32)
TABLE[:, 5] *= 60  # A transformer has such channels.
TABLE[0], TABLE[1] = 0, 100 * TABLE[1]
FIRST, SECOND = RNG.normal(size=(2, 128, 128)).astype(np.float32)
FIRST[5] /= 60


def network(second=SECOND):
    """Two products that share their input, summed over the tokens."""
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["tokens"]),
        helper.make_node("MatMul", ["tokens", "first"], ["a"]),
        helper.make_node("MatMul", ["tokens", "second"], ["b"]),
        helper.make_node("Add", ["a", "b"], ["both"]),
        helper.make_node("ReduceSum", ["both", "axis"], ["embedding"], keepdims=0),
    ]
    constants = {"table": TABLE, "first": FIRST, "second": second, "axis": np.int64([1])}
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, ["rows", "tokens"])],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["rows", 128])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9).SerializeToString()


def sample(seed):
    return {"ids": np.random.default_rng(seed).integers(2, len(TABLE), (32, 6))}


@pytest.fixture(scope="module")
def graph():
    return quantised(network(FIRST / 2), [sample(1)], [sample(2)])


def test_the_graph_is_smaller_and_gives_nearly_the_same_embeddings(graph):
    (found,), expected = open_session(graph).run(None, sample(3)), (TABLE[sample(3)["ids"]] @ (1.5 * FIRST)).sum(axis=1)
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)
    assert len(graph) < 0.52 * len(network())
    assert "MatMul" not in {node.op_type for node in onnx.load_from_string(graph).graph.node}


def test_a_row_is_the_same_beside_a_huge_one_and_a_row_of_zeros_stays_zero(graph):
    session = open_session(graph)
    (alone,), (among,) = (session.run(None, {"ids": np.array(ids)}) for ids in ([[7, 8]], [[7, 8], [1, 1], [0, 0]]))
    assert among[0].tolist() == alone[0].tolist()
    assert not among[2].any()


def test_a_graph_that_would_lose_too_much_is_kept(capsys):
    fragile = network(SECOND / 1000 - FIRST)  # The two products nearly cancel, and their rounding errors do not.
    assert quantised(fragile, [sample(1)], [sample(2)]) == fragile
    assert "stays in float32" in capsys.readouterr().err


def test_two_neighbouring_weights_cannot_overflow_16_bits():
    weights, scales = integer_weights(abs(SECOND))
    assert 255 * (weights[1:].astype(int) + weights[:-1]).max() < 2**15
    assert (abs(weights * scales - abs(SECOND)) <= 0.501 * scales).all()
