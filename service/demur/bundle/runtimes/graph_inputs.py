"""Turns checked values into the tensors that a graph's inputs take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demur.arrays import Floats, Ints, Mask
from demur.bundle.encoder import Encoder
from demur.bundle.instances import Texts
from demur.bundle.manifest import CategoryFeature, Feature, GraphSpec
from demur.bundle.values import UNSEEN
from demur.rejection.scores import LARGEST, all_within


class GraphInputs:
    def __init__(self, spec: GraphSpec, features: Sequence[Feature]) -> None:
        self._encoder = Encoder(features) if spec.encoded else None
        self._is_category = np.array([isinstance(feature, CategoryFeature) for feature in features])
        self._has_categories = bool(self._is_category.any())
        places = {feature.name: i for i, feature in enumerate(features)}
        text_places = {name: i for i, name in enumerate(spec.text_features)}

        def columns(names: Sequence[str], dtype: str) -> Ints:
            if self._encoder:
                return self._encoder.columns_of(names)
            return np.array([(text_places if dtype == "string" else places)[name] for name in names], dtype=np.int64)

        self._inputs = [
            (i.name, i.dtype, columns(i.features, i.dtype), i.shape) for i in spec.inputs if i.takes == "columns"
        ]

    def tensors(self, values: Floats, texts: Texts | None) -> tuple[dict[str, NDArray[Any]], list[Mask]]:
        """The tensors by name, and masks of the rows that have a value that its input's type cannot hold."""
        if self._encoder:
            numbers = self._encoder.encode(values)
        elif self._has_categories:
            numbers = np.where(self._is_category & (values == UNSEEN), np.nan, values)
        else:
            numbers = values
        tensors: dict[str, NDArray[Any]] = {}
        unfit: list[Mask] = []
        for name, dtype, columns, shape in self._inputs:
            if dtype == "string":
                assert texts is not None
                tensor = texts.take(columns, axis=1)
            else:
                tensor, changed = _cast(numbers.take(columns, axis=1), dtype)
                unfit += changed
            tensors[name] = tensor if shape is None else tensor.reshape(shape)
        return tensors, unfit


def _cast(exact: Floats, dtype: str) -> tuple[NDArray[Any], list[Mask]]:
    """Also returns a mask, where one is needed, of the rows that the cast has changed by more than rounding."""
    if dtype in ("float32", "float64") and all_within(exact, -LARGEST, LARGEST):  # the usual case
        return exact.astype(dtype), []
    with np.errstate(over="ignore", invalid="ignore"):
        tensor = exact.astype(dtype)
    # A ReLU can turn an infinite input into a confident answer, and a cast turns NaN into an integer.
    changed = np.isinf(tensor) if tensor.dtype.kind == "f" else tensor != exact
    return tensor, [np.asarray(changed.any(axis=1))]
