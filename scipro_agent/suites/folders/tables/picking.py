"""What `axes` in question.toml does: it picks columns by their headings, and names the axes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from scipro_agent.suites.folders.files import MAX_TITLE_LINES, Unreadable, split_lines
from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.tables.cells import SEPARATORS, Dialect, is_comment, is_number
from scipro_agent.suites.folders.tables.labels import as_one_name, tidy_label
from scipro_agent.suites.folders.units import bracketed, parse_unit, role_of
from scipro_agent.suites.table import Table

Row = list[str]

_NEARBY_LINES = 1_000
_GRID_SAMPLE = 20_000
"""Lines enough to repeat every value of the longest axis."""


def named_columns(text: str, names: Sequence[str]) -> str:
    """The text with only these columns, on the same line numbers, if a header has the names."""
    lines = split_lines(text)
    stems = [_stem(name).casefold() for name in names]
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


def _places(names: Sequence[str], header: Row) -> list[int] | None:
    """The one column of each name."""
    places = []
    for name in names:
        exact = [place for place, heading in enumerate(header) if heading == name]
        alike = exact or [n for n, heading in enumerate(header) if _are_alike(name, heading)]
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


def with_names(table: Table, axes: Sequence[str], found: Findings) -> Table:
    """A file that has the same names knows better which is which, and may add their units."""
    own = table.row_label, table.column_label
    names = [as_one_name(tidy_label(name)) for name in axes[:2]]
    if sum(map(_are_alike, own, names[::-1])) > sum(map(_are_alike, own, names)):
        if table.columns is None:
            raise Unreadable(f'its axis is "{own[0]}", which axes must list first.')
        names.reverse()
    for index, (label, name) in enumerate(zip(own, names, strict=True)):
        if _are_alike(label, name):
            names[index] = name if bracketed(name) else label
        elif _contradict(label, name):
            found.warnings.append(f'axes renames "{label}" to "{name}", and converts nothing')
    return replace(table, row_label=names[0], column_label=names[1])


def _stem(name: str) -> str:
    """Without its unit, and without capitals unless it is a symbol: T is no t."""
    stem = re.sub(r"\s*[(\[][^()\[\]]*[)\]]$", "", name)
    return stem.casefold() if len(stem) > 1 else stem


def _are_alike(first: str, second: str) -> bool:
    """The same but for capitals, or for a unit that only one of them gives."""
    units = {unit.casefold() for unit in (bracketed(first), bracketed(second)) if unit}
    return len(units) < 2 and _stem(first) == _stem(second) != ""


def _contradict(first: str, second: str) -> bool:
    roles = [role_of(label) for label in (first, second)]
    units = [(unit := bracketed(label)) and (parse_unit(unit) or unit) for label in (first, second)]
    return any(all(pair) and pair[0] != pair[1] for pair in (roles, units))
