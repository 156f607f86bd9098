"""Checks the instances of a request, and turns them into an array."""

import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, filterfalse, starmap
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from demur.arrays import Floats, Mask
from demur.bundle.manifest import Manifest
from demur.bundle.values import Coder, text_coder
from demur.errors import InvalidInput, field_path, show, show_all

if TYPE_CHECKING:
    from demur.bundle.content.embeddings import Embeddings

Texts = NDArray[np.object_]  # a column of strings for each of `Manifest.text_features`
Rows = Sequence[Sequence[Any]]
Picker = Callable[[dict[str, Any]], Sequence[Any]]  # gives the values of an instance in the manifest's order

_MODERATE_EXPONENTS = bytes([*range(0x47), *range(0x80, 0xC7)])  # The last byte of a float64 below 2^113 in size.
_ONE = struct.pack("<d", 1)
_FLOAT = np.dtype("<f8")
_LISTS, _DICTS = {list}, {dict}
_MANY = 16  # instances

# What drift is judged on for a text or a picture. The topic is −1 for an unfamiliar row. Equal rows have one identity.
MEASURES = ("topic", "distance", "length", "identity")


@dataclass(slots=True)
class ContentScores:
    """What a model with texts or pictures has made of some instances."""

    raw: Floats
    novel: Mask
    measures: Floats  # `MEASURES` for each of `Manifest.content_features`

    def __getitem__(self, rows: slice) -> "ContentScores":
        return ContentScores(self.raw[rows], self.novel[rows], self.measures[rows])

    @staticmethod
    def joined(parts: Sequence["ContentScores"]) -> "ContentScores":
        if len(parts) == 1:
            return parts[0]
        return ContentScores(*map(np.concatenate, zip(*((p.raw, p.novel, p.measures) for p in parts), strict=True)))


@dataclass(slots=True)
class Instances:
    values: Floats  # a column per feature: a number, a date's seconds, or a category's index or UNSEEN; NaN if missing
    texts: Texts | None = None  # only for an imported graph that takes strings
    rows: Rows = ()  # each instance's values as they were sent, in the manifest's order; empty for a table's rows
    # By feature: its texts, with "" for a missing one; or its picture files, with None for a missing one.
    contents: dict[str, Sequence[Any]] = field(default_factory=dict)
    embeddings: dict[str, "Embeddings"] = field(default_factory=dict)  # by feature, if they are already known
    scores: ContentScores | None = None  # if the contents were scored ahead of the batch

    def __getitem__(self, rows: slice) -> "Instances":
        """Some of the instances, to score them."""
        part = Instances(self.values[rows], None if self.texts is None else self.texts[rows])
        part.contents = {name: [cells[i] for i in range(len(cells))[rows]] for name, cells in self.contents.items()}
        part.embeddings = {name: embeddings[rows] for name, embeddings in self.embeddings.items()}
        return part

    @property
    def watched(self) -> Floats:
        """What drift is judged on: the values, and after them the measures of texts and pictures."""
        return self.values if self.scores is None else np.hstack([self.values, self.scores.measures])


def joined(parts: Sequence[Instances]) -> Instances:
    """Several requests as one batch to score. The batch need not have `rows`."""
    if len(parts) == 1:
        return parts[0]
    texts = [part.texts for part in parts if part.texts is not None]
    batch = Instances(np.concatenate([part.values for part in parts]), np.concatenate(texts) if texts else None)
    batch.contents = {name: [cell for part in parts for cell in part.contents[name]] for name in parts[0].contents}
    if parts[0].scores:
        batch.scores = ContentScores.joined([part.scores for part in parts if part.scores])
    return batch


def _picker(names: Sequence[str]) -> Picker:
    pick = itemgetter(*names)
    return pick if len(names) > 1 else lambda instance: (pick(instance),)


