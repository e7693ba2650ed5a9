"""A second simulator, for trying a solver on spectra that our generator would never draw.

Its formulas, grids and instrument differ from those in scipro_agent.spectra on purpose: widths
are in energy, curvature is in k(ω), the blur is mirrored at the border, and E_F lies inside.
"""

import json
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, special


@dataclass(frozen=True)
class Scan:
    energy: np.ndarray
    momentum: np.ndarray
    counts: np.ndarray

    def with_counts(self, counts):
        return replace(self, counts=counts)


@dataclass(frozen=True)
class Beamline:
    """`omega` and `k` are (first, last, count); energies are written with `fermi` added."""

    omega: tuple = (-0.35, 0.08, 72)
    k: tuple = (-0.1, 0.7, 64)
    fermi: float = 16.8
    thermal: float = 0.006
    blur: tuple = (0.006, 0.008)
    peak: float = 2000
    background: float = 0.15
    seed: int = 0

    @property
    def omegas(self):
        return np.linspace(*self.omega)

    @property
    def ks(self):
        return np.linspace(*self.k)

    def measure(self, spectral_function):
        """`thermal` is kT, or None for a spectrum without a Fermi cut."""
        omega, k = self.omegas[:, None], self.ks[None, :]
        bands = spectral_function(k, omega) + 0 * k * omega
        depth, across = (omega.max() - omega) / np.ptp(omega), (k - k.min()) / np.ptp(k)
        clean = bands / bands.max() + self.background * (0.5 + depth + 0.3 * across)
        if self.thermal:
            clean = clean * special.expit(-omega / self.thermal)
        steps = omega[1, 0] - omega[0, 0], k[0, 1] - k[0, 0]
        clean = ndimage.gaussian_filter(clean, np.divide(self.blur, steps)) + self.background / 5
        counts = np.random.default_rng(self.seed).poisson(self.peak * clean)
        return Scan(self.omegas + self.fermi, self.ks, counts.astype(float))


def peak(offset, half_width):
    return half_width / (offset**2 + half_width**2)


def band(path, half_width=lambda omega: 0.025):
    """A band given by its momentum, and its half width in momentum, at each energy."""
    return lambda k, omega: peak(k - path(omega), half_width(omega))


def einstein_band(crossing, velocity, modes, coupling=0.8):
    def spectral_function(k, omega):
        z = omega + 0.004j
        sigma = sum(coupling * mode / 2 * np.log((mode - z) / (mode + z)) for mode in modes)
        return peak(omega - sigma.real - velocity * (k - crossing), 0.03 + np.abs(sigma.imag))

    return spectral_function


def superconductor(normal_band, gap, half_width=0.008):
    def spectral_function(k, omega):
        z, xi = omega + 1j * half_width, normal_band(k)
        return -((z + xi) / (z**2 - xi**2 - gap**2)).imag

    return spectral_function


def hole_pockets(radii):
    """Circles around the corners of the zone from −1 to 1, and the doping of each."""

    def spectral_function(kx, ky):
        distance = np.hypot(1 - np.abs(kx), 1 - np.abs(ky))
        return sum(peak(distance - radius, 0.02) for radius in radii)

    return spectral_function, sorted(np.pi * radius**2 / 2 - 1 for radius in radii)


def write_folder(folder, test, examples=()):
    """`examples` holds (scan, answer) pairs. NaN is written as null, as in a sandbox."""
    scans = [*(scan for scan, _ in examples), test]
    for name, scan in zip("ABCD", scans, strict=False):
        header = ",".join(["Energy / Momentum", *map(str, scan.momentum)])
        table = np.column_stack([scan.energy, scan.counts])
        np.savetxt(folder / f"{name}.csv", table, "%.9g", ",", header=header, comments="")
    answers = zip("ABC", (np.asarray(answer).tolist() for _, answer in examples), strict=False)
    (folder / "examples.json").write_text(json.dumps(dict(answers)).replace("NaN", "null"))
    return folder
