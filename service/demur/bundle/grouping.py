"""Which group a decision belongs to, for each field of `group_by`. The service and `evaluate` share this."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from demur.arrays import Floats
from demur.bundle.dates import iso_text
from demur.bundle.manifest import (
    NO_ROWS,
    CategoryFeature,
    ContentFeature,
    DateFeature,
    Feature,
    Manifest,
    NumberFeature,
)
from demur.bundle.values import OTHER, tidy
from demur.errors import InvalidInput, show

MISSING = "(missing)"
MOST_GROUPS = 50  # Of one field, besides MISSING and OTHER.

_LONGEST_NAME = 100
_RANGES = 5  # Into which a number is cut, each with about as many of the bundle's rows.
_MOST_CODES = 24  # Whole numbers within so short a range are taken as codes, such as hours or regions.
_RANGE = re.compile(r"up to \S+|over ((-?\d+(?:\.\d+)?(?:e[+-]\d+)?)|\S+?)(?:, up to \S+)?")


def check(manifest: Manifest, fields: Sequence[str]) -> None:
    for feature in manifest.features:
        if feature.name in fields and isinstance(feature, ContentFeature):
            cause = f"{show(feature.name)} is a text or an image; group by a category, a number or a context's field"
            raise InvalidInput(cause, "group_by")


def of_feature(feature: Feature, values: Floats, sent: Callable[[int], Any]) -> list[str]:
    """`values` are its checked values. `sent` gives a row's value as it was sent, for a new category."""
    if feature.type == "number" and feature.histogram == NO_ROWS:
        return [MISSING if math.isnan(value) else of_value(value) for value in values.tolist()]
    if isinstance(feature, NumberFeature):
        return _of_numbers(feature, values)
    if not isinstance(feature, CategoryFeature):  # A version that is asked for by number is not checked.
        return [OTHER] * len(values)
    known = [of_value(name) for name in feature.categories]
    return [
        MISSING if math.isnan(code) else known[int(code)] if code >= 0 else of_value(sent(row))
        for row, code in enumerate(values.tolist())
    ]


def of_context(context: Any, field: str) -> str:
    """`customer.region` is that key if there is one, and otherwise `region` within `customer`."""
    for key in [field] if isinstance(context, dict) and field in context else field.split("."):
        context = context.get(key) if isinstance(context, dict) else None
    return of_value(context)


def of_value(value: Any) -> str:
    """Nothing is known of a context's numbers. So a whole one is a code, and any other goes by its power of ten."""
    if value is None:
        return MISSING
    if isinstance(value, str):
        return tidy(value)[:_LONGEST_NAME] or MISSING
    if isinstance(value, int):  # Booleans too.
        return str(value).lower()[:_LONGEST_NAME]
    if not (isinstance(value, float) and 1e-300 < (abs(value) or 1) < 1e15):
        return OTHER
    if value.is_integer():
        return str(int(value))
    power = math.copysign(10.0 ** math.floor(math.log10(abs(value))), value)
    return " to ".join(map(_written, sorted([power, 10 * power])))


def in_order(sizes: Mapping[str, int]) -> list[str]:
    """The names of a field's groups: ranges from low to high, and then the others, the largest first."""

    def place(name: str) -> tuple[bool, float, str]:
        if not (found := _RANGE.fullmatch(name)):
            return True, -sizes[name], name
        return False, float(found[2] or 0) if found[1] else -math.inf, name  # Dates are in order as text.

    return sorted(sizes, key=place)


def _of_numbers(feature: NumberFeature, values: Floats) -> list[str]:
    edges, counts = np.array(feature.histogram.edges), np.cumsum(feature.histogram.counts)
    whole = all(number % 1 == 0 for number in (feature.minimum, feature.maximum, *feature.histogram.edges))
    is_code = whole and feature.maximum - feature.minimum < _MOST_CODES and not isinstance(feature, DateFeature)
    if len(edges) >= _RANGES:
        wanted = counts[-1] * np.arange(1, _RANGES) / _RANGES
        edges = np.unique(edges[np.abs(counts[:-1] - wanted[:, None]).argmin(axis=1)])
    texts = [iso_text(edge) if isinstance(feature, DateFeature) else _written(edge) for edge in edges.tolist()]
    names = [
        ", ".join(filter(None, [low and f"over {low}", high and f"up to {high}"])) or "any"
        for low, high in zip(["", *texts], [*texts, ""], strict=True)
    ]
    return [
        MISSING if math.isnan(value) else str(int(value)) if is_code and value.is_integer() else names[place]
        for value, place in zip(values.tolist(), np.searchsorted(edges, values).tolist(), strict=True)
    ]


def _written(number: float) -> str:
    return f"{number:.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:.6g}"
