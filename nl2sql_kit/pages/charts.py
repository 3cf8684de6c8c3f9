"""Charts as SVG text."""

import io
from collections.abc import Mapping, Sequence
from itertools import cycle
from statistics import fmean
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_BLUE, _GREY = "#2f6fde", "#8a94a6"
_CURVE_COLOURS = (_GREY, _BLUE, "#e8833a", "#2e9e6b")
# Labels are users' text, never formulas; fixed ids make equal charts equal files.
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "nl2sql-kit",
    "font.family": "sans-serif",
}


class Estimate(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    supported: bool = True  # grey if not


def interval_chart(estimates: Sequence[Estimate], axis: str, *, zero_line: bool = False) -> str:
    """One row per estimate, in percent, with its interval."""
    with matplotlib.rc_context(_STYLE):
        axes = _axes(1.0 + 0.36 * len(estimates), axis)
        for row, (_, value, low, high, supported) in enumerate(estimates):
            colour = _BLUE if supported else _GREY
            axes.plot([100 * low, 100 * high], [row, row], color=colour, linewidth=2)
            axes.plot(100 * value, row, "o", color=colour)
        axes.set_yticks(range(len(estimates)), [estimate.label for estimate in estimates])
        axes.set_ylim(len(estimates) - 0.5, -0.5)
        if zero_line:
            axes.axvline(0, color="black", linewidth=0.8)
        return _svg(axes)


def bar_chart(counts: Mapping[str, float], axis: str) -> str:
    with matplotlib.rc_context(_STYLE):
        axes = _axes(1.0 + 0.36 * len(counts), axis)
        axes.bar_label(
            axes.barh(list(counts), [round(count, 2) for count in counts.values()], color=_BLUE),
            fmt="{:,.10g}",
            padding=3,
        )
        axes.invert_yaxis()
        axes.locator_params(axis="x", integer=True)
        return _svg(axes)


def line_chart(points: Sequence[tuple[float, float]], across: str, up: str) -> str:
    """Shares, drawn in percent."""
    with matplotlib.rc_context(_STYLE):
        axes = _axes(3.2, across)
        axes.plot([100 * x for x, _ in points], [100 * y for _, y in points], color=_BLUE)
        axes.set_ylabel(up)
        axes.grid(axis="y", color="#e6e9ef")
        return _svg(axes)


def curves_chart(curves: Mapping[str, Mapping[int, Sequence[float]]], across: str, up: str) -> str:
    """For each named curve, the shares measured at each count: their mean as a line, and their range as a band."""
    with matplotlib.rc_context(_STYLE):
        axes = _axes(3.6, across)
        for (name, points), colour in zip(curves.items(), cycle(_CURVE_COLOURS), strict=False):
            counts, percents = list(points), [[100 * share for share in shares] for shares in points.values()]
            axes.plot(counts, list(map(fmean, percents)), "o-", color=colour, label=name)
            axes.fill_between(counts, list(map(min, percents)), list(map(max, percents)), color=colour, alpha=0.12)
        axes.set_ylabel(up)
        axes.locator_params(axis="x", integer=True)
        axes.legend(frameon=False)
        return _svg(axes)


def _axes(height: float, label: str) -> Axes:
    axes = Figure(figsize=(6.5, height)).subplots()
    axes.set_xlabel(label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color="#e6e9ef")
    axes.set_axisbelow(True)
    return axes


def _svg(axes: Axes) -> str:
    stream = io.StringIO()
    assert isinstance(axes.figure, Figure)
    # A tight box grows round the labels, however long they are.
    axes.figure.savefig(stream, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})
    return stream.getvalue()
