"""The gauges that are read from the store, and so are the same on every replica. An unknown figure is absent."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from demur.auth import keys
from demur.db.database import Transaction
from demur.events import deliveries, webhook_states
from demur.quality import alarms, reviewers, window, workload
from demur.quality.monitor import Monitor
from demur.quality.report import drifts
from demur.quality.shapes import Drift, Estimate, Rates, TargetsInForce
from demur.quality.targets import least_reject_rate
from demur.reviews import queue, totals

# The meaning of each, and its labels besides the model.
_GAUGES: dict[str, tuple[str, ...]] = {
    "reviews_pending": ("Reviews that wait for a person, audits included.",),
    "audits_pending": ("Audits that wait for a person.",),
    "reviews_escalated": ("Reviews that wait for an admin.",),
    "reviews_overdue": ("Reviews that are still open after their deadline, without audits.",),
    "queue_pending": ("A queue's part of the reviews that wait.", "queue"),
    "queue_overdue": ("A queue's part of the overdue reviews.", "queue"),
    "review_oldest_seconds": ("How long the oldest review has waited.",),
    "audit_oldest_seconds": ("How long the oldest audit has waited.",),
    "review_wait_target_seconds": ("How long a review should wait at most.",),
    "reviews_last_hour": ("Reviews that arrived, were resolved or were withdrawn in the last hour.", "event"),
    "review_clear_seconds": ("How long the queue takes to clear at the last hour's pace, without arrivals.",),
    "machine_error_rate": ("A machine reviewer's error rate, from people's checks of it.", "reviewer", "bound"),
    "machine_error_rate_target": ("What a machine reviewer's error rate should not exceed.",),
    "reviewer_agreement": ("The share of reviews whose first two verdicts agree.",),
    "webhook_deliveries_pending": ("Events that a webhook has not yet taken.",),
    "webhook_oldest_seconds": ("How long the oldest of those has waited.",),
    "webhooks_disabled": ("Webhooks that answered 410, and get nothing until they are resumed.",),
    "window_decisions": ("Served decisions in the window, under the present policy. The rates are of these.",),
    "window_unmeasured": ("Accepted decisions in the window that had no chance of an audit.",),
    "window_feedback": ("The window's accepted decisions whose complete feedback is received, or awaited.", "state"),
    "window_audits": ("The audits of the window's decisions.", "state"),
    "reject_rate": ("The share of decisions that were rejected.", "bound"),
    "reject_rate_lower": ("The lower 95% limit of the reject rate.",),
    "reject_rate_target": ("What the reject rate should not exceed.",),
    "novel_rate": ("The share of instances that were novel.",),
    "error_rate": ("The share of accepted decisions that are wrong, from audits, with its 95% interval.", "bound"),
    "error_rate_target": ("What the error rate should not exceed.",),
    "expected_error_rate": ("The error rate that the probabilities imply.",),
    "reported_error_rate": ("The share of feedback on accepted decisions that reports an error.",),
    "risk": ("The mean 0-1-c cost of a decision, with its 95% interval.", "bound"),
    "class_reject_rate": ("The share of a true class that was rejected.", "class"),
    "class_reject_rate_lower": ("The lower 95% limit of a class's reject rate.", "class"),
    "class_reject_rate_target": ("What a class's reject rate should not exceed.", "class"),
    "class_error_rate": ("The share of a true class that was accepted with a wrong label.", "class"),
    "class_error_rate_lower": ("The lower 95% limit of a class's error rate.", "class"),
    "class_error_rate_target": ("What a class's error rate should not exceed.", "class"),
    "target_exceeded": ("Whether a rate has been shown to be above its target.", "target", "class"),
    "drift": ("Whether this has moved, over the window or over the last hour.", "signal"),
    "feature_drift": ("For a feature that has moved: the largest change of a share of its values.", "feature"),
}


class _Gauges:
    def __init__(self) -> None:
        self.families = {
            name: GaugeMetricFamily(f"demur_{name}", meaning, labels=["model", *labels])
            for name, (meaning, *labels) in _GAUGES.items()
        }

    def set(self, model: str, **values: float | Mapping[str, float | None] | Estimate | None) -> None:
        """A mapping gives a value for each value of the gauge's label."""
        for name, value in values.items():
            if isinstance(value, Estimate):
                value = {"estimate": value.estimate, "lower": value.lower, "upper": value.upper}
            for label, number in value.items() if isinstance(value, Mapping) else [(None, value)]:
                if number is not None:
                    self.families[name].add_metric([model] if label is None else [model, label], number)


