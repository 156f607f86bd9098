"""An evaluation as JSON and as text."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from demur.bundle.decisions import REASON_NAMES, Decisions
from demur.rounding import percent, rounded
from demur_training.evaluation.groups import Groups
from demur_training.evaluation.intervals import interval
from demur_training.evaluation.offline import Evaluation
from demur_training.messages import grid, printable


def as_json(evaluation: Evaluation, groups: Groups) -> dict[str, Any]:
    curve = evaluation.risk_coverage
    return {
        "model": evaluation.model.name,
        "version": evaluation.model.version,
        "policy": evaluation.policy.as_dict(),
        "rule": evaluation.rule.describe(),
        **asdict(evaluation.rates),
        "rejections": rejections(evaluation.decisions),
        "aurc": curve.aurc if curve else None,
        "augrc": curve.augrc if curve else None,
        "groups": {field: {name: group.as_json() for name, group in own.items()} for field, own in groups.items()},
        "warnings": evaluation.warnings,
    }


def as_text(evaluation: Evaluation, groups: Groups) -> str:
    model, rates = evaluation.model, evaluation.rates
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in rejections(evaluation.decisions).items())
    lines = [
        f"{model.name}, version {model.version}, at {evaluation.policy.text} on {rates.rows:,} rows",
        f"rejected              {percent(rates.reject_rate)}" + (f" ({reasons})" if reasons else ""),
        f"wrong among accepted  {percent(rates.error_rate)}",
    ]
    if rates.risk is not None:
        lines.append(f"0-1-c risk            {rounded(rates.risk, 4)}")
    by_class = (
        [name, percent(rejected), percent(rates.class_error_rates[name]), percent(rates.class_precisions[name])]
        for name, rejected in rates.class_reject_rates.items()
    )
    lines += ["", grid(["class", "rejected", "accepted and wrong", "precision"], by_class)]
    for field, own in groups.items():
        rows = (
            [name, f"{g.rows:,}", _with_interval(g.rejected, g.rows), _with_interval(g.wrong, g.accepted)]
            for name, g in own.items()
        )
        lines += ["", grid([printable(field), "rows", "rejected (95%)", "wrong among accepted (95%)"], rows)]
    return "\n".join(lines)


def _with_interval(events: int, rows: int) -> str:
    return f"{percent(events / rows)} ({'–'.join(map(percent, interval(events, rows)))})" if rows else percent(None)


def rejections(decisions: Decisions) -> dict[str, int]:
    """The number of rejections for each reason."""
    counts = Counter(decisions.reason.tolist())
    return {name: counts[reason] for reason, name in enumerate(REASON_NAMES) if name and counts[reason]}
