"""Large texts and images, stored apart from their instances.

In the instance, an object stands in for the value: its number of `characters`, and for a text its `start`. No caller
can send an object as a value, so the two are never confused. Leases, listings and the erasure of other decisions then
touch little, and a review needs no second copy of a photo.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from demur.bundle.instances import Rows
from demur.bundle.manifest import Manifest
from demur.db.database import Transaction
from demur.records import ids

LONGEST_INLINE = 16_384  # characters
_START = 200
_STAND_IN = b'{"characters":'  # Inside a JSON string its quotes would be escaped, so no text can hold these bytes.

# For a query on `requests`: the bytes of a request's attachments. The bounds are those of `ids.decisions_of`.
SIZE_OF_REQUEST = """coalesce((SELECT sum(length(value)) FROM attachments
                               WHERE decision > requests.id || '-' AND decision < requests.id || '.'), 0)"""


class Attachment(NamedTuple):
    instance: int
    feature: int
    value: bytes


def detach(rows: Rows, manifest: Manifest) -> tuple[Rows, list[Attachment]]:
    """The rows with stand-ins, and the values that were taken out."""
    columns = [(i, feature.type) for i, feature in enumerate(manifest.features) if feature.type in ("text", "image")]
    light, taken = list(map(list, rows)), []
    for i, row in enumerate(light):
        for column, kind in columns:
            if isinstance(value := row[column], str) and len(value) > LONGEST_INLINE:
                taken.append(Attachment(i, column, value.encode()))
                row[column] = {"characters": len(value)} | ({"start": value[:_START]} if kind == "text" else {})
    return light, taken


def store(tx: Transaction, request: str, attachments: Sequence[Attachment]) -> None:
    rows = [(ids.decision_id(request, instance), feature, value) for instance, feature, value in attachments]
    tx.insert("attachments", "decision, feature, value", rows)


def whole(
    tx: Transaction, decision: str, instance: list[Any] | bytes | None, besides: Collection[int] = ()
) -> list[Any] | None:
    """A stored instance as it was sent, or None if it is gone.

    The images in the columns `besides` get stand-ins, whatever their size, so that no case looks unlike another.
    """
    stored: list[Any] | None = from_json(instance) if isinstance(instance, bytes) else instance
    if stored is None or not (besides or has_stand_ins(stored)):
        return stored
    values = list(stored)
    for column, value in enumerate(stored):
        if column in besides:
            values[column] = {"characters": len(value)} if value and isinstance(value, str) else value
        elif isinstance(value, dict):
            found = tx.value("SELECT value FROM attachments WHERE decision = ? AND feature = ?", decision, column)
            if found is None:  # It was erased after the instance was read.
                return None
            values[column] = found.decode()
    return values


def whole_part(tx: Transaction, request: str, start: int, part: bytes) -> bytes:
    """As `whole`, for the JSON of a request's instances from the index `start` on."""
    if _STAND_IN not in part:
        return part
    return to_json([whole(tx, ids.decision_id(request, i), row) for i, row in enumerate(from_json(part), start)])


def has_stand_ins(instance: Sequence[Any] | None) -> bool:
    return dict in map(type, instance or ())


def size(instance: bytes | None) -> int:
    """The characters that a stored instance's stand-ins stand for."""
    if not instance or _STAND_IN not in instance:
        return 0
    return sum(value["characters"] for value in from_json(instance) if isinstance(value, dict))


def erase(tx: Transaction, decision: str) -> None:
    tx.run("DELETE FROM attachments WHERE decision = ?", decision)
