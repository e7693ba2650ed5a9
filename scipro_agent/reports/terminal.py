"""The report in a terminal of any width, with or without colour."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from scipro_agent.reports.document import Block, Command, Heading, Note, Paragraph, Table
from scipro_agent.reports.report import build_report
from scipro_agent.reports.tables import brief_blocks, report_blocks
from scipro_agent.reports.terminal_table import print_table
from scipro_agent.runs.store.records import Records, read_records
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.selection import Selection
from scipro_agent.terminal import printable

_WIDEST_PROSE = 100
_ASCII = str.maketrans("█░━─·–…×≥±", "#:=-.-~x>~")


def print_report(
    stores: Sequence[Path], selection: Selection, *, scoring: Scoring = "standard"
) -> None:
    """Print the short report that follows a run."""
    print_blocks(brief_blocks(build_report(read_records(stores, selection), scoring), stores))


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
            opens_part |= isinstance(previous, Paragraph) and previous.text.endswith(":")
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
                    drew_graphic = print_table(block, console)
    write(re.sub(r" +\n", "\n", capture.get()), console)


def write(text: str, console: Console) -> None:
    """Write without failing, whatever the encoding of the console."""
    if console.options.ascii_only:
        text = text.replace(" ±", " +-").translate(_ASCII)
    console.file.write(text.encode(console.encoding, "replace").decode(console.encoding))
    console.file.flush()


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
