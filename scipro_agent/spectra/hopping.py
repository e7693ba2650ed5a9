"""A many-orbital tight-binding crystal, and what an analyser records of it and of gold.

Energies are in eV and momenta in Å⁻¹.
"""

from dataclasses import dataclass

import numpy as np

from scipro_agent.spectra.arrays import Array
from scipro_agent.spectra.blur import Smear
from scipro_agent.spectra.lineshapes import fermi_function, spectral_function

_FINE_STEP = 0.008
"""Well below k_B T·π, the resolution and the narrowest line, so that sums are integrals."""


def band_energies(hoppings: Array, centre: float, momenta: Array, lattice: float) -> Array:
    """The eigenvalues of H(k) = μ + Σ_R (T_R·exp(ik·R) + h.c.), ascending, by momentum.

    `hoppings` holds T_R for R = 0 and for one lattice step along x, y and z. `centre` is μ.
    """
    phases = np.exp(1j * lattice * np.insert(momenta, 0, 0, axis=1))
    half = np.einsum("kr,rab->kab", phases, hoppings)
    return np.asarray(centre + np.linalg.eigvalsh(half + half.conj().swapaxes(1, 2)))


@dataclass(frozen=True)
class Photoemission:
    """What the spectra of one experiment share."""

    fermi_level: float
    """On the analyser's energy scale."""
    resolution: float
    """A Gaussian's σ."""
    temperature: float
    half_width: float
    """Γ₀, of a band at the Fermi level."""
    half_width_growth: float
    """g, in Γ = Γ₀ + g·|ω|."""

    def edge(self, energies: Array) -> Array:
        """The Fermi edge of a flat density of states of height 1."""
        smear = Smear(energies - self.fermi_level, self.resolution, _FINE_STEP)
        return smear(fermi_function(smear.fine, self.temperature))

    def cut(self, energies: Array, bands: Array, background: float) -> Array:
        """f(ω)·[b + Σⱼ Γ₀Γ / ((ω − εⱼ)² + Γ²)] as it is resolved, by energy and momentum."""
        smear = Smear(energies - self.fermi_level, self.resolution, _FINE_STEP)
        omega = smear.fine[:, None]
        damping = self.half_width + self.half_width_growth * np.abs(omega)
        lines = sum(spectral_function(omega, band, damping) for band in bands.T)
        occupation = fermi_function(omega, self.temperature)
        return smear(occupation * (background + self.half_width * lines))
