"""Counts of decisions and labels by group, for the fields of `group_by`.

A group's name is something that a caller sent. So it is stored once, where it can be removed, and counts and
decisions refer to it by a random number.
"""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demur.bundle.grouping import MISSING, MOST_GROUPS
from demur.bundle.values import OTHER
from demur.db.database import Later, Row, Transaction
from demur.records import cohorts, counts, ids
from demur.records.buckets import DAY, TIERS, floor_to
from demur.records.counts import GROUP_LABELS, GROUP_TRAFFIC
from demur.records.results import Result

Names = Mapping[str, Sequence[str]]  # By field, the group of each decision.

OTHER_ID = 0
_FIXED = {OTHER: OTHER_ID, MISSING: 1}
_ID = np.dtype("<u4")
_IDLE_SECONDS = 30 * DAY  # When a field has no room left, a group that was not seen for this long gives way.


class Counted(NamedTuple):
    """What the counts need to know of a decision."""

    decision: str
    cohort: int
    decided_at: float
    result: Result


# A label's source, class and weight, and 1 to add it or -1 to take it away.
SignedLabel = tuple[str, int, float, int]


def add(
    tx: Transaction,
    model: str,
    cohort: int,
    time: float,
    chance: float,
    requests: Mapping[str, Names],
    reasons: bytes,
    stored: Mapping[str, Later[dict[int, str]]],
) -> None:
    """Count a batch under its lowest audit chance. `reasons` has a byte for each decision of the `requests`.

    `stored` has each field's `ask_names`.
    """
    rows, entries = [], []
    for field in sorted(next(iter(requests.values()))):
        names = [name for own in requests.values() for name in own[field]]
        known = _admit(tx, model, field, names, stored[field]())
        numbers = [known.get(name, OTHER_ID) for name in names]
        packed, start = np.array(numbers, _ID).tobytes(), 0
        for request, own in requests.items():
            rows.append((request, field, packed[start : (start := start + _ID.itemsize * len(own[field]))]))
        for (number, rejected), count in Counter(zip(numbers, map(bool, reasons), strict=True)).items():
            entries.append(_traffic_entry(field, number, chance, rejected, count))
    tx.insert("decision_groups", "request, field, numbers", rows)
    GROUP_TRAFFIC.add(tx, cohort, time, entries)


def add_labels(tx: Transaction, labelled: Sequence[tuple[Counted, Sequence[SignedLabel]]]) -> None:
    if not (labelled := [(decision, labels) for decision, labels in labelled if labels and not decision.result.reason]):
        return
    stored = _stored(tx, [ids.split(decision.decision)[0] for decision, _ in labelled])
    entries: list[tuple[Row, Sequence[float]]] = []
    for decision, labels in labelled:
        request, index = ids.split(decision.decision)
        for field, numbers in stored[request].items():
            entries += _label_entries(decision, field, int(numbers[index]), labels, 1)
    GROUP_LABELS.add_all(tx, entries)


def is_grouped(tx: Transaction, request: str) -> bool:
    return tx.one("SELECT 1 FROM decision_groups WHERE request = ? LIMIT 1", request) is not None


def erase(tx: Transaction, decision: Counted, chance: float, labels: Sequence[SignedLabel]) -> None:
    """Move a decision and its labels to OTHER. Its request and its review must be locked."""
    (request, index), rejected = ids.split(decision.decision), decision.result.reason > 0
    for field, numbers in _stored(tx, [request])[request].items():
        moves = (int(numbers[index]), -1), (OTHER_ID, 1)
        entries = [_traffic_entry(field, number, chance, rejected, sign) for number, sign in moves]
        GROUP_TRAFFIC.add(tx, decision.cohort, decision.decided_at, entries)
        if not rejected:
            GROUP_LABELS.add_all(tx, [e for n, sign in moves for e in _label_entries(decision, field, n, labels, sign)])
        (cleared := numbers.copy())[index] = OTHER_ID
        query = "UPDATE decision_groups SET numbers = ? WHERE request = ? AND field = ?"
        tx.run(query, cleared.tobytes(), request, field)


def names_of(tx: Transaction, model: str, field: str) -> dict[int, str]:
    """By number. Counts under any other number belong to OTHER, since their name was removed."""
    return ask_names(tx, model, field)()


def ask_names(tx: Transaction, model: str, field: str) -> Later[dict[int, str]]:
    rows = tx.send("SELECT number, name FROM group_names WHERE model = ? AND field = ?", model, field)
    fixed = {number: name for name, number in _FIXED.items()}
    return lambda: fixed | {number: bytes(name).decode() for number, name in rows()}


def fields(tx: Transaction) -> list[Row]:
    """Each model and field that has a named group."""
    return tx.run("SELECT DISTINCT model, field FROM group_names")


def unused_names(tx: Transaction, model: str, field: str, retain_seconds: float | None) -> list[int]:
    """Those whose decisions were all erased or are past retention, and idle ones that keep new groups out."""
    named = names_of(tx, model, field).keys() - _FIXED.values()
    age = min(filter(None, [retain_seconds, _IDLE_SECONDS if len(named) >= MOST_GROUPS else None]), default=None)
    since = TIERS.start_of(age, tx.now()) if age else 0
    found = GROUP_TRAFFIC.read(tx, cohorts.of_model(tx, model, None), since, ["field", "number"])
    return sorted(named - {n for (own, n), sums in found if own == field and sums["accepted"] + sums["rejected"] > 0})


def remove_names(tx: Transaction, model: str, field: str, numbers: Sequence[int]) -> None:
    tx.run_in("DELETE FROM group_names WHERE model = ? AND field = ? AND number IN (...)", numbers, model, field)


def _admit(tx: Transaction, model: str, field: str, names: Sequence[str], stored: dict[int, str]) -> dict[str, int]:
    """The groups' numbers. New names get one while there is room, the commonest first."""
    known = {name: number for number, name in stored.items()}
    room = MOST_GROUPS + len(_FIXED) - len(known)
    if room <= 0 or not (new := Counter(name for name in names if name not in known)):
        return known
    # In order, so that two replicas that add the same names do not deadlock.
    admitted = sorted(name for name, _ in new.most_common(room))
    rows = [(model, field, name.encode(), 1 << 31 | secrets.randbits(31)) for name in admitted]
    tx.insert("group_names", "model, field, name, number", rows, "ON CONFLICT DO NOTHING")
    return {name: number for number, name in names_of(tx, model, field).items()}


def _stored(tx: Transaction, requests: Sequence[str]) -> dict[str, dict[str, NDArray[np.uint32]]]:
    found: dict[str, dict[str, NDArray[np.uint32]]] = defaultdict(dict)
    query = "SELECT request, field, numbers FROM decision_groups WHERE request IN (...)"
    for request, field, numbers in tx.run_in(query, sorted(set(requests))):
        found[request][field] = np.frombuffer(numbers, _ID)
    return found


def _traffic_entry(field: str, number: int, chance: float, rejected: bool, count: int) -> tuple[Row, Sequence[float]]:
    amounts = (0, count, 0) if rejected else (count, 0, count / chance if chance else 0)
    return (field, number, counts.band_of(chance)), amounts


def _label_entries(
    decision: Counted, field: str, number: int, labels: Sequence[SignedLabel], times: int
) -> Iterator[tuple[Row, Sequence[float]]]:
    for source, label, weight, sign in labels:
        keys = field, number, source, counts.outcome_of(decision.result, label).value
        amounts = [times * sign * weight**power for power in range(3)]
        yield (decision.cohort, floor_to(decision.decided_at, TIERS.finest), *keys), amounts
