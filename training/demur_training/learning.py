"""Typed training rows → a graph and its correction."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from demur.bundle.bundle import graph_of
from demur.bundle.encoder import Encoder
from demur.bundle.graph import Graph
from demur.bundle.manifest import Feature, GraphInput, GraphSpec, Manifest
from demur.rejection.arrays import Floats, Ints
from demur.rejection.correction import Correction
from demur.rejection.scores import Scores
from demur_training.calibrating.calibrators import Sample
from demur_training.calibrating.choosing import CorrectionOptions, correct
from demur_training.choices import Loss, RecipeName
from demur_training.networks import export
from demur_training.networks.fitting import fit
from demur_training.networks.recipes import RECIPES
from demur_training.splitting import validation_rows


@dataclass(frozen=True)
class LearnOptions:
    loss: Loss = Loss.CE
    recipe: RecipeName = RecipeName.BEST
    seed: int = 0
    cost: float | None = None
    beta: float | None = None
    correction: CorrectionOptions = field(default_factory=CorrectionOptions)


@dataclass(frozen=True)
class Examples:
    features: Sequence[Feature]
    classes: tuple[str, ...]
    values: Floats
    labels: Ints
    weights: Floats


@dataclass(frozen=True)
class Learnt:
    manifest: Manifest
    onnx: bytes
    graph: Graph
    correction: Correction | None


def learn(examples: Examples, options: LearnOptions, shares: Floats | None) -> Learnt:
    """`shares` are the classes' shares of real traffic, if the examples were rebalanced."""
    features, values, labels, weights = examples.features, examples.values, examples.labels, examples.weights
    classes = examples.classes
    encoder = Encoder(features)
    network = fit(
        encoder.encode(values), labels, weights, len(classes), options.loss, RECIPES[options.recipe], options.seed
    )
    graph_input = GraphInput(name=export.INPUT, dtype="float32", features=tuple(f.name for f in features))
    manifest = Manifest(
        classes=classes,
        link=options.loss.link,
        features=tuple(features),
        graph=GraphSpec(inputs=(graph_input,), output=export.OUTPUT),
        origin={"loss": options.loss, "recipe": options.recipe, "seed": options.seed, "rows": len(labels)},
    )
    onnx = export.to_onnx(network, encoder.width)
    graph = graph_of(manifest, onnx)
    assert graph is not None
    export.check_agreement(network, graph, encoder, values)

    validating = validation_rows(labels, options.seed)
    sample = Sample(Scores(manifest.link, graph.run(values[validating])), labels[validating], weights[validating])
    mix = np.bincount(labels, weights, len(classes)).astype(float)
    manifest, correction = correct(manifest, options.correction.calibrator, sample, mix, shares)
    return Learnt(manifest, onnx, graph, correction)
