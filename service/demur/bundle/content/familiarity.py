"""How far a text or a picture lies from the training rows."""

import numpy as np

from demur.arrays import Floats, Ints, Vectors

_ROWS_AT_ONCE = 256


def unit(vectors: Vectors) -> Vectors:
    """Scaled to length 1. A row of zeros stays as it is."""
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
    return scaled


def distances(vectors: Vectors, references: Vectors, neighbours: int) -> Floats:
    """One minus the mean cosine to the nearest references: 0 for a training row, and about 1 for an unrelated one."""
    result, nearest = np.empty(len(vectors)), min(neighbours, len(references))
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        cosines = unit(vectors[start : start + _ROWS_AT_ONCE]) @ references.T
        cosines.partition(-nearest, axis=1)
        result[start : start + _ROWS_AT_ONCE] = 1 - cosines[:, -nearest:].mean(axis=1)
    return result


def nearest_topic(vectors: Vectors, topics: Vectors | None) -> Ints:
    """A feature without topics has all its rows in the first."""
    return np.zeros(len(vectors), np.int64) if topics is None else np.asarray((vectors @ topics.T).argmax(axis=1))
