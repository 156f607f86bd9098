"""The counts of labels that pace the learner. Removing labels or examples never delays a training."""

from demur.db.database import Transaction
from demur.records import machine_labels
from demur.records.counts import Outcome

_SOURCES = ("review", "audit", "feedback", "correction", machine_labels.AUDITS, machine_labels.CORRECTIONS)


def of_decisions(tx: Transaction, model: str) -> int:
    """People's labels and feedback. These sums outlast erasure and retention, so they only grow."""
    query = """SELECT coalesce(sum(labels), 0) FROM label_counts
        WHERE bundle IN (SELECT cohorts.id FROM cohorts JOIN bundles ON bundles.id = bundle WHERE model = ?)
        AND result <> ? AND source IN (...)"""
    return round(float(tx.run_in(query, _SOURCES, model, Outcome.WITHDRAWN.value)[0][0]))


def examples_since(tx: Transaction, model: str, time: float) -> int:
    query = "SELECT count(*) FROM examples WHERE model = ? AND created_at > ? AND decision IS NULL"
    return int(tx.value(query, model, time))
