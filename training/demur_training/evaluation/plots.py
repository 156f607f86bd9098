"""The report's plots, as inline SVG. They contain no user text: class names appear only in the captions."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from demur.arrays import Floats
from demur_training.evaluation.curves import Reliability, RiskCoverage
from demur_training.evaluation.intervals import interval
from demur_training.pages.plotting import BLUE, GREY, ORANGE, as_svg, new_axes

Point = tuple[float, float]
Line = tuple[Floats, Floats]

_MOST_POINTS = 600


def risk_coverage(curve: RiskCoverage, chosen: Point | None) -> str:
    axes = new_axes("Accepted (coverage)", "Wrong among accepted")
    axes.plot(*_thinned(curve.coverage, curve.error_rate), color=BLUE, label="most certain first")
    if chosen:
        axes.plot(*chosen, "o", color=ORANGE, label="this policy", clip_on=False, zorder=3)
    # The first few rows make a spike that would flatten the rest.
    highest = max(curve.error_rate[len(curve.error_rate) // 20 :].max(), chosen[1] if chosen else 0, 0.001)
    axes.set(xlim=(0, 1), ylim=(0, min(1.2 * highest, 1.02)))
    return as_svg(axes, "Risk–coverage curve")


def risk_against_cost(costs: Floats, risks: Floats, error_rate: float, chosen: Point | None) -> str:
    axes = new_axes("Cost of a review, c", "Mean cost per item (0-1-c risk)", percent=False)
    axes.plot(costs, risks, color=BLUE, label="reject by cost")
    axes.plot(costs, costs, ":", color=GREY, label="review everything")
    axes.axhline(error_rate, linestyle="--", color=GREY, label="review nothing")
    if chosen:
        axes.plot(*chosen, "o", color=ORANGE, label="this policy", clip_on=False, zorder=3)
    axes.set(xlim=(0, costs[-1]), ylim=(0, 1.2 * max(error_rate, risks.max(), chosen[1] if chosen else 0, 0.001)))
    return as_svg(axes, "Risk against the cost of a review")


def reliability(bins: Reliability) -> str:
    axes = new_axes("Confidence", "Right")
    right = bins.right / bins.rows
    low, high = np.array([interval(k, n) for k, n in zip(bins.right.tolist(), bins.rows.tolist(), strict=True)]).T
    axes.plot([0, 1], [0, 1], "--", color=GREY, label="perfect calibration")
    axes.vlines(bins.confidence, low, high, color=BLUE, alpha=0.4, label="95% interval")
    axes.plot(bins.confidence, right, "o", color=BLUE, label="observed", clip_on=False)
    left = max(np.floor(10 * bins.confidence.min() - 0.2) / 10, 0)
    axes.set(xlim=(left, 1), ylim=(max(min(left, low.min() - 0.02), 0), 1))
    return as_svg(axes, "Reliability diagram")


def roc_with_band(curve: Line, points: Sequence[Point]) -> str:
    axes = _roc_axes()
    axes.plot(*_thinned(*curve), color=BLUE, label="ROC curve", clip_on=False)
    if points:
        (x1, y1), (x2, y2) = points
        axes.fill([x2, x1, x1, x2], [y2, y2, y1, y1], color=ORANGE, alpha=0.15, linewidth=0, label="rejected")
        axes.plot(x1, y1, "s", color=ORANGE, label="x₁: lower threshold", clip_on=False, zorder=3)
        axes.plot(x2, y2, "o", color=ORANGE, label="x₂: upper threshold", clip_on=False, zorder=3)
    return as_svg(axes, "ROC curve")


def roc_of_each_class(weakest_first: Sequence[Line]) -> str:
    axes = _roc_axes()
    for i, curve in enumerate(weakest_first):
        label = {0: "weakest class", 1: "other classes"}.get(i)
        color, width = (BLUE, 0.8) if i else (ORANGE, 1.8)
        axes.plot(*_thinned(*curve), color=color, linewidth=width, label=label, zorder=3 - bool(i), clip_on=False)
    return as_svg(axes, "ROC curve of each class against the rest")


def _roc_axes() -> Axes:
    axes = new_axes("False positive rate", "True positive rate")
    axes.plot([0, 1], [0, 1], "--", color=GREY, label="guessing")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    return axes


def _thinned(x: Floats, y: Floats) -> Line:
    """Points evenly spaced along the line, so that steep parts keep their shape."""
    length = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    along = length.searchsorted(np.linspace(0, length[-1], _MOST_POINTS)).clip(0, len(x) - 1)
    kept = np.union1d(along, np.linspace(0, len(x) - 1, _MOST_POINTS).astype(np.int64))
    return x[kept], y[kept]
