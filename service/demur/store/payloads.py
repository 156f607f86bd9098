"""What callers sent: instances and contexts, stored in parts."""

from collections.abc import Sequence
from typing import Any

import orjson
from pydantic_core import from_json, to_json

from demur.store.database import Row, Transaction

_PART = 256
_PART_WITH_CONTEXTS = 32
_PART_OF = (
    "SELECT start, instances, contexts FROM payloads WHERE request = ? AND start <= ? ORDER BY start DESC LIMIT 1"
)


def rows(request: str, instances: Sequence[Sequence[Any]], contexts: Sequence[bytes] | None) -> list[Row]:
    """Each context is JSON already."""
    size = _PART_WITH_CONTEXTS if contexts else _PART
    if len(instances) <= size:
        return [(request, 0, _as_json(instances), _joined(contexts) if contexts else None)]
    return [
        (request, i, _as_json(instances[i : i + size]), _joined(contexts[i : i + size]) if contexts else None)
        for i in range(0, len(instances), size)
    ]


def _as_json(instances: Sequence[Sequence[Any]]) -> bytes:
    try:
        return orjson.dumps(instances)
    except TypeError:  # twice as fast, but it writes no integer beyond 64 bits
        return to_json(instances)


def _joined(contexts: Sequence[bytes]) -> bytes:
    return b"[%b]" % b",".join(contexts)


def read(tx: Transaction, request: str, index: int) -> tuple[Any, Any]:
    """One decision's instance and context; None for what was erased or has passed its retention."""
    start, *columns = tx.one(_PART_OF, request, index) or (0, None, None)
    instance, context = (column and from_json(column)[index - start] for column in columns)
    return instance, context


def read_some(tx: Transaction, request: str, indices: Sequence[int], contexts: bool) -> dict[int, tuple[Any, Any]]:
    """As `read`, for indices in ascending order, parsing each part once. What has passed its retention is left out."""
    query = _PART_OF if contexts else _PART_OF.replace("contexts", "NULL")
    found, start = {}, 0
    columns: list[Any] = [[], None]
    for index in indices:
        if index >= start + len(columns[0]):
            if not (row := tx.one(query, request, index)):
                break
            start, columns = row[0], [column and from_json(column) for column in row[1:]]
        found[index] = columns[0][index - start], columns[1] and columns[1][index - start]
    return found


def erase(tx: Transaction, request: str, index: int) -> None:
    """The request must be locked: other decisions share the row."""
    if row := tx.one(_PART_OF, request, index):
        start, *columns = row
        cleared = (column and _without(column, index - start) for column in columns)
        tx.run(
            "UPDATE payloads SET instances = ?, contexts = ? WHERE request = ? AND start = ?", *cleared, request, start
        )


def _without(packed: bytes, index: int) -> bytes:
    values = from_json(packed)
    values[index] = None
    return to_json(values)
