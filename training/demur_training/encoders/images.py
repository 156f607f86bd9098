"""Image encoders, and the size at which they see a column's images."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from demur.bundle.images.decoding import check_header
from demur.bundle.images.resize import Resize
from demur.bundle.manifest import ImageEncoderSpec
from demur_training.choices import IMAGE_ENCODER
from demur_training.encoders.encoder import PretrainedEncoder, exported
from demur_training.encoders.hub import Pretrained, fetch
from demur_training.messages import say

SMALL_SIDE = 112

_ANY_SIZE = ("dinov2", "dinov2_with_registers")  # These were trained on small views too.
_SAMPLE = 200
_MOST = 0.9


def image_encoder(name: str | None, option: str, columns: Sequence[Sequence[bytes | None]]) -> PretrainedEncoder:
    """From the hub or a folder; None is the default one. It sees each image whole, stretched to a square.

    Enlarging a small image adds nothing, and the work grows with the area. So if the model allows it, and nearly all
    of the images in these columns are small, the square is small too.
    """
    model = fetch(name or IMAGE_ENCODER, option)
    small = model.settings("config.json").get("model_type") in _ANY_SIZE and all(map(_are_small, columns))
    files = exported(model, "small-image" if small else "image", partial(_export, model, small))
    spec = ImageEncoderSpec(name="image", origin=model.origin, **json.loads(files["sizes"]))
    say(f"Images are read at {spec.resize.width} × {spec.resize.height} pixels.")
    return PretrainedEncoder(spec, {spec.graph_file: files["graph"]}, partial(_module, model))


def _are_small(files: Sequence[bytes | None]) -> bool:
    sides = [max(check_header(file)) for file in files[:: len(files) // _SAMPLE + 1] if file is not None]
    return sum(side <= SMALL_SIDE for side in sides) > _MOST * len(sides)


def _module(model: Pretrained) -> Any:
    from demur_training.networks.image_models import ImageModel  # transformers takes seconds to import

    return ImageModel.load(model)


def _export(model: Pretrained, small: bool) -> dict[str, bytes]:
    from demur_training.networks.image_models import export_image_model, resize_of

    module = _module(model)
    own = resize_of(model, module.processor)
    width, height = (SMALL_SIDE, SMALL_SIDE) if small else (own.width, own.height)
    return export_image_model(model, module, Resize(width=width, height=height, filter=own.filter))
