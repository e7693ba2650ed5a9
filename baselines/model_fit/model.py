"""What a physical model is: named parameters, and the intensity that they give."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ..datafolder import Array

Values = dict[str, float]
Intensity = Callable[[Values, Array, Array], Array]
"""The spectral function at a row of `x` and a column of `y`, before the instrument.

A search passes arrays of shape (n, 1, 1) as values, so it must broadcast.
"""

NARROWEST = 0.002
"""The least half width, as a share of the window, that a grid of ours can sample."""


@dataclass(frozen=True)
class Parameter:
    """A Gaussian prior and bounds, in window units. The default prior says next to nothing."""

    centre: float = 0.0
    spread: float = 10.0
    low: float = -math.inf
    high: float = math.inf
    option: str = ""
    """Parameters of an option stay at their centres unless the data call for that option."""


@dataclass(frozen=True)
class ForwardModel:
    intensity: Intensity
    parameters: Mapping[str, Parameter]
    """With "log_kT" among them, the instrument cuts the spectrum with a Fermi function."""


ABSENT = Parameter(0, 0)
GAUSSIAN_SHARE = Parameter(0, 1, 0, 1, option="gaussian")
LOG_WIDTH = Parameter(math.log(0.03), 3, math.log(NARROWEST), 0)


def option(name: str, count: int, spread: float) -> dict[str, Parameter]:
    """An optional series of coefficients: name0, name1, …"""
    return {f"{name}{index}": Parameter(0, spread, option=name) for index in range(count)}


def series(values: Values, name: str, count: int) -> Array:
    return np.array([values[f"{name}{index}"] for index in range(count)])


def ripple(values: Values, name: str, count: int, y: Array) -> Array | float:
    """A smooth free-form curve: overlapping bumps, with an option's coefficients as heights."""
    heights = series(values, name, count)
    if not heights.any():
        return 0.0
    distance = y[..., None] * (count - 1) - np.arange(count)
    return np.asarray(np.exp(-0.5 * distance**2) @ heights)


def lorentzian(offset: Array, half_width: Array | float) -> Array:
    """Σ″ / (offset² + Σ″²)."""
    width = np.maximum(half_width, NARROWEST)
    return np.asarray(width / (offset * offset + width * width))


def line_shape(values: Values, offset: Array, half_width: Array) -> Array:
    """A Lorentzian, of which the share `gaussian` is a Gaussian of the same width and area."""
    natural, share = lorentzian(offset, half_width), values["gaussian"]
    if not share:
        return natural
    width = np.maximum(half_width, NARROWEST)
    exponent = np.minimum(math.log(2) * (offset / width) ** 2, 50)
    disordered = math.sqrt(math.pi * math.log(2)) / width * np.exp(-exponent)
    return np.asarray(natural + share * (disordered - natural))
