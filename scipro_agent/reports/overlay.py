"""Where an answer lies in the picture of its dataset. Sheets and the page both draw these lines."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scipro_agent.datafiles.labels import TURNED_BINDING_ENERGY, bracketed
from scipro_agent.datafiles.table import Table
from scipro_agent.reports import frontier
from scipro_agent.scoring.truth import Answer, Numbers
from scipro_agent.spectra.arrays import Array
from scipro_agent.suites.catalog import QuestionType, kinds
from scipro_agent.suites.folders.plausibility import fits, scope_of
from scipro_agent.suites.question import Problem

COLOUR_MAP = "inferno"

Polyline = tuple[Array, Array]
"""Across, then upwards. A table's rows run upwards, and a curve's across."""


@dataclass(frozen=True, eq=False)
class Overlay:
    drawn_as: str
    """As `QuestionType.drawn_as`, but with "per_row" or "per_column" for a trace."""
    rows: Array
    columns: Array | None
    span: Array
    """The ends of a line that marks a place among the rows."""
    ridge: Array | None
    trace: Callable[[Answer], list[Polyline]] | None = None
    """A frontier type's own way to draw its answers."""

    @classmethod
    def of(cls, problem: Problem, table: Table, truth: Answer) -> "Overlay":
        drawn_as, columns = _drawn_as(problem, table, numbers_of(truth).tolist()), table.columns
        rows = table.rows.copy()  # A view would keep the whole table in memory.
        if columns is None:
            known = table.values[np.isfinite(table.values)]
            span = np.array([known.min(initial=np.inf), known.max(initial=-np.inf)])
            fits_a_curve = drawn_as in ("row_positions", "gap")
            return cls(drawn_as if fits_a_curve else "none", rows, None, span, None)
        band = _ridge(columns, table.values) if drawn_as in ("width", "slope") else None
        return cls(drawn_as, rows, columns, edges(columns)[[0, -1]], band)

    def lines(self, answer: Answer) -> list[Polyline]:
        """None, for an answer that has no place in the picture, as one of the wrong length."""
        if self.trace:
            return self.trace(answer)
        numbers = numbers_of(answer)
        numbers[~(np.abs(numbers) < 1e100)] = np.nan
        rows, columns, band = self.rows, self.columns, self.ridge
        match self.drawn_as:
            case "row_positions":
                return [self._at_row(number) for number in numbers]
            case "gap":
                return [self._at_row(number) for number in (*numbers, *-numbers)]
            case "column_positions":
                return [(np.full(2, number), edges(rows)[[0, -1]]) for number in numbers]
            case "per_row" if numbers.size == rows.size:
                return [(numbers, rows)]
            case "per_column" if columns is not None and numbers.size == columns.size:
                return [(columns, numbers)]
            case "width" if band is not None and numbers.size == rows.size:
                return [(band - numbers, rows), (band + numbers, rows)]
            case "slope" if band is not None and numbers.size == 1 and abs(numbers[0]) > 1e-100:
                return [_tangent(rows, band, numbers[0])]
        return []

    def _at_row(self, position: float) -> Polyline:
        ends = np.full(2, position)
        return (ends, self.span) if self.columns is None else (self.span, ends)


def picture_of(problem: Problem, truth: Answer) -> tuple[Table, Overlay]:
    """The data that a question asks about, and how answers lie over them."""
    if frontier.can_draw(problem):
        table, trace = frontier.picture(problem)
        assert table.columns is not None
        return table, Overlay(
            "parts", table.rows, table.columns, table.columns[[0, -1]], None, trace
        )
    table = Table.from_csv(problem.contents[f"{problem.test}.csv"].decode())
    if problem.quantity.form != "per_row":  # whose numbers follow the order of the rows
        table = _as_answered(table)
    return table, Overlay.of(problem, table, truth)


def _as_answered(table: Table) -> Table:
    """An axis that was turned to E − E_F is drawn as the binding energy that its answers are."""
    if table.row_label != TURNED_BINDING_ENERGY:
        return table
    return Table(
        "Binding energy (eV)",
        table.column_label,
        -table.rows[::-1],
        table.columns,
        table.values[::-1],
    )


def numbers_of(answer: Answer) -> Array:
    """The numbers of an answer's first quantity, in one row."""
    value = next(iter(answer.values()), []) if isinstance(answer, dict) else answer
    return np.array(value, dtype=float).ravel()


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


def edges(centres: Array) -> Array:
    """The borders of the pixels that have these centres."""
    if centres.size == 1:
        return np.asarray(centres[0] + np.array([-0.5, 0.5]))
    padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
    return np.asarray((padded[:-1] + padded[1:]) / 2)


def _drawn_as(problem: Problem, table: Table, truth: Numbers) -> str:
    if kind := kinds().get(problem.type):
        return problem.quantity.form if kind.drawn_as == "trace" else kind.drawn_as
    asked = problem.quantity
    kind = QuestionType("", problem.asks_for, asked.unit, asked.form, gamma=1, authors_gamma=1)
    if asked.form not in ("number", "set"):
        is_trace = asked.form.startswith("per_") and _is_trace(kind, table, truth)
        return asked.form if is_trace else "none"
    if (axis := scope_of(kind, table)) and fits(kind, table, truth):
        return "row_positions" if axis.label == table.row_label else "column_positions"
    return "none"


def _is_trace(kind: QuestionType, table: Table, truth: Numbers) -> bool:
    """Whether an array's values are places on the other axis, in its unit if it states one."""
    if table.columns is None:
        return False
    by_row = kind.form == "per_row"
    label, axis = (table.column_label, table.columns) if by_row else (table.row_label, table.rows)
    if bracketed(label) is None:
        return bool(axis[0] <= np.nanmedian(truth) <= axis[-1])
    return fits(kind, Table(label, "", axis, None, axis), truth)


def _tangent(rows: Array, band: Array, slope: float) -> Polyline:
    """A line of this slope over the upper half, laid through the band's top rows."""
    top = slice(-max(1, rows.size // 6), None)
    intercept = np.median(band[top] - rows[top] / slope)
    ends = np.array([rows[rows.size // 2], rows[-1]])
    return intercept + ends / slope, ends


def _ridge(columns: Array, values: Array) -> Array:
    """The momentum of the brightest connected path from the first row to the last.

    A width or a slope has no place of its own in the picture, so it is drawn along this.
    """
    from scipy.ndimage import gaussian_filter, gaussian_filter1d

    height, width = values.shape
    smooth = gaussian_filter(np.nan_to_num(values), (height / 100, width / 40), mode="nearest")
    smooth -= smooth.min(axis=1, keepdims=True)
    smooth /= np.maximum(smooth.max(axis=1, keepdims=True), 1e-300)
    path = _brightest_path(smooth, reach=max(2, 2 * width // height))
    margin = height - 1
    # An odd reflection continues the slope, so smoothing does not bend the two ends.
    extended = np.pad(columns[path], margin, mode="reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(extended, height / 30)[margin : margin + height])


def _brightest_path(brightness: Array, reach: int) -> list[int]:
    """By dynamic programming, moving at most `reach` columns from one row to the next."""
    from scipy.ndimage import maximum_filter1d

    totals = brightness.copy()
    for row in range(1, len(totals)):
        totals[row] += maximum_filter1d(totals[row - 1], 2 * reach + 1, mode="nearest")
    path = [int(totals[-1].argmax())]
    for total in totals[-2::-1]:
        start = max(0, path[-1] - reach)
        path.append(start + int(total[start : path[-1] + reach + 1].argmax()))
    return path[::-1]
