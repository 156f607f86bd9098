"""Columns of free text: recognising one, and describing it as a feature."""

import polars as pl

from demur.bundle.manifest import Feature, Histogram, TextFeature
from demur_training.tables.table import Table

_SENTENCE = r"\S+\s+\S+\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{6}"
_USUALLY_EMPTY = 0.01  # If fewer texts than this are empty, they are accidents, and an empty text is novel.
_MOST_ROWS = 20_000


def text_feature(name: str, cells: pl.Series) -> TextFeature | None:
    """None if every text is empty. Training adds its encoder, its n-grams and its histogram."""
    empty = int((cells == "").sum())
    if empty == len(cells):
        return None
    histogram = Histogram(counts=(len(cells) - empty,), missing=empty)
    return TextFeature(name=name, had_missing=empty >= _USUALLY_EMPTY * len(cells), histogram=histogram)


def is_free_text(table: Table, feature: Feature) -> bool:
    """Most values are too rare for a category, and are as long as a sentence. Not every script has spaces."""
    if feature.type != "category" or feature.histogram.counts[-1] <= sum(feature.histogram.counts) / 2:
        return False
    texts = table.cells[feature.name].head(_MOST_ROWS).unique()
    return bool(texts.str.contains(_SENTENCE).sum() > len(texts) / 2)
