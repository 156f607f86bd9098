"""Plots as inline SVG, in one style."""

import io
import re
import warnings

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from demur_training.messages import printable

BLUE, ORANGE, GREY = "#1f5fa8", "#c4500a", "#80868f"
_LONGEST_LABEL = 14


def new_axes(x: str, y: str, percent: bool = True) -> Axes:
    axes = Figure(figsize=(5.2, 4.1), layout="constrained").add_subplot(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e8eb")
    axes.set_axisbelow(True)
    for axis in (axes.xaxis, axes.yaxis) if percent else ():
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.4g}%"))
    return axes


def as_label(name: str) -> str:
    """A user's name for a legend: short, and not read as a formula."""
    short = name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"
    return f"“{printable(short)}”".replace("$", r"\$")


def as_svg(axes: Axes, title: str) -> str:
    # Above the plot, where it hides nothing and its markers cannot be taken for data.
    axes.figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9, columnspacing=1.2)
    text = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": title}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        axes.figure.canvas.print_figure(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    # Inside HTML it needs no prologue or namespaces, and its group ids would repeat from plot to plot.
    opening = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', text.getvalue())
    assert opening is not None
    body = re.sub(r'<g id="[^"]*"', "<g", text.getvalue()[opening.end() :])
    return f'<svg role="img" aria-label="{title}" {opening[1]}>{body}'
