"""What a user should know about a rule before relying on it."""

from collections.abc import Iterator, Sequence

import numpy as np

from demur.errors import show_all
from demur.rejection.calibration import Calibration
from demur.rejection.costs.chow import highest_label_cost
from demur.rejection.guarantees.messages import rows_it_takes
from demur.rejection.links import Link
from demur.rejection.policy import Policy
from demur.rejection.rules import BandRule, ChowRule, Rule, Ruling
from demur.rejection.thresholds.cut_points import TIE
from demur.rounding import percent
from demur.stats.binomial import rows_needed

FEW_ROWS = 10
USUAL_GUARANTEE = 0.95


def warnings_for(
    policy: Policy, rule: Rule, classes: Sequence[str], rows: Calibration, live: bool = False
) -> list[str]:
    """With `live`, the rule is only where live control starts from, so it needs no guarantee."""
    found = list(_cost_warnings(policy, rule, classes, rows))
    if len(rows):
        ruling = rule.apply(rows.scores)
        if not found:
            found += _coverage_warnings(policy, ruling, classes, rows)
        found += _label_warnings(rule, ruling, classes, rows)
        if policy.kind.startswith("max_class"):
            found += _class_size_warnings(policy, classes, rows)
    if policy.cost is None and policy.guarantee is None and not live:
        found.append(
            "This bound holds on the calibration rows; on new data it may be broken about as often as not. "
            'Add "guarantee": 0.95 to make it hold there.'
        )
    return found


def _cost_warnings(policy: Policy, rule: Rule, classes: Sequence[str], rows: Calibration) -> Iterator[str]:
    scores = rows.scores
    sums_to_one = scores.correction is not None or scores.link in (Link.SOFTMAX, Link.PROBABILITIES)
    if policy.cost is None or not scores.link.has_probabilities or (isinstance(rule, ChowRule) and not sums_to_one):
        return
    if policy.cost > (highest := highest_label_cost(policy.cost_matrix(classes))) * (1 + 1000 * TIE):
        yield (
            f"This policy can never reject: some label is always expected to cost at most {highest:.4g}, "
            f"and a review costs {policy.cost:g}."
        )


def _coverage_warnings(policy: Policy, ruling: Ruling, classes: Sequence[str], rows: Calibration) -> Iterator[str]:
    if ruling.rejected.all():
        why = "" if policy.cost is not None else "No threshold reaches this bound. "
        yield f"{why}The rule rejects everything in the calibration rows."
    elif not ruling.rejected.any():
        yield "The rule rejects none of the calibration rows."
        if policy.guarantee is None or policy.kind not in ("max_reject_rate", "max_class_reject_rates"):
            return
        limits = [(policy.max_reject_rate, len(rows), "rows")] if policy.max_reject_rate is not None else []
        if not limits:
            names = (f"rows of {show_all([name])}" for name in classes)
            limits = list(zip(policy.class_bounds(classes), rows.counts.tolist(), names, strict=True))
        for bound, count, of in limits:
            if bound and count < (needed := rows_needed(bound, 1 - policy.guarantee)):
                yield f"{count:,} {of} certify only a rule that never rejects. {rows_it_takes(bound, needed, of)}"
                return


def _label_warnings(rule: Rule, ruling: Ruling, classes: Sequence[str], rows: Calibration) -> list[str]:
    found, accepted, weights = [], ~ruling.rejected, rows.weights
    if isinstance(rule, BandRule) and accepted.any():
        with_rule = np.average((ruling.label != rows.labels)[accepted], weights=weights[accepted])
        without = np.average(rows.wrong, weights=weights)
        if with_rule > without * (1 + TIE):
            found.append(
                f"The error rate is {percent(float(with_rule))} with this rule, and {percent(float(without))} with the "
                "most probable class and no rejection: the rule also accepts the less probable label, to spare one "
                "class at the other's cost."
            )
    given = np.bincount(ruling.label[accepted], minlength=len(classes))
    if accepted.any() and (
        never := [name for name, n, k in zip(classes, given, rows.counts, strict=True) if k and not n]
    ):
        found.append(f"No calibration row is accepted as {show_all(never)}.")
    return found


def _class_size_warnings(policy: Policy, classes: Sequence[str], rows: Calibration) -> Iterator[str]:
    if rare := [name for name, count in zip(classes, rows.counts, strict=True) if count < FEW_ROWS]:
        yield f"There are under {FEW_ROWS} calibration rows of {show_all(rare)}, so their rates mean little."
    if policy.guarantee is not None:
        return
    # With fewer rows than this, even a class in which no row counts against the bound may well be over it.
    short = [
        (needed - count, name, count, bound, needed)
        for name, count, bound in zip(classes, rows.counts.tolist(), policy.class_bounds(classes), strict=True)
        if 0 < bound < 1 and FEW_ROWS <= count < (needed := rows_needed(bound, 1 - USUAL_GUARANTEE))
    ]
    if short:
        _, name, count, bound, needed = max(short)
        yield (
            f"The calibration rows are too few to trust the thresholds for {len(short):,} of the {len(classes):,} "
            f"classes, so expect higher rates on new data than those shown. {show_all([name])} has {count:,} rows, and "
            f"a bound of {percent(bound)} takes at least {needed:,}. Add rows, or bound the overall rate instead."
        )
