"""Which queue a request goes to, and the list of each model's named queues.

A queue is made by the first request that names it. Their number is limited, since each has gauges of its own, and a
claim looks at the head of each.
"""

from collections.abc import Sequence

from demur.auth.scopes import DEFAULT_QUEUE, Scope
from demur.db.database import Later, Row, Transaction
from demur.errors import Forbidden, InvalidInput, TooManyQueues, show, show_all
from demur.records.buckets import DAY


def queue_for(scope: Scope, model: str, named: str | None) -> str:
    """A request that names no queue goes to the default one, or else to the only one that its key has."""
    own = scope.queues_of(model)
    if own is None or (named or DEFAULT_QUEUE) in own:
        return named or DEFAULT_QUEUE
    if named:
        raise Forbidden(f"this key may not use the queue {show(named)}; its own are {show_all(own)}")
    if len(own) != 1:
        raise InvalidInput(f"is required, since this key has the queues {show_all(own)}", "queue")
    return own[0]


def in_use(tx: Transaction, model: str) -> Later[list[Row]]:
    """Each queue, and the last day on which a request named it."""
    return tx.send("SELECT queue, used_on FROM queues WHERE model = ?", model)


def admit(
    tx: Transaction, model: str, named: Sequence[str], most: int, time: float, seen: list[Row]
) -> dict[str, TooManyQueues]:
    """Notes that these queues are in use, and makes the new ones. Returns an error for each that found no room.

    `seen` is what `in_use` gave.
    """
    day, used_on = int(time // DAY), {row[0]: row[1] for row in seen}
    if all(used_on.get(queue, 0) >= day for queue in named):
        return {}
    tx.send("SELECT 1 FROM models WHERE name = ? FOR UPDATE", model)  # Replicas take turns, so that the limit is exact.
    known, refused = {queue for queue, _ in in_use(tx, model)()}, {}
    for queue in named:
        if queue in known or len(known) < most:
            known.add(queue)
        else:
            cause = f"{show(queue)} would be a new queue, and {model} has its max_queues ({most}) already"
            refused[queue] = TooManyQueues(cause, "queue")
    rows = [(model, queue, day) for queue in sorted(set(named) - refused.keys())]
    later = (
        "ON CONFLICT (model, queue) DO UPDATE SET used_on = excluded.used_on WHERE queues.used_on < excluded.used_on"
    )
    tx.insert("queues", "model, queue, used_on", rows, later)
    return refused


def remove_unused(tx: Transaction, limit: int) -> int:
    """Removes the queues that have no open review, and that no request has named today or yesterday."""
    removed = tx.run(
        """DELETE FROM queues WHERE (model, queue) IN (
               SELECT model, queue FROM queues own WHERE used_on < ? AND (
                   SELECT decision FROM reviews WHERE model = own.model AND queue = own.queue
                   AND settled_at IS NULL AND queue <> 'default' ORDER BY decision LIMIT 1
               ) IS NULL LIMIT ? FOR UPDATE SKIP LOCKED
           ) RETURNING model, queue""",
        *(int(tx.now() // DAY) - 1, limit),
    )
    for model, queue in removed:
        tx.run("DELETE FROM queue_totals WHERE model = ? AND queue = ?", model, queue)
    return len(removed)
