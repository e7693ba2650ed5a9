"""One dataset as a picture, with its truth drawn over it."""

from typing import TYPE_CHECKING

import numpy as np

from scipro_agent.reports.overlay import Overlay, edges
from scipro_agent.scoring.truth import Answer
from scipro_agent.spectra.arrays import Array
from scipro_agent.suites.question import Problem
from scipro_agent.suites.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOUR_MAP = "inferno"
_TRUTH_COLOUR = "#00c8f0"  # It does not occur in the colour map.


def draw_spectrum(axes: "Axes", problem: Problem, truth: Answer) -> None:
    table = Table.from_csv(problem.datasets[problem.test])
    if table.columns is None:
        axes.plot(table.rows, table.values, color="0.25", linewidth=0.8)
    else:
        low, high = shade_limits(table.values)
        borders = edges(table.columns), edges(table.rows)
        axes.pcolorfast(*borders, table.values, cmap=COLOUR_MAP, vmin=low, vmax=high)
        axes.ticklabel_format(useOffset=False)
    across, up = axis_labels(table)
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(up, parse_math=False)
    # Freeze the limits, so that a wild answer cannot shrink the data to a dot.
    axes.set_xlim(axes.get_xlim())
    axes.set_ylim(axes.get_ylim())
    for x, y in Overlay.of(problem, table, truth).lines(truth):
        axes.plot(x, y, color=_TRUTH_COLOUR, linewidth=1.2)


def axis_labels(table: Table) -> tuple[str, str]:
    """Across, then upwards."""
    labels = table.row_label, table.column_label
    return labels if table.columns is None else labels[::-1]


def shade_limits(values: Array) -> tuple[float, float]:
    """The darkest and the brightest value. A few hot pixels must not darken all the rest."""
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [0.2, 99.8]) if known.size else (0, 1)
    if high == low:  # Nearly all pixels are alike, so the few others are the picture.
        high = known.max()
    return float(low), float(high if high > low else low + 1)
