"""A page of decisions, newest first."""

import time
from collections.abc import Sequence

from demur.auth.scopes import Scope, UnknownModel
from demur.bundle.decisions import describe
from demur.db.database import Transaction
from demur.decisions import standing_labels
from demur.decisions.finding import candidates
from demur.decisions.finding.blocks import Place
from demur.decisions.finding.candidates import PASSED, REACHED
from demur.decisions.finding.filters import Filters
from demur.decisions.reading import locate_all
from demur.decisions.shapes import ListedDecision
from demur.records import ids, references
from demur.records.ids import IdMask
from demur.shapes import check_cursor

_LONGEST_SECONDS = 2.0  # A search that takes longer gives what it has, and a cursor to go on from.
_ID_AHEAD_SECONDS = 0.01  # The ids of one batch count up from its time, a microsecond each.


def narrowed(tx: Transaction, scope: Scope, model: str | None, caller: str | None) -> Scope:
    """A misspelt model is an error, since an empty answer would pass for the truth."""
    scope = scope.only(model).of_caller(caller)
    if model is not None and not tx.one("SELECT 1 FROM bundles WHERE model = ?", model):
        raise UnknownModel(model)
    return scope


def page(
    tx: Transaction, mask: IdMask, scope: Scope, filters: Filters, limit: int, cursor: str | None = None
) -> tuple[list[ListedDecision], str | None]:
    """Returns the decisions and, if there may be more, the next page's cursor. Their ids are not masked."""
    check_cursor(cursor, ids.is_decision_id)
    before = min(_end_of_range(tx, filters.until), ids.split(cursor) if cursor else (ids.AFTER_ALL, 0))
    places = candidates.find(tx, mask, scope, filters, ids.first_id_at(filters.since), before)
    found: list[ListedDecision] = []
    stop_at, waiting = time.monotonic() + _LONGEST_SECONDS, []
    for request, index in places:
        if index not in (REACHED, PASSED):
            waiting.append(ids.decision_id(request, index))
        # Reading at least ten at a time keeps the last places of a page from taking a round each.
        if (late := time.monotonic() > stop_at) or len(waiting) > max(limit - len(found), 10):
            found += _matching(tx, waiting, scope, filters)
            waiting = []
            if len(found) > limit:
                break
            if late:
                return found, ids.decision_id(request, max(index, 0))
    found += _matching(tx, waiting, scope, filters)
    return found[:limit], found[limit - 1].id if len(found) > limit else None


def _end_of_range(tx: Transaction, until: float | None) -> Place:
    if until is None:
        return ids.AFTER_ALL, 0
    query = "SELECT id FROM requests WHERE id > ? AND id < ? AND created_at < ? ORDER BY id DESC LIMIT 1"
    first = ids.first_id_at(until)
    return tx.value(query, first, ids.first_id_at(until + _ID_AHEAD_SECONDS), until) or first, REACHED


def _matching(tx: Transaction, decisions: Sequence[str], scope: Scope, filters: Filters) -> list[ListedDecision]:
    """In the order given. A decision that is being audited looks like any other."""
    located = {
        found.id: found
        for found in locate_all(tx, decisions, scope)
        if filters.since <= found.created_at and (filters.until is None or found.created_at < filters.until)
    }
    standing, reference_of = standing_labels.of(tx, located.values()), references.of(tx, located)
    listed = []
    for found in filter(None, map(located.get, decisions)):
        bundle, result, (status, own) = found.bundle, found.result, standing[found.id]
        label = bundle.class_name(own.label)
        listed.append(
            ListedDecision(
                **describe([result], bundle.classes, queued=result.queued)[0] | {"id": found.id, "label": label},
                model=bundle.model,
                version=bundle.version,
                created_at=found.created_at,
                caller=found.caller or None,
                reference=reference_of.get(found.id),
                status=status,
                decided_by=own.decided_by,
                feedback=bundle.class_name(own.feedback),
            )
        )
    return list(filter(filters.keep, listed))
