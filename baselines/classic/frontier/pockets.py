"""Find the crests of the map, and the pockets among them by the Hough transform for circles."""

from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import least_squares

from ...datafolder import Array, Spectrum
from ...dispatch import NamedAnswer
from ...ridgemaps import CENTRE, RADIUS, RidgeMap

_CELL = 0.0125
_TOLERANCE = 0.005
_LEAST_COVER = 0.4
"""The share of a contour that must lie along crests."""
_PATIENCE = 8


def solve(folder: Path) -> NamedAnswer:
    given = RidgeMap.read(folder)
    points, normals = _crests(given.spectrum)
    pockets: list[list[float]] = []
    refused: list[Array] = []
    while len(pockets) < given.most and len(refused) < _PATIENCE and len(points) > 10:
        circle = _most_voted(points, normals, refused)
        pocket = np.r_[circle, 0, 0]
        for reach in (0.035, 0.02, 0.01):
            offsets, outward = _offsets(pocket, points)
            near = (np.abs(offsets) < reach) & (np.abs((outward * normals).sum(axis=1)) > 0.9)
            if near.sum() > pocket.size:
                pocket = _fitted(pocket, points[near])
        near = np.abs(_offsets(pocket, points)[0]) < _TOLERANCE
        if near.sum() * _CELL > _LEAST_COVER * 2 * np.pi * max(pocket[2], RADIUS[0]):
            pockets.append(pocket[:3].tolist())
            points, normals = points[~near], normals[~near]
        else:
            refused.append(circle)
    return {"pockets": pockets}


def _crests(spectrum: Spectrum) -> tuple[Array, Array]:
    """The points where the map peaks across its sharpest curvature, and that direction."""
    root = np.sqrt(spectrum.intensity)
    orders = (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)
    x, y, xx, xy, yy = (gaussian_filter(root, 0.9, order) for order in orders)
    curvatures, axes = np.linalg.eigh(np.moveaxis(np.array([[xx, xy], [xy, yy]]), (0, 1), (2, 3)))
    sharpest, normals = np.minimum(curvatures[..., 0], -1e-9), axes[..., 0]
    steps = -((x * normals[..., 0] + y * normals[..., 1]) / sharpest)[..., None] * normals
    is_crest = (sharpest < -0.5) & (np.abs(steps) < 0.55).all(axis=2)
    pixels = np.dstack(np.meshgrid(spectrum.momentum, spectrum.energy))
    return (pixels + steps * np.diff(spectrum.momentum)[0])[is_crest], normals[is_crest]


def _most_voted(points: Array, normals: Array, refused: list[Array]) -> Array:
    """A centre and a radius. Each point votes for the centres along its normal."""
    radii = np.arange(RADIUS[0], RADIUS[1] + _CELL / 2, _CELL)
    edges = np.arange(-CENTRE - 2 * _CELL, CENTRE + 2.5 * _CELL, _CELL)
    votes = np.empty((edges.size - 1, edges.size - 1, radii.size))
    for i, radius in enumerate(radii):
        centres = np.vstack([points + radius * normals, points - radius * normals])
        votes[..., i] = np.histogram2d(centres[:, 0], centres[:, 1], [edges, edges])[0]
    middles = edges[1:] - _CELL / 2
    circles = np.stack(np.meshgrid(middles, middles, radii, indexing="ij"), axis=-1).reshape(-1, 3)
    votes = gaussian_filter(votes, (1.8, 1.8, 1)).ravel()
    for circle in refused:
        votes[np.abs(circles - circle).max(axis=1) < 0.03] = 0
    return np.asarray(circles[votes.argmax()])


def _fitted(pocket: Array, points: Array) -> Array:
    fit = least_squares(
        lambda trial: _offsets(trial, points)[0], pocket, loss="cauchy", f_scale=0.004, max_nfev=8
    )
    return np.asarray(fit.x)


def _offsets(pocket: Array, points: Array) -> tuple[Array, Array]:
    """How far each point lies outside a contour of centre, R and two bulges, and which way."""
    r = np.linalg.norm(points - pocket[:2], axis=1) + 1e-12
    outward = (points - pocket[:2]) / r[:, None]
    cos, sin = outward.T
    return r - pocket[2] - pocket[3] * (cos**2 - sin**2) - pocket[4] * 2 * cos * sin, outward
