"""Reads a labelled file, and splits it into typed rows for training and for calibration. Needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from demur.arrays import Floats, Ints, Mask
from demur.bundle.choices import FeatureType
from demur.bundle.manifest import ContentFeature, DateFeature, Feature, ImageFeature, TextFeature
from demur.errors import InvalidInput, show, show_all
from demur_training.earlier import EarlierVersions
from demur_training.messages import say, warn
from demur_training.tables.checks import table_warnings
from demur_training.tables.contents import cells_of, image_names
from demur_training.tables.cycles import with_cycles
from demur_training.tables.features import learn_features, summary, with_constants_unused
from demur_training.tables.images import with_readable_images
from demur_training.tables.labels import classes_in, labelled_rows, read_labels, with_class_spelling
from demur_training.tables.numbers import read_numbers
from demur_training.tables.reading import read_table
from demur_training.tables.splitting import held_out
from demur_training.tables.table import FOLDER_IMAGE, ReadOptions, Table
from demur_training.tables.texts import is_free_text
from demur_training.tables.values import read_values


@dataclass(frozen=True)
class TableOptions:
    label: str
    ignore: Sequence[str] = ()
    types: Mapping[str, FeatureType] = field(default_factory=dict)  # the column types that the user named
    holdout: float = 0.2
    calibration: Path | None = None  # instead of a holdout
    weight: str | None = None
    encoder: str | None = None  # for texts or pictures; None is the default one
    image_encoder: str | None = None
    earlier: EarlierVersions = field(default_factory=EarlierVersions)


@dataclass(frozen=True)
class Rows:
    origin: Table  # only the line numbers, since the cells take twice the memory of the values
    values: Floats
    labels: Ints
    weights: Floats
    contents: Mapping[str, Sequence[Any]]  # by text or image feature: its texts, or its picture files


@dataclass(frozen=True)
class Prepared:
    features: Sequence[Feature]
    classes: tuple[str, ...]
    training: Rows
    calibration: Rows


def prepare(data: Path, options: TableOptions, reading: ReadOptions, seed: int) -> Prepared:
    """Also prints each column's type, and warns of likely mistakes."""
    label, earlier = options.label, options.earlier
    images = [name for name, kind in options.types.items() if kind == "image"]
    if data.is_dir() and not images:
        images, options = [FOLDER_IMAGE], replace(options, types={**options.types, FOLDER_IMAGE: "image"})
    if images:
        reading = replace(reading, folder_columns=(images[0], label))
    elif options.image_encoder:
        raise InvalidInput("is for images; name their column, as in --image COL", "--image-encoder")
    named = [*options.ignore, *options.types, *filter(None, [options.weight])]
    table = labelled_rows(read_table(data, earlier.expected_columns(label, named), reading), label)
    # Single letters that differ in case may well be different classes.
    table = with_class_spelling(table, label, [name for name in earlier.classes if len(name) > 1])
    table.require(options.ignore, "--ignore")
    for name, kind in options.types.items():
        table.require([name], f"--{kind}")
        if name == label and kind in ("text", "image"):
            raise InvalidInput(f"{show(name)} is the label; name the column to learn from", f"--{kind}")
    table = with_readable_images(table, images)
    classes = classes_in(table, label)
    labels = read_labels(table, label, classes)
    weights = _weights(table, options.weight)
    held = held_out(labels, 0 if options.calibration else options.holdout, np.random.default_rng(seed))
    if not weights[~held].any():
        raise table.source.problem("every training row has weight 0", column=options.weight)

    names = table.columns_besides(label, options.weight, *options.ignore)
    by_name = {feature.name: feature for feature in _features(table, names, ~held, options)}
    features = with_constants_unused(table, [by_name[name] for name in earlier.ordered(list(by_name))])
    values = read_values(table, features)
    for i, feature in enumerate(features):
        if isinstance(feature, DateFeature):
            features[i] = with_cycles(feature, values[~held, i], labels[~held])
    say(summary(features))
    for warning in table_warnings(table, features, values, labels, classes):
        warn(warning)

    bare = table.without_cells()
    training, calibration = (
        Rows(bare.keep(r), values[r], labels[r], weights[r], _contents(table, features, r)) for r in (~held, held)
    )
    if options.calibration:
        calibration = _calibration_rows(options.calibration, label, features, classes, reading)
    counts = f"{len(training.labels):,} rows to train on, {len(calibration.labels):,} to calibrate on"
    say(f"{counts}, {len(classes)} classes")
    return Prepared(features, classes, training, calibration)


def _features(table: Table, names: Sequence[str], rows: Mask, options: TableOptions) -> list[Feature]:
    """Free text is taken as text if there is nothing else to learn from, or if only --encoder asks for text."""
    features = learn_features(table, names, rows, options.types)
    if any(isinstance(feature, ContentFeature) for feature in features):
        return features
    free = [f.name for f in features if f.name not in options.types and is_free_text(table, f)]
    if options.encoder is not None and not free:
        raise InvalidInput("is for texts or images; name their column, as in --text COL", "--encoder")
    if options.encoder is None and len(free) < len(features):
        return features
    say(f"Taking {show_all(free)} as free text, as --text would.")
    return learn_features(table, [f.name for f in features], rows, {**options.types, **dict.fromkeys(free, "text")})


def _contents(table: Table, features: Sequence[Feature], rows: Mask) -> dict[str, Sequence[Any]]:
    return {f.name: cells_of(table.keep(rows), f) for f in features if isinstance(f, TextFeature | ImageFeature)}


def _calibration_rows(
    path: Path, label: str, features: Sequence[Feature], classes: Sequence[str], reading: ReadOptions
) -> Rows:
    table = labelled_rows(read_table(path, [label, *(feature.name for feature in features)], reading), label)
    table = with_readable_images(table, image_names(features))
    values, labels = read_values(table, features), read_labels(table, label, classes)
    contents = _contents(table, features, np.ones(len(table), bool))
    return Rows(table.without_cells(), values, labels, np.ones(len(table)), contents)


def _weights(table: Table, column: str | None) -> Floats:
    if column is None:
        if added := [name for name in table.source.extras if name.lstrip("_") == "weight"]:
            say(f"Every row counts the same. To weight them as they occur in traffic, give --weight {added[0]}")
        return np.ones(len(table))
    table.require([column], "--weight")
    weights = read_numbers(table, column)
    if (unusable := ~(weights >= 0)).any():
        row = int(unusable.argmax())
        raise table.problem(row, column, f"expected a weight of 0 or more, got {show(table.cells[column][row])}")
    return weights
