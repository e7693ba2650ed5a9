"""Where an answer lies in the picture of its dataset. Sheets and the page both draw these lines."""

import re
from dataclasses import dataclass

import numpy as np

from scipro_agent.reports.ridge import ridge
from scipro_agent.scoring.truth import Answer
from scipro_agent.spectra.arrays import Array
from scipro_agent.suites.catalog import kinds
from scipro_agent.suites.folders.plausibility import fits, scope_of
from scipro_agent.suites.folders.units import bracketed
from scipro_agent.suites.question import Problem
from scipro_agent.suites.question_type import QuestionType
from scipro_agent.suites.table import Table

Line = tuple[Array, Array]
"""Across, then upwards. A table's rows run upwards, and a curve's across."""

_REQUEST = re.compile(r"State the (.*) of Dataset")


@dataclass(frozen=True, eq=False)
class Overlay:
    drawn_as: str
    """As `QuestionType.drawn_as`, but with "per_row" or "per_column" for a trace."""
    rows: Array
    columns: Array | None
    span: Array
    """The ends of a line that marks a place among the rows."""
    ridge: Array | None

    @classmethod
    def of(cls, problem: Problem, table: Table, truth: Answer) -> "Overlay":
        drawn_as, columns = _drawn_as(problem, table, truth), table.columns
        rows = table.rows.copy()  # A view would keep the whole table in memory.
        if columns is None:
            known = table.values[np.isfinite(table.values)]
            span = np.array([known.min(initial=np.inf), known.max(initial=-np.inf)])
            fits_a_curve = drawn_as in ("row_positions", "gap")
            return cls(drawn_as if fits_a_curve else "none", rows, None, span, None)
        band = ridge(columns, table.values) if drawn_as in ("width", "slope") else None
        return cls(drawn_as, rows, columns, edges(columns)[[0, -1]], band)

    def lines(self, answer: Answer) -> list[Line]:
        """None, for an answer that has no place in the picture, as one of the wrong length."""
        numbers = np.ravel(answer).astype(float)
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

    def _at_row(self, position: float) -> Line:
        ends = np.full(2, position)
        return (ends, self.span) if self.columns is None else (self.span, ends)


def edges(centres: Array) -> Array:
    """The borders of the pixels that have these centres."""
    if centres.size == 1:
        return np.asarray(centres[0] + np.array([-0.5, 0.5]))
    padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
    return np.asarray((padded[:-1] + padded[1:]) / 2)


def _drawn_as(problem: Problem, table: Table, truth: Answer) -> str:
    if kind := kinds().get(problem.type):
        return problem.quantity.form if kind.drawn_as == "trace" else kind.drawn_as
    # A store keeps no QuestionType, so a user's own is made again from the statement.
    *_, quantity = problem.statement, *_REQUEST.findall(problem.statement)
    kind = QuestionType(
        "", quantity, problem.quantity.unit, problem.quantity.form, gamma=1, authors_gamma=1
    )
    if problem.quantity.form not in ("number", "set"):
        return problem.quantity.form if _is_trace(kind, table, truth) else "none"
    if (axis := scope_of(kind, table)) and fits(kind, table, truth):
        return "row_positions" if axis.label == table.row_label else "column_positions"
    return "none"


def _is_trace(kind: QuestionType, table: Table, truth: Answer) -> bool:
    """Whether an array's values are places on the other axis, in its unit if it states one."""
    if table.columns is None:
        return False
    by_row = kind.form == "per_row"
    label, axis = (table.column_label, table.columns) if by_row else (table.row_label, table.rows)
    if bracketed(label) is None:
        return bool(axis[0] <= np.nanmedian(truth) <= axis[-1])
    return fits(kind, Table(label, "", axis, None, axis), truth)


def _tangent(rows: Array, band: Array, slope: float) -> Line:
    """A line of this slope over the upper half, laid through the band's top rows."""
    top = slice(-max(1, rows.size // 6), None)
    intercept = np.median(band[top] - rows[top] / slope)
    ends = np.array([rows[rows.size // 2], rows[-1]])
    return intercept + ends / slope, ends
