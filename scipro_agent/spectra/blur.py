"""The instrument's resolution. Every width here is a Gaussian's σ, in the unit of its axis."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scipro_agent.spectra.arrays import Array, Field

_REACH = 5
_STRIP_CELLS = 50_000
"""Fine points computed at a time: few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Smear:
    """A Gaussian convolution along one axis, read off at its pixels.

    It works from a fine axis that overhangs the pixels, so no border darkens and no narrow band
    slips between two of them. The fine axis depends on the ends alone, not on the pixel count.
    """

    pixels: Array
    sigma: float
    step: float
    """The fine axis's greatest spacing."""

    @cached_property
    def fine(self) -> Array:
        overhang = _REACH * self.sigma
        low, high = self.pixels[0] - overhang, self.pixels[-1] + overhang
        return np.linspace(low, high, math.ceil((high - low) / self.step) + 1)

    @cached_property
    def weights(self) -> Array:
        """exp(−(x − x′)² / 2σ²) for each pixel x and fine point x′. Each row sums to 1."""
        distance = np.abs(self.pixels[:, None] - self.fine) / self.sigma
        near = distance < _REACH
        weights = np.zeros_like(distance)
        weights[near] = np.exp(-0.5 * distance[near] ** 2)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights


def blurred(field: Field, across: Smear, down: Smear) -> Array:
    """`field` convolved along both axes, at the centre of each pixel, by row and column."""
    strips = np.array_split(
        across.fine, math.ceil(across.fine.size * down.fine.size / _STRIP_CELLS)
    )
    by_row = [down.weights @ field(strip[None, :], down.fine[:, None]) for strip in strips]
    return np.hstack(by_row) @ across.weights.T
