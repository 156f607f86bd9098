"""Instances as callers send them → checked values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import hypot, nan
from typing import Any
from unicodedata import normalize

import numpy as np

from demur.bundle.manifest import CategoryFeature, Manifest
from demur.errors import InvalidInput, field_path, show, show_all
from demur.rejection.arrays import Floats
from demur.rejection.scores import LARGEST, fits

UNSEEN = -1.0
# In lower case. Tables and requests share these, so that a row is decided alike offline and online.
MISSING_MARKS = frozenset({"", "?", "-", "--", "—", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "\\n"})


@dataclass(frozen=True)
class Instances:
    rows: Sequence[Sequence[Any]]  # as they were sent, in the manifest's order
    values: Floats  # a column per feature: the number, or the category's index or UNSEEN; NaN where missing


def category_coder(feature: CategoryFeature) -> Callable[[object], float]:
    """A function from a category as it was written to its entry in `Instances.values`."""
    codes = {category: float(code) for code, category in enumerate(feature.categories)}
    # What else is understood, in lower case: each program spells booleans and missing values its own way.
    spellings = dict.fromkeys(MISSING_MARKS, nan)
    spellings |= {text.lower(): code for text, code in codes.items() if text.lower() in ("true", "false")}

    def code(value: object) -> float:
        if value is None:
            return nan
        if isinstance(value, bool):
            return spellings.get(str(value).lower(), UNSEEN)
        if isinstance(value, int | float):
            _number(value)
            value = str(value) if str(value) in codes else str(value).removesuffix(".0")
        if not isinstance(value, str):
            raise InvalidInput(f"expected text, got {show(value)}")
        text = normalize("NFC", value.strip())
        return codes.get(text, spellings.get(text.lower(), UNSEEN))

    return code


def _number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InvalidInput(f"expected a number, got {show(value)}")
    if not -LARGEST <= value <= LARGEST:
        raise InvalidInput(f"expected a finite number that fits float32 (±3.4e38), got {show(value)}")
    return float(value)


def _number_or_missing(value: object) -> float:
    return nan if value is None else _number(value)


class InstanceParser:
    """Checks instances against one manifest. An error names the instance and the feature."""

    def __init__(self, manifest: Manifest) -> None:
        self._names = [feature.name for feature in manifest.features]
        self._name_set = set(self._names)
        self._all_numbers = not any(isinstance(feature, CategoryFeature) for feature in manifest.features)
        self._score_link = manifest.link if manifest.graph is None else None
        number = _number if manifest.graph is None else _number_or_missing
        self._coders = [category_coder(f) if isinstance(f, CategoryFeature) else number for f in manifest.features]

    def parse(self, instances: Sequence[object]) -> Instances:
        rows = [self._in_order(instance, i) for i, instance in enumerate(instances)]
        values = self._plain_numbers(rows) if self._all_numbers else None
        if values is None:
            values = np.array([self._coded(row, i) for i, row in enumerate(rows)]).reshape(len(rows), len(self._names))
        if self._score_link and not (fitting := fits(self._score_link, values)).all():
            i = int(fitting.argmin())
            cause = f"expected probabilities, each from 0 to 1 and summing to 1; got {show_all(rows[i])}"
            raise InvalidInput(cause, f"instances[{i}]")
        return Instances(rows, values)

    def _in_order(self, instance: object, i: int) -> Sequence[Any]:
        if isinstance(instance, list | tuple):
            if len(instance) != len(self._names):
                cause = f"expected {len(self._names)} values ({show_all(self._names)}), got {len(instance)}"
                raise InvalidInput(cause, f"instances[{i}]")
            return instance
        if not isinstance(instance, dict):
            raise InvalidInput(f"expected an object or a list of features, got {show(instance)}", f"instances[{i}]")
        if instance.keys() == self._name_set:
            return [instance[name] for name in self._names]
        missing = [name for name in self._names if name not in instance]
        if unknown := [name for name in instance if name not in self._name_set]:
            hint = f"missing: {show_all(missing)}" if missing else f"the features are {show_all(self._names)}"
            raise InvalidInput(f"unknown feature; {hint}", field_path(["instances", i, str(unknown[0])]))
        raise InvalidInput("is required; send null if its value is missing", field_path(["instances", i, missing[0]]))

    @staticmethod
    def _plain_numbers(rows: Sequence[Sequence[Any]]) -> Floats | None:
        """The usual case at C speed, or None when some value needs a closer look."""
        flat = list(chain.from_iterable(rows))
        try:
            # The norm bounds every value, and is not finite if one is not. On a few rows, numpy's checks cost more.
            plain = flat and set(map(type, flat)) <= {float, int} and hypot(*flat) <= LARGEST
        except OverflowError:
            return None
        return np.array(rows, dtype=np.float64) if plain else None

    def _coded(self, row: Sequence[Any], i: int) -> list[float]:
        coded: list[float] = []
        try:
            for coder, value in zip(self._coders, row, strict=True):
                coded.append(coder(value))
        except InvalidInput as error:
            raise InvalidInput(error.cause, field_path(["instances", i, self._names[len(coded)]])) from None
        return coded
