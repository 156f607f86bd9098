"""Trains a new model with the served version's loss, encoders and features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.content.embeddings import Embeddings
from demur.bundle.content.ngrams import Vocabulary
from demur.bundle.encoder import Encoder
from demur.bundle.instances import Instances
from demur.bundle.manifest import Feature, Manifest, NgramSpec
from demur.bundle.runtimes import load_runtime
from demur.bundle.runtimes.tabular import GRAPH
from demur.bundle.settings import Learning
from demur.errors import InvalidInput
from demur.learning.job import Job
from demur.rejection.scores import Scores
from demur_training.calibrating.selection import CorrectionOptions
from demur_training.choices import CalibratorName, Loss, RecipeName
from demur_training.learning.columns import described, values_of
from demur_training.learning.next_version import Fitted
from demur_training.learning.recency import choose_half_life, weights_by_age
from demur_training.learning.rows import LabelledRows
from demur_training.learning.usual_traffic import with_usual_traffic
from demur_training.networks.trainer import Examples, ModelOptions, train_model
from demur_training.tables.histograms import traffic_weights

_SHARES = "example_shares"  # a key of `origin`
_PROBED_NGRAMS = 1000
_PROBED_ROWS = 12_000
_TYPICAL_ROWS = 1000  # the newest labels, whose weighted spread drift is then measured against


def retrain(job: Job, base: Manifest, rows: LabelledRows, fitting: Ints, held: Ints, private: bool) -> Fitted:
    own = rows[fitting]
    features = [described(feature, own.cells[feature.name], own.labels) for feature in base.features]
    if all(feature.unused for feature in features):
        raise InvalidInput("every labelled row has the same values, so there is nothing to learn from")
    values = np.column_stack([values_of(feature, rows.cells[feature.name]) for feature in features])
    weights, options = np.maximum(own.copies, 1).astype(float), _options(job, base)
    if shares := _shares_of_examples(base):
        weights = _rebalanced(own, weights, shares)
    examples = Examples(features, base.classes, values[fitting], own.labels, weights)
    embeddings: dict[str, Embeddings] = {}
    if base.content_features:
        from demur_training.learning import contents  # Tables alone need none of these packages.
        from demur_training.networks.content_trainer import ContentExamples, train_content_model

        cells = contents.contents_of(features, rows.cells)
        features, encoders = contents.with_own_encoders(base, Path(job.base), features, cells)
        embeddings = contents.embedded(features, encoders, cells, job.model if private else None)
        texts = {f.name: [cells[f.name][row] for row in fitting.tolist()] for f in features if f.type == "text"}
        fitted = {name: each[fitting] for name, each in embeddings.items()}
        half_life = _half_life(features, examples.values, own, fitted, texts)
        weights = weights * weights_by_age(len(own), half_life)
        given = ContentExamples(features, base.classes, examples.values, own.labels, weights, texts, fitted, encoders)
        head = train_content_model(given, options, None)
        manifest, onnx, files, correction = head.manifest, head.onnx, head.files, head.correction
    else:
        half_life = _half_life(features, examples.values, own, {}, {})
        trained = train_model(replace(examples, weights=weights * weights_by_age(len(own), half_life)), options, None)
        manifest, onnx, files, correction = trained.manifest, trained.onnx, {}, trained.correction

    def instances(some: Ints) -> Instances:
        own_contents = contents.contents_of(features, rows[some].cells) if base.content_features else {}
        return Instances(values[some], contents=own_contents, embeddings={k: v[some] for k, v in embeddings.items()})

    runtime = load_runtime(manifest, (files | {GRAPH: onnx}).__getitem__)
    if len(typical := np.flatnonzero(rows.stands_for)[-_TYPICAL_ROWS:]):
        manifest = with_usual_traffic(manifest, runtime, instances(typical), rows.stands_for[typical])
    if shares:
        manifest = manifest.model_copy(update={"origin": manifest.origin | {_SHARES: list(shares)}})
    raw, novel = runtime.score(instances(held))
    return Fitted(manifest, onnx, files, Scores(manifest.link, raw, correction), novel, half_life)


def _shares_of_examples(base: Manifest) -> Sequence[float]:
    """A model that was trained with --class-shares has rebalanced examples. Each later version must know that too."""
    return base.class_shares or cast(list[float], base.origin.get(_SHARES, []))


def _rebalanced(rows: LabelledRows, weights: Floats, shares: Sequence[float]) -> Floats:
    if len(examples := np.flatnonzero((rows.copies > 0) & (rows.labels < len(shares)))):
        weights, own = weights.copy(), traffic_weights(rows.labels[examples], weights[examples], np.array(shares))
        weights[examples] = own * weights[examples].sum() / own.sum()
    return weights


def _options(job: Job, base: Manifest) -> ModelOptions:
    loss, recipe = Loss(str(base.origin.get("loss", Loss.CE))), RecipeName((job.settings.learning or Learning()).recipe)
    cost = base.trained_rule.cost if base.trained_rule else None
    return ModelOptions(loss, recipe, job.seed, cost, correction=CorrectionOptions(CalibratorName.AUTO))


def _half_life(
    features: Sequence[Feature],
    values: Floats,
    rows: LabelledRows,
    embeddings: Mapping[str, Embeddings],
    texts: Mapping[str, Sequence[str]],
) -> int | None:
    recent = slice(-_PROBED_ROWS, None)
    inputs: list[Any] = [
        Encoder(features).encode(values[recent]),
        *(each.vectors[recent] for each in embeddings.values()),
    ]
    for own in (own[recent] for name, own in texts.items() if name not in embeddings):
        inputs.append(Vocabulary.learn(NgramSpec(), own, _PROBED_NGRAMS, 1).count(own).matrix.toarray())
    return choose_half_life(np.hstack(inputs), rows.labels[recent], rows.stands_for[recent])
