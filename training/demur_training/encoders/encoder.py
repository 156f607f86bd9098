"""An encoder that is ready for a bundle, whether it reads texts or pictures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from demur.bundle.manifest import ImageEncoderSpec, TextEncoderSpec
from demur_training.encoders.cache import Cache, key_of
from demur_training.encoders.hub import Pretrained
from demur_training.messages import say

Spec = TextEncoderSpec | ImageEncoderSpec

_EXPORT_VERSION = 2  # Raise it when the same model is to give another graph, so that cached ones are not used.


@dataclass(frozen=True)
class PretrainedEncoder:
    spec: Spec
    files: dict[str, bytes]  # by their names in the bundle
    module: Callable[[], Any] | None = None  # loads it as a torch module, to run on a GPU

    @cached_property
    def key(self) -> bytes:
        """Equal for encoders that give the same embeddings."""
        settings = self.spec.model_dump_json(exclude={"name", "origin"})
        return key_of(settings, *(self.files[name] for name in sorted(self.files)))


def exported(model: Pretrained, kind: str, export: Callable[[], dict[str, bytes]]) -> dict[str, bytes]:
    """What `export` returns, from the cache if this model has been exported as this `kind` before."""
    cache, index = Cache(f"export-{_EXPORT_VERSION}-{kind}-{model.digest[:32]}"), b""
    if names := cache.get([index]).get(index):
        return {name.decode(): content for name, content in cache.get(names.split()).items()}
    say("Exporting it to ONNX. This is done once.")
    files = export()
    cache.put({index: " ".join(files).encode()} | {name.encode(): content for name, content in files.items()})
    return files