class InstanceParser:
    """Takes each instance as a list in the manifest's order, or as a dict by feature name.

    If the only feature is a text or a picture, an instance may be its string, or null.
    """

    def __init__(self, manifest: Manifest, coders: Sequence[Coder]) -> None:
        self._names, self._coders = [feature.name for feature in manifest.features], coders
        self._takes_string = len(manifest.features) == len(manifest.content_features) == 1
        self._text_coders = [(manifest.features.index(f), text_coder(f)) for f in manifest.text_features]
        self._all_numbers = all(feature.type == "number" for feature in manifest.features)
        self._pack = struct.Struct(f"<{len(coders)}d").pack  # three times as fast as numpy on lists
        self._pick, self._width = _picker(self._names), {len(self._names)}

    def parse(self, instances: Sequence[object]) -> Instances:
        rows = self._rows(instances)
        values = self._plain_numbers(rows) if self._all_numbers else None
        if values is None:
            values = np.array([self._coded(row, i) for i, row in enumerate(rows)]).reshape(len(rows), len(self._names))
        if not self._text_coders:
            return Instances(values, None, rows)
        texts = np.array([[text(row[i]) for row in rows] for i, text in self._text_coders], object).T
        return Instances(values, texts, rows)

    def _rows(self, instances: Sequence[Any]) -> Rows:
        """Checks all instances at once if they have one form, and otherwise one by one."""
        kinds = set(map(type, instances))
        if kinds == _LISTS and set(map(len, instances)) == self._width:
            return instances
        if kinds == _DICTS and set(map(len, instances)) == self._width:
            with suppress(KeyError):
                return list(map(self._picker_for(instances), instances))
        return [self._row(instance, i) for i, instance in enumerate(instances)]

    def _picker_for(self, instances: Sequence[dict[str, Any]]) -> Picker:
        """The dicts of one body share their key objects, and a key is found twice as fast by that very object."""
        if len(instances) < _MANY:
            return self._pick
        own = {name: name for name in instances[0]}
        return _picker([own[name] for name in self._names])

    def _row(self, instance: object, i: int) -> Sequence[Any]:
        if self._takes_string and isinstance(instance, str | None):
            return (instance,)
        if isinstance(instance, list | tuple):
            if len(instance) != len(self._names):
                cause = f"expected {len(self._names)} values ({show_all(self._names)}), got {len(instance)}"
                raise InvalidInput(cause, f"instances[{i}]")
            return instance
        if not isinstance(instance, dict):
            forms = ("a string, " if self._takes_string else "") + "an object or a list of features"
            raise InvalidInput(f"expected {forms}, got {show(instance)}", f"instances[{i}]")
        missing = [name for name in self._names if name not in instance]
        if len(instance) + len(missing) > len(self._names):
            first = next(filterfalse(set(self._names).__contains__, instance))
            hint = f"missing: {show_all(missing)}" if missing else f"the features are {show_all(self._names)}"
            raise InvalidInput(f"unknown feature; {hint}", field_path(["instances", i, str(first)]))
        if missing:
            cause = "is required; send null if its value is missing"
            raise InvalidInput(cause, field_path(["instances", i, missing[0]]))
        return [instance[name] for name in self._names]

    def _plain_numbers(self, rows: Rows) -> Floats | None:
        """Converts all values at once. Returns None if any value needs a closer look.

        The checks read the packed bytes, which is quick both for one row and for thousands. numpy is slow for one.
        """
        try:
            packed = bytearray().join(starmap(self._pack, rows))
        except (struct.error, OverflowError):
            return None
        exponents = packed[7::8]
        if exponents.translate(None, _MODERATE_EXPONENTS):
            return None
        # `pack` takes a boolean for 0 or 1. Reading every type is slow, so it is done only if one may be there.
        if (0 in exponents or _ONE in packed) and bool in set(map(type, chain.from_iterable(rows))):
            return None
        return np.ndarray((len(rows), len(self._names)), _FLOAT, packed)

    def _coded(self, row: Sequence[Any], i: int) -> list[float]:
        coded: list[float] = []
        try:
            for coder, value in zip(self._coders, row, strict=True):
                coded.append(coder(value))
        except InvalidInput as error:
            raise InvalidInput(error.cause, field_path(["instances", i, self._names[len(coded)]])) from None
        return coded
