"""Trains networks on typed rows, exports them to ONNX, and fits the calibrator."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import JsonValue

from demur.arrays import Floats, Ints
from demur.bundle.encoder import Encoder
from demur.bundle.manifest import (
    Feature,
    GraphInput,
    GraphSpec,
    ImageEncoderSpec,
    Manifest,
    TextEncoderSpec,
    TrainedRule,
)
from demur.bundle.runtimes.graph import Graph
from demur.errors import InvalidInput
from demur.rejection.correction import Correction
from demur.rejection.scores import Scores
from demur_training.calibrating.calibrators import Sample
from demur_training.calibrating.selection import CorrectionOptions, correct
from demur_training.choices import CalibratorName, Loss, Objective, RecipeName
from demur_training.messages import say
from demur_training.networks import export
from demur_training.networks.ensemble import fit_ensemble
from demur_training.networks.network import NetworkGroup
from demur_training.networks.recipes import recipe_for
from demur_training.networks.selection import Blend
from demur_training.networks.tree_group import TreeGroup


@dataclass(frozen=True)
class ModelOptions:
    loss: Loss = Loss.CE
    recipe: RecipeName = RecipeName.BEST
    seed: int = 0
    cost: float | None = None
    beta: float | None = None
    correction: CorrectionOptions = field(default_factory=CorrectionOptions)

    def __post_init__(self) -> None:
        if self.objective.loss.link.has_probabilities:
            return
        if self.correction.calibrator not in (CalibratorName.AUTO, CalibratorName.NONE):
            raise InvalidInput(f"{self.loss} gives no probabilities to calibrate", "--calibrator")
        if self.correction.class_shares is not None:
            cause = f"{self.loss} gives no probabilities to reweight; weight the rows with --weight instead"
            raise InvalidInput(cause, "--class-shares")

    @property
    def objective(self) -> Objective:
        return Objective(self.loss, self.cost, self.beta)


@dataclass(frozen=True)
class Examples:
    features: Sequence[Feature]
    classes: tuple[str, ...]
    values: Floats
    labels: Ints
    weights: Floats


@dataclass(frozen=True)
class TrainedModel:
    manifest: Manifest
    onnx: bytes
    graph: Graph
    correction: Correction | None


def train_model(examples: Examples, options: ModelOptions, shares: Floats | None) -> TrainedModel:
    """`shares` are the classes' shares of real traffic, if the examples were rebalanced."""
    features, classes, objective = examples.features, examples.classes, options.objective
    counted = examples.weights > 0
    rows = slice(None) if counted.all() else counted
    values, labels, weights = examples.values[rows], examples.labels[rows], examples.weights[rows]
    encoder, recipe = Encoder(features), recipe_for(options.recipe, len(labels))
    ensemble = fit_ensemble(encoder.encode(values), labels, weights, len(classes), objective, recipe, options.seed)
    graph_input = GraphInput(name=export.INPUT, dtype="float32", features=tuple(f.name for f in features))
    spec = GraphSpec(inputs=(graph_input,), output=export.OUTPUT)
    manifest = manifest_for(features, classes, spec, ensemble.blend, options, len(labels))
    onnx = export.to_onnx(ensemble.network, encoder.width)
    graph = Graph(onnx, manifest)
    export.check_agreement(ensemble.network, graph, encoder, values)
    validation = validation_sample(manifest, ensemble.blend, ensemble.validating, labels, weights)
    manifest, correction = calibrated(manifest, validation, labels, weights, options, shares)
    return TrainedModel(manifest, onnx, graph, correction)


def manifest_for(
    features: Sequence[Feature],
    classes: tuple[str, ...],
    graph: GraphSpec,
    blend: Blend,
    options: ModelOptions,
    rows: int,
    encoders: tuple[TextEncoderSpec | ImageEncoderSpec, ...] = (),
) -> Manifest:
    chosen = _chosen(blend, options)
    return Manifest(
        classes=classes,
        link=options.loss.link,
        features=tuple(features),
        trained_rule=None if options.cost is None else TrainedRule(cost=options.cost, threshold=blend.threshold),
        graph=graph,
        encoders=encoders,
        origin={"loss": options.loss, "recipe": options.recipe, "seed": options.seed, "rows": rows, **chosen},
    )


def validation_sample(manifest: Manifest, blend: Blend, validating: Ints, labels: Ints, weights: Floats) -> Sample:
    """Each row's scores come from members that did not train on it."""
    return Sample(Scores(manifest.link, blend.scores[: len(validating)]), labels[validating], weights[validating])


def calibrated(
    manifest: Manifest, validation: Sample, labels: Ints, weights: Floats, options: ModelOptions, shares: Floats | None
) -> tuple[Manifest, Correction | None]:
    """Fits the calibrator on the validation rows. `labels` and `weights` are those of all the training rows."""
    if not manifest.link.has_probabilities:
        return manifest, None
    mix = np.bincount(labels, weights, len(manifest.classes)).astype(float)
    return correct(manifest, options.correction.calibrator, validation, mix, shares)


def _chosen(blend: Blend, options: ModelOptions) -> dict[str, JsonValue]:
    """Prints what validation chose, and returns it for the manifest."""
    chosen: dict[str, JsonValue] = {}
    if options.recipe is RecipeName.BEST:
        shares = blend.shares
        chosen["blend"] = {name: round(share, 3) for name, share in shares.items()}
        for heading, kind in (("Networks", NetworkGroup), ("Trees", TreeGroup)):
            if names := [part.group.name for part in blend.parts if isinstance(part.group, kind)]:
                say(f"{heading} in the blend: " + ", ".join(f"{name} {shares[name]:.0%}" for name in names) + ".")
    if options.loss.has_rejector:
        chosen["beta"] = blend.beta
        say(f"β = {blend.beta:.4g}" + (" (chosen by validation)." if options.beta is None else "."))
    if options.loss is Loss.OVA_HINGE:
        say(f"τ = {blend.threshold:g} (chosen by validation).")
    return chosen
