"""What each type's answer may be, given its axes: the ranges in docs/benchmark.md."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..datafolder import Array
from .clues import Axes

_SAMPLES = 2048


class UniformSampler:
    """Each call gives a column of uniform numbers.

    They are the multiples of a prime's square root, which fill a range more evenly than random
    numbers do, and need no seed.
    """

    def __init__(self) -> None:
        self._primes = iter((2, 3, 5, 7, 11, 13, 17, 19))

    def __call__(self, low: Array | float, high: Array | float) -> Array:
        share = np.arange(1, _SAMPLES + 1)[:, None] * np.sqrt(next(self._primes)) % 1
        return np.asarray(low + (high - low) * share)

    def sign(self) -> Array:
        return np.sign(self(-1, 1))


class Prior(NamedTuple):
    sample: Callable[[Axes, UniformSampler], Array]
    gamma: float
    is_array: bool = False
    relative: bool = False


def _depth(axes: Axes) -> float:
    return float(np.ptp(axes.energy))


def _width(axes: Axes) -> float:
    if not axes.momentum.size:
        raise NotImplementedError("this type needs a momentum axis")
    return float(np.ptp(axes.momentum))


def _descent(axes: Axes) -> Array:
    """0 at the top row and 1 at the bottom."""
    return np.asarray((axes.energy[-1] - axes.energy) / _depth(axes))


def _energy_inside(axes: Axes, uniform: UniformSampler, low: float, high: float) -> Array:
    return np.asarray(axes.energy[-1] - uniform(low, high) * _depth(axes))


def _band(uniform: UniformSampler, curved: bool) -> tuple[Array, Array, Array]:
    """k_F and the signed travel as shares of the window, and the quadratic term's share."""
    travel = uniform.sign() * uniform(0.25, 0.55)
    start = uniform(0.15 + abs(travel) / 2, 0.85 - abs(travel) / 2) - travel / 2
    if not curved:
        return start, travel, np.zeros_like(start)
    side = uniform.sign()
    end = np.where(side > 0, start, start + travel)
    room = np.where(side * travel > 0, end, 1 - end)
    widest = abs(travel) / (abs(travel) + room + 0.15)
    return start, travel, side * uniform(0.15, np.minimum(0.5, widest))


def _momenta(axes: Axes, uniform: UniformSampler, curved: bool = False) -> Array:
    start, travel, bend = _band(uniform, curved)
    width, descent = _width(axes), _descent(axes)
    progress = 2 * descent / (1 - bend + np.sqrt((1 - bend) ** 2 + 4 * bend * descent))
    return np.asarray(axes.momentum[0] + width * (start + travel * progress))


def _velocity(axes: Axes, uniform: UniformSampler, curved: bool = False) -> Array:
    _, travel, bend = _band(uniform, curved)
    return -_depth(axes) * (1 - bend) / (travel * _width(axes))


def _parabola(axes: Axes, uniform: UniformSampler) -> Array:
    width = _width(axes)
    binding, centre = uniform(0.3, 0.9) * _depth(axes), uniform(0.15, 0.85)
    away = ((axes.momentum - axes.momentum[0]) / width - centre) / np.maximum(centre, 1 - centre)
    return np.asarray(axes.energy[-1] - binding * (1 - uniform(0.4, 0.95) * away**2))


def _gap(axes: Axes, uniform: UniformSampler) -> Array:
    return uniform(0.008, 0.09) * min(1, _depth(axes) / 0.42)


def _constant_width(axes: Axes, uniform: UniformSampler) -> Array:
    return uniform(0.015, 0.12) * np.ones_like(axes.energy)


def _growing_width(axes: Axes, uniform: UniformSampler, power: int) -> Array:
    return uniform(0.015, 0.06) + uniform(0.02, 0.08) * _descent(axes) ** power


def _phonon_width(axes: Axes, uniform: UniformSampler, power: int) -> Array:
    """In units of the depth, which is 0.2 eV in the benchmark."""
    cutoff, coupling = uniform(0.1, 0.7), uniform(0.4, 1)
    strength, x = coupling * cutoff / 3, 1 / cutoff
    shift_at_bottom = strength * (x + x**3 * np.log(1 - x**-2) + np.log((x + 1) / (x - 1)))
    bare_speed = (1 + shift_at_bottom) / (uniform(0.25, 0.55) * _width(axes))
    onset = np.minimum(1, _descent(axes) ** 3 * x**3)
    return np.asarray(_growing_width(axes, uniform, power) + np.pi * strength * onset / bare_speed)


def _phonons(axes: Axes, uniform: UniformSampler, count: int) -> Array:
    packed = np.hstack([uniform(0.02, 0.16 - 0.02 * count) for _ in range(count)])
    cutoffs = np.sort(packed) + 0.02 * np.arange(count)
    return np.sort(axes.energy[-1] - cutoffs * min(1, _depth(axes) / 0.2))


def _dopings(axes: Axes, uniform: UniformSampler, count: int) -> Array:
    steps = [uniform(-0.4, 0.6), *(-uniform(0.12, 0.3) for _ in range(count - 1))]
    return np.sort(np.hstack(steps).cumsum(axis=1))


def _ruthenate_dopings(axes: Axes, uniform: UniformSampler) -> Array:
    return np.hstack([uniform(-0.9, -0.55), uniform(-0.5, -0.1), uniform(0, 0.5)])


PRIORS = {
    "A1": Prior(partial(_energy_inside, low=0.2, high=0.8), 0.003),
    "B1": Prior(_momenta, 0.005, is_array=True),
    "B2": Prior(partial(_momenta, curved=True), 0.005, is_array=True),
    "B3": Prior(_momenta, 0.005, is_array=True),
    "B1_vF": Prior(_velocity, 0.02, relative=True),
    "B2_vF": Prior(partial(_velocity, curved=True), 0.02, relative=True),
    "B3_vF": Prior(_velocity, 0.02, relative=True),
    "B4": Prior(_parabola, 0.003, is_array=True),
    "B4_bbE": Prior(partial(_energy_inside, low=0.3, high=0.9), 0.003),
    "B5": Prior(partial(_energy_inside, low=0.15, high=0.85), 0.003),
    "B6": Prior(_gap, 0.003),
    "C1": Prior(_constant_width, 0.005, is_array=True),
    "C2": Prior(partial(_growing_width, power=1), 0.005, is_array=True),
    "C3": Prior(partial(_growing_width, power=2), 0.005, is_array=True),
    "C4": Prior(partial(_phonon_width, power=1), 0.005, is_array=True),
    "C5": Prior(partial(_phonon_width, power=2), 0.005, is_array=True),
    "D1": Prior(partial(_phonons, count=1), 0.003),
    "D2": Prior(partial(_phonons, count=2), 0.003),
    "D3": Prior(partial(_phonons, count=3), 0.003),
    "E1": Prior(partial(_dopings, count=1), 0.03),
    "E2": Prior(partial(_dopings, count=2), 0.03),
    "E3": Prior(_ruthenate_dopings, 0.03),
    "E4": Prior(partial(_dopings, count=3), 0.03),
}
