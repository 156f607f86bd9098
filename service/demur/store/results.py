"""A request's results, packed into one value: a row per decision cost half the throughput on large requests."""

import struct
from collections.abc import Iterable
from itertools import starmap
from typing import NamedTuple

_LAYOUT = struct.Struct("<Bid???")
SIZE = _LAYOUT.size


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


def pack(results: Iterable[tuple[int, int, float, bool, bool, bool]]) -> bytes:
    return b"".join(starmap(_LAYOUT.pack, results))


def unpack(packed: bytes) -> list[Result]:
    return list(starmap(Result, _LAYOUT.iter_unpack(packed)))


def count(packed: bytes) -> int:
    return len(packed) // SIZE


def count_drawn(packed: bytes) -> int:
    return packed[SIZE - 1 :: SIZE].count(1)


def result_at(packed: bytes, index: int) -> Result:
    return Result(*_LAYOUT.unpack_from(packed, index * SIZE))
