"""The five data sets."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.journal import Journal
from benchmarks.ni2019.trials import Split, run
from benchmarks.splits import COSTS, split
from demur_training.choices import Loss, Objective

UNITS = 50
METHODS = {
    "APC+log": Loss.APC_LOGISTIC,
    "MPC+log": Loss.MPC_LOGISTIC,
    "OVA+log": Loss.OVA_LOGISTIC,
    "CE": Loss.CE,
    "OVA+hin": Loss.OVA_HINGE,
}
# Table 4: the mean accuracy (%) on accepted rows of the first four methods; None where every row was rejected.
PUBLISHED = {
    "vehicle": {0.05: (None, 96.6, 100, 100), 0.2: (98.4, 92.4, 97.9, 97.4), 0.4: (89.1, 85.3, 90.2, 91.7)},
    "satimage": {0.05: (99.1, 97.2, 98.7, 98.3), 0.2: (95.0, 92.6, 96.2, 95.7), 0.4: (91.5, 89.0, 92.2, 91.8)},
    "yeast": {0.05: (None, None, None, None), 0.2: (None, None, None, 80.6), 0.4: (None, None, 75.0, 76.6)},
    "covtype": {0.05: (79.5, 79.8, 82.1, 82.0), 0.2: (74.0, 73.8, 74.9, 77.1), 0.4: (69.8, 64.9, 68.7, 69.4)},
    "letter": {0.05: (99.8, 98.6, 99.6, 99.8), 0.2: (97.9, 96.9, 98.3, 98.4), 0.4: (95.2, 94.6, 94.6, 94.9)},
}


def trial(journal: Journal, data: Path, name: str, number: int) -> Iterator[dict]:
    training, test = split(data, name, number)
    classes, labels = np.unique([*training["label"], *test["label"]], return_inverse=True)
    x, test_x = (part.drop("label").to_numpy().astype(float) for part in (training, test))
    rows = Split(x, labels[: len(x)], test_x, labels[len(x) :], len(classes))
    for method, loss in METHODS.items():
        for cost in [None] if loss.link.has_probabilities else COSTS:
            costs = COSTS if cost is None else [cost]
            key = (name, method, costs[0], number)
            for result in journal.get(key, partial(run, rows, Objective(loss, cost), costs, UNITS, number)):
                yield {"set": name, "method": method, "trial": number} | result
