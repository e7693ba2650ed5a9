"""One pocket of a Fermi-surface map: a closed contour with a Lorentzian profile.

A pocket is eleven numbers. In polar coordinates (r, φ) about its centre:

    kx, ky                  the centre
    R, e_c, e_s             the contour, r = R·(1 + e_c·cos 2φ + e_s·sin 2φ)
    w                       the half width, along r
    a₀, a₁, b₁, a₂, b₂      ln(brightness) = a₀ + a₁·cos φ + b₁·sin φ + a₂·cos 2φ + b₂·sin 2φ

An elongation e along φ₀ has e_c = e·cos 2φ₀ and e_s = e·sin 2φ₀.
"""

import numpy as np

from scipro_agent.spectra.arrays import Array


def pocket_intensity(pocket: Array, kx: Array, ky: Array) -> Array:
    """The pocket's image, a row for each ky and a column for each kx."""
    r, harmonics = _polar(pocket, kx, ky)
    return _profile(pocket, r, harmonics)[0]


def pocket_derivatives(pocket: Array, kx: Array, ky: Array) -> Array:
    """The derivative of the image by each of the eleven numbers."""
    _, _, radius, e_cos, e_sin, width, _, a1, b1, a2, b2 = pocket
    r, harmonics = _polar(pocket, kx, ky)
    _, cos, sin, cos2, sin2 = harmonics
    image, offset = _profile(pocket, r, harmonics)
    outward = 2 * image * offset / (width * (1 + offset**2))
    by_angle = 2 * radius * outward * (e_sin * cos2 - e_cos * sin2)
    by_angle += image * (b1 * cos - a1 * sin + 2 * (b2 * cos2 - a2 * sin2))
    return np.array(
        [
            outward * cos + by_angle * sin / r,
            outward * sin - by_angle * cos / r,
            outward * (1 + e_cos * cos2 + e_sin * sin2),
            outward * radius * cos2,
            outward * radius * sin2,
            outward * offset,
            *(image * harmonics),
        ]
    )


def _polar(pocket: Array, kx: Array, ky: Array) -> tuple[Array, Array]:
    """Each pixel's r, and its 1, cos φ, sin φ, cos 2φ and sin 2φ."""
    x, y = kx - pocket[0], ky[:, None] - pocket[1]
    r = np.maximum(np.sqrt(x * x + y * y), 1e-12)
    cos, sin = x / r, y / r
    return r, np.array([np.ones_like(r), cos, sin, cos * cos - sin * sin, 2 * cos * sin])


def _profile(pocket: Array, r: Array, harmonics: Array) -> tuple[Array, Array]:
    """The image, and each pixel's distance outside the contour in half widths."""
    radius, e_cos, e_sin, width = pocket[2:6]
    offset = (r - radius * (1 + e_cos * harmonics[3] + e_sin * harmonics[4])) / width
    return np.exp(np.tensordot(pocket[6:], harmonics, 1)) / (1 + offset**2), offset
