"""Fitted trees in a form that does not depend on the library, and their ONNX operator.

The libraries' own converters are not used. They round a threshold to the nearest float32, which can send a row to the
other side, and they give a whole graph where one node is needed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from demur.arrays import Floats, Ints, Vectors

LEAF = -1


@dataclass(frozen=True)
class TreeRows:
    x: Vectors  # exactly what the graph will be given
    labels: Ints
    weights: Floats
    folds: Ints  # the member that is validated on each row, and does not train on it; −1 for none
    members: int
    classes: int


@dataclass(frozen=True)
class Tree:
    """An entry for each node; the first is the root. A row goes left if its value is at most the threshold."""

    columns: Ints
    thresholds: Floats
    left: Ints  # or `LEAF`
    right: Ints
    values: Vectors  # [nodes, outputs]; only those of leaves count


@dataclass(frozen=True)
class TreeModel:
    """Its output is the mean, over its members, of the sum of the leaves that a row reaches."""

    trees: Sequence[Tree]
    members: int
    floor: float | None  # If there is one, the output is probabilities, and this is added before their logarithm.
    output: Callable[[Vectors], Floats]  # by the library that fitted the trees

    @property
    def outputs(self) -> int:
        """One for each class, or a single one: the log-odds of the second of two classes."""
        return int(self.trees[0].values.shape[1])

    def logits(self, output: Floats) -> Floats:
        if self.floor is not None:
            return np.log(output + self.floor)
        return output * [-0.5, 0.5] if self.outputs == 1 else output

    def attributes(self) -> dict[str, Any]:
        """Those of the operator TreeEnsembleRegressor."""
        sizes = [len(tree.left) for tree in self.trees]
        trees, nodes = np.repeat(np.arange(len(sizes)), sizes), np.concatenate([np.arange(size) for size in sizes])
        columns, thresholds, left, right, values = (
            np.concatenate([getattr(tree, name) for tree in self.trees])
            for name in ("columns", "thresholds", "left", "right", "values")
        )
        is_leaf = left == LEAF
        stored = is_leaf[:, None] & (values != 0)
        stored[:, 0] |= is_leaf & ~stored.any(axis=1)  # Every leaf needs an entry.
        leaves, targets = np.nonzero(stored)
        arrays = {
            "nodes_treeids": trees,
            "nodes_nodeids": nodes,
            "nodes_modes": np.where(is_leaf, b"LEAF", b"BRANCH_LEQ"),
            "nodes_featureids": np.where(is_leaf, 0, columns),
            "nodes_values": _rounded_down(thresholds),
            "nodes_truenodeids": np.where(is_leaf, 0, left),
            "nodes_falsenodeids": np.where(is_leaf, 0, right),
            "target_treeids": trees[leaves],
            "target_nodeids": nodes[leaves],
            "target_ids": targets,
            "target_weights": values[stored] / self.members,
        }
        return {"n_targets": self.outputs} | {name: array.tolist() for name, array in arrays.items()}


def _rounded_down(thresholds: Floats) -> Vectors:
    """A float32 is at most a threshold exactly if it is at most this."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
