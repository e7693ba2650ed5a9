"""Learning from the examples how an answer is meant: full or half width, sign, origin, unit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..datafolder import Array
from .fitting import Fit
from .model import Values

_FACTORS = (1, -1, 2, 0.5, 1000, -1000, 2000)
_ADVANTAGE = 3
"""How many times closer to the examples a less usual convention must come."""


@dataclass(frozen=True, eq=False)
class Measurement:
    fit: Fit
    read: Callable[[Values], Sequence[Array]]
    """The quantity in the dataset's units, in each sense that people give it; ours comes first."""
    precision: float
    """A difference too small to call a convention."""
    is_set: bool = False

    @cached_property
    def readings(self) -> Sequence[Array]:
        return self.read(self.fit.values)

    @cached_property
    def tolerance(self) -> float:
        return self.precision + 2.5 * self.fit.uncertainty(lambda values: self.read(values)[0])


Example = tuple[Measurement, Array]


@dataclass(frozen=True)
class Convention:
    reading: int = 0
    factor: float = 1.0
    offset: float = 0.0

    def apply(self, measurement: Measurement) -> Array:
        answer = self.factor * measurement.readings[self.reading] + self.offset
        return np.sort(answer) if measurement.is_set else answer

    def differences(self, example: Example) -> Array:
        measurement, answer = example
        differences = (np.sort(answer) if measurement.is_set else answer) - self.apply(measurement)
        return np.asarray(differences[np.isfinite(differences)])

    def error(self, example: Example) -> float:
        return float(np.median(np.abs(self.differences(example))))

    def explains(self, example: Example) -> bool:
        return self.error(example) <= abs(self.factor) * example[0].tolerance


def learn(fitted: Iterable[Example]) -> Convention:
    """Our own convention, unless the examples agree on another.

    `fitted` is lazy: once an example bears our convention out, the rest are never fitted.
    """
    ours, examples = Convention(), []
    for example in fitted:
        if ours.explains(example):
            return ours
        examples.append(example)
    if not examples:
        return ours
    named = _named_convention(examples)
    if len(examples) == 1 or any(map(named.explains, examples)):
        return named
    return _calibrated(named, examples)


def _typical_error(convention: Convention, examples: Sequence[Example]) -> float:
    """The error that most examples stay within, so that one bad fit decides nothing."""
    return sorted(map(convention.error, examples))[len(examples) // 2]


def _named_convention(examples: Sequence[Example]) -> Convention:
    readings = range(len(examples[0][0].readings))
    rivals = [Convention(reading, factor) for reading in readings for factor in _FACTORS]
    rival = min(rivals, key=lambda convention: _typical_error(convention, examples))
    advantage = _ADVANTAGE if len(examples) > 1 else 2 * _ADVANTAGE
    wins = advantage * _typical_error(rival, examples) < _typical_error(Convention(), examples)
    return rival if wins else Convention()


def _calibrated(named: Convention, examples: Sequence[Example]) -> Convention:
    """A free offset or factor, if what each example teaches holds for all the others."""

    def shifted(base: Convention, example: Example) -> Convention:
        return replace(base, offset=float(np.median(base.differences(example))))

    def scaled(example: Example) -> Convention:
        return Convention(factor=float(np.nanmedian(example[1] / example[0].readings[0])))

    def disagreement(taught: Sequence[Convention]) -> float:
        errors = [convention.error(example) for convention in taught for example in examples]
        return float(np.nan_to_num(np.max(errors), nan=np.inf))

    bases = (named, Convention(), Convention(factor=-1))
    lessons = [[shifted(base, example) for example in examples] for base in bases]
    if not examples[0][0].is_set:
        lessons.append([scaled(example) for example in examples])
    taught = min(lessons, key=disagreement)
    advantage = 2 if len(examples) > 2 else 2 * _ADVANTAGE
    if advantage * disagreement(taught) >= _typical_error(named, examples):
        return named
    factor, offset = np.median([(each.factor, each.offset) for each in taught], axis=0)
    return Convention(taught[0].reading, float(factor), float(offset))
