"""What the methods for `atoms` share: its files, and placing a structure on the known atoms."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import maximum_filter

from .datafolder import Array, read_spectrum

Complex = NDArray[np.complex128]

_CYCLES = 8
_FINE_GRID = 384


@dataclass(frozen=True, eq=False)
class Pattern:
    """The counts by h and k, and all that is stated about the cell."""

    counts: Array
    orders: Array
    scale: Array
    """A spot's mean counts over its |F|². It is 0 for the blocked one."""
    atoms: int
    known: Array
    """Rows of x, y and weight."""

    @classmethod
    def read(cls, folder: Path) -> "Pattern":
        setup = json.loads((folder / "setup.json").read_text())
        table = read_spectrum(folder / "pattern.csv")
        squared = np.add.outer(table.energy**2, table.momentum**2)
        fading = setup["fall"] ** (-squared / setup["fall_order"] ** 2) * (squared > 0)
        scale = setup["counts"] / (2.5 * setup["atoms"]) * fading
        known = np.loadtxt(folder / "known.csv", delimiter=",", skiprows=1)
        return cls(table.intensity, table.momentum, scale, setup["atoms"], known)

    @property
    def amplitudes(self) -> Array:
        """The root of the counts, with each spot and its Friedel mate averaged."""
        return np.asarray(np.sqrt((self.counts + self.counts[::-1, ::-1]) / 2))

    @property
    def weights(self) -> Array:
        """Of all the atoms, the heavy ones first."""
        return np.repeat([2.0, 1.0], self.atoms // 2)

    def waves(self, positions: Array) -> tuple[Complex, Complex]:
        """exp(−2πi·h·x) and exp(−2πi·k·y), by order and atom."""
        x, y = (np.exp(-2j * np.pi * np.outer(self.orders, axis)) for axis in positions.T)
        return x, y

    def structure_factor(self, positions: Array, weights: Array) -> Complex:
        along_x, along_y = self.waves(positions)
        return (along_x * weights) @ along_y.T

    def on_grid(self, spots: Array | Complex, size: int) -> Complex:
        """The spots with k ≥ 0, where a real FFT of this size has them."""
        highest = len(self.orders) // 2
        grid = np.zeros((size, size // 2 + 1), complex)
        grid[self.orders.astype(int), : highest + 1] = spots[:, highest:]
        return grid

    def recycled(self, density: Array) -> Array:
        """A map's atoms, heavy ones first, after cycles of 2·F_observed − F_model synthesis."""
        positions = highest_peaks(density, self.atoms)
        for _ in range(_CYCLES):
            structure = self.structure_factor(positions, self.weights[: len(positions)])
            model = np.sqrt(self.scale) * structure
            spots = 2 * self.amplitudes * np.exp(1j * np.angle(model)) - model
            positions = highest_peaks(fft.irfft2(self.on_grid(spots, _FINE_GRID)), self.atoms)
        return positions

    def aligned(self, positions: Array) -> Array:
        """The structure, shifted and perhaps inverted so that it best holds the known atoms."""
        known = self.known[:, :2]
        best, least = positions, np.inf
        for image in (positions, -positions):
            for atom in image:
                errors = (known[:, None] - (image - atom + known[0]) + 0.5) % 1 - 0.5
                nearest = errors[range(len(known)), (errors**2).sum(axis=2).argmin(axis=1)]
                if (misfit := nearest.var(axis=0).sum()) < least:
                    best, least = image - atom + known[0] + nearest.mean(axis=0), misfit
        return best % 1


def highest_peaks(density: Array, count: int) -> Array:
    """The positions of a periodic map's highest peaks, highest first, read between the pixels."""
    size = len(density)
    is_peak = density == maximum_filter(density, 2 * (size // 128) + 1, mode="wrap")
    rows, columns = np.nonzero(is_peak)
    highest = np.argsort(-density[rows, columns])[:count]
    rows, columns = rows[highest], columns[highest]

    def vertex(before: Array, after: Array) -> Array:
        return (after - before) / (2 * (2 * density[rows, columns] - before - after) + 1e-30)

    x = rows + vertex(density[rows - 1, columns], density[(rows + 1) % size, columns])
    y = columns + vertex(density[rows, columns - 1], density[rows, (columns + 1) % size])
    return np.column_stack([x, y]) / size
