"""Learning from the examples how an answer is meant: full or half width, sign, origin, unit."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from ..datafolder import Array
from .model import Values

_FACTORS = (1, -1, 2, 0.5, 1000, -1000, 2000)
_ADVANTAGE = 6
"""How many times closer to the examples a less usual convention must come."""


class Fitted(Protocol):
    @property
    def values(self) -> Values: ...

    def uncertainty(self, read: Callable[[Values], Array]) -> float: ...


@dataclass(frozen=True, eq=False)
class Measurement:
    fit: Fitted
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

    def misfit(self, examples: Sequence[Example]) -> float:
        """The product of the errors, so that a bad fit counts alike against every convention."""
        return math.prod(math.hypot(self.error(each), each[0].tolerance / 2) for each in examples)


def learn(test: Measurement, fitted: Iterable[Example]) -> Convention:
    """Our own convention, unless the examples agree on another.

    `fitted` is lazy: once the examples bear our answer out, the rest are never fitted.
    """
    readings = range(len(test.readings))
    ours, *rivals = (Convention(reading, factor) for factor in _FACTORS for reading in readings)
    # A rising band cannot tell a slope from a speed, which matters if the test's band falls.
    dissenters = [rival for rival in rivals if (rival.apply(test) != ours.apply(test)).any()]
    examples: list[Example] = []
    for example in fitted:
        examples.append(example)
        closest = min((rival.misfit(examples) for rival in dissenters), default=math.inf)
        if ours.explains(example) and ours.misfit(examples) < 0.5 * closest:
            return ours
    # Two rivals may agree by chance, and a third reading, such as a width in energy, is rare.
    rival = min(rivals, key=lambda rival: max(1, rival.reading) ** 2 * rival.misfit(examples))
    is_closer = _ADVANTAGE * rival.misfit(examples) < ours.misfit(examples)
    # A noisy example is close to nothing, but may still rule ours out and allow the rival.
    is_alone = all(
        rival.explains(each) and ours.error(each) > 2 * each[0].tolerance for each in examples
    )
    named = rival if examples and (is_closer or is_alone) else ours
    if len(examples) < 2 or any(map(named.explains, examples)):
        return named
    return _calibrated(named, examples)


def _typical_error(convention: Convention, examples: Sequence[Example]) -> float:
    """The error that most examples stay within, so that one bad fit decides nothing."""
    return sorted(map(convention.error, examples))[len(examples) // 2]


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
    advantage = 2 if len(examples) > 2 else _ADVANTAGE
    if advantage * disagreement(taught) >= _typical_error(named, examples):
        return named
    factor, offset = np.median([(each.factor, each.offset) for each in taught], axis=0)
    return Convention(taught[0].reading, float(factor), float(offset))
