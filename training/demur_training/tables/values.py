"""A table's rows as a bundle's values: the offline counterpart of `InstanceParser`."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from demur.bundle.manifest import CategoryFeature, Feature, Manifest
from demur.bundle.values import coder_of
from demur.errors import InvalidInput, show_all
from demur.rejection.arrays import Floats
from demur.rejection.scores import fits
from demur_training.tables.numbers import read_numbers
from demur_training.tables.table import Table


def read_values(table: Table, features: Sequence[Feature]) -> Floats:
    table.require([feature.name for feature in features], "a feature of the model")
    values = np.empty((len(table), len(features)))
    for i, feature in enumerate(features):
        if isinstance(feature, CategoryFeature):
            values[:, i] = _category_codes(table.cells[feature.name], feature)
        else:
            values[:, i] = read_numbers(table, feature.name)
    return values


def read_instances(table: Table, manifest: Manifest) -> Floats:
    """As `read_values`, and refuses what the service would: scores that are missing or do not fit their link."""
    values = read_values(table, manifest.features)
    if manifest.graph is None and not (fitting := fits(manifest.link, values)).all():
        row = int(fitting.argmin())
        if (absent := np.isnan(values[row])).any():
            raise table.problem(row, manifest.features[absent.argmax()].name, "a score is missing")
        raise not_probabilities(table, row, values[row])
    return values


def not_probabilities(table: Table, row: int, scores: Floats) -> InvalidInput:
    cause = f"the scores {show_all(scores.round(4).tolist())} are not probabilities, which lie in [0, 1] and sum to 1"
    return InvalidInput(f"{cause}; for logits, import with --link softmax", f"{table.path}, line {table.lines[row]}")


def _category_codes(cells: pl.Series, feature: CategoryFeature) -> Floats:
    code, texts = coder_of(feature), cells.unique()
    return cells.replace_strict(texts, [code(text) for text in texts], return_dtype=pl.Float64).to_numpy()
