"""A torch network → an ONNX graph that is shown to give the same scores."""

import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch

from demur.bundle.encoder import Encoder
from demur.bundle.graph import Graph
from demur.errors import BundleError
from demur.rejection.arrays import Floats
from demur_training.networks.network import Network

INPUT, OUTPUT = "x", "scores"
_TOLERANCE = 1e-4  # of a row's largest score; float32 sums in another order differ by about 1e-6
_CHECKED_ROWS = 2000


def to_onnx(network: Network, width: int) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the exporter's notes on its own internals
        program = torch.onnx.export(
            network.eval(),
            (torch.zeros(2, width),),  # an example of one row would fix the batch size
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_shapes=({0: torch.export.Dim("rows")},),
            external_data=False,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # These notes hold stack traces, with the paths of the machine that trained.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return bytes(model.SerializeToString())


def check_agreement(network: Network, graph: Graph, encoder: Encoder, values: Floats) -> None:
    """Compare on real rows, on rows that each lack one value, and on a row alone. Raises `BundleError`."""
    gaps = np.repeat(values[:1], min(values.shape[1], _CHECKED_ROWS), axis=0)
    np.fill_diagonal(gaps, np.nan)
    for rows in (values[:: len(values) // _CHECKED_ROWS + 1], gaps, values[:1]):
        with torch.no_grad():
            expected = network.eval()(torch.tensor(encoder.encode(rows)).float()).numpy()
        difference = np.abs(graph.run(rows) - expected)
        if not (difference <= _TOLERANCE * (1 + np.abs(expected).max(axis=1, keepdims=True))).all():
            raise BundleError(f"export failed: ONNX and torch disagree by {difference.max():.3g}; nothing was written")
