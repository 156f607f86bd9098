"""The decisions that may match some filters, newest first. Every match is among them, and few others are.

Each combination of outcome, status and label is a few ranges of an index for each version and caller, which are merged:

    what the model decided      segment_terms, and the requests that follow the last segment
    pending and withdrawn       reviews_by_caller
    labels that people gave     labels_by_class, labels_of_rejected
    labels that machines gave   machine_labels_by_class, machine_labels_by_caller
"""

import heapq
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, groupby, islice, takewhile
from typing import Any, NamedTuple, TypeVar

import numpy as np

from demur.arrays import Mask
from demur.auth.scopes import Scope
from demur.bundle.decisions import REASON_NAMES
from demur.db.database import Row, Transaction
from demur.decisions.finding import blocks, old_labels, segments
from demur.decisions.finding.blocks import ACCEPTED, NOT_QUEUED, QUEUED, REASON, Block, Place, Request
from demur.decisions.finding.filters import Filters
from demur.records import ids, reference_index
from demur.records.ids import IdMask

T = TypeVar("T", str, Place)

# No decision has these indices. A place with one says how far the search has come, so that a slow one can pause there.
REACHED, PASSED = 999_999, -1

_STATES = {"pending": ("pending", "escalated"), "unanswered": ("expired", "cancelled")}
_FIRST_READ, _LARGEST_READ = 8, 512  # rows
_REQUESTS_AT_ONCE = 128
_ID_BYTES = 16


class _Index(NamedTuple):
    """Its columns are `bundle`, the keys, `caller` and the order. A partial one is used only with its own condition."""

    table: str
    keys: tuple[str, ...]
    order: str = "decision"
    condition: str = "TRUE"
    more: tuple[str, ...] = ()  # Further columns to read.


_TERMS = _Index("segment_terms", ("term",), "segment", more=("requests",))
_REVIEWS = _Index("reviews", ("state",), condition="kind = 'review' AND state <> 'resolved'")
_LABELS = _Index("labels", ("rejected", "label"), condition="source <> 'feedback' AND bundle IS NOT NULL")
_MACHINE_LABELS, _BY_MACHINE = _Index("machine_labels", ("label",)), _Index("machine_labels", ())
_LABELS_OF_REJECTED = _Index("labels", (), condition="source <> 'feedback' AND rejected = 1")

# Comparing rows leaves PostgreSQL no other index to choose. For a version without requests, it gives another's.
_BUNDLES = """SELECT id, model, CASE WHEN ? THEN classes END, (
                  SELECT id FROM requests WHERE (bundle, id) < (bundles.id, ?) ORDER BY bundle DESC, id DESC LIMIT 1
              ) FROM bundles"""


def find(tx: Transaction, mask: IdMask, scope: Scope, filters: Filters, after: str, before: Place) -> Iterator[Place]:
    """Those whose request follows `after`, and that come before `before`."""
    # The end follows that request, unless none of its decisions is wanted.
    end = before[0] + ids.AFTER_ALL if before[1] > 0 else before[0]
    models, newest_of, label_in = set(), {}, {}
    for bundle, model, classes, newest in tx.run(_BUNDLES, filters.label is not None, end):
        if scope.covers(model) and (newest or "") > after:
            models.add(model)
            newest_of[bundle], names = newest, json.loads(classes or "[]")
            if filters.label in names and filters.status in (None, "decided"):
                label_in[bundle] = names.index(filters.label)
    search = _Search(tx, scope, filters, newest_of, label_in, after, end)
    if (reference := filters.reference) is not None:
        found = _merged(reference_index.candidates(tx, model, [reference])[reference] for model in models)
        if filters.name is not None:
            found = (place for place in found if blocks.name_of(mask, place) == filters.name)
    elif filters.name is not None:
        found = search.by_name(mask, filters.name)
    else:
        found = search.by_state()
    return takewhile(lambda place: place[0] > after, dropwhile(lambda place: place >= before, found))


