"""Photoelectrons from a free-electron laser, whose every shot shifts the whole spectrum.

Energies are in eV from the Fermi level, and momenta in Å⁻¹ from Γ.
"""

from dataclasses import dataclass

import numpy as np

from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.events import Indices, choose


def band_energy(coefficients: Array, k: Array, zone_edge: float) -> Array:
    """E = Σⱼ cⱼ cos(jπk / zone_edge), with j along the last axis of `coefficients`."""
    terms = np.moveaxis(coefficients, -1, 0)
    return np.asarray(sum(c * np.cos(j * np.pi * k / zone_edge) for j, c in enumerate(terms)))


def band_distance(one: Array, others: Array) -> Array:
    """The rms difference in energy between a band and each other, from Γ to the zone edge."""
    squares = (one - others) ** 2
    return np.asarray(np.sqrt(squares[:, 0] + squares[:, 1:].sum(axis=1) / 2))


@dataclass(frozen=True, eq=False)
class BandStructure:
    """Gaussian bands on a flat background, from Γ to `zone_edge` and from 0 down to −`depth`."""

    coefficients: Array
    """A row for each band, as `band_energy` takes it."""
    weights: Array
    width: float
    background: float
    """The background's share of the electrons."""
    zone_edge: float
    depth: float

    def emit(self, random: Random, count: int) -> tuple[Array, Array]:
        """The energies and momenta of `count` independent electrons."""
        k = self.zone_edge * random.random_sample(count)
        bands = self.coefficients[choose(random, self.weights, count)]
        line = band_energy(bands, k, self.zone_edge) + self.width * random.standard_normal(count)
        flat = -self.depth * random.random_sample(count)
        return np.where(random.random_sample(count) < self.background, flat, line), k


def shot_offsets(random: Random, shot: Indices, sigma: float) -> Array:
    """Each electron's offset: Gaussian, shared within a shot, and zero on average over shots."""
    offsets = sigma * random.standard_normal(shot[-1] + 1)
    return np.asarray((offsets - offsets.mean())[shot])
