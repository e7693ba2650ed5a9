"""Line shapes. Energies ω are measured from the Fermi level, and every width is a half width."""

import numpy as np
from numpy.typing import NDArray

from scipro_agent.spectra.arrays import Array

BOLTZMANN = 8.617333262e-5
"""In eV/K."""

_PHONON_DAMPING = 0.001


def fermi_function(omega: Array, temperature: float) -> Array:
    """f = 1 / (exp(ω / k_B T) + 1), with ω in eV and T in kelvin."""
    return 0.5 - 0.5 * np.tanh(omega / (2 * BOLTZMANN * temperature))


def spectral_function(omega: Array | float, band: Array, damping: Array | float) -> Array:
    """A = Σ″ / ((ω − ε)² + Σ″²), all in one unit of energy.

    `damping` is Σ″, the half width at half maximum in energy. For a band of velocity v the half
    width in momentum is Σ″/|v|. To include a real self-energy, pass ω − Σ′ as `omega`.
    """
    return damping / ((omega - band) ** 2 + damping**2)


def bogoliubov_spectrum(omega: Array, band: Array, gap: float, damping: float) -> Array:
    """A = u²·A(ω, E) + v²·A(ω, −E), with E = √(ε² + Δ²) and u², v² = (1 ± ε/E) / 2, in eV.

    The branches come within 2Δ of each other. `damping` is their half width in energy.
    """
    energy = np.hypot(band, gap)
    particle = (1 + band / energy) / 2
    upper = spectral_function(omega, energy, damping)
    lower = spectral_function(omega, -energy, damping)
    return particle * upper + (1 - particle) * lower


def debye_self_energy(omega: Array, cutoff: float, coupling: float) -> NDArray[np.complex128]:
    """Σ = −(λΩ/3)·[x + x³·ln(1 − x⁻²) + ln((1 + x)/(1 − x))], with x = (ω + 0.001i)/Ω, in eV.

    The real part has slope −λ at the Fermi level. The imaginary part is negative; its size, a half
    width in energy, grows as |ω|³ up to the cut-off Ω and stays at πλΩ/3 beyond.
    """
    x = (omega + 1j * _PHONON_DAMPING) / cutoff
    bracket = x + x**3 * np.log(1 - x**-2) + np.log((1 + x) / (1 - x))
    return np.asarray(-coupling * cutoff / 3 * bracket, dtype=np.complex128)
