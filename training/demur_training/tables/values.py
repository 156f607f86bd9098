"""Turns a table's rows into a bundle's input values, as `InstanceParser` does for a request."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from demur.arrays import Floats
from demur.bundle.instances import Texts
from demur.bundle.manifest import NO_ROWS, CategoryFeature, ContentFeature, DateFeature, Feature, Manifest
from demur.bundle.values import coder_of, text_coder
from demur.errors import InvalidInput, show, show_all
from demur.rejection.scores import fits
from demur_training.tables.dates import read_dates
from demur_training.tables.numbers import read_numbers
from demur_training.tables.table import Table


def read_column(table: Table, feature: Feature) -> Floats:
    if isinstance(feature, ContentFeature):
        return np.zeros(len(table))
    if isinstance(feature, CategoryFeature):
        return _each(table.feature_cells(feature.name), coder_of(feature), pl.Float64).to_numpy()
    advice = "; correct it, or give --missing if it marks a missing value"
    if isinstance(feature, DateFeature):
        return read_dates(table, feature.name, advice)
    # A workbook stores 12% as 0.12, so a model that learnt from one knows only fractions.
    has_range = feature.histogram != NO_ROWS
    knows_fractions = has_range and not feature.percent and max(-feature.minimum, feature.maximum) <= 1.001
    values = read_numbers(table, feature.name, advice, percent_as_fraction=knows_fractions)
    if feature.percent and table.source.units.get(feature.name) == "" and not (abs(values) > 1).any():
        hint = "the model learnt 12% as 12; multiply by 100 if these values are fractions"
        table.source.say(f"warning: {table.path}, column {show(feature.name)}: {hint}")
    return values


def read_values(table: Table, features: Sequence[Feature]) -> Floats:
    table.require([feature.name for feature in features], "a feature of the model")
    values = np.empty((len(table), len(features)))
    for i, feature in enumerate(features):
        values[:, i] = read_column(table, feature)
    return values


def read_instances(table: Table, manifest: Manifest) -> tuple[Floats, Texts | None]:
    """The fields of `Instances`. Refuses what the service would: scores that are missing or do not fit their link."""
    values = read_values(table, manifest.features)
    if manifest.score_only and not (fitting := fits(manifest.link, values)).all():
        row = int(fitting.argmin())
        if (absent := np.isnan(values[row])).any():
            raise table.problem(row, manifest.features[absent.argmax()].name, "a score is missing")
        raise not_probabilities(table, row, values[row])
    texts = [_each(table.feature_cells(f.name), text_coder(f), pl.String).to_numpy() for f in manifest.text_features]
    return values, np.column_stack(texts) if texts else None


def not_probabilities(table: Table, row: int, scores: Floats) -> InvalidInput:
    """Says why, and what kind of scores these probably are. With the wrong link, a model would reject nearly all."""
    total, outside = float(scores.sum()), scores[(scores < 0) | (scores > 1)]
    why = f"{outside[abs(outside - 0.5).argmax()]:.7g} lies outside [0, 1]" if len(outside) else ""
    if scores.min() >= 0 and abs(total - 100) <= 5:
        advice = "they look like percentages, so divide them by 100"
    elif scores.min() >= -0.05 and scores.max() <= 1.05:
        why = f"they sum to {total:.7g}, not to 1" if abs(total - 1) > 0.05 else why
        advice = (
            "check that every class has its score. If each class is scored on its own, import the logits with "
            "--link ova-logistic, or clip the scores to [0, 1] and divide them by their sum, in requests too"
        )
    else:
        advice = "for logits or log-probabilities, import with --link softmax; divide votes or counts by their sum"
    shown = show_all(float(f"{score:.7g}") for score in scores)
    return table.problem(row, None, f"the scores {shown} are not probabilities: {why}; {advice}")


def _each(cells: pl.Series, code: Callable[[str], object], dtype: type[pl.DataType]) -> pl.Series:
    texts = cells.unique()
    return cells.replace_strict(texts, pl.Series([code(text) for text in texts], dtype=dtype), return_dtype=dtype)
