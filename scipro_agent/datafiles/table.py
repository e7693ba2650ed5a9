"""A dataset as numbers, and its clean CSV form."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

Indices = NDArray[np.intp]

_BLOCK = 20_000
"""Cells written at a time, which keeps Python's boxed numbers few."""


@dataclass(frozen=True, eq=False)
class Table:
    """A two-dimensional table or, without `columns`, a curve. In the clean form its axes ascend.

    A curve's `values` are one-dimensional, and its `column_label` names them.
    """

    row_label: str
    column_label: str
    rows: NDArray[np.float64]
    columns: NDArray[np.float64] | None
    values: NDArray[np.float64]

    def taken(self, rows: Indices, columns: Indices | None) -> "Table":
        """These rows and columns, in this order."""
        down = _as_slice(rows)
        table = replace(self, rows=self.rows[down], values=self.values[down])
        if self.columns is None or columns is None:
            return table
        across = _as_slice(columns)
        return replace(table, columns=self.columns[across], values=table.values[:, across])

    def transposed(self) -> "Table":
        assert self.columns is not None
        return Table(self.column_label, self.row_label, self.columns, self.rows, self.values.T)

    def describe(self) -> str:
        """Its shape and axes, for a person to compare with what they meant."""

        def axis(label: str, values: NDArray[np.float64]) -> str:
            return f'"{label}" from {values[0]:g} to {values[-1]:g}'

        rows, missing = axis(self.row_label, self.rows), np.isnan(self.values).sum()
        gaps = f"; {missing:,} missing" if missing else ""
        if self.columns is None:
            return f'a curve of {len(self.rows)} points, "{self.column_label}" against {rows}{gaps}'
        columns = axis(self.column_label, self.columns)
        return f"{len(self.rows)} rows, {rows}; {len(self.columns)} columns, {columns}{gaps}"

    def to_csv(self) -> str:
        """The clean form. Every number is written in full, so round before calling this."""
        header = io.StringIO()
        if self.columns is None:
            cells = [self.row_label, self.column_label]
        else:
            cells = [f"{self.row_label} / {self.column_label}", *_lines(self.columns[:, None])]
        csv.writer(header, lineterminator="\n").writerow(cells)
        values = self.values.reshape(len(self.rows), -1)
        body = map("{},{}\n".format, _lines(self.rows[:, None]), _lines(values))
        return "".join([header.getvalue(), *body])

    @classmethod
    def from_csv(cls, text: str) -> "Table":
        """Read the clean form, and only that."""
        corner, *header = header_cells(text)
        grid = np.loadtxt(text.split("\n")[1:], delimiter=",", ndmin=2)
        if len(header) == 1:
            return cls(corner, header[0], grid[:, 0], None, grid[:, 1])
        row_label, _, column_label = corner.partition(" / ")
        return cls(row_label, column_label, grid[:, 0], np.array(header, float), grid[:, 1:])


def header_cells(text: str) -> list[str]:
    """The first line of a clean CSV: two names for a curve, more cells for a table."""
    return next(csv.reader([text[: text.index("\n")]]))


def _as_slice(indices: Indices) -> slice | Indices:
    """A slice where one will do, which spares copying a large table."""
    steps = set(np.diff(indices).tolist())
    if steps not in ({1}, {-1}):
        return indices
    step = steps.pop()
    stop = indices[-1] + step
    return slice(indices[0], stop if stop >= 0 else None, step)


def _lines(grid: NDArray[np.float64]) -> Iterator[str]:
    """Each row with its numbers as `repr` spells them, but whole ones without ".0"."""
    step = max(1, _BLOCK // grid.shape[1])
    for start in range(0, len(grid), step):
        block = grid[start : start + step] + 0.0  # no negative zero
        size = np.abs(block)
        # JSON is written several times faster than repr, and differs only in exponents.
        if (size < 1e15).all() and (block == np.rint(block)).all():
            text = to_json(block.astype(np.int64).tolist()).decode()
        elif ((size >= 1e15) | ((size > 0) & (size < 1e-4))).any():
            text = _without_point_zero(repr(block.tolist()).replace(" ", ""))
        else:
            text = _without_point_zero(to_json(block.tolist()).decode().replace("NaN", "nan"))
        yield from text[2:-2].split("],[")


def _without_point_zero(text: str) -> str:
    return text.replace(".0,", ",").replace(".0]", "]")
