"""Splits any number of examples into request bodies. Only one body's instances are in memory at a time."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from demur.client.batches import MOST_BYTES, MOST_ROWS, Instance, with_nulls
from demur.client.transport import encoded
from demur.errors import InvalidInput

_MOST_KNOWN_ANSWERS = 100  # The service scores these, which for pictures takes a while.


class Upload(NamedTuple):
    rows: list[int]  # each one's place in the whole call
    body: bytes

    def renumbered(self, error: InvalidInput) -> InvalidInput:
        """The same error, with its rows counted as in the whole call."""

        def in_whole(text: str) -> str:
            pattern = r"\b(instances|labels|context)\[(\d+)"
            return re.sub(pattern, lambda found: f"{found[1]}[{self.rows[int(found[2]) % len(self.rows)]}", text)

        return type(error)(in_whole(error.cause), error.field and in_whole(error.field))


def uploads(
    instances: Sequence[Instance], labels: Sequence[str], context: Sequence[Any] | None, known_answers: bool
) -> Iterator[Upload]:
    """Equal rows are sent once, with their number of copies. So sending them all again changes nothing."""
    if isinstance(instances, Mapping | str | bytes) or hasattr(instances, "columns"):
        raise InvalidInput("expected a list of instances; give a data frame's rows as dicts", "instances")
    for field, values in (("labels", labels), ("context", context)):
        if values is not None and (isinstance(values, Mapping | str) or len(values) != len(instances)):
            raise InvalidInput(f"expected a list with one per instance ({len(instances)})", field)
    names, contexts = list(map(str, labels)), [None] * len(instances) if context is None else list(context)

    def case(row: int) -> tuple[bytes, bytes]:
        return encoded(with_nulls(instances[row])), encoded(contexts[row])

    first: dict[object, int] = {}
    copies: Counter[int] = Counter()
    for row, name in enumerate(names):
        digest = hashlib.sha256(b"\n".join(case(row))).digest()
        earlier = first.setdefault(digest if known_answers else (digest, name), row)
        if names[earlier] != name:
            cause = f"is the same as instances[{earlier}], but has another label; a known answer needs one right label"
            raise InvalidInput(cause, f"instances[{row}]")
        copies[earlier] += 1

    batch: dict[int, tuple[bytes, bytes]] = {}
    size, most_rows = 0, _MOST_KNOWN_ANSWERS if known_answers else MOST_ROWS
    for count, row in enumerate(copies, 1):
        batch[row] = case(row)
        size += sum(map(len, batch[row]))
        if len(batch) == most_rows or size >= MOST_BYTES or count == len(copies):
            rest = {"labels": [names[i] for i in batch], "copies": [copies[i] for i in batch]}
            opening = encoded(rest | {"known_answers": known_answers}).removesuffix(b"}")
            columns = (b",".join(column) for column in zip(*batch.values(), strict=True))
            yield Upload(list(batch), b'%b,"instances":[%b],"context":[%b]}' % (opening, *columns))
            batch, size = {}, 0
