"""One dataset as a picture, with the truth and perhaps a solver's answer drawn over it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from scipro_agent.reports.ridge import ridge
from scipro_agent.scoring.lorentzian import Answer
from scipro_agent.spectra.arrays import Array
from scipro_agent.suites.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Neither colour occurs in the colour map, and the dashes part them in grey too.
_TRUTH = {"color": "#00c8f0", "linewidth": 1.2}
_ANSWER = {"color": "#2fd157", "linewidth": 1.2, "linestyle": "--"}

Line = tuple[Array, Array]


def draw_spectrum(
    axes: "Axes", table: Table, drawn_as: str, truth: Answer, answer: Answer | None = None
) -> None:
    """Draw `table` on `axes`. `drawn_as` is `Kind.drawn_as`.

    The first line of each overlay is labelled "truth" or "answer", ready for a legend. An answer
    that has no place in the picture, such as one of the wrong length, is left out.
    """
    if table.columns is None:
        _draw_curve(axes, table)
    else:
        _draw_image(axes, table, table.columns)
    # Freeze the limits, so that a wild answer cannot shrink the data to a dot.
    axes.set_xlim(axes.get_xlim())
    axes.set_ylim(axes.get_ylim())
    if drawn_as == "none":
        drawn_as = _inferred(table, np.ravel(truth))
    for label, numbers, style in (("truth", truth, _TRUTH), ("answer", answer, _ANSWER)):
        if numbers is not None:
            lines = _overlay(table, drawn_as, np.ravel(numbers).astype(float))
            _draw_lines(axes, lines, label, style)


def _draw_curve(axes: "Axes", table: Table) -> None:
    axes.plot(table.rows, table.values, color="0.25", linewidth=0.8)
    axes.set_xlabel(table.row_label, parse_math=False)
    axes.set_ylabel(table.column_label, parse_math=False)


def _draw_image(axes: "Axes", table: Table, columns: Array) -> None:
    finite = table.values[np.isfinite(table.values)]
    # A few hot pixels must not darken all the rest.
    low, high = np.percentile(finite, [0.2, 99.8]) if finite.size else (0, 1)
    axes.pcolorfast(
        _edges(columns),
        _edges(table.rows),
        table.values,
        cmap="inferno",
        vmin=low,
        vmax=high if high > low else None,
    )
    axes.set_xlabel(table.column_label, parse_math=False)
    axes.set_ylabel(table.row_label, parse_math=False)
    axes.ticklabel_format(useOffset=False)


def _edges(centres: Array) -> Array:
    if centres.size == 1:
        return np.asarray(centres[0] + np.array([-0.5, 0.5]))
    padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
    return np.asarray((padded[:-1] + padded[1:]) / 2)


def _inferred(table: Table, truth: Array) -> str:
    """A user's own array is a trace if it has a value for each point of one axis, and they lie on
    the other. One number may be anything that happens to lie on an axis, so it is not drawn."""
    if table.columns is not None and truth.size > 3:
        for along, other in ((table.rows, table.columns), (table.columns, table.rows)):
            if truth.size == along.size and _inside(truth, other) > truth.size / 2:
                return "trace"
    return "none"


def _inside(numbers: Array, axis: Array) -> int:
    return int(np.sum((numbers >= axis[0]) & (numbers <= axis[-1])))


def _overlay(table: Table, drawn_as: str, numbers: Array) -> list[Line]:
    numbers = np.where(np.abs(numbers) < 1e100, numbers, np.nan)
    if drawn_as == "gap":
        drawn_as, numbers = "row_positions", np.concatenate([numbers, -numbers])
    rows, columns = table.rows, table.columns
    if columns is None:
        finite = table.values[np.isfinite(table.values)]
        span = np.array([finite.min(initial=np.inf), finite.max(initial=-np.inf)])
        return [(np.full(2, x), span) for x in numbers if drawn_as == "row_positions"]
    match drawn_as:
        case "row_positions":
            return [(_edges(columns)[[0, -1]], np.full(2, y)) for y in numbers]
        case "column_positions":
            return [(np.full(2, x), _edges(rows)[[0, -1]]) for x in numbers]
        case "trace":
            return _trace(rows, columns, numbers)
        case "width" if numbers.size == rows.size:
            centre = ridge(columns, table.values)
            return [(centre - numbers, rows), (centre + numbers, rows)]
        case "slope" if numbers.size == 1 and abs(numbers[0]) > 1e-100:
            return [_tangent(rows, ridge(columns, table.values), numbers[0])]
    return []


def _trace(rows: Array, columns: Array, numbers: Array) -> list[Line]:
    """Momenta by row, or energies by column. On a square grid, whichever lies inside."""
    by_row, by_column = numbers.size == rows.size, numbers.size == columns.size
    if by_row and not (by_column and _inside(numbers, rows) > _inside(numbers, columns)):
        return [(numbers, rows)]
    return [(columns, numbers)] if by_column else []


def _tangent(rows: Array, centre: Array, slope: float) -> Line:
    """A line of this slope over the upper half, laid through the band's top rows."""
    top = slice(-max(1, rows.size // 6), None)
    intercept = np.median(centre[top] - rows[top] / slope)
    ends = np.array([rows[rows.size // 2], rows[-1]])
    return intercept + ends / slope, ends


def _draw_lines(axes: "Axes", lines: list[Line], label: str, style: dict[str, Any]) -> None:
    for index, (x, y) in enumerate(lines):
        axes.plot(x, y, label=None if index else label, **style)
