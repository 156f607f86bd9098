"""True labels. A decision has at most one from each source, and `put` is the only way that one is set or changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from demur.arrays import NO_LABEL
from demur.db.database import Transaction
from demur.records import chances, counts, groups, ids, live_inbox, machine_labels, results
from demur.registry.bundles import StoredBundle, get_bundle
from demur.stats.sampling import Chances

Source = Literal["review", "audit", "feedback", "correction"]
Given = Mapping[Source, int]  # One decision's labels.

AUDIT_WITH_FEEDBACK = "audit_with_feedback"  # A source in the counts only.
# So are these: audits whose first verdict differed from the model's label, and those of them that have a label now.
DISPUTED, RECHECKED = "disputed", "rechecked"

# People's labels for what a machine answered stand only for such decisions, so they are counted under other names.
_AFTER_A_MACHINE = {"audit": machine_labels.AUDITS, "correction": machine_labels.CORRECTIONS}
_RANKING: tuple[Source, ...] = ("feedback", "audit", "review", "correction")
_REQUESTS_AT_ONCE = 100  # One request's results may be 160 KB.
_COLUMNS = "decision, source, label, weight, created_at, bundle, caller, rejected"
_REPLACE = "ON CONFLICT (decision, source) DO UPDATE SET label = excluded.label, created_at = excluded.created_at"


class NewLabel(NamedTuple):
    """A decision's first label from one source, for the metrics. A later change to it is not counted again."""

    model: str
    version: int
    accepted: bool
    source: Source
    correct: bool  # It equals the suggestion.


class Truth(NamedTuple):
    source: Source
    label: int


@dataclass(frozen=True)
class Change:
    """A decision, with its labels before and after one of them was set or changed."""

    decision: str
    bundle: StoredBundle
    caller: str
    cohort: int
    decided_at: float
    result: results.Result
    audit_chance: float
    policy: str  # JSON
    before: Given
    after: Given
    by_machine: bool = False  # A machine answered it. This is looked up only for an audit or a correction.
    promise: int | None = None  # the live promise that governed it

    def weight(self, source: Source) -> float:
        """How many decisions its label from this source stands for."""
        return 1 / self.audit_chance if source == "audit" else 1.0


def put(
    tx: Transaction,
    source: Source,
    labels: Mapping[str, int],
    known: Mapping[str, Given] | None = None,
    bundle: StoredBundle | None = None,
) -> list[Change]:
    """Save and count these decisions' labels, and return those that are new or different.

    The caller has locked each decision's review, or its request if it has no review. If it has since read their
    labels, or the bundle of some, it passes those.
    """
    known = known or of_all(tx, list(labels))
    different = {decision: new for decision, new in labels.items() if known[decision].get(source) != new}
    changes = list(_changes(tx, source, different, known, bundle))
    now = tx.now()
    rows = [
        (c.decision, source, c.after[source], c.weight(source), now, c.bundle.id, c.caller, int(c.result.reason > 0))
        for c in changes
    ]
    tx.insert("labels", _COLUMNS, rows, _REPLACE)
    counts.add_labels(tx, [counted for change in changes for counted in _counted(change, source)])
    groups.add_labels(tx, [(_grouped(c), _signed(c, c.before, -1) + _signed(c, c.after, 1)) for c in changes])
    live_inbox.add_labels(tx, [new for change in changes if (new := _new_truth(change))])
    return changes


def leave_groups(tx: Transaction, decision: str) -> None:
    """Take an erased decision, with its labels, out of its groups. Its request and its review must be locked."""
    request, _ = ids.split(decision)
    if groups.is_grouped(tx, request):
        (_, floor, _), given = (
            tx.run(f"SELECT {chances.COLUMNS} FROM requests WHERE id = ?", request)[0],
            of(tx, decision),
        )
        for change in _changes(tx, "correction", {decision: NO_LABEL}, {decision: given}):
            groups.erase(tx, _grouped(change), floor, _signed(change, given, 1))


def count_audit_apart(tx: Transaction, name: str, decision: str, label: int) -> None:
    """Count a label under a source of this name, with the weight of the decision's audit. Nothing is saved."""
    for c in _changes(tx, "audit", {decision: label}, {decision: {}}):
        if not c.result.reason:  # Otherwise it is a machine's verdict that is audited.
            made = c.bundle, c.cohort, c.decided_at, c.result
            counts.add_labels(tx, [counts.LabelChange(*made, name, label, None, c.weight("audit"))])


