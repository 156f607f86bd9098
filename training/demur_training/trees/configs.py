"""Which trees to fit to a table. The budgets limit the time that their training takes."""

import math
from dataclasses import dataclass

_MOST_FITTED = 12_000  # boosted trees of one kind, over all folds and classes
_MOST_WORK = 5e10  # for one kind: trees × rows × (columns + `_ROW_WORK`)
_ROW_WORK = 20  # what a row costs a tree whatever its width, in columns
_FEWEST_ROUNDS = 40  # A kind that the budgets allow fewer is left out.
_MOST_FOREST_ROWS = 100_000  # beyond this, a forest that is small enough to serve is too coarse to help


@dataclass(frozen=True)
class Boosting:
    name: str
    leaves: int
    rounds: int  # at most
    learning_rate: float
    column_share: float
    leaf_rows: int  # at least
    penalty: float  # L2, on the leaves' values
    random_thresholds: bool


@dataclass(frozen=True)
class Forest:
    name: str
    trees: int  # for each fold
    leaves: int  # at most
    columns: int  # tried at each split


TreeConfig = Boosting | Forest


def tree_configs(rows: int, columns: int, classes: int, folds: int) -> list[TreeConfig]:
    configs: list[TreeConfig] = []
    trees = min(_MOST_FITTED, _MOST_WORK / (rows * (columns + _ROW_WORK)))
    rounds = int(trees / (folds * (1 if classes == 2 else classes)))
    if rounds >= _FEWEST_ROUNDS:
        rate = min(max(15 / rounds, 0.1), 0.3)  # Fewer rounds take longer steps.
        shallow, deep = (5, 48) if rows < 8_000 else (8, 48) if rows < 100_000 else (24, 96)
        configs.append(Boosting("shallow boosting", shallow, min(rounds, 1_200), rate, 0.4, 5, 3.0, False))
        configs.append(Boosting("deep boosting", deep, min(rounds, 600), rate, 0.8, 2, 1.0, True))
    leaves = min(4_000, 100_000 // classes)  # While it is fitted, each node holds a number for every class.
    if 4 * classes <= rows < _MOST_FOREST_ROWS and leaves >= 10 * classes:
        tried = max(min(math.ceil(columns / 2), 40, 400_000 // rows), math.isqrt(columns))
        configs.append(Forest("extra trees", 40, leaves, tried))
    return configs
