"""From lines to cells to numbers: the separator, the decimal mark and the spellings of nothing."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

import numpy as np
from numpy.typing import NDArray

from scipro_agent.datafiles.files import FULL_WIDTH, MAX_CELLS, TOO_MANY_CELLS, DecimalMark
from scipro_agent.datafiles.findings import Unreadable, quoted
from scipro_agent.datafiles.scan import Array

Counts = NDArray[np.int64]

# Ties go to the earlier one: "1,5 2,5" is two numbers, not three.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces", ",": "commas"}

_MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "#na", "#nv", "<na>", "null", "none"}
_MISSING |= {"nan", "-nan", "+nan", "#num!", "#div/0!", "#value!", "missing"}
_LOOKALIKES = str.maketrans("−–—‐‑\u00a0\u202f\u2009’", "-----   '", "\u200b\u200e\u200f\ufeff")
_LOOKALIKES |= FULL_WIDTH
_EXPONENT = r"(?:[eEdD][-+]?\d+)?"
_NUMBER = re.compile(rf"[-+]?(?:\d+(?:[.,' ]\d{{3}})*(?:\.\d*|,\d+)?|[.,]\d+){_EXPONENT}", re.A)
GROUPING: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
"""The mark between thousands, by decimal mark."""
_STRICT = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|\d*)(?:[{mark}]\d*)?{_EXPONENT}", re.A
    )
    for mark, other in GROUPING.items()
}
_COMMENT = re.compile(r"\s*(#(?!N|DIV|VALUE|REF|#)|%|//)")
_PROBES = 15
_CELLS_AT_A_TIME = 50_000
# A mark that cannot be grouping thousands. Each pattern starts with its mark, which scans fast.
_SURELY_DECIMAL = {
    mark: re.compile(
        rf"\{mark}(?=\d)(?:(?!\d{{3}}(?![\deE]))|(?<!\d.)|(?<=\d{{4}}.)|(?<=0.)(?<!\d0.)"
        rf"|(?<=[{other}']\d{{3}}.))"
    )
    for mark, other in GROUPING.items()
}


@dataclass(frozen=True)
class Dialect:
    """How a file parts its cells and writes its numbers."""

    separator: str
    decimal: DecimalMark = "."
    odd_column: int | None = None
    """The position of a column that uses the other decimal mark."""
    asides: range = range(0)
    """The positions of the last columns, where those hold no data."""

    def split(self, line: str) -> list[str]:
        cells = self._all_cells(line)
        # A longer line may have shifted, and must be seen to be too long.
        return cells[: self.asides.start] if len(cells) - 1 in self.asides else cells

    def join(self, cells: Sequence[str]) -> str:
        return self.separator.join(f'"{c}"' if self.separator in c else c for c in cells)

    def _all_cells(self, line: str) -> list[str]:
        if '"' not in line:
            return line.split() if self.separator == " " else line.split(self.separator)
        line = " ".join(line.split()) if self.separator == " " else line
        try:
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            return [line]

    def numbers(self, cells: Sequence[str], line: int) -> list[float]:
        """The cells' values, with NaN for a missing one."""
        values = []
        for index, cell in enumerate(cells):
            decimal = GROUPING[self.decimal] if index == self.odd_column else self.decimal
            try:
                values.append(_number(cell, decimal))
            except ValueError:
                mark = f" with {decimal!r} as its decimal mark" if is_number(cell) else ""
                cause = f"cell {index + 1}, {quoted(cell.strip())}, is not a number{mark}."
                raise Unreadable(f"{cause} Correct it or leave it empty.", line) from None
        return values


def _number(cell: str, decimal: DecimalMark) -> float:
    if not cell:
        return math.nan
    if GROUPING[decimal] not in cell and "_" not in cell:
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            pass
    cell = _bare(cell)
    if cell.lower() in _MISSING:
        return math.nan
    if not _STRICT[decimal].fullmatch(cell):
        raise ValueError(cell)
    digits = re.sub(f"[{GROUPING[decimal]}' ]", "", cell)
    return float(digits.replace(",", ".").lower().replace("d", "e"))


def _bare(cell: str) -> str:
    """Without padding, typography, or the marks with which a spreadsheet keeps a number as text."""
    if not cell.isascii():
        cell = cell.translate(_LOOKALIKES)
    return cell.strip().removeprefix("=").strip("\"'")


def is_number(cell: str) -> bool:
    return len(cell) < 400 and bool(_NUMBER.fullmatch(_bare(cell)))


