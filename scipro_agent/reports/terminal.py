"""The report in a terminal of any width. A name may be folded, but no figure is cut."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from scipro_agent.reports.blocks import (
    Bar,
    Block,
    Command,
    FigureTable,
    Graphic,
    Heading,
    Note,
    Paragraph,
    Row,
    TextTable,
    Track,
)
from scipro_agent.reports.document import brief_blocks
from scipro_agent.reports.report import build_report
from scipro_agent.reports.solvers import without_provider
from scipro_agent.runs.store.records import read_records
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.selection import Selection
from scipro_agent.terminal import printable

_WIDEST_PROSE = 100
_NARROWEST_GRAPHIC, _WIDEST_GRAPHIC = 12, 41
_NARROWEST_NAME = 24
_STYLES = {"": "", "reference": "cyan", "gain": "bold"}
_ASCII = str.maketrans("█░━─·–−…×≥±†‡γ", "#:=-.--~x>~+^g")


def print_report(
    stores: Sequence[Path], selection: Selection, *, scoring: Scoring = "standard"
) -> None:
    """Print the short report that follows a run."""
    print_blocks(brief_blocks(build_report(read_records(stores, selection), scoring), stores))


def print_blocks(blocks: Iterable[Block], console: Console | None = None) -> None:
    console = console or Console()
    prose = min(console.width, _WIDEST_PROSE)
    drew_graphic = False
    previous = None
    with console.capture() as capture:
        for block in blocks:
            opens_part = isinstance(block, Paragraph) and isinstance(previous, Heading)
            opens_part |= isinstance(previous, Paragraph) and previous.text.endswith(":")
            stands_apart = isinstance(block, Heading | Paragraph | Command | TextTable)
            if previous and stands_apart and not opens_part:
                console.print()
            previous = block
            match block:
                case Heading(text, level):
                    console.print(plain(text, "bold reverse" if level == 1 else "bold"))
                case Paragraph(text):
                    console.print(plain(text), width=prose)
                case Note(text, about_graphic) if drew_graphic or not about_graphic:
                    console.print(plain(text, "dim"), width=prose)
                case Command():
                    console.print(plain(block.wrapped(prose)), soft_wrap=True)
                case FigureTable():
                    drew_graphic = _print_table(block, console)
                case TextTable():
                    console.print(_text_table(block), width=prose)
    write(re.sub(r" +\n", "\n", capture.get()), console)


def write(text: str, console: Console) -> None:
    """Write without failing, whatever the encoding of the console."""
    if console.options.ascii_only:
        text = text.replace(" ±", " +-").translate(_ASCII)
    console.file.write(text.encode(console.encoding, "replace").decode(console.encoding))
    console.file.flush()


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _text_table(table: TextTable) -> Table:
    grid = Table.grid(padding=(0, 2, 0, 0))
    for _ in table.header:
        grid.add_column(overflow="fold")
    grid.add_row(*table.header, style="underline")
    for row in table.rows:
        grid.add_row(*(Text(_one_line(cell)) for cell in row))
    return grid


def _print_table(table: FigureTable, console: Console) -> bool:
    """Columns that do not fit continue further down. True if there was room for the graphic."""
    rows = [replace(r, names=[*map(_one_line, r.names)]) for r in (table.header, *table.rows)]
    name, *others = _widths([row.names for row in rows])
    figures = _widths([row.figures for row in rows])
    wanted = _NARROWEST_GRAPHIC + 2 if table.graphic_top else 0
    gap = 2 if name + _span(others + figures, 2) + wanted <= console.width else 1
    room = console.width - _span(others + figures, gap)
    beside_graphic = room - gap - _NARROWEST_GRAPHIC
    draws = bool(table.graphic_top) and beside_graphic >= min(name, _NARROWEST_NAME)
    most = beside_graphic if draws else max(room, min(_NARROWEST_NAME, console.width // 3))
    names = _fitted([row.names[0] for row in rows], most)
    name = min(most, max(cell_len(line) for each in names for line in each.split("\n")))
    if not table.graphic_top:
        names = _without_repeats(names)
    rows = [replace(r, names=[n, *r.names[1:]]) for r, n in zip(rows, names, strict=True)]
    graphic = min(room - name - gap, _WIDEST_GRAPHIC) if draws else 0
    fitted = replace(table, header=rows[0], rows=rows[1:])
    for index, columns in enumerate(
        _pages(figures, console.width - name - _span(others, gap), gap)
    ):
        if index:
            console.print()
        console.print(_rich_table(fitted, [name, *others], columns, graphic, gap))
    return draws


def _one_line(name: str) -> str:
    return printable(name).replace("\n", "\\n").replace("\t", " ")


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def _span(widths: list[int], gap: int) -> int:
    return sum(width + gap for width in widths)


def _fitted(names: list[str], width: int) -> list[str]:
    """Where room is short, `openai/NAME` is `NAME`, unless that would confuse two names."""
    if max(map(cell_len, names)) <= width:
        return names
    bare = [without_provider(name) for name in names]
    return [_folded(name, width) for name in (bare if len({*bare}) == len({*names}) else names)]


def _folded(name: str, width: int) -> str:
    lines = [""]
    for piece in re.split(r"(?<=[-/ ])", name):
        if lines[-1].strip() and cell_len(lines[-1] + piece.rstrip()) > width:
            lines.append(" ")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _without_repeats(names: list[str]) -> list[str]:
    return ["" if name == above else name for above, name in zip(["", *names], names, strict=False)]


def _pages(widths: list[int], room: int, gap: int) -> Iterator[slice]:
    start = 0
    for end in range(1, len(widths)):
        if _span(widths[start : end + 1], gap) > room:
            yield slice(start, end)
            start = end
    yield slice(start, None)


def _rich_table(
    table: FigureTable, names: list[int], columns: slice, graphic: int, gap: int
) -> Table:
    grid = Table.grid(padding=(0, gap, 0, 0))
    for width in names:
        grid.add_column(width=width, overflow="fold")
    for width in _widths([row.figures[columns] for row in (table.header, *table.rows)]):
        grid.add_column(width=width, justify="right", overflow="fold")
    axis = [Text(f"0{table.graphic_top:>{graphic - 1}g}")] if graphic else []
    grid.add_row(*_cells(table.header, columns), *axis, style="underline")
    for index, row in enumerate(table.rows):
        if row.starts_group and index and graphic:
            grid.add_row()
        drawn = [_drawn(row.graphic, graphic)] if row.graphic and graphic else []
        grid.add_row(*_cells(row, columns), *drawn, style=_STYLES[row.style])
    return grid


def _cells(row: Row, columns: slice) -> list[Text]:
    return [Text(cell) for cell in (*row.names, *map(_one_line, row.figures[columns]))]


def _drawn(graphic: Graphic, width: int) -> Text:
    return _bar(graphic, width) if isinstance(graphic, Bar) else _track(graphic, width)


def _bar(bar: Bar, width: int) -> Text:
    solid = round(bar.score * width)
    return Text("█" * solid + "░" * (round((bar.noiseless or 0) * width) - solid))


def _track(track: Track, width: int) -> Text:
    def at(position: float) -> int:
        return round(position * (width - 1))

    start, end = sorted((at(track.start[1]), at(track.end[1])))
    colour = "green" if track.end[1] >= track.start[1] else "red"
    cells = [("━", colour) if start <= i <= end else ("·", "dim") for i in range(width)]
    for letter, position in track.marks:
        cells[at(position)] = letter, "cyan"
    for letter, position in (track.start, track.end):
        cells[at(position)] = letter, f"bold {colour}"
    return Text.assemble(*cells)
