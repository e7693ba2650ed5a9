"""A report's content, as blocks of plain text that the terminal, Markdown and the page lay out."""

from collections.abc import Sequence
from dataclasses import dataclass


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
    """A model's way from its text score to its sandbox score, past the baselines' marks."""

    text: float
    sandbox: float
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


@dataclass(frozen=True)
class Table:
    """Names on the left, then figures, then a graphic where there is room for one."""

    header: Row
    rows: Sequence[Row]
    graphic_top: float | None = None
    """The score at the graphic's right edge."""


Block = Heading | Paragraph | Note | Command | Table
