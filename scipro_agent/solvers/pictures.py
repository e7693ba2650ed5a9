"""A problem's datasets as the plots that a model sees in image mode."""

import io
import threading

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import AutoMinorLocator, MaxNLocator

from scipro_agent.datafiles.table import Table
from scipro_agent.providers.protocol import Part
from scipro_agent.suites.question import Problem

# 1,000 by 750 pixels, which no provider scales down.
_INCHES, _DOTS_PER_INCH = (8, 6), 125
# Matplotlib's fonts and settings are shared by all threads.
_drawing = threading.Lock()


def pictures(problem: Problem) -> list[Part]:
    """Each dataset's name, and then its plot as PNG."""
    from matplotlib.style import context

    parts: list[Part] = []
    # The user's matplotlibrc must not change what is asked.
    with _drawing, context("default"):
        for name, text in problem.datasets.items():
            parts += [f"Dataset {name}", _plot(f"Dataset {name}", Table.from_csv(text))]
    return parts


def _plot(title: str, table: Table) -> bytes:
    figure = Figure(figsize=_INCHES, dpi=_DOTS_PER_INCH)
    axes = figure.add_axes((0.12, 0.1, 0.85, 0.84))
    if table.columns is None:
        axes.plot(table.rows, table.values, color="black", linewidth=1)
        axes.grid(alpha=0.3)
        across, up = table.row_label, table.column_label
    else:
        shown = np.ma.masked_invalid(table.values)
        mesh = axes.pcolormesh(table.columns, table.rows, shown, shading="nearest", cmap="viridis")
        figure.colorbar(mesh, ax=axes, label="Intensity", fraction=0.1, pad=0.03)
        across, up = table.column_label, table.row_label
    axes.set_title(title, parse_math=False)
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(up, parse_math=False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
        axis.set_minor_locator(AutoMinorLocator())
    axes.ticklabel_format(useOffset=False)
    figure.savefig(png := io.BytesIO(), format="png", metadata={"Software": None})
    return png.getvalue()
