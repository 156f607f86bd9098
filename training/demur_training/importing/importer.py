"""`demur import`: turns a graph or a file of scores, with labelled rows, into the parts of a bundle."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from demur.bundle.instances import Instances
from demur.bundle.manifest import GraphSpec, Manifest
from demur.bundle.novelty import Novelty
from demur.errors import InvalidInput, show_all
from demur.rejection.links import Link
from demur_training.calibrating.calibrators import Sample
from demur_training.calibrating.selection import FEWEST_ROWS_TO_CHOOSE, CorrectionOptions, correct
from demur_training.choices import CalibratorName
from demur_training.earlier import EarlierVersions
from demur_training.importing.checks import check_link, check_order
from demur_training.importing.features import features_for
from demur_training.importing.free_text import with_texts_learnt
from demur_training.importing.graphs import read_graph
from demur_training.importing.inputs import match_inputs, warn_of_new_wiring, with_input_names
from demur_training.importing.own_label import check_own_label
from demur_training.importing.probing import graph_classes, with_unused_marked, working_graph
from demur_training.importing.score_columns import read_scores, score_classes, with_class_columns
from demur_training.messages import say, warn
from demur_training.publishing import BundleParts, checked_calibration
from demur_training.tables.features import number_feature, summary
from demur_training.tables.histograms import recounted, traffic_weights
from demur_training.tables.labels import distinct_labels, labelled_rows, read_labels, with_class_spelling
from demur_training.tables.reading import read_table
from demur_training.tables.splitting import held_out
from demur_training.tables.table import ReadOptions, Table
from demur_training.tables.values import read_instances, read_values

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
    earlier: EarlierVersions = field(default_factory=EarlierVersions)


def import_model(onnx: Path | None, calibration: Path, options: ImportOptions, reading: ReadOptions) -> BundleParts:
    if not options.link.has_probabilities:
        raise InvalidInput(f"{options.link} scores have no probabilities, and cannot be imported", "--link")
    if options.classes is not None and not 2 <= len(set(options.classes) - {""}) == len(options.classes):
        raise InvalidInput(f"expected two or more different names, got {show_all(options.classes)}", "--classes")
    label, earlier = options.label, options.earlier
    table = labelled_rows(read_table(calibration, earlier.expected_columns(label, options.ignore), reading), label)
    table.require(options.ignore, "--ignore")
    columns = table.columns_besides(label, *options.ignore)
    parts = _from_scores(table, columns, options) if onnx is None else _from_graph(onnx, table, columns, options)
    checked_calibration(parts)
    check_link(parts.scores, options.link, single=bool(parts.manifest.graph and parts.manifest.graph.single_score))
    check_order(parts.scores, parts.labels, parts.manifest.classes)
    return corrected(parts, options.correction)


def corrected(parts: BundleParts, options: CorrectionOptions) -> BundleParts:
    """Fits the calibrator. Its rows are removed from the calibration rows, since reusing them would bias bounds."""
    rows, name = checked_calibration(parts), options.calibrator
    shares = options.shares(parts.manifest.classes, rows.labels)
    share = min(_CALIBRATOR_SHARE, _MOST_CALIBRATOR_ROWS / len(rows))
    if name is CalibratorName.NONE or (name is CalibratorName.AUTO and share * len(rows) < FEWEST_ROWS_TO_CHOOSE):
        share = 0
    fitting = held_out(rows.labels, share, np.random.default_rng(0))
    sample = Sample(rows.scores[fitting], rows.labels[fitting], np.ones(fitting.sum()))
    # The model's training data is unknown, so assume that it had the same mix of classes as this file.
    manifest, correction = correct(parts.manifest, name, sample, rows.counts.astype(float), shares)
    if shares is not None:
        values = read_values(parts.calibration_table, manifest.features)
        weights = traffic_weights(rows.labels, np.ones(len(rows)), shares)
        manifest = manifest.model_copy(update={"features": recounted(manifest.features, values, weights)})
    table = parts.calibration_table.keep(~fitting)
    novel = None if parts.novel is None else parts.novel[~fitting]
    scores, labels = parts.scores[~fitting], parts.labels[~fitting]
    return BundleParts(manifest, parts.onnx, table, scores, labels, correction, novel, parts.files)


def _from_scores(table: Table, columns: list[str], options: ImportOptions) -> BundleParts:
    label, earlier = options.label, options.earlier
    # Where labels differ only in case, such as PAID and paid, their column's name decides.
    spellings = Counter(name.casefold() for name in distinct_labels(table, label))
    known = options.classes or [name for name in columns if name in earlier.classes or spellings[name.casefold()] > 1]
    table = with_class_spelling(table, label, known)
    present = distinct_labels(table, label)
    table, columns = with_class_columns(table, columns, options.classes or present)
    # A small file may have no row of some classes.
    present += [name for name in earlier.classes if name in columns and name not in present]
    classes = tuple(earlier.ordered(options.classes or score_classes(table, columns, present, options.link)))
    if len(classes) < 2:
        raise table.source.problem(f"holds only one class, {show_all(classes)}; a classifier needs at least two")
    say(f"Callers send a score for each class, by name or in this order: {show_all(classes)}")
    features = []
    for name in classes:
        if np.isnan(scores := read_scores(table, name, options.link)).all():
            raise table.source.problem("has no values", column=name)
        features.append(number_feature(name, scores, scaled=False))
    manifest = Manifest(
        classes=classes, link=options.link, features=tuple(features), graph=None, origin={"import": "scores"}
    )
    return BundleParts(manifest, None, table, read_instances(table, manifest)[0], read_labels(table, label, classes))


def _from_graph(path: Path, table: Table, columns: list[str], options: ImportOptions) -> BundleParts:
    imported, label, earlier = read_graph(path, options.output), options.label, options.earlier
    own_names = [name for name in imported.classes or () if not name.isdigit()]
    table = with_class_spelling(table, label, options.classes or own_names or earlier.classes)
    classes = graph_classes(path, imported, options.classes, distinct_labels(table, label), earlier.classes)
    labels = read_labels(table, label, classes)

    table, columns = with_input_names(imported, table, columns, kept=earlier.features)
    spec = GraphSpec(inputs=match_inputs(imported, table, columns), output=imported.output, encoded=False)
    warn_of_new_wiring(spec, earlier.manifests[0].graph if earlier.manifests else None)
    by_name = features_for(spec, imported, table)
    features = tuple(by_name[name] for name in earlier.ordered(list(by_name)))
    manifest = Manifest(
        classes=tuple(classes), link=options.link, features=features, graph=spec, origin={"import": "graph"}
    )
    batch = Instances(*read_instances(table, manifest))
    manifest, onnx, graph = working_graph(path, imported, manifest, batch)
    scores = graph.run_or_nan(batch.values, batch.texts)
    check_own_label(path, imported, manifest, batch, scores, labels)
    say(summary(manifest.features))

    manifest = with_unused_marked(manifest, graph, batch)
    novel = Novelty(manifest.features, manifest.graph).of(batch.values, batch.texts)
    if novel.any():
        first = f"{table.source.row_name} {table.lines[novel.argmax()]}"
        warn(
            f"{novel.sum():,} rows hold a code that the graph does not know, and are novel inputs; the first is {first}"
        )
    manifest, files, novel_texts = with_texts_learnt(manifest, imported.original.graph, table, labels)
    return BundleParts(manifest, onnx, table, scores, labels, novel=novel | novel_texts, files=files)
