"""Gradient-boosted trees, by LightGBM: one model for each fold, all stopped at the same round."""

from collections.abc import Callable
from typing import Any, cast

import lightgbm
import numpy as np

from demur.arrays import Floats, Vectors
from demur_training.trees.configs import Boosting
from demur_training.trees.model import LEAF, Tree, TreeModel, TreeRows

_PATIENCE = 25  # rounds
_ZERO = float(np.float32(1e-35))  # LightGBM reads a value of at most this size as 0.
_MOST_TREES, _MOST_LEAVES = 1_200, 30_000  # As many folds' models are exported as fit in these, and at least one.


def fit_boosting(
    rows: TreeRows, config: Boosting, seed: int, advance: Callable[[float], None]
) -> tuple[TreeModel, Floats]:
    """Also returns the output for each validation row, by the model that did not train on it."""
    outputs = 1 if rows.classes == 2 else rows.classes
    settings = _settings(config, outputs, seed)
    data = lightgbm.Dataset(rows.x, rows.labels, weight=rows.weights, params=settings)
    folds = [(np.flatnonzero(rows.folds != fold), np.flatnonzero(rows.folds == fold)) for fold in range(rows.members)]
    callbacks: list[Callable[..., None]] = [
        lambda _: advance(1 / config.rounds),
        lightgbm.early_stopping(_PATIENCE, verbose=False),
    ]
    found = lightgbm.cv(settings, data, config.rounds, folds, callbacks=callbacks, return_cvbooster=True)
    fitted = cast(lightgbm.CVBooster, found["cvbooster"])
    rounds = fitted.best_iteration if fitted.best_iteration > 0 else config.rounds

    def output(booster: lightgbm.Booster, x: Vectors) -> Floats:
        return np.asarray(booster.predict(x, num_iteration=rounds, raw_score=True, num_threads=1)).reshape(-1, outputs)

    validation = np.zeros((len(rows.x), outputs))
    for booster, (_, own) in zip(fitted.boosters, folds, strict=True):
        validation[own] = output(booster.free_dataset(), rows.x[own])
    kept = fitted.boosters[: max(min(_MOST_TREES, _MOST_LEAVES // config.leaves) // (rounds * outputs), 1)]
    trees = [
        _tree(described["tree_structure"], described["tree_index"] % outputs, outputs)
        for booster in kept
        for described in booster.dump_model(rounds)["tree_info"]
    ]
    model = TreeModel(trees, len(kept), None, lambda x: np.mean([output(booster, x) for booster in kept], axis=0))
    return model, validation[rows.folds >= 0]


def _settings(config: Boosting, outputs: int, seed: int) -> dict[str, Any]:
    return {
        "objective": "binary" if outputs == 1 else "multiclass",
        "num_class": outputs,
        "num_leaves": config.leaves,
        "learning_rate": config.learning_rate,
        "feature_fraction": config.column_share,
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "min_data_in_leaf": config.leaf_rows,
        "min_sum_hessian_in_leaf": 0.1,
        "lambda_l2": config.penalty,
        "extra_trees": config.random_thresholds,
        "use_missing": False,  # The encoder has filled each gap, and marked it in a column of its own.
        "seed": seed,
        "num_threads": 1,
        "force_col_wise": True,  # Otherwise LightGBM chooses by a timing, and the result could vary.
        "verbosity": -1,
    }


def _tree(root: dict[str, Any], output: int, outputs: int) -> Tree:
    nodes, left = [root], []
    for node in nodes:  # The list grows as it is read.
        left.append(len(nodes) if "left_child" in node else LEAF)
        nodes += [node[side] for side in ("left_child", "right_child") if side in node]
    columns, thresholds, leaves = (
        np.array([node.get(key, 0) for node in nodes]) for key in ("split_feature", "threshold", "leaf_value")
    )
    thresholds = np.where(thresholds == -_ZERO, np.nextafter(-_ZERO, -1), thresholds)
    values = np.zeros((len(nodes), outputs), np.float32)
    values[:, output] = leaves
    return Tree(columns, thresholds, np.array(left), np.array(left) + 1, values)
