"""`demur train`: trains a model on a labelled table, and returns the parts of its bundle."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from demur.arrays import Floats
from demur.bundle.novelty import Novelty
from demur.rejection.scores import Scores
from demur_training.evaluation.baseline import warn_if_no_better
from demur_training.networks.trainer import Examples, ModelOptions, train_model
from demur_training.publishing import BundleParts
from demur_training.tables.histograms import recounted, traffic_weights
from demur_training.tables.preparing import Prepared, TableOptions, prepare
from demur_training.tables.table import ReadOptions

_ROWS_TO_COMPARE = 10_000


@dataclass(frozen=True)
class TrainOptions(TableOptions):
    model: ModelOptions = field(default_factory=ModelOptions)


def train(data: Path, options: TrainOptions, reading: ReadOptions) -> BundleParts:
    prepared = prepare(data, options, reading, options.model.seed)
    shares = options.model.correction.shares(prepared.classes, prepared.calibration.labels)
    if prepared.training.contents:
        from demur_training.networks.from_content import train_on_content  # Tables alone need none of its packages.

        parts = train_on_content(prepared, options.encoder, options.model, shares, options.image_encoder)
    else:
        parts = _train_on_columns(prepared, options.model, shares)

    typical = prepared.calibration if options.calibration else prepared.training  # such a file is real traffic
    weights = traffic_weights(typical.labels, typical.weights, shares)
    counted = recounted(parts.manifest.features, typical.values, weights)
    return replace(parts, manifest=parts.manifest.model_copy(update={"features": counted}))


def _train_on_columns(prepared: Prepared, options: ModelOptions, shares: Floats | None) -> BundleParts:
    features, classes, training, held = prepared.features, prepared.classes, prepared.training, prepared.calibration
    examples = Examples(features, classes, training.values, training.labels, training.weights)
    trained = train_model(examples, options, shares)
    manifest = trained.manifest
    if not len(held.labels):  # otherwise the calibration rows are used for this, when the bundle is written
        rows = np.random.default_rng(0).permutation(len(training.labels))[:_ROWS_TO_COMPARE]
        predicted = Scores(manifest.link, trained.graph.run(training.values[rows]), trained.correction).top
        warn_if_no_better(predicted, training.labels[rows], np.ones(len(rows)), classes)
    scores, novel = trained.graph.run(held.values), Novelty(features).of(held.values)
    return BundleParts(manifest, trained.onnx, held.origin, scores, held.labels, trained.correction, novel)
