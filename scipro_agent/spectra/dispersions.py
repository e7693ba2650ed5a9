"""Bands along one momentum, in eV from the Fermi level against Å⁻¹."""

import numpy as np

from scipro_agent.spectra.arrays import Array


def band_energy(k: Array, k_fermi: float, velocity: float, curvature: float = 0) -> Array:
    """ε = v_F·(k − k_F) + c·(k − k_F)², with v_F in eV·Å and c in eV·Å²."""
    return (k - k_fermi) * (velocity + curvature * (k - k_fermi))


def band_speed(omega: Array, velocity: float, curvature: float) -> Array:
    """|dε/dk| = √(v_F² + 4cω) of `band_energy`, where the band has the energy ω. In eV·Å."""
    return np.sqrt(velocity**2 + 4 * curvature * omega)


def band_momentum(omega: Array, k_fermi: float, velocity: float, curvature: float = 0) -> Array:
    """The inverse of `band_energy` on the branch through k_F: k = k_F + 2ω / (v_F + v(ω))."""
    return k_fermi + 2 * omega / (
        velocity + np.copysign(band_speed(omega, velocity, curvature), velocity)
    )


def parabola(k: Array, centre: float, bottom: float, curvature: float) -> Array:
    """ε = ε₀ + c·(k − k₀)², with c in eV·Å²."""
    return bottom + curvature * (k - centre) ** 2
