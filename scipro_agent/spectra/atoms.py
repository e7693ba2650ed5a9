"""Kinematic diffraction from the atoms of a surface cell. Positions are fractions of the cell."""

import numpy as np

from scipro_agent.spectra.arrays import Array


def spot_intensities(positions: Array, weights: Array, orders: Array) -> Array:
    """|F|², with F(h, k) = Σ w·exp(−2πi(hx + ky)), for h (rows) and k (columns) in `orders`."""
    along_x, along_y = (np.exp(-2j * np.pi * np.outer(orders, axis)) for axis in positions.T)
    structure_factor = np.einsum("hj,kj->hk", along_x * weights, along_y)
    return np.asarray(structure_factor.real**2 + structure_factor.imag**2)


def form_factor_squared(orders: Array, fall: float, order: float) -> Array:
    """The Gaussian by which spots fade: 1 at the centre, and 1/`fall` at the radius `order`."""
    return np.asarray(fall ** (-np.add.outer(orders**2, orders**2) / order**2))


def cell_distances(positions: Array, point: Array) -> Array:
    """From each position to the nearest periodic image of `point`."""
    dx, dy = ((positions - point + 0.5) % 1 - 0.5).T
    return np.asarray(np.sqrt(dx * dx + dy * dy))
