"""A selection from a built-in suite, checked and with its defaults filled in."""

from dataclasses import dataclass, replace

from scipro_agent.errors import UsageError
from scipro_agent.suites.catalog import Recipe, recipes, suite_settings
from scipro_agent.suites.selection import Selection

RESOLUTIONS = ("small", "medium", "large")
FEWEST_COLUMNS, MOST_COLUMNS = 10, 1000
LEAST_NOISE, MOST_NOISE = 0.0001, 10
MOST_INTENSITY = 10**9
MOST_SEED = 2**63 - 1


@dataclass(frozen=True)
class Order:
    suite: str
    seeds: tuple[int, ...]
    resolution: str
    intensity: int | None
    levels: dict[str, list[float]]
    """The noise levels to draw, by type."""


def question_id(type_name: str, level: float) -> str:
    """The type and the noise in percent, such as B1_vF_n20 or A1_n12.5."""
    return f"{type_name}_n{100 * level:.10g}"


def place_order(selection: Selection) -> Order:
    suite = selection.suite or "paper"
    if suite not in ("paper", "lab"):
        raise UsageError(f"{suite!r} is not a built-in suite of spectra. Those are paper and lab.")
    return Order(
        suite,
        checked_seeds(selection.seeds),
        _resolution(selection.resolution),
        _intensity(suite, selection.intensity),
        _levels(suite, selection),
    )


def checked_seeds(seeds: tuple[int, ...]) -> tuple[int, ...]:
    """The distinct seeds, or the default one."""
    for seed in seeds:
        if not 0 <= seed <= MOST_SEED:
            raise UsageError(f"--seed takes whole numbers from 0 to 2^63 − 1, not {seed}.")
    return tuple(dict.fromkeys(seeds)) or (0,)


def _resolution(resolution: str | None) -> str:
    if resolution is None:
        return "small"
    if resolution not in (*RESOLUTIONS, *map(str, range(FEWEST_COLUMNS, MOST_COLUMNS + 1))):
        raise UsageError(
            f"--resolution takes {', '.join(RESOLUTIONS)} or a number of columns from "
            f"{FEWEST_COLUMNS} to {MOST_COLUMNS}, not {resolution!r}."
        )
    return resolution


def _intensity(suite: str, intensity: int | None) -> int | None:
    if intensity is None:
        return suite_settings()["paper"]["intensity"] if suite == "paper" else None
    if suite == "lab":
        raise UsageError(
            "The lab suite holds raw counts, which --noise sets. "
            "Leave out --intensity, or use --suite paper."
        )
    if not 1 <= intensity <= MOST_INTENSITY:
        raise UsageError(
            f"--intensity takes a whole number from 1 to {MOST_INTENSITY}, not {intensity}."
        )
    return intensity


def _levels(suite: str, selection: Selection) -> dict[str, list[float]]:
    asked = list(dict.fromkeys(map(_level, selection.noise)))
    offered = {name: asked or _usual_levels(suite, recipe) for name, recipe in recipes().items()}
    for pattern in selection.patterns:
        if not _named(offered, replace(selection, patterns=(pattern,))):
            raise UsageError(_no_match(pattern, offered))
    return _named(offered, selection)


def _level(level: float) -> float:
    if level != 0 and not LEAST_NOISE <= level <= MOST_NOISE:
        raise UsageError(
            f"--noise takes 0 or levels from {LEAST_NOISE} to {MOST_NOISE}, such as 0.2 for 20%, "
            f"not {level:g}."
        )
    # As many digits as an id shows, so that one id is one question. abs() turns −0 into 0.
    return abs(round(float(level), 8))


def _usual_levels(suite: str, recipe: Recipe) -> list[float]:
    return list(suite_settings()["lab"]["noise"] if suite == "lab" else recipe.noise)


def _named(offered: dict[str, list[float]], selection: Selection) -> dict[str, list[float]]:
    return {
        name: chosen
        for name, levels in offered.items()
        if (chosen := [x for x in levels if selection.names(question_id(name, x), name)])
    }


def _no_match(pattern: str, offered: dict[str, list[float]]) -> str:
    problem = f"--questions {pattern!r} matches no question."
    if (name := pattern.rpartition("_n")[0]) in offered:
        ids = ", ".join(question_id(name, level) for level in offered[name])
        return f"{problem} The ids of {name} are {ids}; --noise draws other levels."
    types = ", ".join(offered)
    return f"{problem} Give an id such as B1_n10, a pattern such as 'B*', or a type: {types}."
