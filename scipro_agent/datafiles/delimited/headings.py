"""The names of the axes, from the lines above the numbers."""

import re
from collections.abc import Sequence

from scipro_agent.datafiles.delimited.block import TextLine
from scipro_agent.datafiles.delimited.cells import is_comment, is_missing, is_number
from scipro_agent.datafiles.labels import (
    as_one_name,
    axis_measure,
    bracketed,
    role_of,
    tidy_label,
    with_unit,
)

_OUTSIDE_BRACKETS = r"(?![^(\[]*[)\]])"
_DOWN = re.compile(r"(?i)[↓⇓]|^rows? ?[:=]|\((?:rows?|down)\)")
_ACROSS = re.compile(r"(?i)[→⇒]|->|^col(?:umn)?s? ?[:=]|\((?:col(?:umn)?s?|across)\)")
_CORNER_SPLITS = [r" \\ ", r" / ", r"(?i),? (?=(?:row|col|column)s? ?[:=])", r"\\", r"(?<!\b1)/"]
_CORNER_SPLITS += [r" vs\.? ", r" [x×] ", r" ?[|;] ?", r"(?<=[↓→]),? "]
_NAME_SPLITS = [r"\t+", ";", ",", r" {2,}", r"(?<=[)\]]) ", r" (?![(\[])"]
_DRESSED = re.compile(
    r"(?:(?P<name>[^=]{1,30}?) ?= ?)?(?P<number>[-+−]?\d[\d.,]*+(?:[eE][-+]?\d+)?) ?(?P<unit>.*)"
)
_UNIT = re.compile(
    r"[(\[].*[)\]]|(?:[fpnuµμmckMG]?(?:eV|Ω|[Oo]hms?|Hz|[KVAWTsmg]|Pa|bar|Oe|emu|°C|%)"
    r"(?:\^?[-⁻]?[\d¹²³])?[ ·*./-]?)+|1/\w+|(?i:counts?|cts|cps|a\.? ?u\.?|arb\.?(?: ?u\w*\.?)?)"
)
_QUANTITY = re.compile(
    r"(?i)(?:^|\W)(?:[^\W\d]|\w+_\w+|d\w/d\w|2.?th(?:eta)?|[a-z]\d|[tvirb](?:emp|xx|xy|g|ds)"
    r"|col(?:umn)?\d|time|delay|temperatur\w?|pressure|field|voltage|bias|current|power|freq(?:uency)?|shift|mass"
    r"|wave(?:length|number)|position|distance|depth|length|height|strain|dose|channel|pixel)$"
)
_MEASURED = re.compile(
    r"(?i)intensit\w+|signal|value|amplitude|absorbance|transmi\w+|(?:conduct|resist)\w+|current"
)
_OF_A_TITLE = re.compile(
    r"(?i)[:=]|^\d+(?:\W|$)|\b(?:sample|scan|run|spectr(?:um|a)|data|reference|test|file"
    r"|measurement|calibration|dependence|sweep|curve|series|profile|region|cycle)\b"
)


def split_corner(corner: str) -> tuple[str, str]:
    """The names of the rows and of the columns. A lone name is that of the rows."""
    corner = tidy_label(corner)
    for separator in _CORNER_SPLITS:
        names = _attach_units(re.split(separator + _OUTSIDE_BRACKETS, corner))
        if len(names) == 2 and all(names):
            if _ACROSS.search(names[0]) or _DOWN.search(names[1]):
                names.reverse()
            names = [_ACROSS.sub("", _DOWN.sub("", name)).strip() for name in names]
            rows, columns = (re.sub(r" / (.+)", r" (\1)", name) for name in names)
            return rows, columns
    return as_one_name(corner), ""


def _attach_units(parts: Sequence[str]) -> list[str]:
    """The parts of a corner, where "E / meV" is one name with its unit."""
    names: list[str] = []
    for part in map(str.strip, parts):
        if names and _is_the_unit_of(part, names[-1]):
            names[-1] += f" ({part})"
        else:
            names.append(part)
    return names


def _is_the_unit_of(unit: str, name: str) -> bool:
    """In "kx / eV" it is not: xarray's users call the energy axis by its unit."""
    if bracketed(name) or bracketed(unit) or not (measure := axis_measure(unit)):
        return False
    return not axis_measure(name) and role_of(name) in (None, measure)


def table_labels(
    corner: str, above: Sequence[TextLine], below: Sequence[TextLine], width: int
) -> tuple[str, str]:
    """The names of a table's axes, from its corner and the text above and below the column axis."""
    rows, columns = split_corner(corner)
    for line in below:
        is_phrase = line.cells == re.split(" +", line.text.strip()) and not _is_unit(line.cells[0])
        first, second = split_corner(line.text if is_phrase else line.cells[0])
        if _is_unit(first):  # Origin's row of units
            rows, columns = with_unit(rows, first), with_unit(columns, second)
        elif first and not columns:  # a pivot table names each axis on a line of its own
            rows, columns = first, second or rows
    if above and not columns and (heading := _spanning_heading(above[-1])):
        columns = heading
    if not rows and (names := column_names(above, width, split_anew=False)):
        rows, over_data = names[0], set(names[1:])
        columns = names[1] if len(over_data) == 1 and role_of(names[1]) else columns
    if not rows and not columns:  # numpy.savetxt(header=…) leaves the corner label in a comment
        for line in reversed(above):
            pair = split_corner(line.text.strip(",;\t"))
            # A title such as "Energy vs angle" does not say which runs down the rows.
            if re.search(r"[/\\↓→]|(?i:rows?\b)", line.text) and all(map(_names_an_axis, pair)):
                return pair
    return rows, columns


