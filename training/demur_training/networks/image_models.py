"""A Hugging Face image model as one module, from bytes of RGB to an embedding and, for a classifier, its logits."""

import json
from typing import Any, Self

import torch
from PIL.Image import Resampling
from pydantic import ValidationError
from torch import Tensor, nn
from transformers import AutoImageProcessor, AutoModel, AutoModelForImageClassification

from demur.bundle.images.resize import Resize
from demur_training.encoders.hub import Pretrained
from demur_training.networks.pretrained import export_module, load_weights, quietly

_CONVNEXT_STRETCHES_FROM = 384  # pixels. Its processor, which ResNet's models use too, crops only smaller sizes.


class ImageModel(nn.Module):
    def __init__(self, model: Any, processor: Any, classifier: bool) -> None:
        super().__init__()
        self.model, self.processor, self._classifier = model, processor, classifier
        self._factor = processor.rescale_factor if processor.do_rescale else 1.0
        mean, deviation = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
        self.mean, self.deviation = (
            nn.Buffer(torch.tensor(values, dtype=torch.float32).reshape(-1, 1, 1)) for values in (mean, deviation)
        )

    @classmethod
    def load(cls, pretrained: Pretrained, classifier: bool = False) -> Self:
        if not (pretrained.settings("preprocessor_config.json") or pretrained.settings("processor_config.json")):
            raise pretrained.problem("has no preprocessor_config.json, so it is not an image model of transformers")
        model = load_weights(pretrained, AutoModelForImageClassification if classifier else AutoModel)
        with quietly(pretrained, "loaded with its image processor"):
            processor = AutoImageProcessor.from_pretrained(pretrained.folder, backend="pil", trust_remote_code=False)
        # CLIP and its family have a part for texts as well.
        return cls(model if classifier else getattr(model, "vision_model", model), processor, classifier)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """`pixels` is rows × height × width × RGB."""
        values = (pixels.permute(0, 3, 1, 2).float() * self._factor - self.mean) / self.deviation
        if not self._classifier:
            return (self._pooled(self.model(pixel_values=values).last_hidden_state),)
        # A classifier's own output lacks the last states of its base, which novelty is judged on.
        states: list[Tensor] = []
        with self.model.base_model.register_forward_hook(lambda _, __, output: states.append(output[0])):
            logits = self.model(pixel_values=values).logits
        return self._pooled(states[0]), logits

    def _pooled(self, states: Tensor) -> Tensor:
        """The mean over the image. A vision transformer's class token goes before it, as in DINOv2's own classifier."""
        if states.dim() == 4:
            return states.mean(dim=(2, 3))
        if getattr(getattr(self.model.base_model, "embeddings", None), "cls_token", None) is None:
            return states.mean(dim=1)
        patches = states[:, 1 + getattr(self.model.config, "num_register_tokens", 0) :]
        return torch.cat([states[:, 0], patches.mean(dim=1)], dim=1)


def resize_of(pretrained: Pretrained, processor: Any) -> Resize:
    """What the model's processor does to an image's size."""
    size, crop = processor.size, processor.crop_size if processor.do_center_crop else None
    shorter, scale_to = size.shortest_edge, size.shortest_edge or (size.width, size.height)
    width, height = (crop.width, crop.height) if crop else (size.width, size.height)
    if shorter and (kept := getattr(processor, "crop_pct", None)):
        width = height = shorter
        scale_to = int(shorter / kept) if shorter < _CONVNEXT_STRETCHES_FROM else (shorter, shorter)
    try:
        return Resize(width=width, height=height, scale_to=scale_to, filter=Resampling(processor.resample).name.lower())
    except (ValidationError, ValueError):
        raise pretrained.problem("does not resize every image to one size, which Demur needs") from None


def export_image_model(pretrained: Pretrained, module: ImageModel, resize: Resize) -> dict[str, bytes]:
    """The `graph`, and as JSON the `sizes` that an `ImageEncoderSpec` needs."""
    shape, random = (resize.height, resize.width, 3), torch.Generator().manual_seed(0)
    examples = [{"pixels": torch.randint(256, (rows, *shape), dtype=torch.uint8, generator=random)} for rows in (2, 1)]
    graph, widths = export_module(pretrained, module, examples, free_axes=(0,))
    sizes = {"resize": resize.model_dump(), "width": widths[0], "logits": sum(widths[1:])}
    return {"graph": graph, "sizes": json.dumps(sizes).encode()}
