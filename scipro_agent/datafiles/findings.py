"""What came of reading a user's files: notes, warnings, doubts and faults."""

import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

from scipro_agent.errors import UsageError

Doubt = Literal[
    "outside_axis",
    "renamed_axis",
    "unnamed_axes",
    "swapped_columns",
    "dropped_line",
    "giveaway",
    "converted_columns",
]

_LISTED = 30


class Unreadable(Exception):
    """What is wrong inside a file. `located` adds the file's name."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


@dataclass
class Findings:
    """All that a reader has to say of one file, or of several."""

    notes: list[str] = field(default_factory=list)
    """What was understood, and what was changed on the way to the clean form."""
    warnings: list[str] = field(default_factory=list)
    """What is unusual, but changes no number."""
    doubts: list[tuple[Doubt, str]] = field(default_factory=list)
    """What gives a wrong number if it is a mistake: a name to accept it by, and the cause."""
    faults: list[str] = field(default_factory=list)
    """Why the data cannot be used."""

    def doubt(self, name: Doubt, cause: str) -> None:
        self.doubts.append((name, cause))

    @contextmanager
    def reading(self, path: Path | str) -> Iterator[None]:
        """Record a fault of this file and go on, so that one pass finds them all."""
        try:
            yield
        except (Unreadable, OSError) as error:
            self.blame(path, error)

    def blame(self, path: Path | str, error: Unreadable | OSError) -> None:
        if (fault := located(path, error)) not in self.faults:
            self.faults.append(fault)

    def add_remarks(self, name: str, others: "Findings") -> None:
        """Take over the notes, warnings and doubts on one file, under its name."""
        self.notes += [f"{name}: {note}" for note in others.notes]
        self.warnings += [f"{name}: {warning}" for warning in others.warnings]
        self.doubts += [(doubt, f"{name}: {cause}") for doubt, cause in others.doubts]


def located(path: Path | str, error: Unreadable | OSError) -> str:
    if isinstance(error, OSError):
        return f"{path}: {error.strerror}."
    return f"{path}, line {error.line}: {error}" if error.line else f"{path}: {error}"


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """Raise a fault of this file as a `UsageError`."""
    try:
        yield
    except (Unreadable, OSError) as error:
        raise UsageError(located(path, error)) from None


def quoted(value: object) -> str:
    """A piece of a user's file, short enough for a message."""
    try:
        spelled = repr(value) if isinstance(value, str) else reprlib.repr(value)
    except ValueError:  # an integer of thousands of digits
        return "so long a number"
    return spelled if len(spelled) <= 50 else spelled[:48] + "…"


def listed(names: Iterable[str]) -> str:
    """The first names, each in the quotes in which question.toml takes it."""
    first = [f'"{name[:120]}"' for name in islice(names, _LISTED + 1)]
    return ", ".join(first[:_LISTED]) + ", …" * (len(first) > _LISTED)
