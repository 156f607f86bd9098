"""Counting the labels that still come for a promise that is no longer in force, so that its inbox empties.

Only its account follows them. Its thresholds stay, and move again with its first step if it comes back.
"""

import json
import math

from demur.db.database import Transaction
from demur.live import storage
from demur.records import live_inbox
from demur.registry.bundles import get_bundle
from demur.rejection.live.control import confidence_of
from demur.rejection.live.excess import Excess
from demur.rejection.policy import Policy


def with_entries(tx: Transaction) -> set[tuple[int, int]]:
    """Each promise whose inbox is not empty, with the number of steps that it has taken."""
    query = """SELECT id, steps FROM promises
               WHERE (SELECT 1 FROM live_inbox WHERE promise = promises.id LIMIT 1) IS NOT NULL"""
    return set(tx.run(query))


def count_entries(tx: Transaction, promise: int, steps: int) -> None:
    """Does nothing if the promise has taken another step, since some worker then keeps it."""
    row = tx.one("SELECT policy, account FROM promises WHERE id = ? AND steps = ? FOR UPDATE", promise, steps)
    if row is None or not (entries := live_inbox.take(tx, promise)):
        return
    policy, account = Policy.parse(json.loads(row[0])), storage.load_account(row[1])
    excess = Excess(policy, get_bundle(tx, entries[0].bundle).own_classes)
    for _, cases, labels in entries:
        if labels is None:
            account.add_decisions(excess, cases, audit_rate=0)
        else:
            account.add_labels(excess, cases, labels[:, 0], labels[:, 1])
    account.close_step(excess, 1 - confidence_of(policy), most_credit=math.inf)  # Its next step limits the credit.
    storage.save_account(tx, promise, steps + 1, account)
