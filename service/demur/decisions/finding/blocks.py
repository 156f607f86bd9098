"""A run of consecutive requests, with their decisions as arrays. The index is built from blocks, and searches them."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demur.arrays import Ints, Mask
from demur.db.database import Transaction
from demur.records import results
from demur.records.ids import IdMask

# A decision's two terms say what the model made of it, which never changes. An accepted one has its label and
# ACCEPTED. A rejected one has REASON less its reason's number, and QUEUED or NOT_QUEUED.
ACCEPTED, QUEUED, NOT_QUEUED, REASON = -1, -2, -3, -10

_MOST_REQUESTS = 1000
_MOST_DECISIONS = 50_000
_NAME_FACTOR = np.uint32(0x9E3779B1)

Place = tuple[str, int]  # A request's id and an index. These sort as the decisions were made, which their ids do not.


class Request(NamedTuple):
    id: str
    bundle: int
    caller: str
    results: bytes


COLUMNS = ", ".join(Request._fields)


class Block:
    def __init__(self, requests: Sequence[Request]) -> None:
        self.requests = requests
        sizes = np.array([len(request.results) for request in requests], np.int64) // results.SIZE
        self.owners = np.repeat(np.arange(len(requests)), sizes)  # Each decision's request, as a place in `requests`.
        self._indices = np.arange(len(self.owners)) - np.repeat(sizes.cumsum() - sizes, sizes)

    def terms(self) -> Ints:
        """Two rows, with a column for each decision."""
        made = results.columns(b"".join([request.results for request in self.requests]))
        reasons = made["reason"].astype(np.int64)
        kind = np.where(reasons, np.where(made["queued"], QUEUED, NOT_QUEUED), ACCEPTED)
        return np.array([kind, np.where(reasons, REASON - reasons, made["suggestion"])])

    def names(self, mask: IdMask) -> NDArray[np.uint32]:
        """Each decision's short name, as a number. This is the console's `caseName`, a hash of the public id."""
        prefixes = "".join([f"{mask.request(request.id)}-" for request in self.requests]).encode()
        hashes = np.ones(len(self.requests), np.uint32)
        for letters in np.frombuffer(prefixes, np.uint8).reshape(-1, 33).T:
            hashes = (hashes ^ letters) * _NAME_FACTOR
        hashes = hashes[self.owners]
        for digits in _digits(len(str(self._indices.max(initial=0)))):
            letters = digits[self._indices]
            hashes = np.where(letters, (hashes ^ letters) * _NAME_FACTOR, hashes)
        return hashes >> np.uint32(8)

    def newest_first(self, chosen: Mask) -> Iterator[Place]:
        for at in np.flatnonzero(chosen)[::-1]:
            yield self.requests[self.owners[at]].id, int(self._indices[at])


def name_of(mask: IdMask, place: Place) -> int:
    request, index = place
    return int(Block([Request(request, 0, "", bytes((index + 1) * results.SIZE))]).names(mask)[-1])


def read(tx: Transaction, after: str, last: str) -> Block:
    query = f"SELECT {COLUMNS} FROM requests WHERE id > ? AND id <= ? ORDER BY id"
    return Block(list(map(Request._make, tx.run(query, after, last))))


def next_ids(tx: Transaction, after: str, before: str, newest: bool) -> tuple[list[str], int]:
    """The oldest or the newest requests in this range, as many as fit in a block, and their number of decisions."""
    order = "DESC" if newest else "ASC"
    query = f"SELECT id, length(results) FROM requests WHERE id > ? AND id < ? ORDER BY id {order} LIMIT ?"
    requests, size = [], 0
    for request, length in tx.run(query, after, before, _MOST_REQUESTS):
        if size >= _MOST_DECISIONS * results.SIZE:
            break
        requests.append(request)
        size += length
    return requests, size // results.SIZE


@cache
def _digits(most: int) -> NDArray[np.uint8]:
    """Row n holds the n-th digit of each number as a character, or 0 where the number is shorter."""
    return np.arange(10**most).astype(f"S{most}").view(np.uint8).reshape(-1, most).T.copy()
