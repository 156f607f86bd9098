"""Describes the columns that an imported graph takes as features."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from demur.bundle.manifest import CategoryFeature, Feature, GraphSpec, Histogram
from demur.bundle.values import UNSEEN, tidy
from demur.errors import show
from demur_training.importing.encoders import Codes, encoder_codes, split_into_words
from demur_training.importing.graphs import ImportedGraph
from demur_training.tables.features import MOST_CATEGORIES, boolean_feature, number_feature, type_of
from demur_training.tables.histograms import recounted
from demur_training.tables.numbers import read_numbers
from demur_training.tables.table import Table
from demur_training.tables.texts import is_free_text, text_feature
from demur_training.tables.values import read_column


def features_for(spec: GraphSpec, imported: ImportedGraph, table: Table) -> dict[str, Feature]:
    """The features by name, in the order of the file's columns."""
    dtypes = {name: graph_input.dtype for graph_input in spec.inputs for name in graph_input.features}
    encoders, split = encoder_codes(imported, spec), split_into_words(imported, spec)
    features: dict[str, Feature] = {}
    for name in filter(dtypes.__contains__, table.cells):
        if dtypes[name] == "string":
            category = _category_feature(table, name, [_as_texts(codes) for codes in encoders[name]])
            is_text = name in split or (is_free_text(table, category) and not category.codes)
            features[name] = (is_text and text_feature(name, table.feature_cells(name))) or category
        elif dtypes[name] == "bool" or type_of(table.feature_cells(name)) == "boolean":
            features[name] = boolean_feature(table, name, np.ones(len(table), dtype=bool))
        else:
            features[name] = _number_feature(table, name, dtypes[name], [_as_numbers(c) for c in encoders[name]])
    return features


def _as_texts(codes: Codes) -> list[str]:
    return [code if isinstance(code, str) else str(code).removesuffix(".0") for code in codes]


def _as_numbers(codes: Codes) -> list[float]:
    """A graph may cast numbers to strings for its encoder."""
    numbers = set()
    for code in codes:
        with suppress(ValueError):
            numbers.add(float(code))
    return sorted(filter(np.isfinite, numbers))


def _number_feature(table: Table, name: str, dtype: str, encoders: Sequence[Sequence[float]]) -> Feature:
    values = read_numbers(table, name, "; the graph takes numbers here, so give what the model was trained on")
    if np.isnan(values).all():
        raise table.source.problem("has no values", column=name)
    if "int" in dtype:
        limits = np.iinfo(dtype)
        if (unfit := (values % 1 != 0) | (values < limits.min) | (values > limits.max)).any():
            row = int(unfit.argmax())
            cause = f"the graph takes a whole number ({dtype}) here, got {show(table.cells[name][row])}"
            raise table.problem(row, name, cause)
    feature = number_feature(name, values, scaled=False, percent=table.source.units.get(name) == "%")
    # An encoder that knows only a few of the values is a rule that replaces those, such as an imputer.
    present = values[~np.isnan(values)]
    fitting = [codes for codes in encoders if len(codes) > 1 and np.isin(present, codes).mean() > 0.5]
    return feature.model_copy(update={"codes": tuple(sorted(set[float]().union(*fitting))) or None})


def _category_feature(table: Table, name: str, vocabularies: Sequence[Sequence[str]]) -> CategoryFeature:
    """Any string is passed to the graph. The categories list those that are not novel, in the model's spelling."""
    cells = table.feature_cells(name).rename("text")
    counts: dict[str, int] = dict(cells.filter(cells != "").value_counts().iter_rows())
    known = _vocabulary_of(counts, vocabularies)
    of_model = _category(name, known)
    codes = read_column(table, of_model)
    seen = np.bincount(codes[codes >= 0].astype(np.int64), minlength=len(known)).tolist()
    others = cells.filter(codes == UNSEEN).value_counts().iter_rows()
    ranked = [*zip(known, seen, strict=True), *((text, count) for text, count in others if count > 1)]
    ranked.sort(key=lambda pair: (-pair[1], pair[0]))
    # Beyond the commonest, keep only the categories whose exact spelling would be lost when a cell is trimmed.
    categories = [text for i, (text, _) in enumerate(ranked) if i < MOST_CATEGORIES or _needs_spelling(text)]

    feature = _category(name, categories)
    values = read_column(table, feature)
    rare, missing = len(categories) < len(ranked) or (values == UNSEEN).any(), np.isnan(values).any()
    feature = feature.model_copy(update={"had_rare": bool(rare), "had_missing": bool(missing)})
    # Where the categories are not exactly what the encoder knows, only its own list tells what is novel.
    if (rare or len(categories) > len(known)) and (codes >= 0).sum() > (~np.isnan(codes)).sum() / 2:
        feature = feature.model_copy(update={"codes": tuple(known)})
    return feature.model_copy(
        update={"histogram": recounted([feature], values[:, None], np.ones(len(values)))[0].histogram}
    )


def _needs_spelling(text: str) -> bool:
    return text != tidy(text) or text in ("", "nan", "None")


def _vocabulary_of(counts: dict[str, int], vocabularies: Sequence[Sequence[str]]) -> Sequence[str]:
    """The vocabulary that covers most of the column's values. On a tie, the one that spells them as the file does."""

    def fit(vocabulary: Sequence[str]) -> tuple[int, int, int]:
        loose, exact = {tidy(text).lower() for text in vocabulary}, set(vocabulary)
        known = sum(count for text, count in counts.items() if text.lower() in loose)
        return known, sum(count for text, count in counts.items() if text in exact), -len(vocabulary)

    best = max(vocabularies, key=fit, default=())
    return list(dict.fromkeys(best)) if fit(best)[0] > sum(counts.values()) / 2 else []


def _category(name: str, categories: Sequence[str]) -> CategoryFeature:
    empty = Histogram(counts=(0,) * (len(categories) + 1), missing=0)
    return CategoryFeature(name=name, categories=tuple(categories), had_rare=False, had_missing=False, histogram=empty)
