"""Reading the folder of a `grains` or `jitter` question: events.csv and setup.json."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .datafolder import Array

Indices = NDArray[np.intp]
Setup = dict[str, Any]


@dataclass(frozen=True, eq=False)
class EventList:
    """Electrons in order of their frames, which are numbered from 0 without a gap."""

    frame: Indices
    coordinates: Array
    """Two rows: kx and ky, or energy and momentum."""

    @cached_property
    def bounds(self) -> Indices:
        """Where each frame starts, and where the last one ends."""
        return np.asarray(np.r_[0, np.cumsum(np.bincount(self.frame))])

    @property
    def frames(self) -> int:
        return self.bounds.size - 1

    @property
    def per_frame(self) -> float:
        return self.frame.size / self.frames

    def richest(self, electrons: int) -> "EventList":
        """The fullest frames, which say the most, up to about so many electrons in all.

        A frame's count says nothing about what it saw, so choosing by it biases nothing.
        """
        counts = np.diff(self.bounds)
        order = np.argsort(-counts, kind="stable")
        chosen = order[: np.searchsorted(np.cumsum(counts[order]), electrons) + 1]
        return self.taken(np.random.default_rng(0).permutation(chosen))

    def taken(self, chosen: Indices) -> "EventList":
        """These frames, in this order."""
        counts = np.diff(self.bounds)
        frame = np.repeat(np.arange(chosen.size), counts[chosen])
        skipped = self.bounds[chosen] - (np.cumsum(counts[chosen]) - counts[chosen])
        return EventList(frame, self.coordinates[:, np.arange(frame.size) + skipped[frame]])


def read_events(folder: Path) -> EventList:
    table = np.loadtxt(folder / "events.csv", delimiter=",", skiprows=1, ndmin=2)
    return EventList(table[:, 0].astype(np.intp), table[:, 1:].T.copy())


def read_setup(folder: Path) -> Setup:
    setup: Setup = json.loads((folder / "setup.json").read_text())
    return setup


def contour_basis(angle: Array, harmonics: int) -> Array:
    """1, cos 2φ, sin 2φ, cos 4φ, … along a new last axis."""
    waves = (wave(2 * m * angle) for m in range(1, harmonics + 1) for wave in (np.cos, np.sin))
    return np.stack([np.ones_like(angle), *waves], axis=-1)


def contour_sizes(coefficients: Array) -> Array:
    """The least k_F, the mean by area, and the greatest, for each row of coefficients."""
    angle = np.linspace(0, np.pi, 720, endpoint=False)
    k = coefficients @ contour_basis(angle, coefficients.shape[1] // 2).T
    return np.stack([k.min(axis=1), np.sqrt((k**2).mean(axis=1)), k.max(axis=1)], axis=1)


def band_basis(k: Array, setup: Setup) -> Array:
    """cos(jπk / zone edge) for j = 0, 1, …, along a new last axis."""
    orders = np.arange(len(setup["spreads"]) + 1)
    return np.asarray(np.cos(np.multiply.outer(k, orders) * np.pi / setup["zone_edge"]))


def band_energies(coefficients: Array, setup: Setup) -> Array:
    """Each band's energy at the momenta that are asked for."""
    return coefficients @ band_basis(np.array(setup["momenta"]), setup).T


def sample_curves(
    random: np.random.Generator, count: int, basis: Array, spreads: Array, setup: Setup
) -> Array:
    """Rows of coefficients from the stated ranges, of curves that stay inside the window."""
    low, high = setup["window"]
    curves = np.empty((0, 1 + spreads.size))
    while len(curves) < count:
        waves = spreads * random.standard_normal((count, spreads.size))
        drawn = np.column_stack([random.uniform(low, high, count), waves])
        values = drawn @ basis.T
        curves = np.vstack([curves, drawn[((low < values) & (values < high)).all(axis=1)]])
    return curves[:count]
