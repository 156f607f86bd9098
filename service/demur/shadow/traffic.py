"""Reading committed requests back for a shadow. Its queue can then hold ids only, however large the instances are."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from pydantic_core import from_json

from demur.db.database import Transaction
from demur.records import attachments, chances, payloads
from demur.stats.sampling import Chances

_MOST_BYTES = 8 << 20  # Of instances, after which a read takes no further request.
_SIZES = f"""SELECT id, length(instances) + {attachments.SIZE_OF_REQUEST}
                + coalesce((SELECT sum(length(instances)) FROM payloads WHERE request = requests.id), 0)
            FROM requests WHERE instances IS NOT NULL AND id IN (...)"""
_REQUESTS = f"""SELECT id, rule, (SELECT policy FROM rules WHERE rules.id = rule), results, {chances.COLUMNS}
               FROM requests WHERE instances IS NOT NULL AND id IN (...) ORDER BY id"""


class StoredRequest(NamedTuple):
    id: str
    rule: int
    policy: str
    results: bytes
    chances: Chances
    parts: list[bytes]

    def instances(self) -> list[Any]:
        """Each is a list in the served version's order, or None if it was erased."""
        return [instance for part in self.parts for instance in from_json(part)]


def read(tx: Transaction, ids: Sequence[str]) -> tuple[int, list[StoredRequest]]:
    """Returns how many of the first ids it took, and those of their requests that retention has not removed."""
    sizes: dict[str, int] = dict(tx.run_in(_SIZES, ids))
    taken = ids[: 1 + sum(total < _MOST_BYTES for total in accumulate(sizes.get(each, 0) for each in ids))]
    parts = defaultdict(list)
    for request, _, part in sorted(payloads.instances_of(tx, taken)):
        parts[request].append(part)
    return len(taken), [
        StoredRequest(request, rule, policy, packed, Chances(*stored), parts[request])
        for request, rule, policy, packed, *stored in tx.run_in(_REQUESTS, taken)
    ]
