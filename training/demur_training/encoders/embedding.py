"""Embeds a column of texts or pictures, with a progress bar and a cache."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from demur.bundle.content.embeddings import Embeddings
from demur.bundle.manifest import ImageFeature, TextEncoderSpec, TextFeature
from demur_training.encoders.cache import Cache, key_of
from demur_training.encoders.encoder import PretrainedEncoder
from demur_training.messages import printable, progress, say

# Rows between two writes to the cache. Texts run in groups of equal length, so they need many; photos are large.
_ROWS_AT_ONCE = {"text": 1024, "image": 32}


def embed(
    encoder: PretrainedEncoder,
    feature: TextFeature | ImageFeature,
    cells: Sequence[Any],
    as_served: bool = False,
    owner: str | None = None,
) -> Embeddings:
    """A run that was stopped goes on where it was. Equal cells are embedded once.

    A GPU is used if there is one, unless the embeddings must be exactly `as_served`, as those of calibration rows.
    An `owner` has a cache of its own, which forgets every row that is not among these cells.
    """
    spec, device = encoder.spec, None if as_served or encoder.module is None else _gpu()
    windows = feature.windows if isinstance(feature, TextFeature) else 1
    kind, used = key_of(encoder.key, f"{windows} {device is None}"), []
    stored = Cache(f"learnt-{key_of(owner).hex()[:32]}" if owner else f"embeddings-{kind.hex()[:32]}")
    embedder = cache(partial(_embedder, encoder, windows, device))  # It is not loaded if the cache has every row.
    rows, reused, step = np.zeros((len(cells), spec.width + spec.logits + 2), np.float32), 0, _ROWS_AT_ONCE[spec.type]
    with progress(f"Embedding {printable(feature.name)}", len(cells)) as advance:
        for start in range(0, len(cells), step):
            part = list(cells[start : start + step])
            keys = [key_of(kind, cell or "") for cell in part]
            used += keys
            known = stored.get(keys)
            reused += sum(key in known for key in keys)
            if new := {key: cell for key, cell in zip(keys, part, strict=True) if key not in known}:
                found = embedder()(list(new.values()))
                packed = np.column_stack([found.vectors, found.logits, found.empty, found.cut]).astype(np.float32)
                stored.put(added := dict(zip(new, map(np.ndarray.tobytes, packed), strict=True)))
                known |= added
            rows[start : start + step] = [np.frombuffer(known[key], np.float32) for key in keys]
            advance(len(part))
    if owner:
        stored.keep_only(used)
    if reused:
        say(f"{reused:,} of {len(cells):,} embeddings came from the cache in {stored.path.parent}")
    return Embeddings(rows[:, : spec.width], rows[:, spec.width : -2], rows[:, -2] > 0, rows[:, -1] > 0)


def _embedder(encoder: PretrainedEncoder, windows: int, device: Any) -> Callable[[Sequence[Any]], Embeddings]:
    """The service's own classes, so that texts are tokenised and pictures resized as they will be when served."""
    from demur.bundle.content.image_embedder import ImageEmbedder
    from demur.bundle.content.text_embedder import TextEmbedder

    spec, onnx, threads = encoder.spec, encoder.files[encoder.spec.graph_file], _cores()
    embedder: TextEmbedder | ImageEmbedder
    if isinstance(spec, TextEncoderSpec):
        embedder = TextEmbedder(spec, onnx, encoder.files[spec.tokenizer_file], threads)
    else:
        embedder = ImageEmbedder(spec, onnx, threads)
    if device is not None and encoder.module is not None:
        from demur_training.networks.pretrained import TorchGraph

        embedder.graph = TorchGraph(encoder.module(), device)
    return partial(embedder.embed, windows=windows) if isinstance(embedder, TextEmbedder) else embedder.embed


def _gpu() -> Any:
    from demur_training.networks.pretrained import gpu  # Embedding as served needs no torch.

    return gpu()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
