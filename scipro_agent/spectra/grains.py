"""Photoelectrons from a powder, one grain at a time, each turned by its own azimuth.

Momenta are in Å⁻¹ and angles in radians.
"""

from dataclasses import dataclass

import numpy as np

from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.events import Indices, choose

_SURVEY = np.linspace(0, np.pi, 1440, endpoint=False)
"""Angles close enough that the extremes among them are a contour's own, to 10⁻⁵ Å⁻¹."""


def fermi_momentum(coefficients: Array, angle: Array) -> Array:
    """k_F = k₀ + Σₘ aₘ cos 2mφ + bₘ sin 2mφ, with k₀, a₁, b₁, a₂, … along the last axis."""
    k0, *terms = np.moveaxis(coefficients, -1, 0)
    harmonics = enumerate(zip(terms[::2], terms[1::2], strict=True), start=1)
    waves = (a * np.cos(2 * m * angle) + b * np.sin(2 * m * angle) for m, (a, b) in harmonics)
    return np.asarray(k0 + sum(waves))


def contour_sizes(coefficients: Array) -> Array:
    """The least k_F, the radius of a circle of the same area, and the greatest k_F, of each row."""
    k = fermi_momentum(coefficients[..., None, :], _SURVEY)
    return np.stack([k.min(axis=-1), np.sqrt((k**2).mean(axis=-1)), k.max(axis=-1)], axis=-1)


def contour_distance(one: Array, others: Array) -> Array:
    """The rms difference in k_F between a contour and each other, turned to make it least."""
    orders = 2 * np.arange(1, one.size // 2 + 1)
    mine, theirs = one[1::2] + 1j * one[2::2], others[:, 1::2] + 1j * others[:, 2::2]
    turned = mine * np.exp(1j * np.outer(_SURVEY[::8], orders))
    waves = (np.abs(turned[:, None] - theirs) ** 2).sum(axis=2).min(axis=0) / 2
    return np.asarray(np.sqrt((one[0] - others[:, 0]) ** 2 + waves))


@dataclass(frozen=True, eq=False)
class Powder:
    """Phases with one Gaussian Fermi contour each, on a background that fills a ring evenly."""

    coefficients: Array
    """A row for each phase, as `fermi_momentum` takes it."""
    weights: Array
    width: float
    background: float
    """The background's share of the electrons."""
    ring: tuple[float, float]

    def emit(self, random: Random, frame: Indices) -> tuple[Array, Array]:
        """kx and ky of each electron. Those of one frame come from one grain."""
        grains, count = frame[-1] + 1, frame.size
        contours = self.coefficients[choose(random, self.weights, grains)[frame]]
        azimuth = 2 * np.pi * random.random_sample(grains)[frame]
        angle = 2 * np.pi * random.random_sample(count)
        line = fermi_momentum(contours, angle - azimuth)
        line += self.width * random.standard_normal(count)
        inner, outer = self.ring
        flat = np.sqrt(inner**2 + (outer**2 - inner**2) * random.random_sample(count))
        k = np.where(random.random_sample(count) < self.background, flat, line)
        return k * np.cos(angle), k * np.sin(angle)