def bare_axis(line: TextLine) -> tuple[TextLine, str] | None:
    """A header such as "T=10 K, T=20 K, …" with only its numbers, and the name that they share."""
    cells = [cell for cell in line.cells[1:] if cell.strip()]
    matches = [match for cell in cells if (match := _DRESSED.fullmatch(cell.strip()))]
    dresses = {(match["name"] or "", match["unit"]) for match in matches}
    if len(cells) < 2 or len(matches) < len(cells) or len(dresses) > 1:
        return None
    name, unit = dresses.pop()
    if not (_is_unit(unit) if unit else name):
        return None
    numbers = [_DRESSED.sub(r"\g<number>", cell.strip()) for cell in line.cells[1:]]
    return line._replace(cells=[line.cells[0], *numbers]), tidy_label(with_unit(name or "x", unit))


def _spanning_heading(line: TextLine) -> str:
    """The one text that stands over the columns, with nothing over the row axis."""
    texts = {tidy_label(cell) for cell in line.cells} - {""}
    return texts.pop() if len(texts) == 1 and not tidy_label(line.cells[0]) else ""


def _names_an_axis(text: str) -> bool:
    return bool(role_of(text) or bracketed(text))


def column_names(above: Sequence[TextLine], width: int, *, split_anew: bool = True) -> list[str]:
    """A name for each column, with its unit where a line of units follows the names."""
    rows = [
        row
        for line in above[-4:]
        # Further up, a name and a number are a setting, such as "Power,2".
        if (row := _as_columns(line, width, split_anew))
        and (line is above[-1] or not any(map(is_number, row)))
    ]
    for index in range(len(rows) - 1, 0, -1):
        if _are_units(rows[index]):
            return list(map(with_unit, rows[index - 1], rows[index]))
    return rows[-1] if rows else []


def _are_units(row: Sequence[str]) -> bool:
    """In "T, R" both are names, though T is also the tesla. So they are in "Shift, Counts"."""
    cells = [cell for cell in row if cell]
    units = [cell for cell in cells if _is_unit(cell)]
    return (
        len(units) >= len(cells) / 2
        and (units == cells or not all(re.fullmatch("(?i)counts?", unit) for unit in units))
        and not any(re.fullmatch(r"[BEHIMPRxy]|.+ [(\[].+[)\]]", cell) for cell in cells)
    )


def _as_columns(line: TextLine, width: int, split_anew: bool) -> list[str] | None:
    """The line as one text for each column. A header need not share the data's separator."""
    text = line.text.strip().lstrip("#% ")
    attempts = [line.cells]
    if split_anew and len(text) < 1000:
        attempts += [re.split(separator + _OUTSIDE_BRACKETS, text) for separator in _NAME_SPLITS]
    for attempt in attempts:
        if len(attempt) >= width and all(map(is_missing, attempt[width:])):
            row = [tidy_label(cell) for cell in attempt[:width]]
            is_title = not any(row[1:]) and not _is_unit(row[0])
            if not is_title and not is_number(row[0]) and attempt[0].strip() not in ("#", "%"):
                return row if _are_headings(line, row, is_own=attempt is line.cells) else None
    return None


def _are_headings(line: TextLine, row: Sequence[str], *, is_own: bool) -> bool:
    """Whether the pieces of a line name the columns, and are not the words of a title.

    Cells that are parted as the data are do, unless prose would be parted so. Others must sound so.
    """
    is_spaced = line.cells == line.text.split() and "\t" not in line.text
    is_prose = any(cell.startswith(" ") for cell in line.cells[1:2])
    cells = [cell for cell in row if cell]
    is_aside = line.is_apart or is_comment(line.text)
    is_titled = line.is_apart and any(map(_OF_A_TITLE.search, cells))
    if is_own and not (is_spaced or is_titled or (is_prose and is_aside)):
        return True
    if all(map(_is_unit, cells)) or all(map(bracketed, cells)):
        return True
    if any(map(_OF_A_TITLE.search, cells)):
        return False
    if _MEASURED.fullmatch(cells[-1]) and cells[0].istitle() == cells[-1].istitle():
        return True  # "Gate Conductance", but not "Raman signal"
    return bool(_QUANTITY.search(cells[0]) or _names_an_axis(cells[0]) or _is_unit(cells[-1]))


def _could_be_an_axis_unit(text: str) -> bool:
    return not bracketed(text) and bool(axis_measure(text))


def _is_unit(text: str) -> bool:
    return len(text) < 20 and bool(_UNIT.fullmatch(text) or _could_be_an_axis_unit(text))
