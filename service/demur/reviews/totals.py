"""Running totals of each model's reviews. They commit with the reviews that they count, so reading them never scans."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from demur.auth.scopes import DEFAULT_QUEUE
from demur.db.database import Transaction
from demur.records.buckets import DAY

# The totals named "review" and "audit" count the open reviews of each kind. These are the others.
ESCALATED = "escalated"
OVERDUE = "overdue"  # without audits
FOR_MACHINE = "for machine"
AUDITS_TODAY = "audits today"  # kept for the whole model only

_ADD = """ON CONFLICT (model, name, writer) DO UPDATE SET
    value = excluded.value + CASE WHEN excluded.day > totals.day THEN 0 ELSE totals.value END,
    day = CASE WHEN excluded.day > totals.day THEN excluded.day ELSE totals.day END"""
_ADD_TO_QUEUE = "ON CONFLICT (model, queue, name, writer) DO UPDATE SET value = queue_totals.value + excluded.value"


def add(tx: Transaction, model: str, changes: Mapping[str, int], time: float = 0, queue: str = DEFAULT_QUEUE) -> None:
    """`time` gives the UTC day for `AUDITS_TODAY`, which starts again at 0 each day."""
    days, changed = {AUDITS_TODAY: int(time // DAY)}, [(name, value) for name, value in changes.items() if value]
    rows = [(model, name, tx.writer, days.get(name, 0), value) for name, value in changed]
    tx.insert("totals", "model, name, writer, day, value", rows, _ADD)
    if queue != DEFAULT_QUEUE:
        own = [(model, queue, name, tx.writer, value) for name, value in changed if name not in days]
        tx.insert("queue_totals", "model, queue, name, writer, value", own, _ADD_TO_QUEUE)


def read(tx: Transaction, time: float, model: str | None = None) -> dict[str, Counter[str]]:
    """The totals of every model, or of one. A total that is missing reads as 0."""
    only, values = ("", ()) if model is None else ("AND model = ?", (model,))
    query = f"SELECT model, name, sum(value) FROM totals WHERE (day = 0 OR day >= ?) {only} GROUP BY model, name"
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for owner, name, value in tx.run(query, int(time // DAY), *values):
        found[owner][name] = int(value)
    return found


def by_queue(tx: Transaction, time: float) -> dict[str, dict[str, Counter[str]]]:
    """By model, and then by queue. The default queue comes first, and every model has it."""
    whole = read(tx, time)
    found: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: {DEFAULT_QUEUE: Counter()})
    found.update({model: {DEFAULT_QUEUE: total} for model, total in whole.items()})
    query = """SELECT model, queue, name, coalesce(sum(value), 0)
               FROM queues LEFT JOIN queue_totals USING (model, queue)
               GROUP BY model, queue, name ORDER BY model, queue"""
    for model, queue, name, value in tx.run(query):
        own = found[model].setdefault(queue, Counter())
        if name is not None:
            own[name] = int(value)
            found[model][DEFAULT_QUEUE][name] -= int(value)
    return found
