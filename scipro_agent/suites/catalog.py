"""Question types, and the built-in ones as the TOML files in `questions/` describe them."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files
from types import MappingProxyType
from typing import Any

from scipro_agent.errors import UsageError
from scipro_agent.scoring.truth import Form

Ranges = Mapping[str, tuple[float, float]]

_Entry = dict[str, Any]


@dataclass(frozen=True)
class QuestionType:
    """What a question asks for: a built-in type's entry, or a user's own quantity."""

    name: str
    """"B1_vF", a user's own name, or empty."""
    quantity: str
    """A noun phrase that fits "State the … of Dataset D"."""
    unit: str
    form: Form
    gamma: float
    authors_gamma: float
    relative_gamma: bool = False
    """Both widths are fractions of the true answer's size."""
    subject: str = ""
    """A sentence on what the datasets show."""
    fermi_level: str = ""
    """A sentence on where E_F lies in our simulated datasets."""
    conventions: str = ""
    """Sentences that define the quantity, without hinting at a method."""
    count: int | None = None
    """How many numbers a set holds."""
    drawn_as: str = "none"
    """How a plot shows the answer: "row_positions" (lines across, at those energies),
    "column_positions", "trace" (a curve over the spectrum), "width", "slope", "gap" or "none"."""
    tier: int | None = None
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """How to draw the questions of one type."""

    kind: QuestionType
    model: str
    """The function in `spectrum_models.py` that draws a dataset's physics."""
    answer: str
    """Which of the model's answers is asked for."""
    examples: int
    noise: tuple[float, ...]
    """The levels of the `paper` suite."""
    columns: Mapping[str, int]
    """By named resolution."""
    rows_per_column: float
    ranges: Ranges


@cache
def recipes() -> Mapping[str, Recipe]:
    """Every built-in type by name, in the benchmark's order."""
    entries = _read("templates.toml")
    types: _Entry = {}
    for name in sorted(file.name for file in files("scipro_questions").iterdir()):
        if name.endswith(".toml") and name not in ("templates.toml", "suites.toml"):
            types |= _read(name)
    return MappingProxyType(
        {name: _recipe(name, _inherited(name, entries | types)) for name in types}
    )


@cache
def kinds() -> Mapping[str, QuestionType]:
    """What each built-in type asks for, by name."""
    return MappingProxyType({name: recipe.kind for name, recipe in recipes().items()})


@cache
def suite_settings() -> Mapping[str, Any]:
    """The instrument and noise of the built-in suites."""
    return MappingProxyType(_read("suites.toml"))


def default_time_limit(suite: str | None) -> float | None:
    """The seconds that a solver gets on this suite, if the suite has its own default."""
    limit: float | None = suite_settings()["time_limit"].get(suite)
    return limit


def shared_time_limit(suites: Iterable[str | None]) -> float | None:
    """The default time limit of the suites of one run, which must agree on it."""
    if len(limits := set(map(default_time_limit, suites))) > 1:
        raise UsageError(
            "The frontier suite has a time limit of its own, so run it apart from the others. "
            "Both runs can share one store."
        )
    return limits.pop() if limits else None


def _read(name: str) -> _Entry:
    return tomllib.loads(files("scipro_questions").joinpath(name).read_text(encoding="utf-8"))


def _inherited(name: str, entries: Mapping[str, _Entry]) -> _Entry:
    """An entry, completed from the one that it is `like`."""
    entry = dict(entries[name])
    if "like" not in entry:
        return entry
    parent = _inherited(entry.pop("like"), entries)
    return parent | entry | {"ranges": parent.get("ranges", {}) | entry.get("ranges", {})}


def _recipe(name: str, entry: _Entry) -> Recipe:
    asked = {
        field.name: entry.pop(field.name) for field in fields(QuestionType) if field.name in entry
    }
    asked.setdefault("authors_gamma", asked["gamma"])
    asked["tags"] = tuple(asked["tags"])
    entry["noise"] = tuple(map(float, entry["noise"]))
    entry["ranges"] = {
        key: tuple(value) if isinstance(value, list) else (value, value)
        for key, value in entry["ranges"].items()
    }
    return Recipe(QuestionType(name, **asked), **entry)
