"""Finding the block of numbers in a file, between its titles, footnotes and columns of remarks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice, takewhile
from statistics import median_high, mode
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scipro_agent.datafiles.delimited.cells import (
    SEPARATORS,
    Dialect,
    count_numbers,
    find_decimal_marks,
    find_separator,
    is_comment,
    is_missing,
    is_number,
    parse_grid,
    probes,
)
from scipro_agent.datafiles.files import MAX_TITLE_LINES, DecimalMark, split_lines
from scipro_agent.datafiles.findings import Findings, Unreadable, quoted

_FOR_TEXT = 'If its lines begin with text, pick columns in question.toml: axes = ["x", "y"].'
# Where spaces part the cells, these would part one number too.
_THOUSANDS_GAP = re.compile(r"(?<=\d)[\u00a0\u202f\u2009](?=\d{3}(?!\d))")
_NOTES_CHECKED = 100
_SUMMARY = re.compile(r"\W*(grand )?(totals?|sum|all|mean|average|median|max|min)\b", re.IGNORECASE)
REMARK = re.compile(r"(?i)(?<![a-z])(err(ors?)?|uncertaint\w+|st\.?d(ev)?|notes?|comments?)\b")
"""The heading of a column that holds no data."""

Row = Sequence[str]


class TextLine(NamedTuple):
    """A line of a file, with its cells."""

    number: int
    text: str
    cells: list[str]
    is_apart: bool = False
    """An empty line parts it from the numbers, as it would a title."""


@dataclass(frozen=True, eq=False)
class Block:
    """The numbers of a file, and the text above them."""

    above: list[TextLine]
    """The lines before the numbers: titles, names, units, and perhaps the column axis."""
    first: TextLine
    """The first line of the numbers."""
    grid: NDArray[np.float64]
    line_numbers: NDArray[np.int64]
    lengths: NDArray[np.int64]
    """How many cells each line had, before it was padded with NaN."""
    dialect: Dialect

    def without_first_line(self) -> "Block":
        return replace(
            self, grid=self.grid[1:], line_numbers=self.line_numbers[1:], lengths=self.lengths[1:]
        )


def find_block(text: str, decimal: DecimalMark | None, found: Findings) -> Block:
    lines = _join_wrapped_cells(split_lines(text))
    sample = probes(lines)
    if (separator := find_separator(sample)) is None:
        raise Unreadable(f"it holds no table: no line begins with two numbers. {_FOR_TEXT}")
    if separator == " " and any(" " in line and _THOUSANDS_GAP.search(line) for line in sample):
        lines = [_THOUSANDS_GAP.sub("", line) for line in lines]
        sample = probes(lines)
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
        found.notes.append(f"cells are separated by {SEPARATORS[separator]}{commas}")
    grid, lengths = parse_grid(body, numbers, dialect)
    margin = frame.margin
    if (stray := ~np.isnan(grid[:, :margin]).all(axis=1)).any():
        raise Unreadable("it starts further left than the other lines.", int(numbers[stray][0]))
    is_double_spaced = not "".join(lines[start + 1 : start + 4 : 2]).strip()
    gap = max((n for n in range(start) if not lines[n].strip(" ")), default=0)
    above = [line._replace(is_apart=line.number <= gap and not is_double_spaced) for line in above]
    return Block(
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

    def line(self, lines: Sequence[str], index: int) -> TextLine:
        row = self.dialect.split(lines[index])
        is_indented = not "".join(row[: self.margin]).strip()
        return TextLine(index + 1, lines[index], row[self.margin :] if is_indented else row)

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
            found.notes.append(f"left out the text from line {first + 1}: {quoted(lines[first])}")
            for index in reversed(footnotes[-_NOTES_CHECKED:]):
                row = self.line(lines, index).cells
                if len(row) == self.width == count_numbers(row) + 1 and not _SUMMARY.match(row[0]):
                    cause = f"line {index + 1}, {quoted(lines[index])}, looks like data"
                    found.doubt("dropped_line", f"{cause} but has no axis value, and is left out")
                    break
            is_data[first:] = False
        return is_data

    def leave_out_asides(
        self, above: Sequence[TextLine], body: Sequence[str], found: Findings
    ) -> bool:
        """From now on, split lines without any columns of remarks at their end."""
        if self.dialect.separator == " ":  # where a heading need not stand over its column
            return False
        headings = [line.cells for line in above[-3:]]
        sample = [self.dialect.split(line)[self.margin :] for line in probes(body)]
        if (width := _data_width(headings, sample)) is None:
            return False
        names = next(row for row in headings if "".join(row[width:]).strip())
        found.notes += [f"left out the column {quoted(n.strip())}" for n in names[width:] if n]
        asides = range(self.margin + width, self.margin + max(map(len, headings)))
        self.dialect = replace(self.dialect, asides=asides)
        return True

    def _is_footnote(self, row: list[str]) -> bool:
        head = next((cell.strip() for cell in row if cell.strip()), "")
        if is_number(head) or is_missing(head):
            return False
        if re.match(r"[-+]?[\d.,]*\d", head):
            return count_numbers(row) == 0  # "334 rows", but not a spoilt axis value
        return bool(_SUMMARY.match(head)) or count_numbers(row) < self.fewest_numbers


def curve_in_two_lines(text: str) -> str | None:
    """As two columns, a curve that was saved as a line of x and a line of y."""
    found = list(islice(re.finditer(r"[^\r\n]+", text), 10))
    lines = [match[0] for match in found if match[0].strip() and not match[0].startswith("#")]
    if len(found) == 10 or len(lines) != 2 or not (separator := find_separator(lines)):
        return None
    x, y = map(Dialect(separator).split, lines)
    if len(x) != len(y) or count_numbers(x[:10]) < 4 or is_number(x[0]) != is_number(y[0]):
        return None
    return "\n".join(Dialect(separator).join(point) for point in zip(x, y, strict=True))


def _data_width(headings: Sequence[Row], sample: Sequence[Row]) -> int | None:
    """How many columns come before any notes, error bars or totals. None if there are none."""
    full = max(map(len, sample), default=0)
    headings = [row for row in headings if len(row) >= full]
    width = full
    while width > 2 and headings and _is_aside(width - 1, headings, sample):
        width -= 1
    if width == full:  # lines without a note may end before its column
        return width if any(_heads_an_aside(row, width) for row in headings) else None
    return width if any(cell.strip() for row in headings for cell in row[width:full]) else None


def _is_aside(index: int, headings: Sequence[Row], sample: Sequence[Row]) -> bool:
    if any(_heads_an_aside(row, index) for row in headings):
        return True
    return not any(is_number(row[index]) for row in (*headings, *sample) if len(row) > index)


def _heads_an_aside(row: Row, index: int) -> bool:
    """A word for remarks, or any word at the end of a column axis."""
    if index >= len(row) or is_missing(row[index]):
        return False
    ends_an_axis = count_numbers(row[1:index]) > max(2, index // 2)
    return bool(REMARK.search(row[index]) or (ends_an_axis and re.fullmatch(r"\D+", row[index])))
