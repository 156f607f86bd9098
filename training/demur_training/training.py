"""A labelled table → the parts of a bundle."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from demur.bundle.novelty import Novelty
from demur.errors import InvalidInput, show
from demur.rejection.arrays import Floats
from demur_training.learning import Examples, LearnOptions, learn
from demur_training.messages import say
from demur_training.publishing import Draft
from demur_training.splitting import held_out
from demur_training.tables.delimited import ReadOptions, read_table
from demur_training.tables.features import learn_features, summary
from demur_training.tables.labels import classes_in, labelled_rows, read_labels
from demur_training.tables.numbers import read_numbers
from demur_training.tables.table import Table
from demur_training.tables.values import read_values


@dataclass(frozen=True)
class TrainOptions:
    label: str
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()  # columns to take as categories, whatever they look like
    holdout: float = 0.2
    calibration: Path | None = None  # instead of a holdout
    weight: str | None = None
    learning: LearnOptions = field(default_factory=LearnOptions)


def train(data: Path, options: TrainOptions, reading: ReadOptions) -> Draft:
    label = options.label
    table = labelled_rows(read_table(data, [label], reading), label)
    table.require(options.ignore, "--ignore")
    table.require(options.categories, "--category")
    classes = classes_in(table, label)
    labels = read_labels(table, label, classes)
    weights = _weights(table, options.weight)
    held = held_out(labels, 0 if options.calibration else options.holdout, np.random.default_rng(options.learning.seed))
    if not weights[~held].any():
        raise InvalidInput("every training row has weight 0", f"{data}, column {show(options.weight)}")

    names = [name for name in table.cells if name not in (label, options.weight, *options.ignore)]
    features = learn_features(table, names, ~held, options.categories)
    values = read_values(table, features)
    if options.calibration:
        calibration = labelled_rows(read_table(options.calibration, [label], reading), label)
        calibration_values = read_values(calibration, features)
    else:
        calibration, calibration_values = table.keep(held), values[held]
    calibration_labels = read_labels(calibration, label, classes)
    shares = options.learning.correction.shares(classes, calibration_labels)
    say(summary(features))
    say(f"{(~held).sum():,} rows to train on, {len(calibration):,} to calibrate on, {len(classes)} classes")

    examples = Examples(features, classes, values[~held], labels[~held], weights[~held])
    learnt = learn(examples, options.learning, shares)
    scores, novel = learnt.graph.run(calibration_values), Novelty(features).of(calibration_values)
    return Draft(learnt.manifest, learnt.onnx, calibration, scores, calibration_labels, learnt.correction, novel)


def _weights(table: Table, column: str | None) -> Floats:
    if column is None:
        return np.ones(len(table))
    table.require([column], "--weight")
    weights = read_numbers(table, column)
    if (unusable := ~(weights >= 0)).any():
        row = int(unusable.argmax())
        raise table.problem(row, column, f"expected a weight of 0 or more, got {show(table.cells[column][row])}")
    return weights
