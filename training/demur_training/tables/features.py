"""What a bundle records about a column: its type, range, categories, histogram and scaling."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from demur.arrays import Floats, Mask
from demur.bundle.choices import FeatureType
from demur.bundle.manifest import (
    BooleanFeature,
    CategoryFeature,
    ContentFeature,
    DateFeature,
    Feature,
    Histogram,
    NumberFeature,
    Scaling,
)
from demur.bundle.values import BOOLEAN_WORDS, UNSEEN, readable
from demur.errors import InvalidInput, show, show_all
from demur_training.messages import grid, warn
from demur_training.tables.ambiguity import is_missing
from demur_training.tables.dates import read_dates, share_of_dates
from demur_training.tables.images import image_feature
from demur_training.tables.numbers import read_numbers, share_of_numbers
from demur_training.tables.table import Table
from demur_training.tables.texts import text_feature
from demur_training.tables.units import share_with_one_unit
from demur_training.tables.values import read_column

_BINS = 10
_MANY = 20
MOST_CATEGORIES = 100  # each one is an input of the network
_ALSO_REAL_CATEGORIES = ["na", "none"]  # "NA" may be North America, and "none" a real answer
_USUAL_BOOLEANS = {"true", "false", "yes", "no", "1", "0"}  # one column may mix these
_ANY_BOOLEAN = BooleanFeature(name="", had_missing=False, histogram=Histogram(counts=(0, 0, 0), missing=0))


def learn_features(table: Table, names: Sequence[str], rows: Mask, types: Mapping[str, FeatureType]) -> list[Feature]:
    """Types come from the user or the whole table. Statistics come from `rows` only, so held-out rows stay unseen."""
    features: list[Feature] = []
    for name in names:
        kind = types[name] if name in types else type_of(table.feature_cells(name))
        if feature := _feature(table, name, kind, rows):
            features.append(feature)
        else:
            warn(f"column {show(name)} has no values to learn from, and is left out")
    if not features:
        raise InvalidInput("has no column to learn from besides the label", str(table.path))
    return features


def is_constant(feature: Feature) -> bool:
    """Whether every row had the same value."""
    if feature.had_missing or isinstance(feature, ContentFeature):
        return False
    if isinstance(feature, NumberFeature):
        return feature.minimum == feature.maximum
    return not feature.had_rare and np.count_nonzero(feature.histogram.counts) == 1


def with_constants_unused(table: Table, features: Sequence[Feature]) -> list[Feature]:
    """Marks constant features as unused. They stay features, so that callers can go on sending them."""
    constant = [feature.name for feature in features if is_constant(feature)]
    if len(constant) == len(features):
        raise table.source.problem(f"has nothing to learn from: every training row has the same {show_all(constant)}")
    if constant:
        warn(
            f"every training row has the same {show_all(constant)}. The model cannot learn what another value means, "
            "and ignores whatever callers send there"
        )
    return [f.model_copy(update={"unused": True}) if f.name in constant else f for f in features]


def type_of(cells: pl.Series) -> FeatureType:
    """The type of most values. A stray word among numbers or dates is then an error, not a category."""
    if not cells.cast(pl.Float64, strict=False).has_nulls():
        return "number"
    present = cells.filter(~is_missing(cells))
    if not len(present):
        return "number"
    distinct = present.unique()
    words = set(distinct.str.to_lowercase().unique().head(len(_USUAL_BOOLEANS) + 1))
    if (words <= _USUAL_BOOLEANS and not words <= {"0", "1"}) or words in map(set, BOOLEAN_WORDS):
        return "boolean"
    # A column with many different numbers is numeric even if one word, such as "unknown", fills most rows.
    if share_of_numbers(present) > 0.5 or (len(distinct) >= _MANY and share_of_numbers(distinct) > 0.9):
        return "number"
    if share_of_dates(present) > 0.5:
        return "date"
    # A few values with a unit, such as "36 months" and "60 months", make good categories.
    return "number" if len(distinct) > _MANY and share_with_one_unit(distinct) > 0.9 else "category"


def _feature(table: Table, name: str, kind: FeatureType, rows: Mask) -> Feature | None:
    """None if these rows hold no value."""
    if kind == "text":
        return text_feature(name, table.feature_cells(name).filter(rows))
    if kind == "image":
        return image_feature(name, table.feature_cells(name).filter(rows))
    if kind == "category":
        cells = table.feature_cells(name).filter(rows)
        return None if is_missing(cells).all() else category_feature(name, cells)
    if kind == "boolean":
        feature = boolean_feature(table, name, rows)
        return feature if any(feature.histogram.counts) else None
    advice = f"; correct it, give --missing if it marks a missing value, or --category {show(name)}"
    values = (read_dates if kind == "date" else read_numbers)(table, name, advice)[rows]
    if np.isnan(values).all():
        return None
    number = number_feature(name, values, scaled=True, percent=table.source.units.get(name) == "%")
    return DateFeature(**number.model_dump(exclude={"type"})) if kind == "date" else number


def number_feature(name: str, values: Floats, scaled: bool, percent: bool = False) -> NumberFeature:
    present = values[~np.isnan(values)] + 0.0  # some formats keep the sign of a zero, and some do not
    missing = len(values) - len(present)
    edges = np.unique(np.quantile(present, np.arange(1, _BINS) / _BINS, method="lower"))
    counts = np.bincount(edges.searchsorted(present, side="left"), minlength=len(edges) + 1)
    low, high = float(present.min()), float(present.max())
    # A constant column's deviation is rounding noise, which scaling must not magnify.
    scale = (float(present.std()) if high > low else 0.0) or 1.0
    return NumberFeature(
        name=name,
        minimum=low,
        maximum=high,
        had_missing=missing > 0,
        histogram=Histogram(edges=tuple(edges.tolist()), counts=tuple(counts.tolist()), missing=missing),
        scaling=Scaling(fill=float(np.median(present)), center=float(present.mean()), scale=scale) if scaled else None,
        percent=percent,
    )


def boolean_feature(table: Table, name: str, rows: Mask) -> BooleanFeature:
    values = read_column(table, _ANY_BOOLEAN.model_copy(update={"name": name}))
    if (stray := values == UNSEEN).any():
        row = int(stray.argmax())
        raise table.problem(row, name, f"expected true or false, got {show(table.cells[name][row])}")
    false, true, missing = (int(np.sum(found[rows])) for found in (values == 0, values == 1, np.isnan(values)))
    histogram = Histogram(counts=(false, true, 0), missing=missing)
    always = None if false and true else bool(true)
    return BooleanFeature(name=name, always=always, had_missing=missing > 0, histogram=histogram)


def category_feature(name: str, cells: pl.Series) -> CategoryFeature:
    missing = is_missing(cells) & ~cells.str.to_lowercase().is_in(_ALSO_REAL_CATEGORIES).to_numpy()
    present = cells.filter(~missing)
    by_count = sorted(present.rename("text").value_counts().iter_rows(), key=lambda pair: (-pair[1], pair[0]))
    common = {text: count for text, count in by_count[:MOST_CATEGORIES] if count > 1}
    rare = len(present) - sum(common.values())
    return CategoryFeature(
        name=name,
        categories=tuple(common),
        had_rare=rare > 0,
        had_missing=bool(missing.any()),
        histogram=Histogram(counts=(*common.values(), rare), missing=int(missing.sum())),
    )


def summary(features: Sequence[Feature]) -> str:
    """A table of each column's type and values, for the user to check."""

    def values(feature: Feature) -> str:
        if isinstance(feature, ContentFeature):
            return ""
        if isinstance(feature, DateFeature):
            cycles = f", and its {' and '.join(feature.cycles)}" if feature.cycles else ""
            return f"{readable(feature, feature.minimum)} to {readable(feature, feature.maximum)}{cycles}"
        if isinstance(feature, NumberFeature):
            return f"{feature.minimum:g} to {feature.maximum:g}"
        if isinstance(feature, BooleanFeature):
            return "{1:,} true, {0:,} false".format(*feature.histogram.counts)
        more = len(feature.categories) - 3
        return show_all(feature.categories[:3]) + (f" and {more} more" if more > 0 else "")

    rows = ([f.name, f.type, str(f.histogram.missing or ""), values(f)] for f in features)
    return grid(["column", "type", "missing", "values"], rows)
