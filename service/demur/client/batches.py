"""Splits any number of instances into request bodies that are within the service's limits."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from demur.client.transport import encoded
from demur.errors import InvalidInput

Instance = Mapping[str, Any] | Sequence[Any]

MOST_ROWS = 1_000
MOST_BYTES = 4 << 20
# An image or a long text can take a model a fifth of a second, and a request must end before the client's timeout.
_MOST_SLOW_ROWS = 50
_LONG_VALUE = 200


class Batch(NamedTuple):
    start: int
    body: bytes

    def renumbered(self, error: InvalidInput) -> InvalidInput:
        """The same error, with its instance counted from the start of the whole call instead of this batch."""
        field = error.field and re.sub(
            r"^(instances|context|references)\[(\d+)",
            lambda found: f"{found[1]}[{int(found[2]) + self.start}",
            error.field,
        )
        return type(error)(error.cause, field)


def batches(
    instances: Iterable[Instance], per_instance: Mapping[str, Sequence[Any] | None], shared: Mapping[str, Any]
) -> Iterator[Batch]:
    """The same arguments give the same bodies, so a repeated call matches its idempotency keys."""
    if isinstance(instances, Mapping | str | bytes) or hasattr(instances, "columns"):
        cause = "expected a list of instances; put a single one in a list, and give a data frame's rows as dicts"
        raise InvalidInput(cause, "instances")
    plain = list(map(with_nulls, instances))
    rows = list(map(encoded, plain))
    columns = {"instances": rows}
    for key, values in per_instance.items():
        if values is not None:
            if isinstance(values, Mapping | str) or len(values) != len(rows):
                raise InvalidInput(f"expected a list with one per instance ({len(rows)}); None is none", key)
            columns[key] = list(map(encoded, values))
    opening, start, size, slow = encoded(shared).removesuffix(b"}"), 0, 0, 0
    for end, cells in enumerate(zip(*columns.values(), strict=True), 1):
        size += sum(map(len, cells))
        slow += len(cells[0]) > _LONG_VALUE and _has_long_value(plain[end - 1])
        if end - start == MOST_ROWS or slow == _MOST_SLOW_ROWS or size >= MOST_BYTES or end == len(rows):
            lists = (b',"%b":[%b]' % (key.encode(), b",".join(own[start:end])) for key, own in columns.items())
            yield Batch(start, b"%b%b}" % (opening, b"".join(lists)))
            start, size, slow = end, 0, 0


def _has_long_value(instance: object) -> bool:
    values = instance.values() if isinstance(instance, dict) else instance if isinstance(instance, list) else [instance]
    return any(isinstance(value, str | bytes) and len(value) > _LONG_VALUE for value in values)


def with_nulls(instance: Any) -> object:
    """Arrays and data frames mark a missing value with NaN or NaT, the values that differ from themselves."""

    def value(given: Any) -> Any:
        return None if type(given).__name__ == "NAType" or (not hasattr(given, "__len__") and given != given) else given

    if hasattr(instance, "items"):
        return {name: value(given) for name, given in instance.items()}
    if hasattr(instance, "tolist"):
        instance = instance.tolist()
    return list(map(value, instance)) if isinstance(instance, list | tuple) else instance
