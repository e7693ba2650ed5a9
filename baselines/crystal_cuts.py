"""What the methods for `hopping` share: its files, its gold edge and its Hamiltonian."""

import csv
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares
from scipy.signal import find_peaks
from scipy.special import expit

from .datafolder import Array, read_spectrum

Complex = NDArray[np.complex128]

_BOLTZMANN = 8.617333262e-5
CLEAR_OF_EDGE = -0.12
"""Above this energy the Fermi edge shifts a peak, or makes one."""


@dataclass(frozen=True, eq=False)
class Crystal:
    """The stated form of the Hamiltonian. Hoppings are four matrices: on site, x, y and z."""

    setup: dict[str, Any]
    path: Array

    @classmethod
    def read(cls, folder: Path) -> "Crystal":
        setup = json.loads((folder / "setup.json").read_text())
        return cls(setup, np.loadtxt(folder / "path.csv", delimiter=",", skiprows=1))

    def random_hoppings(self, random: np.random.Generator) -> Array:
        size = self.setup["orbitals"]
        return random.normal(0, self.setup["hopping_spread"], (4, size, size))

    def phases(self, momenta: Array) -> Complex:
        """exp(ik·R), by momentum and hopping matrix."""
        return np.asarray(np.exp(1j * self.setup["lattice"] * np.insert(momenta, 0, 0, axis=1)))

    def states(self, hoppings: Array, phases: Complex) -> tuple[Array, Complex]:
        """The bands by momentum, and their eigenvectors as columns."""
        half = (phases @ hoppings.reshape(len(hoppings), -1)).reshape(-1, *hoppings.shape[1:])
        energies, vectors = np.linalg.eigh(half + half.conj().swapaxes(1, 2))
        return energies + self.setup["centre"], vectors

    def prediction(self, hoppings: Array) -> Array:
        """The energies that are asked for, in the answer's order."""
        energies, _ = self.states(hoppings, self.phases(self.path))
        return energies[:, : self.setup["bands"]].ravel()


def band_slopes(vectors: NDArray[np.complexfloating], phases: NDArray[np.complexfloating]) -> Array:
    """∂ε/∂T = 2·Re(ψ_a*·ψ_b·exp(ik·R)), by momentum, band and element of the hoppings."""
    by_band = vectors.swapaxes(1, 2)
    overlaps = (by_band.conj()[..., :, None] * by_band[..., None, :])[:, :, None]
    twice = 2 * phases[:, None, :, None, None]
    slopes = twice.real * overlaps.real - twice.imag * overlaps.imag
    return np.asarray(slopes.reshape(*by_band.shape[:2], -1))


@dataclass(frozen=True, eq=False)
class Cuts:
    """All the cuts, with the Fermi level and the resolution that gold gives."""

    crystal: Crystal
    omega: Array
    """Each row's energy, from the Fermi level."""
    resolution: float
    counts: Array
    """By cut, energy and column."""
    momenta: Array
    """Of every column, cut after cut."""

    @classmethod
    def read(cls, folder: Path) -> "Cuts":
        crystal = Crystal.read(folder)
        gold = np.loadtxt(folder / "gold.csv", delimiter=",", skiprows=1, encoding="utf-8")
        fermi_level, resolution = _fit_edge(gold[:, 0], gold[:, 1], crystal.setup)
        counts, momenta = [], []
        for cut in csv.DictReader((folder / "cuts.csv").read_text().splitlines()):
            table, angle = read_spectrum(folder / cut["file"]), np.radians(float(cut["angle"]))
            centre = np.array([cut["kx"], cut["ky"], cut["kz"]], dtype=float)
            counts.append(table.intensity)
            momenta.append(centre + np.outer(table.momentum, [np.cos(angle), np.sin(angle), 0]))
        omega = table.energy - fermi_level
        return cls(crystal, omega, resolution, np.array(counts), np.vstack(momenta))

    @cached_property
    def phases(self) -> Complex:
        return self.crystal.phases(self.momenta)

    @property
    def curves(self) -> Array:
        """The energy distribution curve at each of the momenta."""
        return self.counts.swapaxes(1, 2).reshape(len(self.momenta), -1)

    def peaks(self, curve: Array) -> Array:
        """The energies of a curve's clear maxima below the edge, in ascending order."""
        smooth = gaussian_filter1d(np.sqrt(curve), 1)  # The root has a noise of ½ throughout.
        rows, _ = find_peaks(smooth, prominence=2)
        before, at, after = smooth[rows - 1], smooth[rows], smooth[rows + 1]
        vertices = rows + (after - before) / (2 * (2 * at - before - after) + 1e-30)
        energies = np.interp(vertices, np.arange(len(curve)), self.omega)
        return np.asarray(energies[energies < CLEAR_OF_EDGE])

    def by_band(self, peaks: list[Array]) -> Array:
        """Each curve's peaks as its lowest bands, with NaN for the bands that it does not show."""
        levels = np.full((len(peaks), self.crystal.setup["orbitals"]), np.nan)
        for row, found in zip(levels, peaks, strict=True):
            row[: len(found)] = found[: len(row)]
        return levels


def resolved_occupation(omega: Array, sigma: float, temperature: float) -> tuple[Array, Array]:
    """A fine axis, and the matrix that takes a spectrum S on it to G ∗ (f·S) at `omega`."""
    fine = np.arange(omega[0] - 0.2, omega[-1] + 0.2, 0.01)
    gaussian = np.exp(-0.5 * np.minimum((np.subtract.outer(omega, fine) / sigma) ** 2, 80))
    occupation = expit(-fine / (_BOLTZMANN * temperature))
    return fine, gaussian / gaussian.sum(axis=1, keepdims=True) * occupation


def _fit_edge(energies: Array, counts: Array, setup: dict[str, Any]) -> tuple[float, float]:
    """The Fermi level and the resolution."""

    def residuals(edge: Array) -> Array:
        _, matrix = resolved_occupation(energies - edge[0], edge[1], setup["temperature"])
        mean = setup["dark_counts"] + setup["gold_counts"] * matrix.sum(axis=1)
        return np.asarray(np.sqrt(mean) - np.sqrt(counts + 0.25))

    half_way = energies[np.argmax(counts < setup["gold_counts"] / 2)]
    fermi_level, resolution = least_squares(residuals, [half_way, 0.02], x_scale=0.01).x
    return fermi_level, abs(resolution)
