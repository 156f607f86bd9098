"""The instances and contexts that callers sent.

A large request is split into parts, so that reading or erasing one decision touches little. The first part is in the
request's own row, and the others are in `payloads`.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson
from pydantic_core import from_json, to_json

from demur.db.database import Row, Transaction
from demur.records import attachments

_PART = 256
_PART_WITH_CONTEXTS = 32
_FIRST = "SELECT 0, instances, contexts FROM requests WHERE id = ? AND instances IS NOT NULL"
_LATER = "SELECT start, instances, contexts FROM payloads WHERE request = ? AND start <= ? ORDER BY start DESC LIMIT 1"


def serialise(rows: Sequence[Sequence[Any]]) -> list[bytes]:
    """The JSON of each row. One call of orjson for all rows is twice as fast as a call for each."""
    if len(rows) > 1:
        with suppress(TypeError):  # orjson refuses an integer of more than 64 bits.
            lines = orjson.dumps(rows)[1:-1].replace(b"],[", b"]\n[").split(b"\n")
            if len(lines) == len(rows):  # Otherwise some text holds the separator.
                return lines
    return list(map(to_json, rows))


def parts(instances: Sequence[bytes], contexts: Sequence[bytes] | None) -> list[Row]:
    """From the JSON of each instance and context: each part's first index, instances and contexts."""
    size = _PART_WITH_CONTEXTS if contexts else _PART
    if len(instances) <= size:  # Most requests are one part.
        return [(0, _joined(instances), _joined(contexts) if contexts else None)]
    return [
        (i, _joined(instances[i : i + size]), _joined(contexts[i : i + size]) if contexts else None)
        for i in range(0, len(instances), size)
    ]


def _joined(values: Sequence[bytes]) -> bytes:
    return b"[%b]" % b",".join(values)


def instances_of(tx: Transaction, requests: Sequence[str]) -> list[Row]:
    """Returns the request id, first index and instances of each part, with their attachments."""
    first = tx.run_in("SELECT id, 0, instances FROM requests WHERE instances IS NOT NULL AND id IN (...)", requests)
    later = tx.run_in("SELECT request, start, instances FROM payloads WHERE request IN (...)", requests)
    return [
        (request, start, attachments.whole_part(tx, request, start, part)) for request, start, part in first + later
    ]


def remove(tx: Transaction, request: str) -> None:
    tx.run("UPDATE requests SET instances = NULL, contexts = NULL WHERE id = ? AND instances IS NOT NULL", request)
    tx.run("DELETE FROM payloads WHERE request = ?", request)


def _part_of(tx: Transaction, request: str, index: int, contexts: bool = True) -> Row | None:
    later, first = (query if contexts else query.replace("contexts", "NULL") for query in (_LATER, _FIRST))
    return (index >= _PART_WITH_CONTEXTS and tx.one(later, request, index)) or tx.one(first, request)


def read(tx: Transaction, request: str, index: int) -> tuple[Any, Any]:
    """One decision's instance and context; None for what was erased or has passed its retention."""
    start, *columns = _part_of(tx, request, index) or (0, None, None)
    instance, context = (column and from_json(column)[index - start] for column in columns)
    return instance, context


def read_some(tx: Transaction, request: str, indices: Sequence[int], contexts: bool) -> dict[int, tuple[Any, Any]]:
    """Reads ascending indices, and parses each part once. It leaves out what retention has removed."""
    found, start = {}, 0
    columns: list[Any] = [[], None]
    for index in indices:
        if index >= start + len(columns[0]):
            if not (row := _part_of(tx, request, index, contexts)):
                break
            start, columns = row[0], [column and from_json(column) for column in row[1:]]
        found[index] = columns[0][index - start], columns[1] and columns[1][index - start]
    return found


def erase(tx: Transaction, request: str, index: int) -> None:
    """The request must be locked: other decisions share the row."""
    if row := _part_of(tx, request, index):
        start, *columns = row
        cleared = (column and _without(column, index - start) for column in columns)
        table, where = ("payloads", f"start = {start:d} AND request") if start else ("requests", "id")
        tx.run(f"UPDATE {table} SET instances = ?, contexts = ? WHERE {where} = ?", *cleared, request)


def _without(packed: bytes, index: int) -> bytes:
    values = from_json(packed)
    values[index] = None
    return to_json(values)
