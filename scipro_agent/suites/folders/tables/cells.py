"""From lines to cells to numbers: the separator, the decimal mark and the spellings of nothing."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from scipro_agent.suites.folders.files import Unreadable, quoted

Decimal = Literal[".", ","]

# Ties go to the earlier one: "1,5 2,5" is two numbers, not three.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces", ",": "commas"}

_MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "#na", "#nv", "<na>", "null", "none"}
_MISSING |= {"nan", "-nan", "+nan", "#num!", "#div/0!", "#value!", "missing"}
_LOOKALIKES = str.maketrans("−–—‐‑\u00a0\u202f\u2009’", "-----   '", "\u200b\u200e\u200f\ufeff")
_EXPONENT = r"(?:[eEdD][-+]?\d+)?"
_NUMBER = re.compile(rf"[-+]?(?:\d+(?:[.,' ]\d{{3}})*(?:\.\d*|,\d+)?|[.,]\d+){_EXPONENT}", re.A)
_GROUPING = {".": ",", ",": "."}
_STRICT = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|\d*)(?:[{mark}]\d*)?{_EXPONENT}", re.A
    )
    for mark, other in _GROUPING.items()
}
# A mark that cannot be grouping thousands. Each pattern starts with its mark, which scans fast.
_SURELY_DECIMAL = {
    mark: re.compile(
        rf"\{mark}(?=\d)(?:(?!\d{{3}}(?![\deE]))|(?<!\d.)|(?<=\d{{4}}.)|(?<=0.)(?<!\d0.)"
        rf"|(?<=[{other}']\d{{3}}.))"
    )
    for mark, other in _GROUPING.items()
}
_PROBES = 15


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: Decimal = "."

    def split(self, line: str) -> list[str]:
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
        for position, cell in enumerate(cells, start=1):
            try:
                values.append(self._number(cell))
            except ValueError:
                mark = f" with {self.decimal!r} as its decimal mark" if is_number(cell) else ""
                cause = f"cell {position}, {quoted(cell.strip())}, is not a number{mark}."
                raise Unreadable(f"{cause} Correct it or leave it empty.", line) from None
        return values

    def _number(self, cell: str) -> float:
        if not cell:
            return math.nan
        if _GROUPING[self.decimal] not in cell and "_" not in cell:
            try:
                return float(cell.replace(",", "."))
            except ValueError:
                pass
        cell = _bare(cell)
        if cell.lower() in _MISSING:
            return math.nan
        if not _STRICT[self.decimal].fullmatch(cell):
            raise ValueError(cell)
        digits = re.sub(f"[{_GROUPING[self.decimal]}' ]", "", cell)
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


def count_numbers(cells: Sequence[str]) -> int:
    return sum(map(is_number, cells))


def probes(lines: Sequence[str]) -> list[str]:
    """A few lines from all over the file that begin like data."""
    begins_like_data = re.compile(r"""[\s"'=,;|]*[-+−–.]?\d""").match
    spread = lines[:: max(1, len(lines) // 997)]
    found = list(filter(begins_like_data, spread))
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


def sure_decimal(text: str, separator: str) -> Decimal | None:
    """The decimal mark, where some number in `text` leaves no doubt. The first such one decides."""
    if separator == ",":
        # Only between quotes can a comma be part of a number.
        unquoted, inside = text.split('"')[::2], text.split('"')[1::2]
        text = " ".join([*(part.replace(",", " ") for part in unquoted), *inside])
    marks: list[Decimal] = [".", ","]
    found = {
        mark: match.start()
        for mark in marks
        if mark in text and (match := _SURELY_DECIMAL[mark].search(text))
    }
    return min(found, key=found.__getitem__, default=None)


def doubtful_number(cells: Sequence[str], separator: str) -> str | None:
    """A cell such as 1,234, which could be read two ways if no other number settles it."""
    # Only where semicolons part the cells is a point likely to be grouping thousands.
    marks = ",." if separator == ";" else ","
    doubtful = (cell for cell in cells if any(mark in cell for mark in marks) and is_number(cell))
    return next(doubtful, None)
