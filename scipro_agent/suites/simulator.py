"""A user's own simulator as a suite: a file of Python with a function `draw(rng, noise)`.

The file runs on the host, with the user's rights. docs/simulators.md says how to write one.
"""

import hashlib
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from types import ModuleType

import numpy as np

from scipro_agent.errors import UsageError
from scipro_agent.suites.folders.asking import TYPE_NAME, is_reserved
from scipro_agent.suites.question import Question
from scipro_agent.suites.sampling import Purpose, streams_of
from scipro_agent.suites.selection import (
    Selection,
    checked_levels,
    checked_seeds,
    is_secret,
    question_id,
)

# Without 0, which a simulator of counts would divide by.
_USUAL_LEVELS = (0.01, 0.03, 0.1, 0.2, 0.3)

_Draw = Callable[[np.random.Generator, float], object]


@dataclass(frozen=True)
class Simulator:
    """A loaded file: one type of question, and the noise levels that it is usually drawn at."""

    path: Path
    function: _Draw
    type: str
    levels: list[float]

    def draw(self, seed: int, level: float, purpose: Purpose) -> Question:
        name = question_id(self.type, level)
        # As in the built-in suites, a public seed's levels share their physics and no others do.
        own_stream = [name] if purpose != "evaluation" or is_secret(seed) else []
        rng = _generator(seed, purpose, *own_stream)
        drawn = _call(self.path, self.function, rng, level)
        if (type_name := _type_of(drawn, self.path)) != self.type:
            raise UsageError(
                f"{self.path}: draw() returned the type {self.type!r}, and then {type_name!r}. "
                "Give each type a file of its own."
            )
        label = replace(
            drawn.label, suite=str(self.path), id=name, type=self.type, noise=level, seed=seed
        )
        problem = replace(drawn.problem, id=name, type=self.type)
        kind = drawn.kind and replace(drawn.kind, name=self.type)
        return replace(drawn, problem=problem, label=label, kind=kind)


def simulate_suite(selection: Selection, purpose: Purpose = "evaluation") -> Iterator[Question]:
    """The selected questions, drawn one at a time. A bad selection is refused at the call."""
    seeds = checked_seeds(selection.seeds)
    (levels,) = simulated_levels(selection).values()
    simulator = _simulator(selection)
    return (simulator.draw(seed, level, purpose) for seed in seeds for level in levels)


def simulated_levels(selection: Selection) -> dict[str, list[float]]:
    """The simulator's type, with the selected noise levels."""
    for flag, value in ("--resolution", selection.resolution), ("--intensity", selection.intensity):
        if value is not None:
            raise UsageError(f"{flag} does not apply to a simulator, whose draw() makes the data.")
    simulator = _simulator(selection)
    return selection.levels_by_type({simulator.type: simulator.levels})


def _simulator(selection: Selection) -> Simulator:
    path = Path(str(selection.suite_label))
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read the simulator {path}: {error.strerror}.") from None
    return _load(path, source, next(iter(checked_levels(selection.noise)), None))


@lru_cache(maxsize=128)
def _load(path: Path, source: bytes, trial_level: float | None) -> Simulator:
    """Run the file, and try it twice: for its type's name, and to see that it repeats itself."""
    module = _module(path, source)
    function = getattr(module, "draw", None)
    if not callable(function):
        raise UsageError(f"{path} defines no function draw(rng, noise).")
    try:
        levels = checked_levels(list(getattr(module, "NOISE", _USUAL_LEVELS)))
    except (TypeError, ValueError, UsageError):
        levels = []
    if not levels:
        raise UsageError(f"{path}: NOISE must list levels that --noise takes, such as [0, 0.1].")
    level = levels[0] if trial_level is None else trial_level
    first, again = (_call(path, function, _generator(0), level) for _ in range(2))
    if (first.problem.files(), repr(first.truth)) != (again.problem.files(), repr(again.truth)):
        raise UsageError(
            f"{path}: draw() gave two different questions for one seed, so every run would pay "
            "for new ones. Take all random numbers from its argument rng."
        )
    return Simulator(path, function, _type_of(first, path), levels)


@lru_cache(maxsize=16)
def _module(path: Path, source: bytes) -> ModuleType:
    module = ModuleType(f"scipro_simulator_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Last, so that the file can import its neighbours and none of them hides a library.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    with _blaming(path, "loading it"):
        exec(compile(source, path, "exec"), module.__dict__)
    return module


def _generator(seed: int, purpose: Purpose = "evaluation", *names: str) -> np.random.Generator:
    entropy = streams_of("simulator", seed, purpose)(*names).bytes(32)
    return np.random.Generator(np.random.PCG64(int.from_bytes(entropy)))


def _call(path: Path, function: _Draw, rng: np.random.Generator, level: float) -> Question:
    with _blaming(path, f"draw() at noise {level:g}"):
        drawn = function(rng, level)
    if not isinstance(drawn, Question):
        raise UsageError(
            f"{path}: draw() returned {type(drawn).__name__}. It must return what "
            "scipro_agent.make_question returns."
        )
    return drawn


def _type_of(question: Question, path: Path) -> str:
    if question.label.type:
        return question.label.type
    if is_reserved(path.stem) or not TYPE_NAME.fullmatch(path.stem):
        raise UsageError(
            f"{path}: its name cannot be that of its type. Rename it, or give make_question a type."
        )
    return path.stem


@contextmanager
def _blaming(path: Path, doing: str) -> Iterator[None]:
    """Turn a fault of the user's code into a message with its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        cause = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        raise UsageError(f"{path}{''.join(lines[-1:])}: {doing} failed. {cause}") from error
