"""Which questions: the flags that `run` draws by and that `report` filters by."""

import math
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from scipro_agent.suites.question import Label

BUILT_IN_SUITES = ("paper", "lab", "frontier")


@dataclass(frozen=True)
class Selection:
    """A field left unset means the default when drawing, and everything when filtering."""

    suite: str | None = None
    patterns: tuple[str, ...] = ()
    noise: tuple[float, ...] = ()
    seeds: tuple[int, ...] = ()
    resolution: str | None = None
    intensity: int | None = None
    rungs: tuple[int, ...] = ()

    @property
    def suite_label(self) -> str | None:
        """The suite as `Label.suite` names it."""
        if self.suite is None or self.suite in BUILT_IN_SUITES:
            return self.suite
        return str(Path(self.suite).expanduser().resolve())

    def names(self, question_id: str, question_type: str) -> bool:
        """Whether the patterns take in this id or this type."""
        return not self.patterns or any(
            pattern == name or fnmatchcase(name, pattern)
            for pattern in self.patterns
            for name in (question_id, question_type)
        )

    def has_noise(self, noise: float | None) -> bool:
        return not self.noise or (
            noise is not None and any(math.isclose(noise, level) for level in self.noise)
        )

    def matches(self, label: Label) -> bool:
        return (
            self.suite_label in (None, label.suite)
            and self.names(label.id, label.type)
            and self.has_noise(label.noise)
            and (not self.seeds or label.seed in self.seeds)
            and self.resolution in (None, label.resolution)
            and self.intensity in (None, label.intensity)
            and (not self.rungs or label.rung in self.rungs)
        )
