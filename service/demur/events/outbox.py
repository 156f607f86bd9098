"""The outbox. An event is written in the transaction that causes it; the feed and the webhooks both read it.

The feed skips nothing because positions become visible in order: whoever takes one keeps the event counter locked until
the commit. A verdict never waits for that lock. If the counter is locked, its event goes to `waiting_events`, and a
later transaction gives all of those their positions at once.
"""

from demur.auth.scopes import DEFAULT_QUEUE, Scope
from demur.db.database import Row, Transaction
from demur.errors import InvalidInput
from demur.events.shapes import EventAnswer, EventType
from demur.records import references
from demur.records.ids import new_ids, split
from demur.registry.bundles import StoredBundle, get_bundles

_COLUMNS = "id, created_at, type, model, bundle, caller, decision, label, previous_label, queue, by_machine"
# No event may pass one that waits, or a correction could come before the verdict that it corrects.
_TAKE_NEXT_POSITION = """UPDATE event_counter SET position = position + 1 WHERE id IN (
    SELECT id FROM event_counter WHERE NOT EXISTS (SELECT 1 FROM waiting_events) FOR UPDATE SKIP LOCKED
) RETURNING position"""
_TAKE_FIRST_POSITION = "INSERT INTO event_counter (id, position) VALUES (1, 1) ON CONFLICT DO NOTHING RETURNING 1"
_QUEUE_AND_COUNTERS = "SELECT (SELECT queue FROM requests WHERE id = ?), count(*) FROM event_counter"


def add(
    tx: Transaction,
    kind: EventType,
    bundle: StoredBundle,
    caller: str,
    decision: str,
    label: int | None = None,
    previous_label: int | None = None,
    by_machine: bool = False,
) -> None:
    """Call this last in a transaction: it may lock the event counter, which readers of the feed then wait for."""
    taken = tx.send(_TAKE_NEXT_POSITION)
    ((queue, counters),) = tx.run(_QUEUE_AND_COUNTERS, split(decision)[0])
    position = next((own for (own,) in taken()), None)  # None while another transaction holds the counter.
    if position is None and not counters:
        position = tx.value(_TAKE_FIRST_POSITION)
    now, queue = tx.now(), queue or DEFAULT_QUEUE
    about = (bundle.model, bundle.id, caller, decision, label, previous_label, queue, int(by_machine))
    event = (f"evt_{new_ids(now, 1)[0]}", now, kind, *about)
    if position:
        _publish(tx, [event], position)
    else:
        tx.insert("waiting_events", _COLUMNS, [event])


def any_waiting(tx: Transaction, caller: str | None = None) -> bool:
    own, values = ("", ()) if caller is None else ("WHERE caller = ?", (caller,))
    return tx.one(f"SELECT 1 FROM waiting_events {own} LIMIT 1", *values) is not None


def publish_waiting(tx: Transaction, limit: int) -> int:
    """Give the oldest waiting events their positions. Returns how many there were."""
    last = tx.value("SELECT position FROM event_counter FOR UPDATE")
    events = tx.run(f"SELECT {_COLUMNS} FROM waiting_events ORDER BY created_at, id LIMIT ?", limit)
    if events:
        tx.run_in("DELETE FROM waiting_events WHERE id IN (...)", [event[0] for event in events])
        tx.send("UPDATE event_counter SET position = position + ?", len(events))
        _publish(tx, events, last + 1)
    return len(events)


def _publish(tx: Transaction, events: list[Row], first: int) -> None:
    tx.insert("events", f"position, {_COLUMNS}", [(position, *event) for position, event in enumerate(events, first)])
    tx.send(
        """INSERT INTO deliveries (event, url, model, attempts, due_at)
           SELECT position, url, events.model, 0, events.created_at
           FROM events JOIN webhooks ON webhooks.model = events.model WHERE position BETWEEN ? AND ?""",
        *(first, first + len(events) - 1),
    )


def last_position(tx: Transaction) -> int:
    return tx.value("SELECT position FROM event_counter") or 0


def after(tx: Transaction, position: int, scope: Scope, limit: int) -> dict[int, EventAnswer]:
    """The next events in the scope."""
    if position > last_position(tx):
        raise InvalidInput("is past the last event; was the database restored? Start again without one", "cursor")
    own, values = ("", ()) if scope.actor is None else ("AND caller = ?", (scope.actor,))
    # IS TRUE hides the models from the planner, which might otherwise read and sort all their events.
    condition = f"position > ? {own} AND ({scope.case_condition}) IS TRUE ORDER BY position LIMIT ?"
    return select(tx, condition, position, *values, *scope.case_values, limit)


def select(tx: Transaction, condition: str, *values: object) -> dict[int, EventAnswer]:
    """Returns the events by position. Their decision ids are not masked yet."""
    columns = "position, id, type, created_at, bundle, decision, label, previous_label, queue, by_machine"
    rows = tx.run(f"SELECT {columns} FROM events WHERE {condition}", *values)
    bundles = get_bundles(tx, [row[4] for row in rows])
    reference_of = references.of(tx, [row[5] for row in rows])
    return {
        position: EventAnswer(
            id=name,
            type=kind,
            timestamp=at,
            model=bundles[bundle].model,
            version=bundles[bundle].version,
            decision=decision,
            reference=reference_of.get(decision),
            label=bundles[bundle].class_name(label),
            previous_label=bundles[bundle].class_name(previous),
            decided_by="machine" if by_machine else None,
            queue=None if queue == DEFAULT_QUEUE else queue,
        )
        for position, name, kind, at, bundle, decision, label, previous, queue, by_machine in rows
    }


def remove_old(tx: Transaction, model: str, age_seconds: float, limit: int) -> int:
    """An event stays until every webhook has received it."""
    return len(
        tx.run(
            """DELETE FROM events WHERE position IN (
                   SELECT position FROM events WHERE model = ? AND created_at < ?
                   AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event = position) LIMIT ? FOR UPDATE SKIP LOCKED
               ) RETURNING 1""",
            *(model, tx.now() - age_seconds, limit),
        )
    )
