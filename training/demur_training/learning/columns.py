"""A model's features, described afresh from new rows. Names, types and order stay, so callers notice nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from demur.arrays import Floats, Ints
from demur.bundle.manifest import (
    BooleanFeature,
    CategoryFeature,
    ContentFeature,
    DateFeature,
    Feature,
    Histogram,
    NumberFeature,
)
from demur.bundle.no_model import unseen_feature
from demur.bundle.values import coder_of, tidy
from demur_training.tables.cycles import with_cycles
from demur_training.tables.features import category_feature, is_constant, number_feature
from demur_training.tables.texts import text_feature


def described(old: Feature, cells: Sequence[Any], labels: Ints) -> Feature:
    """A feature that these rows teach nothing about is kept, and marked as unused."""
    if isinstance(old, ContentFeature):
        like = text_feature(old.name, pl.Series([str(cell or "").strip()[:1] for cell in cells], dtype=pl.String))
        known = {"had_missing": like.had_missing, "histogram": like.histogram} if like else {"had_missing": True}
        return old.model_copy(update=known | {"familiarity": None})
    new = _column(old, cells, labels)
    return new.model_copy(update={"unused": is_constant(new) or not any(new.histogram.counts)})


def values_of(feature: Feature, cells: Sequence[Any]) -> Floats:
    if isinstance(feature, ContentFeature):
        return np.zeros(len(cells))
    return np.fromiter(map(coder_of(feature), cells), float, len(cells))


def _column(old: NumberFeature | CategoryFeature, cells: Sequence[Any], labels: Ints) -> Feature:
    values = values_of(old, cells)
    missing = int(np.isnan(values).sum())
    if isinstance(old, BooleanFeature):
        false, true = (int((values == value).sum()) for value in (0, 1))
        histogram = Histogram(counts=(false, true, 0), missing=missing)
        always = None if false and true else bool(true)
        return BooleanFeature(name=old.name, always=always, had_missing=missing > 0, histogram=histogram)
    if isinstance(old, CategoryFeature):
        texts = [_category(old, cell, value) for cell, value in zip(cells, values.tolist(), strict=True)]
        return category_feature(old.name, pl.Series(texts, dtype=pl.String))
    if missing == len(values):
        return unseen_feature(old.name, old.type)
    number = number_feature(old.name, values, scaled=True, percent=old.percent)
    if isinstance(old, DateFeature):
        return with_cycles(DateFeature(**number.model_dump(exclude={"type"})), values, labels)
    return number


def _category(old: CategoryFeature, cell: object, code: float) -> str:
    """A known category keeps its spelling. Programs differ in how they write booleans and whole numbers."""
    if code >= 0:
        return old.categories[int(code)]
    if isinstance(cell, bool | float):
        return str(cell).lower().removesuffix(".0")
    return "" if cell is None else tidy(str(cell))
