"""Phase retrieval by relax-reflect-reflect, and then Fourier recycling of the peaks.

The iteration is that of Elser, Lan and Bendory, "Benchmark problems for phase retrieval".
"""

from pathlib import Path

import numpy as np
from scipy import fft

from ...datafolder import Array
from ...diffraction import Pattern
from ...dispatch import NamedAnswer

_GRID = 128
_PIXELS_AN_ATOM = 8
_RELAXATION = 0.5
_ITERATIONS = 10_000
_SOLVED = 0.95
"""The share of the map's power that lies in the atoms' pixels, once the phases are right."""


def solve(folder: Path) -> NamedAnswer:
    pattern = Pattern.read(folder)
    return {"atoms": pattern.aligned(pattern.recycled(_phased_map(pattern))).tolist()}


def _phased_map(pattern: Pattern) -> Array:
    """A map with the measured amplitudes that is positive and confined to few pixels."""
    measured = pattern.on_grid(pattern.amplitudes, _GRID).real.astype(np.float32)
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
