"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), by scikit-learn: one forest for each fold."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.tree import ExtraTreeClassifier

from demur.arrays import Floats, Vectors
from demur_training.trees.configs import Forest
from demur_training.trees.model import LEAF, Tree, TreeModel, TreeRows

_FEWEST_TO_SPLIT = 4  # rows
_MOST_VALUES = 80_000  # in the leaves that are exported, of all folds together
_FLOOR = 0.01  # A class that no tree votes for is still possible.


def fit_forest(rows: TreeRows, config: Forest, seed: int, advance: Callable[[float], None]) -> tuple[TreeModel, Floats]:
    """Also returns the probabilities for each validation row, by the forest that did not train on it."""
    rng, validation, kept = np.random.default_rng(seed), np.zeros((len(rows.x), rows.classes)), []
    for fold in range(rows.members):
        own = rows.folds == fold
        x, labels, weights = np.asfortranarray(rows.x[~own]), rows.labels[~own], rows.weights[~own]
        asked, room = rows.x[own], _MOST_VALUES // rows.members
        for _ in range(config.trees):
            tree = ExtraTreeClassifier(
                min_samples_split=_FEWEST_TO_SPLIT,
                max_features=config.columns,
                max_leaf_nodes=config.leaves,
                random_state=rng.integers(2**31),
            ).fit(x, labels, weights, check_input=False)
            validation[own] += _probabilities([tree], asked, rows.classes) / config.trees
            if room > 0:
                kept.append(tree)
                room -= int(np.count_nonzero(tree.tree_.value[tree.tree_.children_left == LEAF]))
            advance(1 / (rows.members * config.trees))
    trees = [_tree(tree, rows.classes) for tree in kept]
    model = TreeModel(trees, len(kept), _FLOOR, lambda x: _probabilities(kept, x, rows.classes))
    return model, validation[rows.folds >= 0]


def _probabilities(trees: Sequence[ExtraTreeClassifier], x: Vectors, classes: int) -> Floats:
    total = np.zeros((len(x), classes))
    for tree in trees:
        total[:, tree.classes_] += tree.predict_proba(x, check_input=False)
    return total / len(trees)


def _tree(fitted: ExtraTreeClassifier, classes: int) -> Tree:
    nodes = fitted.tree_
    values = np.zeros((nodes.node_count, classes), np.float32)
    values[:, fitted.classes_] = nodes.value[:, 0]
    return Tree(nodes.feature, nodes.threshold, nodes.children_left, nodes.children_right, values)
