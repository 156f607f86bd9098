"""An evaluation as JSON and as text."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from demur.bundle.decisions import REASON_NAMES, Decisions
from demur.bundle.folder import Model
from demur.rejection.policy import Policy
from demur.rejection.rates import Rates
from demur_training.messages import grid


def percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.2%}"


def as_json(model: Model, policy: Policy, rates: Rates, decisions: Decisions) -> dict[str, Any]:
    return {
        "model": model.name,
        "version": model.version,
        "policy": policy.as_dict(),
        "rule": model.bundle.rule(policy).describe(),
        **asdict(rates),
        "rejections": _rejections(decisions),
    }


def as_text(model: Model, policy: Policy, rates: Rates, decisions: Decisions) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in _rejections(decisions).items())
    lines = [
        f"{model.name}, version {model.version}, at {policy.text} on {rates.rows:,} rows",
        f"rejected              {percent(rates.reject_rate)}" + (f" ({reasons})" if reasons else ""),
        f"wrong among accepted  {percent(rates.error_rate)}",
    ]
    if rates.risk is not None:
        lines.append(f"0-1-c risk            {rates.risk:.4f}")
    by_class = (
        [name, percent(rejected), percent(rates.class_error_rates[name])]
        for name, rejected in rates.class_reject_rates.items()
    )
    return "\n".join([*lines, "", grid(["true class", "rejected", "accepted and wrong"], by_class)])


def _rejections(decisions: Decisions) -> dict[str, int]:
    counts = Counter(decisions.reason.tolist())
    return {name: counts[reason] for reason, name in enumerate(REASON_NAMES) if name and counts[reason]}
