"""The pictures of a simulation. Each runs along the table's rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from demur.arrays import Floats, Ints
from demur.rejection.rules import BandRule
from demur.rounding import percent
from demur_training.pages.plotting import BLUE, GREY, ORANGE, as_label, as_svg, new_axes
from demur_training.simulating.playing import Played
from demur_training.simulating.simulation import Simulation

_MOST_POINTS = 500
_PARTS = 40
_MOST_THRESHOLDS = 8


def pictures(simulation: Simulation) -> list[tuple[str, str, str]]:
    """Each one's title, caption and SVG."""
    runs = [("fixed thresholds", simulation.fixed, GREY if simulation.control else BLUE)]
    if simulation.control:
        runs.append(("live control", simulation.played, BLUE))
    if simulation.unlearnt:
        runs = [("without learning", simulation.unlearnt, GREY), ("with learning", simulation.played, BLUE)]
    drawn = [_excess(simulation, runs)] if simulation.policy.cost is None else []
    drawn += [_people(simulation, runs), _errors(simulation, runs)]
    drawn += [_thresholds(simulation.played, simulation.evaluation.classes)] if simulation.control else []
    return [(title, caption, as_svg(axes, title)) for title, caption, axes in drawn]


Runs = list[tuple[str, Played, str]]
Picture = tuple[str, str, Axes]


def _excess(simulation: Simulation, runs: Runs) -> Picture:
    axes, played = _along_rows("Cases above the bound", simulation.played), simulation.played
    rows = np.unique(np.linspace(0, len(played.truth) - 1, _MOST_POINTS).astype(int))
    for name, run, color in runs:
        excess = simulation.excess(run)
        assert excess is not None
        axes.plot(rows + 1, excess[rows], color=color, label=name)
    if allowances := [(step.end, step.allowance.max()) for step in played.steps if step.allowance is not None]:
        axes.plot(
            *zip(*allowances[:: len(allowances) // _MOST_POINTS + 1], strict=True), color=ORANGE, label="allowance"
        )
    axes.axhline(0, color="black", linewidth=0.6)
    caption = "The running count, less what the bound allows. At or below zero, the bound is kept exactly."
    if allowances and simulation.pace.delay:
        caption += " The allowance is higher while labels are awaited."
    return "Against the bound", caption, axes


def _people(simulation: Simulation, runs: Runs) -> Picture:
    axes = _along_rows("Sent to people", runs[0][1], shares=True)
    for name, run, color in runs:
        axes.stairs(
            *_by_part(~run.accepted | run.audited, np.ones(len(run.truth))), baseline=None, color=color, label=name
        )
    if rows := [run.promoted_at_row for run in simulation.runs or () if run.promoted_at_row is not None]:
        axes.plot(rows, np.zeros(len(rows)), "^", color=ORANGE, markersize=5, clip_on=False, label="a promotion")
    axes.set_ylim(bottom=0)
    return "Work for people", "Rejected and audited cases, as a share of all.", axes


def _errors(simulation: Simulation, runs: Runs) -> Picture:
    axes = _along_rows("Wrong among accepted", simulation.played, shares=True)
    for name, run, color in runs:
        axes.stairs(*_by_part(run.wrong, run.accepted), baseline=None, color=color, label=name)
    if (bound := simulation.policy.max_error_rate) is not None:
        axes.axhline(bound, linestyle="--", color=ORANGE, label=f"bound, {percent(bound)}")
    axes.set_ylim(bottom=0)
    return "Errors", "The rate in each part. A promise is about the running total, so a part may lie above it.", axes


def _thresholds(played: Played, classes: tuple[str, ...]) -> Picture:
    axes, steps = _along_rows("Threshold", played), [step for step in played.steps if step.state]
    steps = steps[:: len(steps) // _MOST_POINTS + 1]
    described = [[value for key, value in step.rule.describe().items() if key != "kind"] for step in steps]
    values = np.array([np.array(each, float).ravel()[:_MOST_THRESHOLDS] for each in described])
    finite = np.append(values[np.isfinite(values)], 0)
    edge = 0.05 * np.ptp(finite) or 1
    values = values.clip(finite.min() - edge, finite.max() + edge)
    labels = ["threshold"] if values.shape[1] == 1 else [f"class {as_label(name)}" for name in classes]
    for course, label in zip(values.T, labels, strict=False):
        axes.plot([step.end for step in steps], course, linewidth=1, label=label)
    caption = "In log-odds. A line at the very top or bottom stands for no limit."
    if isinstance(steps[-1].rule, BandRule):
        caption += " Rows between the two lines are rejected."
    return "Thresholds", caption, axes


def _along_rows(what: str, played: Played, shares: bool = False) -> Axes:
    axes = new_axes("Rows so far", what, percent=shares)
    axes.set_xlim(0, len(played.truth))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return axes


def _by_part(counted: np.ndarray, base: np.ndarray) -> tuple[Floats, Ints]:
    edges = np.unique(np.linspace(0, len(counted), min(_PARTS, len(counted) // 100 + 1) + 1).astype(int))
    counts, bases = (np.add.reduceat(each.astype(float), edges[:-1]) for each in (counted, base))
    return np.divide(counts, bases, out=np.full(len(counts), np.nan), where=bases > 0), edges
