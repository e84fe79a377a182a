"""Line charts with confidence bands."""

import io
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from maproom.v1.inference_pb2 import Estimate

FORMATS = (".svg", ".png", ".pdf")
_COLOURS = ("#1d5f8a", "#d9480f", "#2b7a3d", "#6d3b87", "#8a6d00", "#4d5966", "#c2255c", "#0b7285")
_MARKERS = ("o", "s", "^", "D", "v", "<", ">", "P")
_LINE_STYLES = ("-", "--", "-.")
# User-supplied labels are not parsed as math, and equal data give identical files.
_STYLE = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "maproom"}
_MAX_MARKERS = 15
_GRID_COLUMN_COUNT = 3


class Series(NamedTuple):
    """One line of a chart: its legend label, and an estimate for each x value."""

    name: str
    x: Sequence[float]
    y: Sequence[Estimate]


def render_chart(
    lines: Sequence[Series],
    x_label: str,
    y_label: str,
    suffix: str = ".svg",
    x_is_share: bool = False,
    y_is_share: bool = True,
) -> bytes:
    """Return a line chart as the content of a file of type `suffix`.

    Lines differ in marker and dash pattern as well as colour. `x_is_share` and `y_is_share` format
    an axis as percentages.
    """
    import matplotlib  # imported lazily, because it takes half a second
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(7.2, 4), layout="constrained")
        axes = figure.subplots()
        style_cycles = map(itertools.cycle, (_COLOURS, _MARKERS, _LINE_STYLES))
        for series, colour, marker, line_style in zip(lines, *style_cycles, strict=False):
            axes.plot(
                series.x,
                [estimate.value for estimate in series.y],
                marker + line_style,
                color=colour,
                markersize=4,
                markevery=max(len(series.x) // _MAX_MARKERS, 1),
                label=series.name,
            )
            lows = [estimate.low for estimate in series.y]
            highs = [estimate.high for estimate in series.y]
            axes.fill_between(series.x, lows, highs, color=colour, alpha=0.15, linewidth=0)
        axes.set(xlabel=x_label, ylabel=y_label)
        if y_is_share:
            axes.set_ylim(-0.02, 1.02)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        if x_is_share:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(color="#e6eaee")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        metadata = {"Date": None, "Creator": None} if suffix == ".svg" else None
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix[1:], dpi=150, metadata=metadata)
    return buffer.getvalue()


def render_chart_grid(lines: Sequence[Series], x_label: str) -> bytes:
    """Return an SVG file with a small chart for each of `lines`, titled with its name."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    row_count = math.ceil(len(lines) / _GRID_COLUMN_COUNT)
    with matplotlib.rc_context(_STYLE | {"font.size": 8}):  # type: ignore[arg-type]
        height = 1.6 * row_count + 0.5
        figure = Figure(figsize=(7.2, height))
        # Fixed margins, since a constrained layout of a dozen charts takes seconds.
        figure.subplots_adjust(0.08, 0.5 / height, 0.98, 1 - 0.25 / height, 0.4, 0.55)
        for index, series in enumerate(lines):
            axes = figure.add_subplot(row_count, _GRID_COLUMN_COUNT, index + 1)
            values = [estimate.value for estimate in series.y]
            axes.plot(series.x, values, ".-", color=_COLOURS[0], linewidth=1, markersize=2)
            axes.set_title(series.name)
            axes.locator_params(nbins=3)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.spines[["top", "right"]].set_visible(False)
        figure.supxlabel(x_label)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
