"""What a bundle records about a column: its type, range, categories, histogram and scaling."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from demur.bundle.manifest import CategoryFeature, Feature, Histogram, NumberFeature, Scaling
from demur.errors import InvalidInput, show, show_all
from demur.rejection.arrays import Floats, Mask
from demur_training.messages import grid, warn
from demur_training.tables.numbers import is_missing, looks_numeric, read_numbers
from demur_training.tables.table import Table

_BINS = 10
_MOST_CATEGORIES = 100  # each one is an input of the network
_ALSO_REAL_CATEGORIES = ["na", "none"]  # North America; no cover


def learn_features(table: Table, names: Sequence[str], rows: Mask, categories: Collection[str]) -> list[Feature]:
    """Types come from the whole table; every statistic from `rows` alone, so that held-out rows fit nothing."""
    features: list[Feature] = []
    for name in names:
        cells = table.cells[name]
        if is_missing(cells.filter(rows)).all():
            warn(f"column {show(name)} has no values to learn from, and is left out")
        elif name not in categories and looks_numeric(cells):
            advice = f"; correct it, or give --category {show(name)} if the column holds categories"
            features.append(number_feature(name, read_numbers(table, name, advice)[rows], scaled=True))
        else:
            features.append(_category_feature(name, cells.filter(rows)))
    if not features:
        raise InvalidInput("has no column to learn from besides the label", str(table.path))
    return features


def number_feature(name: str, values: Floats, scaled: bool) -> NumberFeature:
    present = values[~np.isnan(values)]
    missing = len(values) - len(present)
    edges = np.unique(np.quantile(present, np.arange(1, _BINS) / _BINS, method="lower"))
    counts = np.bincount(edges.searchsorted(present, side="left"), minlength=len(edges) + 1)
    low, high = float(present.min()), float(present.max())
    # A constant column's deviation is rounding noise, which must not be blown up.
    scale = (float(present.std()) if high > low else 0.0) or 1.0
    return NumberFeature(
        name=name,
        minimum=low,
        maximum=high,
        had_missing=missing > 0,
        histogram=Histogram(edges=tuple(edges.tolist()), counts=tuple(counts.tolist()), missing=missing),
        scaling=Scaling(fill=float(np.median(present)), center=float(present.mean()), scale=scale) if scaled else None,
    )


def _category_feature(name: str, cells: pl.Series) -> CategoryFeature:
    missing = is_missing(cells) & ~cells.str.to_lowercase().is_in(_ALSO_REAL_CATEGORIES).to_numpy()
    present = cells.filter(~missing)
    by_count = sorted(present.rename("text").value_counts().iter_rows(), key=lambda pair: (-pair[1], pair[0]))
    common = {text: count for text, count in by_count[:_MOST_CATEGORIES] if count > 1}
    rare = len(present) - sum(common.values())
    if rare > len(present) / 2:
        warn(f"column {show(name)} is mostly one-off text, such as ids or dates; consider --ignore {show(name)}")
    return CategoryFeature(
        name=name,
        categories=tuple(common),
        had_rare=rare > 0,
        had_missing=bool(missing.any()),
        histogram=Histogram(counts=(*common.values(), rare), missing=int(missing.sum())),
    )


def summary(features: Sequence[Feature]) -> str:
    """What each column was taken to be."""

    def values(feature: Feature) -> str:
        if isinstance(feature, NumberFeature):
            return f"{feature.minimum:g} to {feature.maximum:g}"
        more = len(feature.categories) - 3
        return show_all(feature.categories[:3]) + (f" and {more} more" if more > 0 else "")

    rows = ([f.name, f.type, str(f.histogram.missing or ""), values(f)] for f in features)
    return grid(["column", "type", "missing", "values"], rows)
