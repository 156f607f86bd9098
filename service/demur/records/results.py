"""A request's results, packed into one value. A row for each decision would halve the rate of large requests."""

import struct
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LAYOUT = struct.Struct("<Bid???")
SIZE = _LAYOUT.size
NOVEL, QUEUED, DRAWN = range(SIZE - 3, SIZE)  # The byte offsets of the flags.
PART = "substr(results, ?, ?)"  # SQL; its placeholders take a `span`.


class Result(NamedTuple):
    reason: int  # 0: accepted
    suggestion: int  # -1: none
    confidence: float  # NaN: none
    novel: bool
    queued: bool  # rejected, and waiting for a reviewer
    drawn: bool  # in the random sample of all traffic; an accepted one is then audited

    @property
    def label(self) -> int | None:
        """The model's label; a rejected decision has none."""
        return None if self.reason else self.suggestion


_COLUMNS = np.dtype({"names": Result._fields, "formats": [f"<{code}" for code in _LAYOUT.format[1:]]})


def pack(reason: ArrayLike, suggestion: ArrayLike, confidence: ArrayLike, novel: ArrayLike) -> bytes:
    """Each argument has one value per decision. The queued and drawn flags start as false."""
    table = np.zeros(np.size(reason), _COLUMNS)
    table["reason"], table["suggestion"], table["confidence"], table["novel"] = reason, suggestion, confidence, novel
    return table.tobytes()


def set_flag(packed: bytearray, flag: int, indices: Iterable[int]) -> None:
    for index in indices:
        packed[index * SIZE + flag] = True


def unpack(packed: bytes) -> list[Result]:
    return list(starmap(Result, fields(packed)))


def fields(packed: bytes) -> Iterator[tuple[Any, ...]]:
    """Each result as a plain tuple, which is five times faster to make than a `Result`."""
    return _LAYOUT.iter_unpack(packed)


def columns(packed: bytes) -> NDArray[np.void]:
    """An array whose fields are named as `Result`'s."""
    return np.frombuffer(packed, _COLUMNS)


def result_at(packed: bytes, index: int) -> Result:
    return Result(*_LAYOUT.unpack_from(packed, index * SIZE))


def span(first: int, last: int) -> tuple[int, int]:
    """The values for `PART` that read the results from `first` to `last`, without the rest of a large request."""
    return 1 + first * SIZE, (last + 1 - first) * SIZE


def reasons(packed: bytes) -> bytes:
    """One byte per decision."""
    return packed[::SIZE]


def count(packed: bytes) -> int:
    return len(packed) // SIZE


def count_flag(packed: bytes, flag: int) -> int:
    return packed[flag::SIZE].count(1)


def accepted_confidence(packed: bytes) -> float:
    """The sum of the accepted decisions' confidences."""
    table = columns(packed)
    return float(np.bincount(table["reason"], table["confidence"])[0])
