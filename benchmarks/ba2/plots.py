"""The BA2 experiment's plots in docs/figures."""

from pathlib import Path

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.ba2 import methods
from benchmarks.ba2.folds import POSITIVE

_STYLES = {
    methods.EXACT: ("#1f5fa8", "o", "-"),
    methods.WALK: ("#56b4e9", "s", "-"),
    methods.GUARANTEED: ("#1f5fa8", ".", ":"),
    methods.BA: ("#c4500a", "^", "-"),
    methods.BALANCED_BA: ("#e69f00", "v", "-"),
    methods.CHOW: ("#00875f", "D", "--"),
    methods.RO_SVM: ("#80868f", "x", "--"),
    methods.RO_TWSVM: ("#b0569b", "+", "--"),
}


def against_bound(means: pl.DataFrame, path: Path) -> None:
    """For equal bounds on both classes: a column of plots per data set."""
    figure = Figure(figsize=(12, 8.4), layout="constrained")
    measures = {"auc": "AUC of the accepted rows", "rpr": "Positives rejected", "rnr": "Negatives rejected"}
    equal = means.filter(pl.col("negatives") == pl.col("positives")).sort("positives")
    for column, name in zip(figure.subplots(3, len(POSITIVE), sharex=True).T, POSITIVE, strict=True):
        for axes, (measure, title) in zip(column, measures.items(), strict=True):
            for method, (color, marker, line) in _STYLES.items():
                points = equal.filter(data=name, method=method)
                axes.plot(points["positives"], points[measure], line, color=color, marker=marker, ms=4, label=method)
            if measure != "auc":
                axes.plot(points["positives"], points["positives"], color="black", linewidth=0.8, label="the bound")
                axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
            axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
            _plain(axes, title if name == next(iter(POSITIVE)) else "")
        column[0].set_title(name)
        column[-1].set_xlabel("Bound on each class")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=9, frameon=False, fontsize=9)
    figure.savefig(path, dpi=100, metadata={"Software": None})


def costs(means: pl.DataFrame, path: Path) -> None:
    """Each method's mean cost as a share of RO-TWSVM's."""
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    models, compared = (means[key].unique(maintain_order=True).to_list() for key in ("costs", "method"))
    compared.remove(methods.RO_TWSVM)
    for axes, name in zip(figure.subplots(1, len(POSITIVE), sharey=True), POSITIVE, strict=True):
        rival = means.filter(data=name, method=methods.RO_TWSVM)["cost"]
        axes.axvline(1, color="black", linewidth=0.8, label=methods.RO_TWSVM)
        for i, method in enumerate(compared):
            color, marker, _ = _STYLES[method]
            places = [k + (i - 2) * 0.13 for k in range(len(models))]
            shares = means.filter(data=name, method=method)["cost"] / rival
            axes.plot(shares, places, marker, color=color, label=method)
        axes.set(title=name, xlabel="Cost ÷ RO-TWSVM's", xscale="log", ylim=(len(models) - 0.5, -0.5))
        low, high = axes.get_xlim()
        ticks = [tick for tick in (0.5, 1, 1.5, 2, 3, 5, 10, 20) if low <= tick <= high]
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.set_yticks(range(len(models)), models)
        _plain(axes, "")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False, fontsize=9)
    figure.savefig(path, dpi=100, metadata={"Software": None})


def _plain(axes: Axes, title: str) -> None:
    axes.set_ylabel(title)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e8eb")
