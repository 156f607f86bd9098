"""Gives each text or image feature its encoder, and embeds a table's rows with them."""

from collections.abc import Mapping, Sequence
from typing import Any

from demur.bundle.choices import NO_ENCODER
from demur.bundle.content.embeddings import Embeddings
from demur.bundle.manifest import Feature, ImageFeature, TextFeature
from demur.errors import InvalidInput
from demur_training.encoders.embedding import embed
from demur_training.encoders.encoder import PretrainedEncoder
from demur_training.encoders.images import image_encoder
from demur_training.encoders.texts import text_encoder, warn_if_not_english, with_windows

Contents = Mapping[str, Sequence[Any]]  # by feature: its texts, or its picture files


def with_encoders(
    features: Sequence[Feature], contents: Contents, name: str | None, image_name: str | None = None
) -> tuple[list[Feature], list[PretrainedEncoder]]:
    """All text features share one encoder, and all image features another.

    `name` is the user's --encoder, which is for the images if there is no text. `image_name` is their --image-encoder.
    """
    result, encoders = list(features), []
    has_text = any(isinstance(feature, TextFeature) for feature in features)
    images = [contents[feature.name] for feature in features if isinstance(feature, ImageFeature)]
    if name and image_name and not has_text:
        raise InvalidInput("give --encoder or --image-encoder, not both, since there is no text")
    if images:
        chosen, option = (image_name, "--image-encoder") if image_name or has_text else (name, "--encoder")
        if chosen == NO_ENCODER:
            raise InvalidInput("images need an encoder; without a network, give a folder that holds one", option)
        encoders.append(image_encoder(chosen, option, images))
    if name != NO_ENCODER and has_text:
        encoders.append(encoder := text_encoder(name))
        for i, feature in enumerate(features):
            if isinstance(feature, TextFeature):
                result[i] = with_windows(feature, encoder, contents[feature.name])
                warn_if_not_english(feature, encoder, contents[feature.name])
    return result, encoders


def embed_features(
    features: Sequence[Feature], encoders: Sequence[PretrainedEncoder], contents: Contents, as_served: bool = False
) -> dict[str, Embeddings]:
    """By feature, for those that have an encoder."""
    by_name = {encoder.spec.name: encoder for encoder in encoders}
    return {
        feature.name: embed(by_name[feature.encoder], feature, contents[feature.name], as_served)
        for feature in features
        if isinstance(feature, TextFeature | ImageFeature) and feature.encoder is not None
    }
