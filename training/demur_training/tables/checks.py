"""Warnings about a training table: things that are allowed, but are usually a mistake."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.manifest import CategoryFeature, Feature, NumberFeature
from demur.errors import show, show_all
from demur.rounding import percent
from demur_training.tables.images import names_images
from demur_training.tables.table import Table
from demur_training.tables.texts import is_free_text

_FEWEST_ROWS = 20  # with fewer rows, the checks would warn by chance
_MOST_ROWS = 20_000  # a sample of this size is enough
_RARE_CLASS = 10
_LEAK = 0.05  # a column leaks the label if it makes only this share of the majority class's errors
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uid|key|no|nr|number|index)\.?$|[a-z]I[dD]$|^(?i:id)[\W_]")
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"
_SERIAL_DAYS = 36_526, 49_310  # the years 2000 to 2034
_NUMBER_AND_UNIT = r"^[+-]?\d[\d.,]* ?[^\d\s.,]{1,12}$"


def table_warnings(
    table: Table, features: Sequence[Feature], values: Floats, labels: Ints, classes: Sequence[str]
) -> Iterator[str]:
    """`values` and `labels` are those of all the table's rows."""
    counts = np.bincount(labels, minlength=len(classes))
    if rare := [name for name, count in zip(classes, counts, strict=True) if count < _RARE_CLASS]:
        yield f"under {_RARE_CLASS} rows for {show_all(rare)}: a class so rare can be neither learnt nor calibrated"
    if len(labels) < _FEWEST_ROWS:
        return
    sample = np.random.default_rng(0).permutation(len(labels))[:_MOST_ROWS]
    for i, feature in enumerate(features):
        name = show(feature.name)
        if warning := _type_warning(table, feature, values[:, i]):
            yield f"column {name} {warning}"
        if (right := _leak_accuracy(values[sample, i], labels[sample])) is not None:
            yield (
                f"column {name} gives the label away: alone, it predicts {percent(right, 1)} of the rows. "
                f"If it is not known when the decision is due, give --ignore {name}"
            )


def _type_warning(table: Table, feature: Feature, values: Floats) -> str | None:
    name = show(feature.name)
    if _has_units(table, feature):
        return "holds numbers with different units, and each is taken as a category; convert them to one unit"
    if isinstance(feature, NumberFeature) and feature.type == "number":
        texts = table.cells[feature.name].filter(~np.isnan(values)).head(_MOST_ROWS)
        if texts.str.contains(_COMPACT_DATE).all():
            return f"looks like dates, and is taken as a number; consider --date {name}"
        if _SERIAL_DAYS[0] <= feature.minimum < feature.maximum <= _SERIAL_DAYS[1] and texts.n_unique() > _RARE_CLASS:
            return f"may hold a spreadsheet's day numbers, and is taken as a number; if so, give --date {name}"
        if texts.str.contains(r"^0\d\d+$").any():
            return f"has leading zeros, as codes do, and is taken as a number; consider --category {name}"
    if feature.type == "category" and feature.had_rare and names_images(table, feature.name):
        return f"names image files, and is taken as a category. Give --image {name} to learn from the images"
    if is_free_text(table, feature):
        return (
            "is free text, which cannot be learnt from as a category. "
            f"Give --text {name} to learn from its words, or --ignore {name}"
        )
    if _is_id(table, feature, values):
        return f"looks like an id, with hardly a value twice; consider --ignore {name}"
    return None


def _has_units(table: Table, feature: Feature) -> bool:
    """A few such values, as in "36 months" and "60 months", make good categories."""
    if feature.type != "category":
        return False
    texts = table.cells[feature.name].head(_MOST_ROWS).unique()
    return len(texts) > _FEWEST_ROWS and bool(texts.str.contains(_NUMBER_AND_UNIT).sum() > 0.9 * len(texts))


def _is_id(table: Table, feature: Feature, values: Floats) -> bool:
    if isinstance(feature, CategoryFeature):
        cells = table.feature_cells(feature.name)
        present = cells.filter(~np.isnan(values))
        return len(present) >= _FEWEST_ROWS and present.n_unique() > 0.6 * len(present)
    present_values = values[~np.isnan(values)]
    if feature.type != "number" or len(present_values) < _FEWEST_ROWS or (present_values % 1).any():
        return False
    # Amounts in cents are also all different. Ids are in order, fill their range, or have a name such as "id".
    steps, width = np.diff(present_values), feature.maximum - feature.minimum
    counted = (steps > 0).all() or (steps < 0).all() or width < 1.2 * len(present_values)
    return bool(counted or _ID_NAME.search(feature.name)) and len(np.unique(present_values)) > 0.95 * len(
        present_values
    )


def _leak_accuracy(values: Floats, labels: Ints) -> float | None:
    """The accuracy of this column alone, by two-fold cross-validation. None unless it is nearly perfect."""
    values = np.nan_to_num(values, nan=-1e300)  # that a value is missing can also leak the label
    first, second = slice(0, None, 2), slice(1, None, 2)
    wrong = sum(
        int((_nearest_majority(values[known], labels[known], values[asked]) != labels[asked]).sum())
        for known, asked in ((first, second), (second, first))
    )
    guessing = len(labels) - np.bincount(labels).max()
    # Even with a perfect threshold, the row next to it may fall on the wrong side.
    leaks = guessing >= _RARE_CLASS and wrong <= max(_LEAK * guessing, 1)
    return 1 - wrong / len(labels) if leaks else None


def _nearest_majority(known: Floats, labels: Ints, asked: Floats) -> Ints:
    distinct, places = np.unique(known, return_inverse=True)
    classes = labels.max() + 1
    pairs, counts = np.unique(places * classes + labels, return_counts=True)
    ranked = pairs[np.lexsort((-counts, pairs // classes))]  # by value, and its commonest label first
    majority: Ints = ranked[np.unique(ranked // classes, return_index=True)[1]] % classes
    return majority[((distinct[:-1] + distinct[1:]) / 2).searchsorted(asked)]
