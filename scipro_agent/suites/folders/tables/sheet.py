"""Finding the block of numbers in a file, between its titles and its footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice, takewhile
from statistics import median_high, mode
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scipro_agent.suites.folders.files import (
    MAX_TITLE_LINES,
    Unreadable,
    quoted,
    split_lines,
)
from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.tables import cells
from scipro_agent.suites.folders.tables.cells import (
    Decimal,
    Dialect,
    count_numbers,
    is_comment,
    is_number,
)
from scipro_agent.suites.folders.tables.columns import data_width
from scipro_agent.suites.folders.tables.decimals import find_decimal_marks
from scipro_agent.suites.folders.tables.grid import parse_grid

_FOR_TEXT = 'If its lines begin with text, pick columns in question.toml: axes = ["x", "y"].'
# Where spaces part the cells, these would part one number too.
_THOUSANDS_GAP = re.compile(r"(?<=\d)[\u00a0\u202f\u2009](?=\d{3}(?!\d))")
_SUMMARY = re.compile(r"\W*(grand )?(totals?|sum|all|mean|average|median|max|min)\b", re.IGNORECASE)


class Line(NamedTuple):
    number: int
    text: str
    cells: list[str]


@dataclass(frozen=True, eq=False)
class Sheet:
    above: list[Line]
    """The lines before the numbers: titles, names, units, and perhaps the column axis."""
    first: Line
    """The first line of the numbers."""
    grid: NDArray[np.float64]
    line_numbers: NDArray[np.int64]
    lengths: NDArray[np.int64]
    """How many cells each line had, before it was padded with NaN."""
    dialect: Dialect

    def without_first_line(self) -> "Sheet":
        return replace(
            self, grid=self.grid[1:], line_numbers=self.line_numbers[1:], lengths=self.lengths[1:]
        )


def parse_sheet(text: str, decimal: Decimal | None, found: Findings) -> Sheet:
    lines = _join_wrapped_cells(split_lines(text))
    sample = cells.probes(lines)
    if (separator := cells.find_separator(sample)) is None:
        raise Unreadable(f"it holds no table: no line begins with two numbers. {_FOR_TEXT}")
    if separator == " " and any(" " in line and _THOUSANDS_GAP.search(line) for line in sample):
        lines = [_THOUSANDS_GAP.sub("", line) for line in lines]
        sample = cells.probes(lines)
    frame = _Frame(Dialect(separator), sample)
    start = frame.start(lines)
    above = [frame.line(lines, index) for index in range(start) if frame.has_content(lines[index])]
    is_data = frame.is_data(lines, start, {line.text for line in above}, found)
    body, numbers = list(compress(lines, is_data.tolist())), np.flatnonzero(is_data) + 1
    if frame.leave_out_asides(above, body, found):
        above = [frame.line(lines, line.number - 1) for line in above]
    dialect = replace(frame.dialect, decimal=decimal or ".")
    if decimal is None:
        headings = [cell for line in above[-3:] for cell in line.cells]
        dialect = find_decimal_marks(body, numbers, headings, dialect, frame.margin)
    if (separator, dialect.decimal) != (",", "."):
        commas = ", with decimal commas" if dialect.decimal == "," else ""
        found.notes.append(f"cells are separated by {cells.SEPARATORS[separator]}{commas}")
    grid, lengths = parse_grid(body, numbers, dialect)
    margin = frame.margin
    if (stray := ~np.isnan(grid[:, :margin]).all(axis=1)).any():
        raise Unreadable("it starts further left than the other lines.", int(numbers[stray][0]))
    return Sheet(
        above, frame.line(lines, start), grid[:, margin:], numbers, lengths - margin, dialect
    )


def _join_wrapped_cells(lines: list[str]) -> list[str]:
    """Undo a line break inside a quoted heading, and keep the lines' numbers."""
    for index in range(min(len(lines) - 1, 50)):
        if re.search(r'(^|[,;\t])"[^"]*$', lines[index]) and lines[index].count('"') % 2:
            ahead = lines[index + 1 : index + 4]
            closing = next((n for n, line in enumerate(ahead, 1) if line.count('"') % 2), 0)
            joined = " ".join(lines[index : index + closing + 1])
            lines[index : index + closing + 1] = [joined, *[""] * closing]
    return lines


