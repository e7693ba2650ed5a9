"""A dataset as numbers, and its clean CSV form."""

import csv
import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Table:
    """A two-dimensional table or, without `columns`, a curve. Both axes ascend.

    A curve's `values` are one-dimensional, and its `column_label` names them.
    """

    row_label: str
    column_label: str
    rows: NDArray[np.float64]
    columns: NDArray[np.float64] | None
    values: NDArray[np.float64]

    def to_csv(self) -> str:
        """The clean form. Every number is written in full, so round before calling this."""
        header = io.StringIO()
        if self.columns is None:
            cells = [self.row_label, self.column_label]
        else:
            cells = [f"{self.row_label} / {self.column_label}", _line(self.columns)]
        csv.writer(header, lineterminator=",").writerow(cells[:1])
        grid = np.column_stack([self.rows, self.values])
        return "\n".join([header.getvalue() + cells[1], *map(_line, grid)]) + "\n"

    @classmethod
    def from_csv(cls, text: str) -> "Table":
        """Read the clean form, and only that."""
        first, _, body = text.partition("\n")
        corner, *header = next(csv.reader([first]))
        grid = np.loadtxt(io.StringIO(body), delimiter=",", ndmin=2)
        if len(header) == 1:
            return cls(corner, header[0], grid[:, 0], None, grid[:, 1])
        row_label, _, column_label = corner.partition(" / ")
        return cls(row_label, column_label, grid[:, 0], np.array(header, float), grid[:, 1:])


def _line(numbers: NDArray[np.float64]) -> str:
    return (repr((numbers + 0.0).tolist())[1:-1] + ", ").replace(".0, ", ", ").replace(" ", "")[:-1]
