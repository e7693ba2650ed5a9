"""What came of reading one question."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from scipro_agent.suites.folders.files import Unreadable, located


@dataclass
class Findings:
    notes: list[str] = field(default_factory=list)
    """What was understood, and what was changed on the way to the clean form."""
    warnings: list[str] = field(default_factory=list)
    """What may be a mistake, though the question can run."""
    faults: list[str] = field(default_factory=list)
    """Why the question cannot run."""

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Record a fault of this file and go on, so that one pass finds them all."""
        try:
            yield
        except (Unreadable, OSError) as error:
            self.blame(path, error)

    def blame(self, path: Path, error: Unreadable | OSError) -> None:
        if (fault := located(path, error)) not in self.faults:
            self.faults.append(fault)

    def add_remarks(self, name: str, others: "Findings") -> None:
        """Take over the notes and warnings on one file, under its name."""
        self.notes += [f"{name}: {note}" for note in others.notes]
        self.warnings += [f"{name}: {warning}" for warning in others.warnings]
