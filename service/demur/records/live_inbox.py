"""What live control has yet to count. An entry commits with its decisions or labels, so a crash loses none."""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from demur.arrays import NO_LABEL, Ints
from demur.db.database import Transaction
from demur.records import ids
from demur.rejection.live.cases import CASE, Cases

_COLUMNS = "promise, id, bundle, cases, labels"


class Entry(NamedTuple):
    bundle: int
    cases: Cases
    labels: Ints | None  # None for new decisions. Otherwise a row for each case: its label, and the one before.


class NewDecisions(NamedTuple):
    first_request: str
    bundle: int
    cases: bytes


class NewTruth(NamedTuple):
    promise: int
    bundle: int
    decision: str
    label: int
    before: int | None


def add_decisions(tx: Transaction, promise: int, new: NewDecisions) -> None:
    tx.insert("live_inbox", _COLUMNS, [(promise, *new, None)])


def add_labels(tx: Transaction, truths: Iterable[NewTruth]) -> None:
    """Only awaited labels count. Any other was given because someone complained, and would bias the account."""
    by_request: defaultdict[str, list[tuple[int, NewTruth]]] = defaultdict(list)
    for truth in truths:
        request, index = ids.split(truth.decision)
        by_request[request].append((index, truth))
    found: defaultdict[tuple[int, int], list[tuple[bytes, int, int]]] = defaultdict(list)
    for request, stored in tx.run_in("SELECT id, live_cases FROM requests WHERE id IN (...)", list(by_request)):
        cases = np.frombuffer(stored, CASE)
        for index, truth in by_request[request]:
            if cases[index]["awaited"]:
                before = NO_LABEL if truth.before is None else truth.before
                found[truth.promise, truth.bundle].append((cases[index].tobytes(), truth.label, before))
    rows = []
    for (promise, bundle), entries in found.items():
        labels = np.array([entry[1:] for entry in entries], "<i4").tobytes()
        rows.append((promise, secrets.token_hex(16), bundle, b"".join([entry[0] for entry in entries]), labels))
    tx.insert("live_inbox", _COLUMNS, rows)


def has_entries(tx: Transaction, promise: int) -> bool:
    return tx.one("SELECT 1 FROM live_inbox WHERE promise = ? LIMIT 1", promise) is not None


def take(tx: Transaction, promise: int, new: NewDecisions | None = None) -> list[Entry]:
    """Removes the entries, and joins those of one kind and version. The decisions come first, oldest first.

    `new` is taken with them, which saves writing it.
    """
    rows = tx.run("DELETE FROM live_inbox WHERE promise = ? RETURNING id, bundle, cases, labels", promise)
    joined: defaultdict[tuple[bool, int], list[tuple[bytes, bytes]]] = defaultdict(list)
    for _, bundle, cases, labels in sorted([*rows, (*new, None)] if new else rows):
        joined[labels is not None, bundle].append((cases, labels or b""))
    entries = []
    for (labelled, bundle), parts in sorted(joined.items()):
        cases, labels = (b"".join(each) for each in zip(*parts, strict=True))
        pairs = np.frombuffer(labels, "<i4").reshape(-1, 2).astype(np.int64) if labelled else None
        entries.append(Entry(bundle, np.frombuffer(cases, CASE), pairs))
    return entries
