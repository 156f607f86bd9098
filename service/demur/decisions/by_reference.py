"""From references to the decisions that have them. A scope limits these as it limits ids."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from demur.auth.scopes import Scope
from demur.db.database import Transaction
from demur.decisions.reading import Located, locate_all
from demur.records import ids, reference_index, references

_CHECKED_AT_ONCE = 1000


def find(tx: Transaction, scope: Scope, model: str, wanted: Sequence[str], most: int) -> dict[str, list[Located]]:
    """Each reference's decisions in this model. It stops when it has found more than `most` in all."""
    if not scope.covers(model):
        return {}
    candidates = reference_index.candidates(tx, model, wanted)
    by_hash = {reference_index.hash_of(reference): places for reference, places in candidates.items()}
    decisions = (ids.decision_id(*place) for places in by_hash.values() for place in places)
    found = defaultdict(list)
    for reference, located in islice(_checked(tx, scope, decisions, set(wanted)), most + 1):
        found[reference].append(located)
    return found


def _checked(
    tx: Transaction, scope: Scope, decisions: Iterable[str], wanted: set[str]
) -> Iterator[tuple[str, Located]]:
    while part := list(islice(decisions, _CHECKED_AT_ONCE)):
        located = {found.id: found for found in locate_all(tx, part, scope)}
        for decision, reference in references.of(tx, located).items():
            if reference in wanted:
                yield reference, located[decision]
