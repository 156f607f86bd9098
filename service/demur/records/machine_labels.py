"""The labels that machine reviewers gave.

Such a label stands for its caller, but is truth for nothing. It is therefore kept apart from `labels`, which estimates
and training read. A person's audit of it is a label like any other, and outranks it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from demur.arrays import NO_LABEL
from demur.db.database import Transaction
from demur.records import cohorts, ids
from demur.records.counts import LABELS, Outcome

# Sources in the counts only: the machines' answers without their classes, and people's labels for those decisions.
ANSWERS, AUDITS, CORRECTIONS = "machine", "machine_audit", "machine_correction"


class MachineLabel(NamedTuple):
    reviewer: str
    label: int
    audit_chance: float
    audited: int  # 1 if it was drawn


_COLUMNS = ", ".join(MachineLabel._fields)


def add(tx: Transaction, decision: str, bundle: int, caller: str, decided_at: float, given: MachineLabel) -> None:
    tx.insert("machine_labels", f"decision, bundle, caller, {_COLUMNS}", [(decision, bundle, caller, *given)])
    (cohort,) = cohorts.of_requests(tx, [ids.split(decision)[0]]).values()
    amounts = LABELS.amounts(labels=1, weights=1 / given.audit_chance if given.audit_chance else 0)
    LABELS.add(tx, cohort, decided_at, [((ANSWERS, NO_LABEL, Outcome.REJECTED.value), amounts)])


def of(tx: Transaction, decision: str) -> MachineLabel | None:
    return of_all(tx, [decision]).get(decision)


def of_all(tx: Transaction, decisions: Sequence[str]) -> dict[str, MachineLabel]:
    query = f"SELECT decision, {_COLUMNS} FROM machine_labels WHERE decision IN (...)"
    return {decision: MachineLabel(*given) for decision, *given in tx.run_in(query, decisions)}
