"""Listing reviews for an admin, oldest first. Those of one request come in the order of its rows."""

from itertools import product

from demur.auth.scopes import DEFAULT_QUEUE, Scope, UnknownModel
from demur.db.database import Row, Transaction
from demur.errors import InvalidInput
from demur.records import ids, standing
from demur.registry.bundles import get_bundles
from demur.registry.review_settings import all_settings
from demur.reviews import lifecycle
from demur.reviews.lifecycle import Review, State
from demur.reviews.shapes import ListedReview
from demur.shapes import check_cursor

# These repeat the conditions of the partial indexes. A query with a placeholder would not use those indexes.
_IN_STATE: dict[State, str] = {
    "pending": "settled_at IS NULL AND state <> 'escalated'",
    "escalated": "state = 'escalated'",
    "resolved": "settled_at IS NOT NULL AND state = 'resolved'",
    "expired": "settled_at IS NOT NULL AND state = 'expired'",
    "cancelled": "settled_at IS NOT NULL AND state = 'cancelled'",
}
_OVERDUE = "settled_at IS NULL AND overdue = 1 AND kind = 'review' AND state = ?"
_OVERDUE_STATES = {"pending": ("pending", "escalated"), "escalated": ("escalated",)}  # Their callers wait for both.


def page(
    tx: Transaction,
    scope: Scope,
    model: str | None,
    state: State,
    limit: int,
    cursor: str | None,
    overdue: bool = False,
) -> tuple[list[ListedReview], str | None]:
    """Returns the oldest reviews after the cursor, and the next page's cursor if there is one."""
    models = list(scope.visible(all_settings(tx)))
    if model is not None and model not in models:
        raise UnknownModel(model)
    check_cursor(cursor, ids.is_decision_id)
    if overdue and state not in _OVERDUE_STATES:
        raise InvalidInput(f"only pending and escalated reviews can be overdue, not {state} ones", "overdue")
    ranges: list[tuple[str, Row]] = [(_IN_STATE[state], ())]
    if overdue:
        ranges = [(_OVERDUE, (each,)) for each in _OVERDUE_STATES[state]]

    following = []
    for name, (wanted, values) in product(models if model is None else [model], ranges):
        if (queues := scope.queues_of(name)) is None:
            following += _following(tx, f"model = ? AND {wanted}", (name, *values), cursor, limit + 1)
        for queue in queues or ():
            named = "" if queue == DEFAULT_QUEUE else "AND queue <> 'default'"
            condition = f"model = ? AND queue = ? {named} AND {wanted}"
            following += _following(tx, condition, (name, queue, *values), cursor, limit + 1)
    shown = sorted(following, key=ids.split)[:limit]
    return _listed(tx, shown), shown[-1] if len(following) > limit else None


def _following(tx: Transaction, condition: str, values: Row, cursor: str | None, least: int) -> list[str]:
    """At least this many ids that follow the cursor, if there are as many.

    The indexes have ids in the order of their text, where row 10 comes before row 2. So requests are read whole.
    """
    query = f"SELECT decision FROM reviews WHERE {condition} AND kind IN ('review', 'audit') AND decision > ?"
    between, found, after = f"{query} AND decision < ?", [], ""
    if cursor:
        first, after = ids.decisions_of(ids.split(cursor)[0])
        found = [each for (each,) in tx.run(between, *values, first, after) if ids.split(each) > ids.split(cursor)]
    if len(found) < least:
        found += [each for (each,) in tx.run(f"{query} ORDER BY decision LIMIT ?", *values, after, least - len(found))]
        if len(found) == least:
            _, end = ids.decisions_of(ids.split(found[-1])[0])
            found += [each for (each,) in tx.run(between, *values, found[-1], end)]
    return found


def _listed(tx: Transaction, decisions: list[str]) -> list[ListedReview]:
    found = [Review(*row) for row in tx.run_in(f"{lifecycle.SELECT} WHERE decision IN (...)", decisions)]
    given = standing.of_all(tx, dict.fromkeys(decisions))  # Without the model's label, so an open audit shows none.
    bundles, now = get_bundles(tx, [review.bundle for review in found]), tx.now()
    listed = []
    for review in sorted(found, key=lambda review: ids.split(review.decision)):
        bundle, leased = bundles[review.bundle], (review.lease_expires_at or 0) > now
        listed.append(
            ListedReview(
                id=review.decision,
                model=review.model,
                version=bundle.version,
                queue=review.named_queue,
                kind=review.kind,
                status=review.state,
                priority=review.priority,
                created_at=review.created_at,
                due_at=review.due_at,
                overdue=review.is_awaited and bool(review.overdue),
                reviewer=review.holder if leased else None,
                lease_expires_at=review.lease_expires_at if leased else None,
                classes=bundle.classes,
                suggestion=bundle.class_name(review.suggestion),
                confidence=review.confidence,
                label=bundle.class_name(given[review.decision].label),
                instance=bundle.by_name(review.instance),
                context=review.read_context(),
            )
        )
    return listed
