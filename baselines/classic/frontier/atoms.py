"""Phase retrieval by relax-reflect-reflect, and then Fourier recycling of the peaks.

The iteration is that of Elser, Lan and Bendory, "Benchmark problems for phase retrieval".
"""

from pathlib import Path

import numpy as np
from scipy import fft

from ...datafolder import Array
from ...diffraction import Complex, Pattern, highest_peaks
from ...dispatch import NamedAnswer

_GRID = 128
_PIXELS_AN_ATOM = 8
_RELAXATION = 0.5
_ITERATIONS = 10_000
_SOLVED = 0.95
"""The share of the map's power that lies in the atoms' pixels, once the phases are right."""
_CYCLES = 8


def solve(folder: Path) -> NamedAnswer:
    pattern = Pattern.read(folder)
    amplitudes = np.sqrt((pattern.counts + pattern.counts[::-1, ::-1]) / 2)
    positions = highest_peaks(_phased_map(pattern, amplitudes), pattern.atoms)
    for _ in range(_CYCLES):
        weights = np.where(np.arange(len(positions)) < pattern.atoms / 2, 2.0, 1.0)
        model = np.sqrt(pattern.scale) * pattern.structure_factor(positions, weights)
        coefficients = 2 * amplitudes * np.exp(1j * np.angle(model)) - model
        density = fft.irfft2(_on_grid(pattern, coefficients, 3 * _GRID))
        positions = highest_peaks(density, pattern.atoms)
    return {"atoms": pattern.aligned(positions).tolist()}


def _phased_map(pattern: Pattern, amplitudes: Array) -> Array:
    """A map with the measured amplitudes that is positive and confined to few pixels."""
    measured = _on_grid(pattern, amplitudes, _GRID).real.astype(np.float32)
    support = _PIXELS_AN_ATOM * pattern.atoms
    state = np.random.default_rng(0).random((_GRID, _GRID), np.float32)
    for _ in range(_ITERATIONS):
        is_atom = state >= max(np.partition(state, -support, axis=None)[-support], 0)
        confined = state * is_atom
        spots = fft.rfft2(2 * confined - state)
        blocked = spots[0, 0]
        spots *= measured / (np.abs(spots) + 1e-20)
        spots[0, 0] = max(blocked.real, 0)
        density: Array = fft.irfft2(spots)
        state += _RELAXATION * (density - confined)
        if np.vdot(density * is_atom, density) > _SOLVED * np.vdot(density, density):
            break
    return density


def _on_grid(pattern: Pattern, spots: Array | Complex, size: int) -> Complex:
    """The spots with k ≥ 0, where a real FFT of this size has them."""
    highest = len(pattern.orders) // 2
    grid = np.zeros((size, size // 2 + 1), complex)
    grid[pattern.orders.astype(int), : highest + 1] = spots[:, highest:]
    return grid