def read_gauges(tx: Transaction, monitors: Sequence[Monitor]) -> list[Metric]:
    gauges, depths = _Gauges(), queue.depths(tx)
    undelivered, oldest_event = deliveries.waiting(tx), deliveries.oldest_seconds(tx)
    disabled = webhook_states.count_disabled(tx)
    machines = keys.machine_names(tx)
    for model, depth in depths.items():  # also of models that are no longer served
        gauges.set(
            model,
            reviews_pending=depth.open,
            audits_pending=depth.audits,
            reviews_escalated=depth.escalated,
            reviews_overdue=depth.overdue,
            queue_pending={name: total["review"] + total["audit"] for name, total in depth.queues.items()},
            queue_overdue={name: total[totals.OVERDUE] for name, total in depth.queues.items()},
            review_oldest_seconds=depth.oldest_seconds,
            webhook_deliveries_pending=undelivered.get(model, 0),
            webhook_oldest_seconds=oldest_event.get(model, 0),
            webhooks_disabled=disabled.get(model, 0),
        )
    for monitor in monitors:
        model, seconds = monitor.model.name, monitor.model.settings.targets.window_seconds
        counted = window.read(tx, model, None, seconds)
        agreement = workload.agreement(counted)
        gauges.set(model, reviewer_agreement=agreement.estimate if agreement else None)
        if not machines.isdisjoint(counted.work):
            _set_machines(gauges, monitor, reviewers.Team(reviewers.read(tx, model, None, counted), machines=machines))
        judged = alarms.judged_rates(counted.only(served := attrgetter("served")), monitor.model)
        _set_rates(gauges, model, judged)
        for (target, name), above in alarms.verdicts(tx, monitor, judged, None, served, seconds).items():
            gauges.families["target_exceeded"].add_metric([model, target, name or ""], above)
        _set_targets(gauges, model, monitor.targets)
        _set_drift(gauges, model, drifts(tx, monitor, seconds, brief=True))
        if model in depths:
            _set_flow(gauges, model, window.flow(tx, model, depths[model]))
    return list(gauges.families.values())


def _set_machines(gauges: _Gauges, monitor: Monitor, team: reviewers.Team) -> None:
    model = monitor.model.name
    gauges.set(model, machine_error_rate_target=monitor.targets.max_machine_error_rate)
    for own in team.figures():
        if own.machine and own.error_rate:
            for bound, value in own.error_rate:
                gauges.families["machine_error_rate"].add_metric([model, own.name, bound], value)


def _set_rates(gauges: _Gauges, model: str, rates: Rates) -> None:
    gauges.set(
        model,
        window_decisions=rates.decisions,
        window_unmeasured=rates.unmeasured,
        window_feedback=dict(rates.feedback or {}),
        window_audits=dict(rates.audits),
        reject_rate={"estimate": rates.reject_rate},
        reject_rate_lower=least_reject_rate(rates),
        novel_rate=rates.novel_rate,
        error_rate=rates.audited_error_rate,
        expected_error_rate=rates.expected_error_rate,
        reported_error_rate=rates.reported_error_rate.estimate if rates.reported_error_rate else None,
        risk=rates.risk,
        class_reject_rate={name: rate.estimate for name, rate in rates.class_reject_rates.items() if rate},
        class_reject_rate_lower={name: rate.lower for name, rate in rates.class_reject_rates.items() if rate},
        class_error_rate={name: rate.estimate for name, rate in rates.class_error_rates.items() if rate},
        class_error_rate_lower={name: rate.lower for name, rate in rates.class_error_rates.items() if rate},
    )


def _set_targets(gauges: _Gauges, model: str, targets: TargetsInForce) -> None:
    gauges.set(
        model,
        error_rate_target=targets.max_error_rate,
        reject_rate_target=targets.max_reject_rate,
        class_reject_rate_target=targets.max_class_reject_rates,
        class_error_rate_target=targets.max_class_error_rates,
        review_wait_target_seconds=targets.max_wait_seconds,
    )


def _set_flow(gauges: _Gauges, model: str, flow: window.Flow) -> None:
    gauges.set(
        model,
        audit_oldest_seconds=flow.oldest_audit_seconds,
        reviews_last_hour={"arrived": flow.arrivals, "resolved": flow.resolved, "withdrawn": flow.withdrawn},
        review_clear_seconds=workload.seconds_to_clear(flow),
    )


def _set_drift(gauges: _Gauges, model: str, both: Sequence[Drift]) -> None:
    signals: dict[str, float] = {}
    features: dict[str, float] = {}
    for drift in both:
        moved = {shifted.name: shifted.moved for shifted in (drift.confidence, drift.classes, drift.novel) if shifted}
        for signal, value in (moved | ({"features": bool(drift.moved)} if drift.features else {})).items():
            signals[signal] = max(signals.get(signal, 0), value)
        for shifted in drift.features:
            if shifted.moved:
                features[shifted.name] = max(features.get(shifted.name, 0), shifted.shift)
    gauges.set(model, drift=signals, feature_drift=features)