class _Frame:
    """The outline of the block, as a sample of its lines shows it."""

    def __init__(self, dialect: Dialect, sample: Sequence[str]) -> None:
        self.dialect = dialect
        rows = [dialect.split(line) for line in sample]
        self.margin = mode(next((n for n, c in enumerate(row) if c.strip()), 0) for row in rows)
        self.width = median_high(len(row) - self.margin for row in rows)
        self.fewest_numbers = max(2, median_high(count_numbers(row[:200]) for row in rows) // 2)

    def line(self, lines: Sequence[str], index: int) -> Line:
        row = self.dialect.split(lines[index])
        is_indented = not "".join(row[: self.margin]).strip()
        return Line(index + 1, lines[index], row[self.margin :] if is_indented else row)

    def has_content(self, line: str) -> bool:
        return bool(line.strip(' \t"' + self.dialect.separator))

    def start(self, lines: Sequence[str]) -> int:
        """The first line that begins with a number and is as wide as the table."""
        candidate = None
        for index, text in enumerate(islice(lines, MAX_TITLE_LINES)):
            if not self.has_content(text):
                continue
            row = self.line(lines, index).cells
            if not (row and is_number(row[0]) and len(row) > self.width // 2):
                candidate = None
                continue
            # Sparse or spoilt lines count too, if they lead straight into the table.
            candidate = index if candidate is None else candidate
            if count_numbers(row[:200]) >= self.fewest_numbers:
                return candidate
        raise Unreadable(f"it holds no table: no line is an axis value and data. {_FOR_TEXT}")

    def is_data(
        self, lines: list[str], start: int, headers: set[str], found: Findings
    ) -> NDArray[np.bool_]:
        """For each line, whether it is data: no gap, comment, repeated header or footnote."""
        # Most lines begin with a digit, which comparing tells fastest: ":" follows "9".
        is_data = np.array(["0" <= line < ":" or "-0" <= line < "-:" for line in lines])
        is_data[:start] = False
        for index in (np.flatnonzero(~is_data[start:]) + start).tolist():
            line = lines[index]
            is_data[index] = self.has_content(line) and not (line in headers or is_comment(line))
        footnotes = list(
            takewhile(
                lambda index: self._is_footnote(self.line(lines, index).cells),
                np.flatnonzero(is_data)[:0:-1],
            )
        )
        if footnotes:
            first = footnotes[-1]
            row = self.line(lines, first).cells
            is_spoilt = len(row) == self.width == count_numbers(row) + 1
            remarks = found.warnings if is_spoilt and not _SUMMARY.match(row[0]) else found.notes
            remarks.append(f"left out the text from line {first + 1}: {quoted(lines[first])}")
            is_data[first:] = False
        return is_data

    def leave_out_asides(self, above: Sequence[Line], body: Sequence[str], found: Findings) -> bool:
        """From now on, split lines without any columns of remarks at their end."""
        if self.dialect.separator == " ":  # where a heading need not stand over its column
            return False
        headings = [line.cells for line in above[-3:]]
        sample = [self.dialect.split(line)[self.margin :] for line in cells.probes(body)]
        if (width := data_width(headings, sample)) is None:
            return False
        names = next(row for row in headings if "".join(row[width:]).strip())
        found.notes += [f"left out the column {quoted(n.strip())}" for n in names[width:] if n]
        asides = range(self.margin + width, self.margin + max(map(len, headings)))
        self.dialect = replace(self.dialect, asides=asides)
        return True

    def _is_footnote(self, row: list[str]) -> bool:
        head = next((cell.strip() for cell in row if cell.strip()), "")
        if is_number(head) or cells.is_missing(head):
            return False
        if re.match(r"[-+]?[\d.,]*\d", head):
            return count_numbers(row) == 0  # "334 rows", but not a spoilt axis value
        return bool(_SUMMARY.match(head)) or count_numbers(row) < self.fewest_numbers
