"""Chooses the library for a kind of trees. Only `best` needs these libraries, so they are imported late."""

from collections.abc import Callable
from functools import partial

import numpy as np

from demur.arrays import Floats
from demur_training.messages import warn
from demur_training.trees.configs import Boosting, tree_configs
from demur_training.trees.model import TreeModel, TreeRows

TreeFit = Callable[[Callable[[float], None]], tuple[TreeModel, Floats]]  # It takes a function to report progress to.


def tree_fits(rows: TreeRows, seed: int) -> dict[str, TreeFit]:
    """A function that fits each kind of trees that suits the table, by the kind's name."""
    from demur_training.trees.forest import fit_forest

    fits: dict[str, TreeFit] = {}
    for index, config in enumerate(tree_configs(len(rows.x), rows.x.shape[1], rows.classes, rows.members)):
        own_seed = int(np.random.default_rng([seed, 4, index]).integers(2**30))
        if not isinstance(config, Boosting):
            fits[config.name] = partial(fit_forest, rows, config, own_seed)
            continue
        try:
            from demur_training.trees.boosting import fit_boosting
        except OSError as error:
            warn(f"{config.name} is left out, since LightGBM cannot load. It needs OpenMP (libgomp or libomp): {error}")
        else:
            fits[config.name] = partial(fit_boosting, rows, config, own_seed)
    return fits
