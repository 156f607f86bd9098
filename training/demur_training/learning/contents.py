"""The texts and pictures of labelled rows, their encoders, and their embeddings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from demur.bundle.content.embeddings import Embeddings
from demur.bundle.manifest import Feature, ImageFeature, Manifest, TextEncoderSpec, TextFeature
from demur.errors import InvalidInput, show
from demur_training.encoders.embedding import embed
from demur_training.encoders.encoder import PretrainedEncoder
from demur_training.encoders.features import Contents, with_encoders
from demur_training.tables.images import ImageFiles


def contents_of(features: Sequence[Feature], cells: Mapping[str, Sequence[Any]]) -> dict[str, Sequence[Any]]:
    return {
        f.name: ImageFiles(cells[f.name]) if isinstance(f, ImageFeature) else [cell or "" for cell in cells[f.name]]
        for f in features
        if isinstance(f, TextFeature | ImageFeature)
    }


def with_own_encoders(
    base: Manifest, folder: Path, features: Sequence[Feature], contents: Contents
) -> tuple[list[Feature], list[PretrainedEncoder]]:
    """A trained version holds its encoders. One with no model only names them, and they are fetched."""
    if base.no_model:
        text, image = (str(base.origin[key]) if key in base.origin else None for key in ("encoder", "image_encoder"))
        if local := [name for name in (text, image) if name and Path(name).exists() and not Path(name).is_absolute()]:
            raise InvalidInput(
                f"its encoder {show(local[0])} is a name on the hub, but also a folder where it is trained"
            )
        return with_encoders(features, contents, text, image)
    return list(features), encoders_in(base, folder)


def encoders_in(manifest: Manifest, folder: Path) -> list[PretrainedEncoder]:
    encoders = []
    for spec in manifest.encoders:
        names = [spec.graph_file, *([spec.tokenizer_file] if isinstance(spec, TextEncoderSpec) else [])]
        encoders.append(PretrainedEncoder(spec, {name: (folder / name).read_bytes() for name in names}))
    return encoders


def embedded(
    features: Sequence[Feature], encoders: Sequence[PretrainedEncoder], contents: Contents, owner: str | None = None
) -> dict[str, Embeddings]:
    """By feature. With an `owner`, each feature has a cache of its own, which keeps only these rows."""
    by_name = {encoder.spec.name: encoder for encoder in encoders}
    return {
        f.name: embed(by_name[f.encoder], f, contents[f.name], as_served=True, owner=owner and f"{owner} {f.name}")
        for f in features
        if isinstance(f, TextFeature | ImageFeature) and f.encoder is not None
    }
