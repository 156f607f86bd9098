"""Reject and error rates for each group of a table's rows. The groups are named as the service names them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from demur.bundle import grouping
from demur.bundle.values import OTHER
from demur_training.evaluation.intervals import interval
from demur_training.evaluation.offline import Evaluation
from demur_training.tables.ambiguity import is_missing
from demur_training.tables.numbers import read_numbers, share_of_numbers
from demur_training.tables.values import read_column


@dataclass(frozen=True)
class Group:
    rows: int
    rejected: int
    wrong: int

    @property
    def accepted(self) -> int:
        return self.rows - self.rejected

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "reject_rate": self.rejected / self.rows,
            "reject_rate_interval": _estimate(self.rejected, self.rows),
            "error_rate": self.wrong / self.accepted if self.accepted else None,
            "error_rate_interval": _estimate(self.wrong, self.accepted),
        }


Groups = dict[str, dict[str, Group]]  # By field and then by group, in the order to show them.


def groups_of(evaluation: Evaluation, asked: Sequence[str] | None) -> Groups:
    """By the columns that were `asked` for, or else by those of the model's `group_by` that the table has."""
    table, fields = evaluation.table, asked or evaluation.model.settings.group_by
    table.require(asked or (), "--group-by")
    grouping.check(evaluation.model.bundle.manifest, fields)
    for field in fields:
        if field not in table.cells:
            table.source.say(f"note: {table.path} has no column for {field!r} of group_by, so it is left out")
    return {field: _counted(evaluation, _names(evaluation, field)) for field in fields if field in table.cells}


def _names(evaluation: Evaluation, field: str) -> list[str]:
    """A column that is no feature stands for a field of the context."""
    table, cells = evaluation.table, evaluation.table.feature_cells(field)
    for feature in evaluation.model.bundle.manifest.features:
        if feature.name == field:
            return grouping.of_feature(feature, read_column(table, feature), cells.item)
    present = cells.filter(~is_missing(cells))
    # Whole numbers stay as they are written, since a code may begin with 0.
    if present.str.contains(r"[.,]").any() and share_of_numbers(present) == 1:
        return [grouping.of_value(None if np.isnan(value) else value) for value in read_numbers(table, field).tolist()]
    return list(map(grouping.of_value, cells))


def _counted(evaluation: Evaluation, names: list[str]) -> dict[str, Group]:
    sizes = Counter(name for name in names if name not in (grouping.MISSING, OTHER))
    kept = {grouping.MISSING, *(name for name, _ in sizes.most_common(grouping.MOST_GROUPS))}
    found, places = np.unique(np.array([name if name in kept else OTHER for name in names], object), False, True)
    rejected = evaluation.decisions.rejected
    wrong = ~rejected & (evaluation.decisions.suggestion != evaluation.truth)
    counts = [np.bincount(own, minlength=len(found)).tolist() for own in (places, places[rejected], places[wrong])]
    groups = dict(zip(found.tolist(), map(Group, *counts), strict=True))
    return {name: groups[name] for name in grouping.in_order({name: group.rows for name, group in groups.items()})}


def _estimate(events: int, rows: int) -> dict[str, float] | None:
    if not rows:
        return None
    lower, upper = interval(events, rows)
    return {"estimate": events / rows, "lower": lower, "upper": upper}
