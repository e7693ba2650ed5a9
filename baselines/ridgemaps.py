"""What the methods for `bands` and `pockets` share: their files, and the stated ranges."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .datafolder import Array, Spectrum, read_spectrum

K_FERMI, FARTHEST, SLOPE, BEND, DEPTH = 0.45, 0.55, (0.15, 1.1), 0.4, 0.2
THERMAL_ENERGY = 30 * 8.617333262e-5
CENTRE, RADIUS, ELONGATION = 0.35, (0.1, 0.3), 0.15


@dataclass(frozen=True, eq=False)
class RidgeMap:
    """An image of counts, the counts of a typical peak, and the range of the number of ridges."""

    spectrum: Spectrum
    peak_counts: float
    fewest: int
    most: int

    @classmethod
    def read(cls, folder: Path) -> "RidgeMap":
        setup = json.loads((folder / "setup.json").read_text())
        spectrum = read_spectrum(folder / "counts.csv")
        return cls(spectrum, setup["peak_counts"], setup["fewest"], setup["most"])


def band_momenta(k_fermi: Array | float, slope: Array, bend: Array) -> Array:
    """κ at the three energies that are asked for, along a new last axis."""
    t = np.array([0, 0.5, 1])
    return np.asarray(
        np.asarray(k_fermi)[..., None] - DEPTH * slope[..., None] * t * (1 + bend[..., None] * t)
    )


def anchor_weights(energy: Array) -> Array:
    """The three quadratics that are 1 at one of those energies and 0 at the others."""
    t = -energy / DEPTH
    return np.array([(2 * t - 1) * (t - 1), 4 * t * (1 - t), t * (2 * t - 1)])


def distinct(ridges: Array, apart: float, count: int) -> Array:
    """The first `count` rows whose three leading numbers are `apart` from every earlier one's."""
    kept = ridges[:1]
    for ridge in ridges[1:]:
        if len(kept) >= count:
            break
        if np.linalg.norm(kept[:, :3] - ridge[:3], axis=1).min() > apart:
            kept = np.vstack([kept, ridge])
    return kept
