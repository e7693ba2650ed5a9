"""Which questions: the flags that `run` draws by and that `report` filters by."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from numbers import Integral
from pathlib import Path

from scipro_agent.errors import UsageError
from scipro_agent.suites.question import Label

BUILT_IN_SUITES = ("paper", "lab", "frontier")

LEAST_NOISE, MOST_NOISE = 0.0001, 10
FIRST_SECRET_SEED, LAST_SEED = 2**64, 2**128
MOST_SEEDS, MOST_LEVELS = 1000, 100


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
    secret: bool = False
    """`--seed secret`. A run replaces it by its store's secret seed; a filter takes any such."""

    @property
    def suite_label(self) -> str | None:
        """The suite as `Label.suite` names it."""
        if self.suite is None or self.suite in BUILT_IN_SUITES:
            return self.suite
        return str(Path(self.suite).expanduser().resolve())

    @property
    def is_simulator(self) -> bool:
        """Whether the suite is a file of Python, which drawing from it runs."""
        path = Path(self.suite or "").expanduser()
        return path.suffix == ".py" and not os.path.isdir(path)  # noqa: PTH112 (it never raises)

    @property
    def has_seeds(self) -> bool:
        """Whether its questions are drawn, rather than read from a folder."""
        return self.suite in (None, *BUILT_IN_SUITES) or self.is_simulator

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

    def has_seed(self, seed: int | None) -> bool:
        is_unset = not (self.seeds or self.secret)
        return is_unset or seed in self.seeds or (self.secret and is_secret(seed))

    def matches(self, label: Label) -> bool:
        return (
            self.suite_label in (None, label.suite)
            and self.names(label.id, label.type)
            and self.has_noise(label.noise)
            and self.has_seed(label.seed)
            and self.resolution in (None, label.resolution)
            and self.intensity in (None, label.intensity)
            and (not self.rungs or label.rung in self.rungs)
        )

    def levels_by_type(self, usual: Mapping[str, Sequence[float]]) -> dict[str, list[float]]:
        """The selected types with their noise levels, given each type's usual levels."""
        asked = checked_levels(self.noise)
        offered = {name: asked or list(levels) for name, levels in usual.items()}
        for pattern in self.patterns:
            if not replace(self, patterns=(pattern,))._named(offered):
                raise UsageError(_no_match(pattern, offered))
        return self._named(offered)

    def _named(self, offered: Mapping[str, list[float]]) -> dict[str, list[float]]:
        return {
            name: chosen
            for name, levels in offered.items()
            if (chosen := [x for x in levels if self.names(question_id(name, x), name)])
        }


def question_id(type_name: str, level: float) -> str:
    """The type and the noise in percent, such as B1_vF_n20 or A1_n12.5."""
    return f"{type_name}_n{100 * level:.10g}"


def is_secret(seed: int | None) -> bool:
    """Whether the seed is of those that `--seed secret` draws, which nothing prints."""
    return seed is not None and seed >= FIRST_SECRET_SEED


def checked_seeds(seeds: Sequence[int]) -> tuple[int, ...]:
    """The distinct seeds, or the default one."""
    if seeds[MOST_SEEDS:]:
        raise UsageError(f"--seed takes at most {MOST_SEEDS:,} seeds at a time.")
    for seed in seeds:
        # 1.0 and True would name other streams than 1 does.
        if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= seed <= LAST_SEED:
            shown = "" if isinstance(seed, int) and abs(seed) > LAST_SEED else f", not {seed!r}"
            raise UsageError(f"--seed takes whole numbers from 0 to 2^128{shown}.")
    return tuple(dict.fromkeys(map(int, seeds))) or (0,)


def checked_levels(levels: Sequence[float]) -> list[float]:
    """The distinct noise levels."""
    if levels[MOST_LEVELS:]:
        raise UsageError(f"--noise takes at most {MOST_LEVELS} levels at a time.")
    for level in levels:
        if level != 0 and not LEAST_NOISE <= level <= MOST_NOISE:
            raise UsageError(
                f"--noise takes 0 or levels from {LEAST_NOISE} to {MOST_NOISE}, such as 0.2 for "
                f"20%, not {level:g}."
            )
    # As many digits as an id shows, so that one id is one question. abs() turns −0 into 0.
    return list(dict.fromkeys(abs(round(float(level), 8)) for level in levels))


def _no_match(pattern: str, offered: Mapping[str, list[float]]) -> str:
    problem = f"--questions {pattern!r} matches no question."
    if (name := pattern.rpartition("_n")[0]) in offered:
        ids = ", ".join(question_id(name, level) for level in offered[name])
        return f"{problem} The ids of {name} are {ids}; --noise draws other levels."
    name, levels = next(iter(offered.items()))
    return (
        f"{problem} Give an id such as {question_id(name, levels[-1])}, a pattern such as "
        f"'{name[0]}*', or a type: {', '.join(offered)}."
    )
