"""The frontier types, as their TOML files describe them, and the drawing of their questions."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import import_module
from importlib.resources import files
from string import Template
from types import MappingProxyType
from typing import Any

import numpy as np

from scipro_agent.errors import UsageError
from scipro_agent.scoring.truth import Quantity, TrueValue, Truth
from scipro_agent.spectra.arrays import Random
from scipro_agent.suites.catalog import QuestionType
from scipro_agent.suites.question import Label, Problem, Question
from scipro_agent.suites.sampling import Purpose, streams_of
from scipro_agent.suites.selection import Selection, checked_seeds

SUITE = "frontier"

_ANSWER_DECIMALS = 6

Streams = Callable[..., Random]
"""Given any names, random numbers that depend on them, the seed, the type and the rung alone."""


@dataclass(frozen=True)
class Ladder:
    """One frontier type: its wording, what it asks for, its ranges and its rungs."""

    name: str
    asks_for: str
    """A noun phrase for listings, such as "atomic positions"."""
    dial: str
    """The key of a rung that sets its difficulty."""
    statement: str
    """A `string.Template`, filled from the constants, ranges, rung and `Drawing.words`."""
    quantities: Mapping[str, Mapping[str, Any]]
    """By name: form, unit and gamma; for parts also fields, and optionally period and counted."""
    rungs: list[Mapping[str, Any]]
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Drawing:
    """What a type's `draw(streams, ladder, rung)` returns."""

    files: Mapping[str, str]
    answer: Mapping[str, Any]
    """Each quantity's true value: a number, a list or an array."""
    planted: Any
    """All the parameters that were drawn, from which a benchmark starts its fit of the ceiling."""
    words: Mapping[str, object] = field(default_factory=dict)
    """What the statement needs beyond the TOML file's own values."""


@dataclass(frozen=True)
class PlannedQuestion:
    """A frontier question that is named but not yet drawn."""

    type: str
    rung: int
    seed: int
    purpose: Purpose = "evaluation"

    @property
    def id(self) -> str:
        return f"{self.type}_r{self.rung}"

    @property
    def label(self) -> Label:
        return Label(SUITE, self.id, self.type, seed=self.seed, rung=self.rung)

    @property
    def ladder(self) -> Ladder:
        return ladders()[self.type]

    @property
    def settings(self) -> Mapping[str, Any]:
        """Its rung's entry in the ladder."""
        return self.ladder.rungs[self.rung - 1]

    def draw(self) -> Question:
        return self.pose(self.drawing())

    def drawing(self) -> Drawing:
        draw = import_module(f"{__package__}.{self.type}").draw
        streams = partial(streams_of(SUITE, self.seed, self.purpose), self.type, self.rung)
        drawing: Drawing = draw(streams, self.ladder, self.settings)
        return drawing

    def pose(self, drawing: Drawing) -> Question:
        """The question that shows a drawing's files and asks for its answer."""
        ladder = self.ladder
        quantities, values = [], {}
        for name, entry in ladder.quantities.items():
            form, gamma = entry["form"], entry["gamma"]
            value = np.round(np.asarray(drawing.answer[name], float), _ANSWER_DECIMALS) + 0.0
            is_counted = entry.get("counted", form != "parts")
            length = len(np.atleast_1d(value)) if is_counted else None
            fields = tuple(entry.get("fields", ()))
            quantities.append(Quantity(name, form, entry["unit"], length, fields))
            values[name] = TrueValue(value.tolist(), form, gamma, gamma, entry.get("period"))
        contents = {name: text.encode() for name, text in drawing.files.items()}
        problem = Problem(self.id, self.type, self._statement(drawing), contents, tuple(quantities))
        truth, first = Truth(values), problem.quantity
        kind = QuestionType(
            self.type, ladder.asks_for, first.unit, first.form, truth.gamma, truth.gamma
        )
        return Question(problem, truth, self.label, kind, has_fixed_statement=True)

    def _statement(self, drawing: Drawing) -> str:
        ladder = self.ladder
        words = {
            "gamma": next(iter(ladder.quantities.values()))["gamma"],
            **ladder.constants,
            **{name: f"{low:g} to {high:g}" for name, (low, high) in ladder.ranges.items()},
            **self.settings,
            **drawing.words,
        }
        return Template(ladder.statement).substitute(words).strip()


@cache
def ladders() -> Mapping[str, Ladder]:
    """Every frontier type by name, in alphabetical order."""
    found = {}
    for file in files("scipro_questions").joinpath(SUITE).iterdir():
        if file.name.endswith(".toml"):
            name = file.name.removesuffix(".toml")
            entry = tomllib.loads(file.read_text(encoding="utf-8"))
            entry["ranges"] = {key: tuple(ends) for key, ends in entry.get("ranges", {}).items()}
            found[name] = Ladder(name, **entry)
    return MappingProxyType(dict(sorted(found.items())))


def draw_question(type: str, rung: int, seed: int = 0) -> Question:
    """The one question of this type, rung and seed."""
    if type not in ladders():
        raise UsageError(f"{type!r} is not a frontier type. Those are {', '.join(ladders())}.")
    (planned,) = plan_suite(Selection(SUITE, (type,), seeds=(seed,), rungs=(rung,)))
    return planned.draw()


def plan_suite(selection: Selection) -> list[PlannedQuestion]:
    """The selected questions, not yet drawn: by seed, then from the lowest rung up."""
    _refuse_other_suites_flags(selection)
    top = max(len(ladder.rungs) for ladder in ladders().values())
    for rung in selection.rungs:
        if not 1 <= rung <= top:
            raise UsageError(f"--rung takes whole numbers from 1 to {top}, not {rung}.")
    offered = [
        PlannedQuestion(name, rung, seed)
        for seed in checked_seeds(selection.seeds)
        for rung in sorted(set(selection.rungs)) or range(1, top + 1)
        for name, ladder in ladders().items()
        if rung <= len(ladder.rungs)
    ]
    for pattern in selection.patterns:
        alone = replace(selection, patterns=(pattern,))
        if not any(alone.names(planned.id, planned.type) for planned in offered):
            where = "on the rungs that --rung selects" if selection.rungs else "in this suite"
            raise UsageError(
                f"--questions {pattern!r} matches no question {where}. Give an id such as "
                f"{offered[0].id}, a pattern such as 'a*', or a type: {', '.join(ladders())}."
            )
    return [planned for planned in offered if selection.names(planned.id, planned.type)]


def _refuse_other_suites_flags(selection: Selection) -> None:
    given = {
        "--noise": bool(selection.noise),
        "--resolution": selection.resolution is not None,
        "--intensity": selection.intensity is not None,
    }
    for flag, is_given in given.items():
        if is_given:
            raise UsageError(
                f"{flag} does not apply to the frontier suite, where the rung sets the grid and "
                "the counts. Leave it out, and choose the difficulty with --rung."
            )
