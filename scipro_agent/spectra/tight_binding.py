"""Bands of a square lattice whose Brillouin zone spans ±1 on both axes.

Energies are in units of the nearest-neighbour hopping t. Below, cx = cos πkx and sx = sin πkx.
"""

import numpy as np

from scipro_agent.spectra.arrays import Array, Field

_QUADRANT_SAMPLES = 400


def cuprate_band(kx: Array, ky: Array, second: float, third: float) -> Array:
    """ε = −2(cx + cy) − 4t′·cx·cy − 2t″(cos 2πkx + cos 2πky); `second` is t′, `third` t″."""
    cx, cy = np.cos(np.pi * kx), np.cos(np.pi * ky)
    along_x = -2 * cx - 2 * third * np.cos(2 * np.pi * kx)
    along_y = -2 * cy - 2 * third * np.cos(2 * np.pi * ky)
    return np.asarray(along_x + along_y - 4 * second * cx * cy)


def ruthenate_band(kx: Array, ky: Array, mixing: float, branch: int) -> Array:
    """ε = −1.08(cx + cy) ∓ √((0.92(cx − cy))² + (V·sx·sy)²), with V the `mixing`.

    These are the α (`branch` −1) and β (+1) bands of Sr₂RuO₄.
    """
    cx, cy = np.cos(np.pi * kx), np.cos(np.pi * ky)
    hybrid = mixing * np.sin(np.pi * kx) * np.sin(np.pi * ky)
    return np.asarray(-1.08 * (cx + cy) + branch * np.sqrt((0.92 * (cx - cy)) ** 2 + hybrid**2))


def chemical_potential(band: Field, doping: float) -> float:
    """The μ at which doping = 1 − 2 × (the fraction of the zone where ε < μ).

    The band must be even in kx and in ky, since one quadrant stands for the zone.
    """
    k = (np.arange(_QUADRANT_SAMPLES) + 0.5) / _QUADRANT_SAMPLES
    return float(np.quantile(band(k[None, :], k[:, None]), (1 - doping) / 2))