@dataclass(frozen=True)
class _Search:
    tx: Transaction
    scope: Scope
    filters: Filters
    newest: Mapping[int, str]  # Each version in the scope, with its newest request in the range.
    labels: Mapping[int, int]  # The wanted label's index, in the versions where a decision can have it.
    after: str
    before: str

    def by_name(self, mask: IdMask, name: int) -> Iterator[Place]:
        def named(block: Block) -> Mask:
            return np.equal(block.names(mask), name)

        yield from self._scan(segments.end(self.tx), self.before, named)
        for start, last in segments.with_name(self.tx, name, self.before):
            if last:
                yield from self._scan(start, last + ids.AFTER_ALL, named)
            elif start:
                yield start, REACHED

    def by_state(self) -> Iterator[Place]:
        streams = list(map(self._by_people, self.newest))
        if self.labels or (self.filters.label is None and self.filters.status == "decided"):
            unfilled = _pages(lambda before, size: self.tx.run(old_labels.NEWEST, before, size), self.before)
            streams.append(_places(unfilled))
        if any(map(self._terms_in, self.newest)):
            streams.append(self._by_model())
        return _merged(streams)

    def _by_people(self, bundle: int) -> Iterator[Place]:
        yield self.newest[bundle], REACHED  # So the rest is read only when the merge has come down to it.
        outcome, status = self.filters.outcome, self.filters.status
        ranges: list[tuple[_Index, Row]] = []
        if self.filters.label is not None:
            if (label := self.labels.get(bundle)) is not None:
                if outcome != "rejected":
                    ranges.append((_LABELS, (0, label)))
                if outcome != "accepted":
                    ranges += [(_LABELS, (1, label)), (_MACHINE_LABELS, (label,))]
        elif status and outcome != "accepted":
            ranges = [(_REVIEWS, (state,)) for state in _STATES.get(status, ())]
            ranges = ranges or [(_LABELS_OF_REJECTED, ()), (_BY_MACHINE, ())]
        yield from _merged(_places(rows) for index, key in ranges for rows in self._ranges(index, (bundle, *key)))

    def _terms_in(self, bundle: int) -> list[int]:
        outcome, status = self.filters.outcome, self.filters.status
        if self.filters.label is not None:
            return [] if outcome == "rejected" or (label := self.labels.get(bundle)) is None else [label]
        if self.filters.reason and status is None:
            return [] if outcome == "accepted" else [REASON - REASON_NAMES.index(self.filters.reason)]
        accepted = [ACCEPTED] if outcome != "rejected" and status in (None, "decided") else []
        rejected = {None: [QUEUED, NOT_QUEUED], "unanswered": [NOT_QUEUED]}.get(status, [])
        return accepted if outcome == "accepted" else accepted + rejected

    def _by_model(self) -> Iterator[Place]:
        def matching(block: Block) -> Mask:
            terms, found = block.terms(), np.zeros(len(block.owners), bool)
            bundles = np.array([request.bundle for request in block.requests], np.int64)[block.owners]
            for bundle in {request.bundle for request in block.requests}:
                for term in self._terms_in(bundle):
                    found |= (bundles == bundle) & (terms == term).any(axis=0)
            return found

        def listed(bundle: int) -> Iterator[str]:
            yield self.newest[bundle]  # So the rest is read only when the merge has come down to it.
            ranges = (rows for term in self._terms_in(bundle) for rows in self._ranges(_TERMS, (bundle, term)))
            yield from (each for each in _merged(map(_listed_requests, ranges)) if each < self.before)

        end = segments.end(self.tx)
        yield from self._scan(end, self.before, matching)
        requests = (each for each in _merged(map(listed, self.newest)) if each <= end)
        query, size = f"SELECT {blocks.COLUMNS} FROM requests WHERE id IN (...) ORDER BY id", 2
        while part := list(islice(requests, size)):
            yield from self._chosen(self.tx.run_in(query, part), matching)
            yield part[-1], PASSED
            size = min(8 * size, _REQUESTS_AT_ONCE)

    def _scan(self, after: str, before: str, choose: Callable[[Block], Mask]) -> Iterator[Place]:
        query = f"SELECT {blocks.COLUMNS} FROM requests WHERE id >= ? AND id <= ? ORDER BY id"
        after, before = max(after, self.after), min(before, self.before)
        while requests := blocks.next_ids(self.tx, after, before, newest=True)[0]:
            yield from self._chosen(self.tx.run(query, before := requests[-1], requests[0]), choose)
            yield before, PASSED

    def _chosen(self, rows: Sequence[Row], choose: Callable[[Block], Mask]) -> Iterator[Place]:
        actor = self.scope.actor
        block = Block([r for r in map(Request._make, rows) if r.bundle in self.newest and actor in (None, r.caller)])
        return block.newest_first(choose(block))

    def _ranges(self, index: _Index, key: Row) -> Iterator[Iterator[Row]]:
        """The rows under this key, newest first, for each caller in the scope."""

        def of_caller(caller: str, before: str, limit: int) -> list[Row]:
            return [row[1:] for row in self._preceding(index, key, caller, before, limit) if row[0] == caller]

        callers = [self.scope.actor] if self.scope.actor is not None else self._callers(index, key)
        return (_pages(partial(of_caller, caller), self.before) for caller in callers)

    def _callers(self, index: _Index, key: Row) -> Iterator[str]:
        caller = "\U0010ffff"
        while rows := self._preceding(index._replace(more=()), key, caller, "", 1):
            yield (caller := rows[0][0])

    def _preceding(self, index: _Index, key: Row, caller: str, before: str, limit: int) -> list[Row]:
        """The rows under `key` that precede this caller and place in the index, from the caller's column on.

        It compares whole rows. With equalities, PostgreSQL may guess that matches are common, and walk the table in
        the order of its ids. With only the first columns, SQLite walks through every row that equals them.
        """
        columns = ("bundle", *index.keys, "caller", index.order)
        own = f"({', '.join(columns[:-1])}) = ({', '.join('?' * len(key))}, ?)"  # Other keys' lists are not read.
        more = tuple(f"CASE WHEN {own} THEN {column} END" for column in index.more)
        rows = self.tx.run(
            f"""SELECT {", ".join(columns + more)} FROM {index.table}
                WHERE {index.condition} AND ({", ".join(columns)}) < ({", ".join("?" * len(columns))})
                ORDER BY {" DESC, ".join(columns)} DESC LIMIT ?""",
            *((*key, caller) * len(more) + (*key, caller, before, limit)),
        )
        return [row[len(key) :] for row in rows if row[: len(key)] == key]


def _merged(streams: Iterable[Iterable[T]]) -> Iterator[T]:
    return (each for each, _ in groupby(heapq.merge(*streams, reverse=True)))


def _pages(read: Callable[[Any, int], list[Row]], before: str) -> Iterator[Row]:
    """Reads in growing pages, since most searches need only the first few rows."""
    size = _FIRST_READ
    while True:
        yield from (rows := read(before, size))
        if len(rows) < size:
            return
        before, size = rows[-1][0], min(8 * size, _LARGEST_READ)


def _places(rows: Iterable[Row]) -> Iterator[Place]:
    """From descending decision ids. Within a request those sort as text, where 10 comes before 2."""
    for _, own in groupby((ids.split(row[0]) for row in rows), lambda place: place[0]):
        yield from sorted(own, reverse=True)


def _listed_requests(rows: Iterable[Row]) -> Iterator[str]:
    for _, packed in rows:
        for end in range(len(packed), 0, -_ID_BYTES):
            yield packed[end - _ID_BYTES : end].hex()
