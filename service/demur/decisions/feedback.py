"""True labels that a caller learns later and reports."""

from collections.abc import Mapping, Sequence

from demur.auth.scopes import Scope
from demur.db.database import Transaction
from demur.decisions.reading import locate_all
from demur.events import outbox
from demur.records import history, labels, machine_labels
from demur.records.labels import Change, NewLabel
from demur.reviews import checks, verdicts


def add(
    tx: Transaction, pairs: Sequence[tuple[str, str]], actor: str, scope: Scope, places: Sequence[int] = ()
) -> tuple[list[str], list[NewLabel]]:
    """Takes decision ids and class names. Returns the ids that are no decisions in the scope, and the new labels.

    `places` says where each pair was in the request, for error messages.
    """
    located = {found.id: found for found in locate_all(tx, [decision for decision, _ in pairs], scope, lock=True)}
    given = {
        decision: located[decision].bundle.class_index(name, f"labels[{places[i] if places else i}].label")
        for i, (decision, name) in enumerate(pairs)
        if decision in located
    }
    return [decision for decision, _ in pairs if decision not in located], _store(tx, given, actor)


def _store(tx: Transaction, given: Mapping[str, int], actor: str) -> list[NewLabel]:
    # A verdict locks only its review. Without this, a verdict and feedback that come together would miss each other.
    tx.run_in("SELECT 1 FROM reviews WHERE decision IN (...) ORDER BY decision FOR UPDATE", sorted(given))
    changes = labels.put(tx, "feedback", given)
    history.add_all(tx, [(change.decision, given[change.decision]) for change in changes], actor, "feedback")
    verdicts.recheck(tx, checks.Source.FEEDBACK, {change.decision: given[change.decision] for change in changes})
    _replace_verdicts(tx, changes)
    return [
        NewLabel(
            c.bundle.model, c.bundle.version, not c.result.reason, "feedback", given[c.decision] == c.result.suggestion
        )
        for c in changes
        if "feedback" not in c.before
    ]


def _replace_verdicts(tx: Transaction, changes: Sequence[Change]) -> None:
    """Feedback outranks the label that verdicts gave. An admin's label stays."""
    # A machine's label is never changed. A correction outranks it.
    by_machine = machine_labels.of_all(tx, [change.decision for change in changes if change.result.reason])
    outranked = {decision: labels.Truth("correction", own.label) for decision, own in by_machine.items()}
    differing = {
        change.decision: (change, earlier)
        for change in changes
        if (earlier := labels.from_people(change.after) or outranked.get(change.decision))
        and earlier.label != change.after["feedback"]
    }
    query = """SELECT DISTINCT decision FROM verdicts WHERE NOT EXISTS (
                   SELECT 1 FROM history WHERE decision = verdicts.decision
                   AND (action = 'corrected' OR (action = 'resolved' AND actor IS NOT NULL))
               ) AND decision IN (...)"""
    replaced = [differing[decision] for (decision,) in sorted(tx.run_in(query, list(differing)))]
    for source in {earlier.source for _, earlier in replaced}:
        labels.put(tx, source, {c.decision: c.after["feedback"] for c, earlier in replaced if earlier.source == source})
    history.add_all(tx, [(change.decision, change.after["feedback"]) for change, _ in replaced], None, "resolved")
    for change, earlier in replaced:
        label = change.after["feedback"]
        outbox.add(tx, "decision.corrected", change.bundle, change.caller, change.decision, label, earlier.label)
