"""A graph or a file of scores, with labelled rows → the parts of a bundle."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from demur.bundle.bundle import graph_of
from demur.bundle.manifest import GraphInput, GraphSpec, Manifest, NumberFeature
from demur.errors import BundleError, InvalidInput, show, show_all
from demur.rejection.arrays import Floats
from demur.rejection.links import Link
from demur_training.calibrating.calibrators import Sample
from demur_training.calibrating.choosing import FEWEST_ROWS_TO_CHOOSE, CorrectionOptions, correct
from demur_training.choices import CalibratorName
from demur_training.importing.graphs import read_graph
from demur_training.messages import say, warn
from demur_training.publishing import Draft, checked_calibration
from demur_training.splitting import held_out
from demur_training.tables.delimited import ReadOptions, read_table
from demur_training.tables.features import number_feature
from demur_training.tables.labels import classes_in, labelled_rows, read_labels
from demur_training.tables.numbers import read_numbers
from demur_training.tables.table import Table
from demur_training.tables.values import read_instances

_CALIBRATOR_SHARE = 1 / 3
_MOST_CALIBRATOR_ROWS = 30_000


@dataclass(frozen=True)
class ImportOptions:
    label: str
    link: Link
    classes: Sequence[str] | None = None  # in the order of the scores
    ignore: Sequence[str] = ()
    output: str | None = None  # the graph's output that holds the scores
    correction: CorrectionOptions = field(default_factory=CorrectionOptions)


def import_model(onnx: Path | None, calibration: Path, options: ImportOptions, reading: ReadOptions) -> Draft:
    if not options.link.has_probabilities:
        raise InvalidInput(f"{options.link} scores have no probabilities, and cannot be imported", "--link")
    if options.classes is not None and not 2 <= len(set(options.classes) - {""}) == len(options.classes):
        raise InvalidInput(f"expected two or more different names, got {show_all(options.classes)}", "--classes")
    table = labelled_rows(read_table(calibration, [options.label], reading), options.label)
    table.require(options.ignore, "--ignore")
    present = classes_in(table, options.label)
    columns = [name for name in table.cells if name not in (options.label, *options.ignore)]
    if onnx is None:
        draft = _from_scores(table, columns, present, options)
    else:
        draft = _from_graph(onnx, table, columns, present, options)
    _warn_of_doubtful_scores(draft)
    return _corrected(draft, options.correction)


def _corrected(draft: Draft, options: CorrectionOptions) -> Draft:
    """Rows that fit or choose a calibrator can certify nothing, so they are taken out of the calibration rows."""
    rows, name = checked_calibration(draft), options.calibrator
    shares = options.shares(draft.manifest.classes, rows.labels)
    share = min(_CALIBRATOR_SHARE, _MOST_CALIBRATOR_ROWS / len(rows))
    if name is CalibratorName.NONE or (name is CalibratorName.AUTO and share * len(rows) < FEWEST_ROWS_TO_CHOOSE):
        share = 0
    fitting = held_out(rows.labels, share, np.random.default_rng(0))
    sample = Sample(rows.scores[fitting], rows.labels[fitting], np.ones(fitting.sum()))
    # Nothing says what the model was trained on; the file is taken to have the same mix of classes.
    manifest, correction = correct(draft.manifest, name, sample, rows.counts.astype(float), shares)
    table = draft.calibration_table.keep(~fitting)
    return Draft(manifest, draft.onnx, table, draft.scores[~fitting], draft.labels[~fitting], correction)


def _from_scores(table: Table, columns: list[str], present: Sequence[str], options: ImportOptions) -> Draft:
    classes = tuple(options.classes or columns)
    table.require(options.classes or present, "without a graph, each class needs a column of scores named after it")
    if not options.classes and (others := [name for name in classes if name not in present]):
        cause = f"no row has {show_all(others)} as its label. If these columns are not classes, give --ignore"
        raise InvalidInput(f"{cause}; if they are, name every class with --classes", str(table.path))
    features = _features(table, classes)
    manifest = Manifest(classes=classes, link=options.link, features=features, graph=None, origin={"import": "scores"})
    return Draft(manifest, None, table, read_instances(table, manifest), read_labels(table, options.label, classes))


def _from_graph(path: Path, table: Table, columns: list[str], present: Sequence[str], options: ImportOptions) -> Draft:
    foreign = read_graph(path, options.output)
    if not columns or foreign.features not in (None, len(columns)):
        cause = f"takes {foreign.features} features, but {table.path} has {len(columns)} besides the label"
        raise InvalidInput(f"{cause} ({show_all(columns)}); leave columns out with --ignore", str(path))
    classes = tuple(options.classes or foreign.classes or present)
    if foreign.scores not in (None, len(classes)):
        cause = f"gives {foreign.scores} scores a row, but there are {len(classes)} classes ({show_all(classes)})"
        raise InvalidInput(f"{cause}; name one class per score, in order, with --classes", str(path))
    if not (options.classes or foreign.classes):
        say(f"The scores are taken to be for {show_all(classes)}, in this order; give --classes if they are not.")

    graph_input = GraphInput(name=foreign.input, dtype=foreign.dtype, features=tuple(columns))
    manifest = Manifest(
        classes=classes,
        link=options.link,
        features=_features(table, columns),
        graph=GraphSpec(inputs=(graph_input,), output=foreign.output),
        origin={"import": "graph"},
    )
    labels = read_labels(table, options.label, classes)
    return Draft(manifest, foreign.onnx, table, _graph_scores(path, manifest, foreign.onnx, table), labels)


def _features(table: Table, columns: Sequence[str]) -> tuple[NumberFeature, ...]:
    features = []
    for name in columns:
        values = read_numbers(table, name)
        if np.isnan(values).all():
            raise InvalidInput("has no values", f"{table.path}, column {show(name)}")
        features.append(number_feature(name, values, scaled=False))
    return tuple(features)


def _graph_scores(path: Path, manifest: Manifest, onnx: bytes, table: Table) -> Floats:
    values = read_instances(table, manifest)
    try:
        graph = graph_of(manifest, onnx)
        assert graph is not None
        scores, alone = graph.run(values), graph.run(values[:1])
    except BundleError as error:
        raise InvalidInput(str(error), str(path)) from None
    # Requests share calls of the graph, so one caller's rows must not bear on another's.
    if not np.allclose(scores[:1], alone, rtol=1e-3, atol=1e-4, equal_nan=True):
        raise InvalidInput("scores a row differently alone and among others; export it in evaluation mode", str(path))
    return scores


def _warn_of_doubtful_scores(draft: Draft) -> None:
    scores, link = draft.scores, draft.manifest.link
    if not np.isfinite(scores).all():
        return  # refused when the draft is published
    if link is Link.PROBABILITIES and (saturated := (scores.max(axis=1) >= 1).mean()) > 0.01:
        warn(f"{saturated:.0%} of the rows have a probability of exactly 1; bounds rank better on logits")
    if link is not Link.PROBABILITIES and scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-3):
        warn(f"every row of scores sums to 1, as probabilities do; is --link {link} right?")
    if (accuracy := (scores.argmax(axis=1) == draft.labels).mean()) <= 1 / scores.shape[1]:
        warn(f"only {accuracy:.0%} of the rows are right, no better than guessing; check the order of --classes")
