"""A labelled table → the parts of a bundle."""

from dataclasses import dataclass, field
from pathlib import Path

from demur.bundle.novelty import Novelty
from demur_training.learning import Examples, LearnOptions, learn
from demur_training.preparing import TableOptions, prepare
from demur_training.publishing import Draft
from demur_training.tables.histograms import recounted, traffic_weights
from demur_training.tables.table import ReadOptions


@dataclass(frozen=True)
class TrainOptions(TableOptions):
    learning: LearnOptions = field(default_factory=LearnOptions)


def train(data: Path, options: TrainOptions, reading: ReadOptions) -> Draft:
    prepared = prepare(data, options, reading, options.learning.seed)
    features, classes, training, held = prepared.features, prepared.classes, prepared.training, prepared.calibration
    shares = options.learning.correction.shares(classes, held.labels)
    examples = Examples(features, classes, training.values, training.labels, training.weights)
    learnt = learn(examples, options.learning, shares)

    typical = held if options.calibration else training  # a file for calibration is a sample of real traffic
    counted = recounted(features, typical.values, traffic_weights(typical.labels, typical.weights, shares))
    manifest = learnt.manifest.model_copy(update={"features": counted})
    scores, novel = learnt.graph.run(held.values), Novelty(features).of(held.values)
    return Draft(manifest, learnt.onnx, held.places, scores, held.labels, learnt.correction, novel)
