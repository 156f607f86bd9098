"""Figures on the queue, and on how well its reviewers agree."""

from demur.quality.rates import count, ratio
from demur.quality.shapes import Agreement, QueueFigures
from demur.quality.window import Flow, Window
from demur.stats.intervals import Weighed, share


def queue_figures(window: Window, flow: Flow) -> QueueFigures:
    return QueueFigures(
        pending=flow.depth.open,
        escalated=flow.depth.escalated,
        overdue=flow.depth.overdue,
        oldest_seconds=flow.depth.oldest_seconds,
        arrivals=count(window.traffic, "reviews", "audits"),
        verdicts=_of_all(window, "verdicts"),
        resolved=_of_all(window, "resolved"),
        withdrawn=_of_all(window, "withdrawn"),
        seconds_to_clear=seconds_to_clear(flow),
    )


def seconds_to_clear(flow: Flow) -> float | None:
    return ratio(flow.depth.open * flow.working_seconds, flow.resolved) if flow.depth.open else 0.0


def agreement(window: Window) -> Agreement | None:
    pairs, agreed = _of_all(window, "pairs") // 2, _of_all(window, "agreed") // 2  # each counts for both reviewers
    found = share(Weighed.of(1, agreed), Weighed.of(1, pairs - agreed))
    return Agreement(**vars(found), pairs=pairs) if found else None


def _of_all(window: Window, name: str) -> int:
    return round(sum(sums[name] for sums in window.work.values()))
