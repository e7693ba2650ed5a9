"""Picking columns of a wide table by their headings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from scipro_agent.datafiles.delimited.cells import (
    SEPARATORS,
    Dialect,
    count_numbers,
    is_comment,
    is_number,
)
from scipro_agent.datafiles.files import HEAD_BYTES, MAX_TITLE_LINES, split_lines
from scipro_agent.datafiles.findings import Unreadable, listed
from scipro_agent.datafiles.labels import are_alike, stem

Row = list[str]

_NEARBY_LINES = 1_000
_GRID_SAMPLE = 20_000
"""Lines enough to repeat every value of the longest axis."""


def named_columns(text: str, names: Sequence[str]) -> str:
    """The text with only these columns, on the same line numbers, if a header has the names."""
    lines = split_lines(text)
    stems = [stem(name).casefold() for name in names]
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        is_candidate = all(stem in line.casefold() for stem in stems)
        for dialect in map(Dialect, SEPARATORS) if is_candidate else ():
            header = _trimmed(dialect.split(line.lstrip("# ")))
            if "/" in header or not (places := _places(names, header)):
                continue
            columns, body = _Columns(dialect, len(header), places), lines[index + 1 :]
            if not any(map(columns.fit, map(dialect.split, body[:_NEARBY_LINES]))):
                continue  # a title or a corner label that happens to hold the names
            if len(places) == 2 and len(header) > 2 and columns.form_a_grid(body):
                # These are the two axes of a list of pixels, and no curve.
                if len(header) > 3:
                    return text
                places = [*places, 3 - sum(places)]
            if places == list(range(len(header))):
                return text
            picked = replace(columns, places=places).picked(body, index + 2)
            return "\n" * index + "\n".join([dialect.join([header[n] for n in places]), *picked])
    if len(names) > 2:
        raise Unreadable("no line of it holds the three names that axes gives.")
    return text


def how_to_pick(text: str) -> str:
    """A sentence that lists the headings, if the text is a wide table of measured columns."""
    lines = [line for line in split_lines(text[:HEAD_BYTES]) if line.strip()][:MAX_TITLE_LINES]
    for line, below in pairwise(lines):
        for dialect in (Dialect(mark) for mark in SEPARATORS if mark in line and mark in below):
            header, cells = _trimmed(dialect.split(line.lstrip("# "))), dialect.split(below)
            is_over_data = len(cells) >= len(header) > 2 and count_numbers(cells[:200]) > 1
            if is_over_data and not count_numbers(header) and len(set(header)) == len(header):
                return f" The headings that axes can pick are {listed(filter(None, header))}."
    return ""


def _places(names: Sequence[str], header: Row) -> list[int] | None:
    """The one column of each name."""
    places = []
    for name in names:
        exact = [place for place, heading in enumerate(header) if heading == name]
        alike = exact or [n for n, heading in enumerate(header) if are_alike(name, heading)]
        if len(alike) != 1:  # Origin repeats a name over every column of a table
            return None
        places += alike
    return places if len(set(places)) == len(places) else None


@dataclass(frozen=True)
class _Columns:
    """Some of the columns under a header."""

    dialect: Dialect
    headings: int
    places: list[int]

    def fit(self, cells: Row) -> bool:
        """Whether this is a line of data whose cells stand under their headings."""
        # Between spaces an empty cell leaves no trace, so there any short line has shifted.
        needed = self.headings if self.dialect.separator == " " else max(self.places) + 1
        is_too_long = bool("".join(cells[self.headings :]).strip())
        return len(cells) >= needed and not is_too_long and is_number(cells[self.places[0]])

    def form_a_grid(self, body: Sequence[str]) -> bool:
        sample = map(self.dialect.split, body[:: max(1, len(body) // _GRID_SAMPLE)])
        rows = list(filter(self.fit, sample))
        return all(2 * len({row[place] for row in rows}) <= len(rows) for place in self.places)

    def picked(self, body: Sequence[str], start: int) -> Iterator[str]:
        for number, line in enumerate(body, start):
            cells = [] if is_comment(line) else self.dialect.split(line)
            row = [cells[place].strip() if place < len(cells) else "" for place in self.places]
            if len(cells) != self.headings and is_number(row[0]) and not self.fit(cells):
                cause = f"it has {len(cells)} cells under {self.headings} headings."
                raise Unreadable(f"{cause} Give each column one; a cell may be empty.", number)
            yield self.dialect.join(row)


def _trimmed(cells: Row) -> Row:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
