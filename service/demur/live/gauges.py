"""Each live promise's gauges. Every replica follows the same stored promise, so they agree within a second."""

from collections.abc import Sequence
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from demur.db.database import Transaction
from demur.live.promise import LivePromise
from demur.live.report import report
from demur.rejection.live.control import State

_MEANINGS = {
    "excess": "The estimated count above what a live bound allows, for the class with the largest debt if by class.",
    "allowance": "What the true count may lie above the bound.",
    "unchecked": "How many decisions the awaited labels stand for.",
    "audit_chance": "The mean audit chance that live control asks for.",
}


def gauges(tx: Transaction, promises: Sequence[LivePromise]) -> list[Metric]:
    states = GaugeMetricFamily("demur_live_state", "1 for the state of a live promise.", labels=["model", "state"])
    families = {
        name: GaugeMetricFamily(f"demur_live_{name}", text, labels=["model"]) for name, text in _MEANINGS.items()
    }
    for promise in promises:
        live, model = report(tx, promise, with_series=False), promise.model.name
        for state in get_args(State):
            states.add_metric([model, state], state == live.state)
        values = (live.counted - live.allowed, live.allowance, live.unchecked, live.audit_chance)
        for family, value in zip(families.values(), values, strict=True):
            family.add_metric([model], value)
    return [states, *families.values()]
