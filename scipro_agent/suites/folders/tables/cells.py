"""From lines to cells to numbers: the separator, the decimal mark and the spellings of nothing."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from scipro_agent.suites.folders.files import FULL_WIDTH, Unreadable, quoted

Decimal = Literal[".", ","]

# Ties go to the earlier one: "1,5 2,5" is two numbers, not three.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces", ",": "commas"}

_MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "#na", "#nv", "<na>", "null", "none"}
_MISSING |= {"nan", "-nan", "+nan", "#num!", "#div/0!", "#value!", "missing"}
_LOOKALIKES = str.maketrans("−–—‐‑\u00a0\u202f\u2009’", "-----   '", "\u200b\u200e\u200f\ufeff")
_LOOKALIKES |= FULL_WIDTH
_EXPONENT = r"(?:[eEdD][-+]?\d+)?"
_NUMBER = re.compile(rf"[-+]?(?:\d+(?:[.,' ]\d{{3}})*(?:\.\d*|,\d+)?|[.,]\d+){_EXPONENT}", re.A)
GROUPING: dict[Decimal, Decimal] = {".": ",", ",": "."}
"""The mark between thousands, by decimal mark."""
_STRICT = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|\d*)(?:[{mark}]\d*)?{_EXPONENT}", re.A
    )
    for mark, other in GROUPING.items()
}
_COMMENT = re.compile(r"\s*(#(?!N|DIV|VALUE|REF|#)|%|//)")
_PROBES = 15


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: Decimal = "."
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


def _number(cell: str, decimal: Decimal) -> float:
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