def of(tx: Transaction, decision: str) -> dict[Source, int]:
    return of_all(tx, [decision])[decision]


def of_all(tx: Transaction, decisions: Sequence[str]) -> defaultdict[str, dict[Source, int]]:
    found: defaultdict[str, dict[Source, int]] = defaultdict(dict)
    query = "SELECT decision, source, label FROM labels WHERE decision IN (...)"
    for decision, source, label in tx.run_in(query, decisions):
        found[decision][source] = label
    return found


def truth(labels: Given) -> Truth | None:
    """The most trusted label. Feedback outranks what people gave."""
    return next((Truth(source, labels[source]) for source in _RANKING if source in labels), None)


def from_people(labels: Given) -> Truth | None:
    """The label that reviewers or an admin gave. An audit that followed a correction has the same label as it."""
    return truth({source: label for source, label in labels.items() if source != "feedback"})


def _changes(
    tx: Transaction,
    source: Source,
    labels: Mapping[str, int],
    known: Mapping[str, Given],
    read: StoredBundle | None = None,
) -> Iterator[Change]:
    query = f"""SELECT requests.id, requests.bundle, caller, coalesce(cohort, requests.bundle), created_at,
                      {results.PART}, policy, promise, {chances.COLUMNS}
               FROM requests JOIN rules ON rules.id = rule WHERE requests.id IN (...)"""
    indices = ids.by_request(labels)
    bundle_of = cache(lambda bundle: read if read and read.id == bundle else get_bundle(tx, bundle))
    requests = sorted(indices)
    by_machine = machine_labels.of_all(tx, list(labels)) if source in _AFTER_A_MACHINE else {}
    for start in range(0, len(requests), _REQUESTS_AT_ONCE):
        part = requests[start : start + _REQUESTS_AT_ONCE]
        first, last = min(min(indices[each]) for each in part), max(max(indices[each]) for each in part)
        rows = tx.run_in(query, part, *results.span(first, last))
        for request, bundle, caller, cohort, decided_at, packed, policy, promise, *stored in rows:
            for index in indices[request]:
                decision, result = ids.decision_id(request, index), results.result_at(packed, index - first)
                answered = by_machine.get(decision)
                chance = answered.audit_chance if answered else chances.of_decision(Chances(*stored), result)
                before, after = known[decision], {**known[decision], source: labels[decision]}
                made = decision, bundle_of(bundle), caller, cohort, decided_at, result
                yield Change(*made, chance, policy, before, after, answered is not None, promise)


def _counted(change: Change, source: Source) -> Iterable[counts.LabelChange]:
    """An audit of a decision that has feedback is also counted apart, so that an estimate can use each only once."""

    def counted(name: str, own: Source, before: int | None) -> counts.LabelChange:
        prices = counts.prices_of(change.policy) if own in ("audit", "feedback") else None
        decision = change.bundle, change.cohort, change.decided_at, change.result
        return counts.LabelChange(*decision, name, change.after[own], before, change.weight(own), prices)

    yield counted(_AFTER_A_MACHINE[source] if change.by_machine else source, source, change.before.get(source))
    if {"audit", "feedback"} <= change.after.keys() and not change.result.reason:
        yield counted(AUDIT_WITH_FEEDBACK, "audit", change.before.get("audit") if "feedback" in change.before else None)


def _grouped(change: Change) -> groups.Counted:
    return groups.Counted(change.decision, change.cohort, change.decided_at, change.result)


def _signed(change: Change, given: Given, sign: int) -> list[groups.SignedLabel]:
    """The labels that a group's error rate needs. It is a rate of accepted decisions."""
    if change.result.reason:
        return []
    own: list[tuple[str, Source]] = [(source, source) for source in given if source in ("audit", "feedback")]
    own += [(AUDIT_WITH_FEEDBACK, "audit")] if len(own) == 2 else []
    return [(name, given[source], change.weight(source), sign) for name, source in own]


def _new_truth(change: Change) -> live_inbox.NewTruth | None:
    before, after = (found and found.label for found in (truth(change.before), truth(change.after)))
    if change.promise is None or after is None or after == before:
        return None
    return live_inbox.NewTruth(change.promise, change.bundle.id, change.decision, after, before)
