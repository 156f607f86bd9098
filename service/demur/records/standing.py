"""The label that stands for a decision: that of people, or else a machine's, or else the model's."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from demur.db.database import Transaction
from demur.records import labels, machine_labels

DecidedBy = Literal["model", "reviewer", "machine"]


class Standing(NamedTuple):
    label: int | None
    decided_by: DecidedBy | None  # who gave it first; people who only confirm a label do not take it over
    feedback: int | None  # It is shown beside the label.


def of(tx: Transaction, decision: str, by_model: int | None) -> Standing:
    return of_all(tx, {decision: by_model})[decision]


def of_all(tx: Transaction, by_model: Mapping[str, int | None]) -> dict[str, Standing]:
    """`by_model` has the model's label for each decision, or None if it gave none."""
    given = labels.of_all(tx, list(by_model))
    by_machine = machine_labels.of_all(tx, [decision for decision, label in by_model.items() if label is None])
    return {each: _standing(label, by_machine.get(each), given[each]) for each, label in by_model.items()}


def _standing(by_model: int | None, by_machine: machine_labels.MachineLabel | None, given: labels.Given) -> Standing:
    first, feedback = by_machine.label if by_machine else by_model, given.get("feedback")
    if (by_people := labels.from_people(given)) and by_people.label != first:
        return Standing(by_people.label, "reviewer", feedback)
    if first is None:
        return Standing(None, None, feedback)
    return Standing(first, "machine" if by_machine else "model", feedback)
