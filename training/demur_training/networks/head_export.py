"""Exports a head to ONNX. The sparse first layer of the n-grams stays outside the graph, as the runtime expects."""

from dataclasses import dataclass

import numpy as np
import torch

from demur.arrays import Vectors
from demur.bundle.manifest import GraphInput, GraphSpec
from demur_training.networks import export
from demur_training.networks.embeddings import Ngrams, Normaliser
from demur_training.networks.heads import Head, HeadInputs
from demur_training.networks.network import NetworkGroup


@dataclass(frozen=True)
class ExportedHead:
    onnx: bytes
    spec: GraphSpec
    ngram_weights: dict[str, Vectors]  # by feature; empty if validation dropped the n-grams


def export_head(head: Head, inputs: HeadInputs, column_names: tuple[str, ...]) -> ExportedHead:
    return _Exporter(head, inputs, column_names).exported()


class _Exporter:
    def __init__(self, head: Head, inputs: HeadInputs, column_names: tuple[str, ...]) -> None:
        self._head, self._inputs, self._add = head, inputs, export.Nodes()
        self._widths: dict[GraphInput, int] = {}
        self._ngram_weights: dict[str, Vectors] = {}
        self._columns: list[str] = []  # the node that gives the normalised columns, if there are any
        if isinstance(head.front.normaliser, Normaliser):
            x = self._input("columns", column_names, inputs.columns.shape[1])
            self._columns.append(export.normalised(self._add, head.front.normaliser, x))

    def exported(self) -> ExportedHead:
        scores = [
            export.member_scores(self._add, group, member, seen, weight / group.members)
            for group, weight in zip(self._head.groups, self._head.blend.weights, strict=True)
            for member, seen in enumerate(self._embedded(group))
        ]
        if (floor := self._head.floor) is not None:  # log(eˢ + eᶠ) = softplus(s − f) + f
            add = self._add
            scores = [add("Add", add("Softplus", add("Sub", add("Sum", *scores), floor)), floor)]
        widths = {graph_input.name: width for graph_input, width in self._widths.items()}
        onnx = export.summed_model(self._add, scores, widths, self._head.groups[0].biases[-1].shape[-1])
        return ExportedHead(onnx, GraphSpec(inputs=tuple(self._widths), output=export.OUTPUT), self._ngram_weights)

    def _input(self, takes: str, features: tuple[str, ...], width: int) -> str:
        name = f"{takes}_{len(self._widths)}"
        described = {"name": name, "dtype": "float32", "features": features, "takes": takes}
        self._widths[GraphInput.model_validate(described)] = width
        return name

    def _embedded(self, group: NetworkGroup) -> list[str]:
        """The input of each member's layers."""
        if isinstance(group.embedding, Ngrams):
            return self._ngrams(group.embedding)
        if group.config.embedding == "encoder":
            return [self._embeddings()] * group.members
        return export.embedded(self._add, group, self._columns[0])

    def _embeddings(self) -> str:
        add, parts = self._add, []
        for name, scaling in self._head.front.scalings.items():
            x = self._input("embedding", (name,), len(scaling.mean))
            units = add("Div", x, add("Max", add("ReduceL2", x, torch.tensor([1])), 1e-12))
            parts.append(add("Div", add("Sub", units, scaling.mean), scaling.deviation))
        return add("Concat", *parts, *self._columns, axis=1)

    def _ngrams(self, layer: Ngrams) -> list[str]:
        """All members' first layers lie side by side, so that the runtime needs one sparse product for each feature."""
        add, members = self._add, len(layer.bias)
        table, bias, dense = (
            part.detach().transpose(0, 1).flatten(1) for part in (layer.table, layer.bias, layer.dense)
        )
        ends = np.cumsum([matrix.shape[1] for matrix in self._inputs.ngrams.values()])
        self._ngram_weights = dict(zip(self._inputs.ngrams, np.split(table.half().numpy(), ends[:-1]), strict=True))
        terms = [self._input("ngrams", (name,), table.shape[1]) for name in self._ngram_weights]
        terms += [add("MatMul", x, dense) for x in self._columns]
        hidden = add("Gelu", add("Add", add("Sum", *terms), bias))
        return [add("Gather", hidden, own, axis=1) for own in torch.arange(table.shape[1]).tensor_split(members)]
