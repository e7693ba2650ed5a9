"""One band of a crowded cut: a quadratic k(E), with a Lorentzian momentum distribution curve.

A band is five numbers, and one more for each mode of its brightness:

    k₀, k₁, k₂      its momenta at the three `ANCHORS`, which fix the quadratic
    w, g            the half width in momentum, w·(1 + g·(E / 0.2 eV)²)
    z₁, z₂, …       ln(brightness) = Σ zₙ·modeₙ(E)
"""

import numpy as np

from scipro_agent.spectra.arrays import Array

ANCHORS = np.array([0.0, -0.1, -0.2])
"""In eV."""


def band_path(band: Array, energy: Array) -> Array:
    """The band's momentum at these energies."""
    return band[:3] @ _anchor_weights(energy)


def brightness_modes(energy: Array, rms: float, length: float, count: int) -> Array:
    """The leading Karhunen–Loève modes of a Gaussian process, a row for each.

    Summed with standard normal weights, they have the covariance rms²·exp(−ΔE² / 2·length²).
    """
    covariance = rms**2 * np.exp(-0.5 * ((energy - energy[:, None]) / length) ** 2)
    variances, vectors = np.linalg.eigh(covariance)
    modes: Array = (vectors[:, -count:] * np.sqrt(variances[-count:])).T[::-1]
    # An eigenvector's sign and last digits are up to the library. None has a node at the end.
    return np.round(modes * np.sign(modes[:, :1]), 7)


def band_intensity(band: Array, k: Array, energy: Array, modes: Array) -> Array:
    """The band's image, a row for each energy and a column for each k, without the Fermi edge."""
    return _profile(band, k, energy, modes)[0]


def band_derivatives(band: Array, k: Array, energy: Array, modes: Array) -> Array:
    """The image's derivatives by the path, w, g and ln(brightness), each at one energy alone."""
    width, growth = band[3:5]
    depth = _depth(energy)
    image, offset = _profile(band, k, energy, modes)
    rightward = 2 * image * offset / (width * (1 + growth * depth) * (1 + offset**2))
    return np.array(
        [
            rightward,
            rightward * offset * (1 + growth * depth),
            rightward * offset * width * depth,
            image,
        ]
    )


def band_row_factors(energy: Array, modes: Array) -> list[Array]:
    """For each of `band_derivatives`, the factors that turn it into those by the band's numbers."""
    constant = np.ones((1, energy.size))
    return [_anchor_weights(energy), constant, constant, modes]


def _anchor_weights(energy: Array) -> Array:
    """The three quadratics that are 1 at one anchor and 0 at the others."""
    t = energy / ANCHORS[1]
    return np.array([(t - 1) * (t - 2) / 2, t * (2 - t), t * (t - 1) / 2])


def _depth(energy: Array) -> Array:
    """A column that grows as E², to 1 at the last anchor."""
    return np.asarray(np.square(energy[:, None] / ANCHORS[-1]))


def _profile(band: Array, k: Array, energy: Array, modes: Array) -> tuple[Array, Array]:
    """The image, and each pixel's distance from the band in half widths."""
    width, growth = band[3:5]
    offset = (k - band_path(band, energy)[:, None]) / (width * (1 + growth * _depth(energy)))
    return np.exp(band[5:] @ modes)[:, None] / (1 + offset**2), offset
