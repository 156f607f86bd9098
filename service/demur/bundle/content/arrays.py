"""content.npz: the arrays that each text or image feature learnt from its training rows."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demur.arrays import Vectors
from demur.bundle.manifest import Manifest
from demur.errors import BundleError

CONTENT = "content.npz"


@dataclass(frozen=True)
class FeatureArrays:
    ngram_hashes: NDArray[np.uint64] | None = None
    ngram_idf: Vectors | None = None
    ngram_weights: Vectors | None = None  # n-grams × width: the head's first layer, which is sparse in its input
    references: Vectors | None = None  # unit vectors that stand for the training rows
    topics: Vectors | None = None  # a unit vector for each of the feature's topics


def content_file(manifest: Manifest, by_feature: Mapping[str, FeatureArrays]) -> bytes:
    """An array is stored in the type that it has, and float16 is read as float32."""
    arrays: dict[str, Any] = {
        f"{i}.{name}": array
        for i, feature in enumerate(manifest.features)
        for name, array in vars(by_feature.get(feature.name, FeatureArrays())).items()
        if array is not None
    }
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def parse_content(manifest: Manifest, content: bytes) -> dict[str, FeatureArrays]:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            arrays = {key: file[key].astype(np.uint64 if key.endswith("hashes") else np.float32) for key in file}
    except (OSError, ValueError, TypeError, zipfile.BadZipFile) as error:
        raise BundleError(f"cannot read {CONTENT}: {error}") from None
    return {
        feature.name: FeatureArrays(**{name: arrays.get(f"{i}.{name}") for name in vars(FeatureArrays())})
        for i, feature in enumerate(manifest.features)
    }
