"""A version with no model. It has only classes and features, and sends every instance to a person."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import JsonValue

from demur.bundle.choices import FeatureType
from demur.bundle.files import to_files
from demur.bundle.manifest import (
    NO_ROWS,
    BooleanFeature,
    CategoryFeature,
    DateFeature,
    Feature,
    ImageFeature,
    Manifest,
    NumberFeature,
    TextFeature,
)
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.scores import Scores


def no_model_files(
    classes: Sequence[str], features: Mapping[str, FeatureType], origin: Mapping[str, JsonValue] | None = None
) -> dict[str, bytes]:
    """`origin` may name the `loss`, `encoder` and `image_encoder` that the first learnt version is to use."""
    manifest = Manifest(
        classes=tuple(classes),
        no_model=True,
        link=Link.SOFTMAX,
        graph=None,
        origin=dict(origin or {}),
        features=tuple(unseen_feature(name, kind) for name, kind in features.items()),
    )
    no_rows = Calibration(Scores(manifest.link, np.zeros((0, len(classes)))), np.zeros(0, np.int64))
    return to_files(manifest, None, no_rows)


def unseen_feature(name: str, kind: FeatureType) -> Feature:
    """A feature of which no value was seen yet."""
    match kind:
        case "number" | "date":
            numeric = DateFeature if kind == "date" else NumberFeature
            return numeric(name=name, minimum=0, maximum=0, had_missing=True, histogram=NO_ROWS)
        case "category":
            return CategoryFeature(name=name, categories=(), had_rare=True, had_missing=True, histogram=NO_ROWS)
        case "boolean":
            return BooleanFeature(name=name, had_missing=True, histogram=NO_ROWS)
        case "text":
            return TextFeature(name=name, had_missing=True)
        case "image":
            return ImageFeature(name=name, encoder="image", had_missing=True)
