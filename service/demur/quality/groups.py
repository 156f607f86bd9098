"""Reject and error rates for each group of the fields in `group_by`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from demur.bundle.grouping import in_order
from demur.bundle.values import OTHER
from demur.db.database import Transaction
from demur.quality import rates
from demur.quality.shapes import Estimate, GroupFigures
from demur.quality.window import Labels, Traffic
from demur.records import groups
from demur.records.cohorts import Cohort
from demur.records.counts import GROUP_LABELS, GROUP_TRAFFIC, NO_CHANCE, TRAFFIC, Outcome


def figures(
    tx: Transaction, model: str, fields: Sequence[str], cohorts: Mapping[int, Cohort], since: int
) -> dict[str, dict[str, GroupFigures]]:
    """By field and then by group, in the order to show them."""
    if not fields:
        return {}
    names = {field: groups.names_of(tx, model, field) for field in fields}
    traffic: dict[tuple[str, str], list[Traffic]] = defaultdict(list)
    labels: dict[tuple[str, str], list[Labels]] = defaultdict(list)
    keys = ["bundle", "field", "number"]
    for (cohort, field, number, band), sums in GROUP_TRAFFIC.read(tx, cohorts, since, [*keys, "band"]):
        if field in names:  # Groups do not tell the reasons for rejection apart, so all count under the first.
            whole = dict.fromkeys(TRAFFIC.sums, 0.0) | {**sums, "policy": sums["rejected"]}
            traffic[field, names[field].get(number, OTHER)].append(Traffic(cohorts[cohort], band != NO_CHANCE, whole))
    by_result = GROUP_LABELS.read(tx, cohorts, since, [*keys, "source", "result"])
    for (cohort, field, number, source, result), sums in by_result:
        if field in names and sums["labels"] > 0:
            row = Labels(cohorts[cohort], source, None, Outcome(result), sums)
            labels[field, names[field].get(number, OTHER)].append(row)

    found: dict[str, dict[str, GroupFigures]] = {field: {} for field in fields}
    for (field, name), own in traffic.items():
        if rejects := rates.reject_sample(own).interval():
            found[field][name] = GroupFigures(
                decisions=rates.decisions_in(own),
                reject_rate=rejects.estimate,
                reject_rate_interval=Estimate(**vars(rejects)),
                audited_error_rate=rates.audited_error_rate(own, labels[field, name]),
            )
    return {
        field: {name: own[name] for name in in_order({name: group.decisions for name, group in own.items()})}
        for field, own in found.items()
    }
