"""True labels, by where they came from."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from demur.store import history, ids, results
from demur.store.database import Transaction
from demur.store.models import StoredBundle, get_bundles

Source = Literal["review", "audit", "feedback", "correction"]

_REPLACE = "ON CONFLICT (decision, source) DO UPDATE SET label = excluded.label, created_at = excluded.created_at"


class NewLabel(NamedTuple):
    """A decision's first label from one source. A later change to it is not counted again."""

    bundle: StoredBundle
    accepted: bool
    source: Source
    correct: bool  # it equals the suggestion


class Feedback(NamedTuple):
    unknown: list[str]
    new: list[NewLabel]


def put(tx: Transaction, decision: str, source: Source, label: int) -> None:
    weight = 1.0
    if source == "audit":
        weight /= tx.value("SELECT audit_chance FROM requests WHERE id = ?", ids.split(decision)[0])
    tx.insert("labels", [(decision, source, label, weight, tx.now())], _REPLACE)


def of(tx: Transaction, decision: str) -> dict[Source, int]:
    return dict(tx.run("SELECT source, label FROM labels WHERE decision = ?", decision))


def from_people(labels: dict[Source, int]) -> tuple[Source, int] | None:
    """The label that reviewers or an admin gave. A decision has at most one."""
    return next(((source, label) for source, label in labels.items() if source != "feedback"), None)


def add_feedback(tx: Transaction, labels: Sequence[tuple[str, str]], actor: str, owner: str | None) -> Feedback:
    """Pairs of a decision's id and its class. With an `owner`, other callers' decisions are unknown."""
    wanted = sorted({ids.split(decision)[0] for decision, _ in labels if ids.is_decision_id(decision)})
    rows = tx.run_in(
        "SELECT id, caller, bundle, results FROM requests WHERE id IN (...) ORDER BY id FOR UPDATE", wanted
    )
    requests = {request: (bundle, packed) for request, caller, bundle, packed in rows if owner in (None, caller)}
    bundles = get_bundles(tx, [bundle for bundle, _ in requests.values()])

    unknown, given = [], {}
    for i, (decision, name) in enumerate(labels):
        request, index = ids.split(decision) if ids.is_decision_id(decision) else ("", 0)
        if request not in requests or index >= results.count(requests[request][1]):
            unknown.append(decision)
            continue
        bundle, result = bundles[requests[request][0]], results.result_at(requests[request][1], index)
        label = bundle.class_index(name, f"labels[{i}].label")
        given[decision] = label, NewLabel(bundle, not result.reason, "feedback", label == result.suggestion)

    query = "SELECT decision, label FROM labels WHERE source = 'feedback' AND decision IN (...)"
    before: dict[str, int] = dict(tx.run_in(query, list(given)))
    changed = [(decision, label) for decision, (label, _) in given.items() if before.get(decision) != label]
    now = tx.now()
    tx.insert("labels", [(decision, "feedback", label, 1.0, now) for decision, label in changed], _REPLACE)
    history.add_all(tx, changed, actor, "feedback")
    return Feedback(unknown, [new for decision, (_, new) in given.items() if decision not in before])
