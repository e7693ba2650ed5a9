"""The blocks of plain text that a report is made of, and that each format lays out."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipro_agent.reports.solvers import ReportedSolver


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Note:
    """Small print under a table."""

    text: str
    about_graphic: bool = False
    about_commands: bool = False
    """The page leaves it out, since it has all of the figures and its own way to the attempts."""


@dataclass(frozen=True)
class Command:
    parts: Sequence[str]
    """Already quoted for a shell. A line may break between two of them."""

    def wrapped(self, width: int) -> str:
        """In lines that a shell joins up again."""
        lines = [self.parts[0]]
        for part in self.parts[1:]:
            if len(f"{lines[-1]} {part} \\") <= width:
                lines[-1] += f" {part}"
            else:
                lines.append(f"  {part}")
        return " \\\n".join(lines)


@dataclass(frozen=True)
class Bar:
    """Positions, here and in a Track, run from 0 to 1 across the column."""

    score: float
    noiseless: float | None


@dataclass(frozen=True)
class Track:
    """A model's way from its score in one mode to that in another, past the baselines' marks."""

    start: tuple[str, float]
    """A letter and its position, as are the others."""
    end: tuple[str, float]
    marks: Sequence[tuple[str, float]]


Graphic = Bar | Track


@dataclass(frozen=True)
class Row:
    names: Sequence[str]
    figures: Sequence[str]
    graphic: Graphic | None = None
    style: str = ""
    """"reference" for a baseline, "gain" for a difference."""
    starts_group: bool = False
    solver: ReportedSolver | None = None
    """Whose row it is, which gives it its colour on the page."""


@dataclass(frozen=True)
class FigureTable:
    """Names on the left, then figures, then a graphic where there is room for one."""

    header: Row
    rows: Sequence[Row]
    graphic_top: float | None = None
    """The score at the graphic's right edge."""
    counts: Sequence[str | None] = ()
    """For each column of figures that counts attempts, the `show --why` that lists them."""


@dataclass(frozen=True)
class TextTable:
    """A table of words, which wrap within their cells."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = Heading | Paragraph | Note | Command | FigureTable | TextTable
