"""The examples that are known answers: choosing one for a reviewer, and following a change of its label."""

import secrets
from collections.abc import Mapping
from typing import NamedTuple

from pydantic_core import to_json

from demur.db.database import Transaction
from demur.registry.bundles import StoredBundle, bundles_of, get_bundle
from demur.reviews import checks

# One that was made from a decision stays in that decision's queue, since reviewers of other queues may not see it.
# The subquery is scalar, so that no planner turns it into a join that reads a whole table.
_UNSEEN = """model = ? AND known = 1 AND (queue IS NULL OR queue = ?) AND (
    SELECT count(*) FROM known_cases seen
    WHERE seen.model = examples.model AND seen.digest = examples.digest AND reviewer = ?) = 0"""


class KnownAnswer(NamedTuple):
    """An example, in the features and classes of the version that it is shown as."""

    example: str
    digest: str
    decision: str | None  # the one that it was made from
    label: int
    suggestion: int
    instance: bytes
    context: bytes | None


def choose(tx: Transaction, bundle: StoredBundle, queue: str, reviewer: str) -> KnownAnswer | None:
    """A random one that this reviewer has not seen. It is locked, so that an erasure waits for its copy to exist."""
    query = f"""SELECT id, digest, decision, bundle, label, suggestion, instance, context FROM examples
                WHERE {_UNSEEN} AND ({_fitting(tx, bundle)}) AND digest >= ?
                ORDER BY digest LIMIT 1 FOR UPDATE SKIP LOCKED"""
    unseen = bundle.model, queue, reviewer
    row = tx.one(query, *unseen, secrets.token_hex(8)) or tx.one(query, *unseen, "")
    if row is None:
        return None
    example, digest, decision, own_id, label, suggestion, instance, context = row
    own = get_bundle(tx, own_id)
    values = own.by_name(instance) or {}
    label, suggestion = (_index_in(bundle, own.class_name(each)) for each in (label, suggestion))
    instance = to_json([values[name] for name in bundle.features])
    return KnownAnswer(example, digest, decision, label, suggestion, instance, context)


def count_unseen(tx: Transaction, bundle: StoredBundle, queue: str | None, reviewer: str, most: int) -> int:
    """With no queue, it counts only the uploaded ones, which every queue can get."""
    query = f"SELECT DISTINCT digest FROM examples WHERE {_UNSEEN} AND ({_fitting(tx, bundle)}) ORDER BY digest LIMIT ?"
    return int(tx.value(f"SELECT count(*) FROM ({query}) unseen", bundle.model, queue, reviewer, most))


def _fitting(tx: Transaction, bundle: StoredBundle) -> str:
    """An SQL condition: the example has every feature of this version, and one of its classes."""
    conditions = []
    for other in bundles_of(tx, bundle.model):
        if other.score_only == bundle.score_only and set(other.features) >= set(bundle.features):
            foreign = [str(i) for i, name in enumerate(other.classes) if name not in bundle.classes]
            conditions.append(f"(bundle = {other.id:d} AND label NOT IN ({', '.join(['-1', *foreign])}))")
    return " OR ".join(conditions)


def _index_in(bundle: StoredBundle, name: str | None) -> int:
    return bundle.classes.index(name) if name in bundle.classes else -1


def relabel(tx: Transaction, model: str, names: Mapping[str, str]) -> None:
    """These known answers, by digest, now have these classes. The verdicts already given on them are judged again."""
    query = """SELECT digest, review, label, (SELECT bundle FROM reviews WHERE decision = review) FROM known_cases
               WHERE model = ? AND review IS NOT NULL AND digest IN (...)"""
    changed = {}
    for digest, review, before, bundle in tx.run_in(query, list(names), model):
        if (label := _index_in(get_bundle(tx, bundle), names[digest])) not in (-1, before):
            tx.send("UPDATE known_cases SET label = ? WHERE model = ? AND review = ?", label, model, review)
            changed[review] = label
    checks.judge(tx, checks.Source.KNOWN_ANSWERS, changed)


def follow_decisions(tx: Transaction, labels: Mapping[str, int]) -> None:
    """A known answer that was made from a decision takes that decision's new label."""
    query = "SELECT model, id, digest, bundle, decision FROM examples WHERE decision IN (...)"
    for model, example, digest, bundle, decision in tx.run_in(query, list(labels)):
        tx.send("UPDATE examples SET label = ? WHERE model = ? AND id = ?", labels[decision], model, example)
        relabel(tx, model, {digest: get_bundle(tx, bundle).classes[labels[decision]]})
