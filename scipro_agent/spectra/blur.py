"""The instrument's resolution. Every width here is a Gaussian's σ, in the unit of its axis."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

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

    def __call__(self, values: Array) -> Array:
        """From the fine points to the pixels, along the first axis of `values`."""
        return np.asarray(self._weights @ values)

    @cached_property
    def _weights(self) -> csr_array:
        """exp(−(x − x′)² / 2σ²) for each pixel x and the fine points x′ near it, summing to 1.

        A dense product would wake BLAS's threads, which are slow on a busy machine.
        """
        span = math.ceil(2 * _REACH * self.sigma / (self.fine[1] - self.fine[0])) + 1
        first = np.searchsorted(self.fine, self.pixels - _REACH * self.sigma)
        near = first.clip(max=self.fine.size - span)[:, None] + np.arange(span)
        distance = np.abs(self.pixels[:, None] - self.fine[near]) / self.sigma
        weights = np.exp(-0.5 * distance**2) * (distance < _REACH)
        weights /= weights.sum(axis=1, keepdims=True)
        starts = span * np.arange(self.pixels.size + 1)
        return csr_array((weights.ravel(), near.ravel(), starts), (len(near), self.fine.size))


def blurred(field: Field, across: Smear, down: Smear) -> Array:
    """`field` convolved along both axes, at the centre of each pixel, by row and column."""
    strips = np.array_split(
        across.fine, math.ceil(across.fine.size * down.fine.size / _STRIP_CELLS)
    )
    by_row = [down(field(strip[None, :], down.fine[:, None])) for strip in strips]
    return across(np.hstack(by_row).T).T
