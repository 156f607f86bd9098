"""`demur train` for a table with texts or pictures: embeds its rows, trains a head, and scores the calibration rows."""

from dataclasses import replace

import numpy as np

from demur.arrays import Floats
from demur.bundle.instances import Instances
from demur.bundle.runtimes import load_runtime
from demur.bundle.runtimes.tabular import GRAPH
from demur.errors import show
from demur.rounding import percent
from demur_training.encoders.features import embed_features, with_encoders
from demur_training.evaluation.baseline import warn_if_no_better
from demur_training.messages import warn
from demur_training.networks.content_trainer import ContentExamples, train_content_model
from demur_training.networks.trainer import ModelOptions
from demur_training.publishing import BundleParts
from demur_training.tables.preparing import Prepared

_MANY_CUT = 0.01


def train_on_content(
    prepared: Prepared,
    encoder: str | None,
    options: ModelOptions,
    shares: Floats | None,
    image_encoder: str | None = None,
) -> BundleParts:
    training, held = prepared.training, prepared.calibration
    features, encoders = with_encoders(prepared.features, training.contents, encoder, image_encoder)
    embeddings = embed_features(features, encoders, training.contents)
    for name, own in embeddings.items():
        if (cut := float(np.mean(own.cut))) > _MANY_CUT:
            warn(f"{percent(cut)} of the texts in {show(name)} are too long to be read whole; such texts go to people")
    texts = {feature.name: training.contents[feature.name] for feature in features if feature.type == "text"}
    examples = ContentExamples(features, prepared.classes, training.values, training.labels, training.weights)
    examples = replace(examples, texts=texts, embeddings=embeddings, encoders=encoders)
    # Before the head is trained, so that all that is slow is in the cache if training fails.
    served = embed_features(features, encoders, held.contents, as_served=True) if len(held.labels) else {}
    trained = train_content_model(examples, options, shares)

    manifest = trained.manifest
    for feature in manifest.content_features:
        if feature.familiarity is None:
            warn(f"there are too few rows to learn what is usual in {show(feature.name)}, so nothing unusual is novel")
    scores, novel = np.zeros((0, manifest.link.width(len(manifest.classes)))), np.zeros(0, bool)
    if len(held.labels):
        runtime = load_runtime(manifest, (trained.files | {GRAPH: trained.onnx}).__getitem__)
        scores, novel = runtime.score(Instances(held.values, contents=dict(held.contents), embeddings=served))
    elif len((checked := trained.validation).labels):
        warn_if_no_better(checked.scores.top, checked.labels, checked.weights, manifest.classes)
    return BundleParts(
        manifest, trained.onnx, held.origin, scores, held.labels, trained.correction, novel, trained.files
    )
