"""The report in a terminal of any width, with or without colour."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich import table as rich_table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from scipro_agent.reports.document import (
    Bar,
    Block,
    Command,
    Graphic,
    Heading,
    Note,
    Paragraph,
    Row,
    Table,
    Track,
)
from scipro_agent.reports.report import build_report
from scipro_agent.reports.tables import report_blocks
from scipro_agent.runs.store.records import Records, read_records
from scipro_agent.scoring.lorentzian import Scoring
from scipro_agent.suites.selection import Selection
from scipro_agent.terminal import printable

_WIDEST_PROSE = 100
_NARROWEST_GRAPHIC, _WIDEST_GRAPHIC = 8, 41
_NARROWEST_NAME = 24
_STYLES = {"": "", "reference": "cyan", "gain": "bold"}
_ASCII = str.maketrans("█░━─·–…×≥±", "#:=-.-~x>~")


def print_report(
    stores: Sequence[Path],
    selection: Selection,
    *,
    scoring: Scoring = "standard",
    by: Sequence[str] = (),
) -> None:
    """Print the report of these stores to stdout."""
    print_records(read_records(stores, selection), scoring, by)


def print_records(
    records: Records, scoring: Scoring, by: Sequence[str], console: Console | None = None
) -> None:
    print_blocks(report_blocks(build_report(records, scoring, by)), console)


def print_blocks(blocks: Iterable[Block], console: Console | None = None) -> None:
    console = console or Console()
    prose = min(console.width, _WIDEST_PROSE)
    drew_graphic = False
    previous = None
    with console.capture() as capture:
        for block in blocks:
            opens_part = isinstance(block, Paragraph) and isinstance(previous, Heading)
            if previous and isinstance(block, Heading | Paragraph | Command) and not opens_part:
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
                case Table():
                    drew_graphic = _print_table(block, console)
    write(re.sub(r" +\n", "\n", capture.get()), console)


def write(text: str, console: Console) -> None:
    """Write without failing, whatever the encoding of the console."""
    if console.options.ascii_only:
        text = text.replace(" ±", " +-").translate(_ASCII)
    console.file.write(text.encode(console.encoding, "replace").decode(console.encoding))
    console.file.flush()


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _print_table(table: Table, console: Console) -> bool:
    """Fold long names, then continue further down, but never cut a figure. True if it drew."""
    rows = [table.header, *table.rows]
    names = _widths([[_one_line(name) for name in row.names] for row in rows])
    figures = _widths([row.figures for row in rows])
    wanted = _NARROWEST_GRAPHIC * 2 if table.graphic_top else 0
    gap = 2 if sum(names + figures) + 2 * len(names + figures) + wanted <= console.width else 1
    rest = sum(width + gap for width in names[1:])
    room = console.width - rest - sum(width + gap for width in figures)
    beside_graphic = room - gap - _NARROWEST_GRAPHIC
    if table.graphic_top and beside_graphic >= _NARROWEST_NAME:
        names[0] = min(names[0], beside_graphic)
    names[0] = min(names[0], max(room, min(_NARROWEST_NAME, console.width // 3)))
    graphic = min(room - names[0] - gap, _WIDEST_GRAPHIC) if table.graphic_top else 0
    graphic = graphic if graphic >= _NARROWEST_GRAPHIC else 0
    for index, columns in enumerate(_pages(figures, console.width - names[0] - rest, gap)):
        if index:
            console.print()
        console.print(_rich_table(table, names, columns, graphic, gap))
    return bool(graphic)


def _one_line(name: str) -> str:
    return printable(name).replace("\n", "\\n").replace("\t", " ")


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def _pages(widths: list[int], room: int, gap: int) -> Iterator[slice]:
    start = 0
    for end in range(1, len(widths)):
        if sum(width + gap for width in widths[start : end + 1]) > room:
            yield slice(start, end)
            start = end
    yield slice(start, None)


def _rich_table(
    table: Table, names: list[int], columns: slice, graphic: int, gap: int
) -> rich_table.Table:
    grid = rich_table.Table.grid(padding=(0, gap, 0, 0))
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
    return [Text(_one_line(cell)) for cell in (*row.names, *row.figures[columns])]


def _drawn(graphic: Graphic, width: int) -> Text:
    return _bar(graphic, width) if isinstance(graphic, Bar) else _track(graphic, width)


def _bar(bar: Bar, width: int) -> Text:
    solid = round(bar.score * width)
    return Text("█" * solid + "░" * (round((bar.noiseless or 0) * width) - solid))


def _track(track: Track, width: int) -> Text:
    def at(position: float) -> int:
        return round(position * (width - 1))

    start, end = sorted((at(track.text), at(track.sandbox)))
    colour = "green" if track.sandbox >= track.text else "red"
    cells = [("━", colour) if start <= i <= end else ("·", "dim") for i in range(width)]
    for letter, position in track.marks:
        cells[at(position)] = letter, "cyan"
    cells[at(track.text)] = "T", f"bold {colour}"
    cells[at(track.sandbox)] = "S", f"bold {colour}"
    return Text.assemble(*cells)
