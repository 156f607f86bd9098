"""Our versions of the paper's Figures 1 and 2: the mean risk, with a band of one standard error."""

from pathlib import Path

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.ni2019 import synthetic

_STYLES = {
    "CE": ("#1f5fa8", "o"),
    "OVA+log": ("#2a8a5b", "s"),
    "OVA+hin": ("#80868f", "D"),
    "APC+log": ("#8a4fb0", "P"),
    "MPC+log": ("#c4500a", "^"),
    "MPC+log+acc": ("#c4500a", "^"),
    "MPC+log+rej": ("#8a4fb0", "v"),
}


def _lines(axes: Axes, results: pl.DataFrame, along: str) -> None:
    for (method,), rows in results.group_by("method", maintain_order=True):
        error = (pl.col("risk").std() / pl.len().sqrt()).fill_null(0)
        x, risk, error = rows.group_by(along).agg(pl.col("risk").mean(), error=error).sort(along).get_columns()
        colour, marker = _STYLES[method]
        axes.plot(x, risk, color=colour, marker=marker, markersize=4, label=method)
        axes.fill_between(x, risk - error, risk + error, color=colour, alpha=0.15, linewidth=0)
    axes.spines[["top", "right"]].set_visible(False)


def risk_against_size(results: pl.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for axes, cost in zip(figure.subplots(1, len(synthetic.COSTS)), synthetic.COSTS, strict=True):
        _lines(axes, results.filter(cost=cost), "size")
        axes.axhline(synthetic.bayes(cost)["risk"], color="black", linestyle="--", linewidth=1, label="Bayes risk")
        axes.set(title=f"c = {cost}", xscale="log", xlabel="Training rows")
    figure.axes[0].set_ylabel("0-1-c risk")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, dpi=100)


def risk_against_cost(results: pl.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(10, 6), layout="constrained")
    *panels, spare = figure.subplots(2, 3).flat
    for axes, ((name,), rows) in zip(panels, results.group_by("set", maintain_order=True), strict=True):
        _lines(axes, rows, "cost")
        axes.set(title=name, xlabel="Cost of rejecting, c", ylabel="0-1-c risk", xticks=[0.1, 0.2, 0.3, 0.4])
    spare.set_axis_off()
    spare.legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.savefig(path, dpi=100)
