"""Cohorts: the decisions that one version made while one policy was the model's own, as the served version or not.

Counts are kept by cohort. So trying a version does not move the served model's rates, and a new policy's targets are
not judged on the old policy's decisions.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from demur.db.database import Transaction, hashed_id
from demur.registry import revisions
from demur.registry.bundles import StoredBundle


class Cohort(NamedTuple):
    version: int
    classes: Sequence[str] = ()
    policy: str | None = None  # None if only a release without cohorts has served this version.
    served: bool = True
    complete_feedback: bool = False  # As the model's settings say now.


def register(tx: Transaction, bundle: StoredBundle, policy: str, served: bool) -> int:
    """Returns the cohort's id. Counts from before there were cohorts go to the first policy that is registered."""
    rows = [(hashed_id(bundle.id, policy, served), bundle.id, policy, int(served))]
    if served:
        query = "SELECT id FROM bundles WHERE model = ? AND (id = ? OR id NOT IN (SELECT bundle FROM cohorts))"
        rows = [(each, each, policy, 1) for (each,) in sorted(tx.run(query, bundle.model, bundle.id))] + rows
    for row in rows:
        tx.insert("cohorts", "id, bundle, policy, served", [row], "ON CONFLICT DO NOTHING")
    return int(tx.value("SELECT id FROM cohorts WHERE bundle = ? AND policy = ? AND served = ?", *rows[-1][1:]))


def of_model(tx: Transaction, model: str, version: int | None) -> dict[int, Cohort]:
    """By id. Every bundle's own id is among them, since reviewers' work is counted under it."""
    query = """SELECT bundle, cohorts.id, policy, served FROM cohorts JOIN bundles ON bundles.id = bundle
               WHERE model = ?"""
    complete = (revision := revisions.find(tx, model)) is not None and revision.values.get("feedback") == "complete"
    found = {
        bundle: Cohort(number, json.loads(classes), complete_feedback=complete)
        for bundle, number, classes in tx.run("SELECT id, version, classes FROM bundles WHERE model = ?", model)
        if version in (None, number)
    }
    return found | {
        cohort: found[bundle]._replace(policy=policy, served=bool(served))
        for bundle, cohort, policy, served in tx.run(query, model)
        if bundle in found
    }


def of_requests(tx: Transaction, requests: Sequence[str]) -> dict[str, int]:
    query = """SELECT requests.id, coalesce(cohort, requests.bundle) FROM requests LEFT JOIN rules ON rules.id = rule
               WHERE requests.id IN (...)"""
    return dict(tx.run_in(query, requests))
