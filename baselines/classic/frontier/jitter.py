"""Align the shots by cross-correlation with their running sum, and read the bands off that sum."""

from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from ...datafolder import Array
from ...dispatch import NamedAnswer
from ...eventlist import (
    EventList,
    Indices,
    Setup,
    band_basis,
    band_energies,
    read_events,
    read_setup,
)
from .consensus import curves_through, peak_places

_ELECTRONS = 60_000
_CELL = np.array([[0.016], [0.024]])
"""In energy and in momentum."""
_PASSES = 4
_COLUMNS = 40


def solve(folder: Path) -> NamedAnswer:
    setup, events = read_setup(folder), read_events(folder).richest(_ELECTRONS)
    offsets = _refined(events, _aligned(events, setup))
    offsets -= offsets.mean(axis=1, keepdims=True)
    energy, k = events.coordinates - offsets[:, events.frame]
    rows, columns = (
        np.arange(-setup["depth"], 0, 0.005),
        np.linspace(0, setup["zone_edge"], _COLUMNS + 1),
    )
    image = np.histogram2d(k, energy, [columns, rows])[0]
    found = [peak_places((rows[1:] + rows[:-1]) / 2, curve, 1.5) for curve in image]
    momenta = np.repeat((columns[1:] + columns[:-1]) / 2, [len(peaks) for peaks in found])
    spreads = np.r_[setup["depth"] / 3, setup["spreads"]]
    prior = np.mean(setup["window"]) * np.eye(spreads.size)[0], spreads
    basis = band_basis(momenta, setup)
    bands = curves_through(basis, np.concatenate(found), prior, 0.006, _COLUMNS // 2, setup["most"])
    return {"bands": band_energies(bands, setup).tolist()}


def _aligned(events: EventList, setup: Setup) -> Array:
    """Each shot's offsets to the nearest cell, at which it best matches the sum of the others."""
    sigmas = np.array([[setup["energy_jitter"]], [setup["momentum_jitter"]]])
    reach = np.ceil(4 * sigmas / _CELL).astype(np.intp)
    height, width = 2 * reach.ravel() + 1
    cells = ((events.coordinates - events.coordinates.min(axis=1, keepdims=True)) / _CELL).astype(
        np.intp
    )
    total = np.zeros(cells.max(axis=1) + np.array([height, width]), np.float32)
    shots = np.split(cells, events.bounds[1:-1], axis=1)
    moves: Indices = np.tile(reach, events.frames)
    for turn in range(_PASSES):
        for number, shot in enumerate(shots):
            if turn:
                np.add.at(total, tuple(shot + moves[:, [number]]), -1)
            if turn or number:
                match = np.zeros((height, width), np.float32)
                for row, column in shot.T.tolist():
                    match += total[row : row + height, column : column + width]
                moves[:, number] = divmod(match.argmax(), width)
            np.add.at(total, tuple(shot + moves[:, [number]]), 1)
    return np.asarray((reach - moves) * _CELL)


def _refined(events: EventList, offsets: Array) -> Array:
    """The offsets after a search of their neighbourhood in a sum with finer cells."""
    cell = _CELL / 4
    nudges = np.mgrid[-3:4, -3:4].reshape(2, -1)
    for _ in range(3):
        places = (events.coordinates - offsets[:, events.frame]) / cell
        row, column = (places - places.min(axis=1, keepdims=True)).astype(np.intp) + 3
        total = np.zeros((row.max() + 4, column.max() + 4))
        np.add.at(total, (row, column), 1)
        total = gaussian_filter(total, 1)
        matches = [
            np.bincount(events.frame, total[row + up, column + right]) for up, right in nudges.T
        ]
        offsets = offsets - cell * nudges[:, np.argmax(matches, axis=0)]
    return offsets