def is_missing(cell: str) -> bool:
    return _bare(cell).lower() in _MISSING


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def count_numbers(cells: Sequence[str]) -> int:
    return sum(map(is_number, cells))


def probes(lines: Sequence[str]) -> list[str]:
    """A few lines from all over the file that begin like data."""
    begins_like_data = re.compile(r"""[\s"'=,;|]*[-+−–]?[.,]?\d""").match
    spread = lines[:: max(1, len(lines) // 997)]
    found = list(filter(begins_like_data, spread))
    if len(found) < _PROBES:  # a spreadsheet may save a million empty rows under a few of data
        found = list(islice(filter(begins_like_data, lines), 997))
    return found[:: max(1, len(found) // _PROBES)]


def find_separator(sample: Sequence[str]) -> str | None:
    """The separator under which the most lines are numbers, if any makes two columns."""

    def share_of_numbers(line: str, separator: str) -> float:
        cells = Dialect(separator).split(line[:300])[: -1 if len(line) > 300 else None]
        filled = [cell for cell in cells if not is_missing(cell)]
        return count_numbers(filled) / len(filled) if filled and len(cells) > 1 else 0

    scores = {mark: sum(share_of_numbers(line, mark) for line in sample) for mark in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else None


def sure_decimal(text: str) -> DecimalMark | None:
    """The decimal mark, where some number in `text` leaves no doubt. The first such one decides."""
    found = {
        mark: match.start()
        for mark in GROUPING
        if mark in text and (match := _SURELY_DECIMAL[mark].search(text))
    }
    return min(found, key=found.__getitem__, default=None)


def find_decimal_marks(
    body: Sequence[str],
    line_numbers: Counts,
    headings: Sequence[str],
    plain: Dialect,
    axis_column: int,
) -> Dialect:
    """The data's mark, and the row axis's: a spreadsheet may hold that as text from elsewhere."""
    of_header = sure_decimal("\t".join(filter(is_number, headings)))
    # Between commas, a comma can be part of a number only in quotes.
    sign = '"' if plain.separator == "," else ","
    if plain.separator != ";" and of_header != "," and sign not in "".join(body):
        if plain.separator != "," and _has_points_from_a_thousand(body, plain, axis_column):
            _refuse_doubt(body, line_numbers, plain, ".", axis_column + 1)
        return plain
    axis, data = _axis_and_data(probes(body), plain, axis_column)
    if not sure_decimal(data):
        axis, data = _axis_and_data(body, plain, axis_column)
    of_axis, of_data = sure_decimal(axis), sure_decimal(data)
    if (decimal := of_data or of_axis or of_header) is None:
        # Only where semicolons part the cells is a point likely to be grouping thousands.
        _refuse_doubt(body, line_numbers, plain, ",." if plain.separator == ";" else ",")
        return plain
    grouping = GROUPING[decimal]
    if of_axis is None and grouping in axis and grouping not in data:
        _refuse_doubt(body, line_numbers, plain, grouping)
    if of_data is None and of_header == grouping:  # the two axes disagree
        _refuse_doubt(body, line_numbers, plain, ",.", axis_column + 1)
    if of_data is None and decimal == "." and _has_points_from_a_thousand(body, plain, axis_column):
        _refuse_doubt(body, line_numbers, plain, ".", axis_column + 1)
    if of_data is None and (plain.separator, grouping) == (";", ","):
        _refuse_doubt(body, line_numbers, plain, ",", axis_column + 1)
    return replace(plain, decimal=decimal, odd_column=axis_column if of_axis == grouping else None)


def _has_points_from_a_thousand(body: Sequence[str], plain: Dialect, axis_column: int) -> bool:
    """Whether the data go from 998 to 1.204, as no format with three decimals would write them."""
    sample = body[:: max(1, len(body) // 200)]
    if "." not in (data := _axis_and_data(sample, plain, axis_column)[1]) or sure_decimal(data):
        return False
    rows = [plain.split(line)[axis_column + 1 :] for line in body]
    columns = ["\n".join(cells) for cells in zip_longest(*rows, fillvalue="")]
    if any(map(sure_decimal, columns)):
        return False
    return any("." in column and re.search(r"(?m)^ *-?\d{2,3} *$", column) for column in columns)


def _axis_and_data(lines: Sequence[str], plain: Dialect, axis_column: int) -> tuple[str, str]:
    axis, data = [], []
    for line in lines:
        row = plain.split(line)
        axis += row[: axis_column + 1]
        data.append("\t".join(row[axis_column + 1 :]))
    return "\t".join(axis), "\t".join(data)


def _refuse_doubt(
    body: Sequence[str], line_numbers: Counts, plain: Dialect, marks: str, start: int = 0
) -> None:
    for number, line in zip(line_numbers, body, strict=True):
        for cell in plain.split(line)[start:] if any(mark in line for mark in marks) else ():
            if any(mark in cell for mark in marks) and is_number(cell):
                raise Unreadable(
                    f"the mark in {quoted(cell.strip())} could be a decimal mark or could group "
                    'thousands. Put decimal = "," or decimal = "." at the top of question.toml.',
                    int(number),
                )


def parse_grid(lines: Sequence[str], numbers: Counts, dialect: Dialect) -> tuple[Array, Counts]:
    """The numbers, padded with NaN, and how many cells each line had."""
    step = max(1, _CELLS_AT_A_TIME // len(dialect.split(lines[0])))
    grid, lengths = np.empty((len(lines), 0)), np.empty(len(lines), np.int64)
    for start in range(0, len(lines), step):
        part = slice(start, start + step)
        block, lengths[part] = _parse_lines(lines[part], numbers[part], dialect, len(lines))
        if (infinite := np.isinf(block).any(axis=1)).any():
            raise Unreadable("a cell is infinite. Leave it empty.", int(numbers[part][infinite][0]))
        if (lacking := block.shape[1] - grid.shape[1]) > 0:
            grid = np.pad(grid, [(0, 0), (0, lacking)], constant_values=np.nan)
        grid[part, : block.shape[1]] = block
    return grid, lengths


def spaced_numbers(text: str, first_line: int, decimal: DecimalMark | None) -> tuple[Array, Counts]:
    """An instrument's equal lines of numbers between spaces or tabs, and each line's number."""
    lines = text.split("\n")
    numbers = np.flatnonzero([bool(line.strip()) for line in lines]) + first_line
    if not len(numbers):
        raise Unreadable("no numbers follow.", first_line - 1)
    dialect = Dialect(" ", decimal or ("," if "," in text and "." not in text else "."))
    grid, lengths = parse_grid([line for line in lines if line.strip()], numbers, dialect)
    if (odd := np.flatnonzero(lengths != lengths[0])).size:
        cause = f"it has {lengths[odd[0]]} numbers where line {numbers[0]} has {lengths[0]}."
        raise Unreadable(cause, int(numbers[odd[0]]))
    return grid, numbers


def _parse_lines(
    lines: Sequence[str], numbers: Counts, dialect: Dialect, height: int
) -> tuple[Array, Counts]:
    if (block := _parse_plain(lines, dialect)) is not None:
        rows, lengths = [], np.full(len(lines), block.shape[1])
    else:
        rows = [dialect.split(line) for line in lines]
        lengths = np.array([len(row) for row in rows])
    if lengths.max() * height > MAX_CELLS:
        raise Unreadable(TOO_MANY_CELLS)
    if block is None:
        block = np.full((len(rows), lengths.max()), np.nan)
        for index, (row, number) in enumerate(zip(rows, numbers.tolist(), strict=True)):
            block[index, : len(row)] = dialect.numbers(row, number)
    return block, lengths


def _parse_plain(lines: Sequence[str], dialect: Dialect) -> Array | None:
    """Lines that hold nothing more unusual than quotes, decimal commas or empty cells."""
    separator = dialect.separator
    if dialect.odd_column is not None or dialect.asides:
        return None
    if dialect.decimal == ",":
        text = "\n".join(lines)
        if separator == "," or "." in text:
            return None
        lines = text.replace(",", ".").split("\n")
    block = _load(lines, separator)
    if block is None and separator != " ":
        block = _load([_with_nan(line, separator) for line in lines], separator)
    return block


def _load(lines: Sequence[str], separator: str) -> Array | None:
    delimiter = None if separator == " " else separator
    try:
        block = np.loadtxt(lines, delimiter=delimiter, comments=None, quotechar='"', ndmin=2)
    except ValueError:
        return None
    return block if len(block) == len(lines) else None


def _with_nan(line: str, separator: str) -> str:
    """With the commonest spellings of a missing value as NumPy knows it."""
    line = separator + line + separator
    for missing in 2 * ("", "--", "#N/A"):  # twice, as neighbours share a separator
        line = line.replace(separator + missing + separator, f"{separator}nan{separator}")
    return line[1:-1]
