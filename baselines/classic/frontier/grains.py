"""Fit a contour to each frame alone, and take the clusters of their sizes for the phases."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from ...datafolder import Array
from ...dispatch import NamedAnswer
from ...eventlist import EventList, Setup, contour_basis, contour_sizes, read_events, read_setup

_ELECTRONS = 60_000
_CLUSTER_RADIUS = 0.02


def solve(folder: Path) -> NamedAnswer:
    setup = read_setup(folder)
    sizes = contour_sizes(_fit_frames(read_events(folder).richest(_ELECTRONS), setup))
    phases: list[list[float]] = []
    largest = 0
    while len(phases) < setup["most"] and len(sizes):
        crowds = KDTree(sizes).query_ball_point(sizes, _CLUSTER_RADIUS, return_length=True)
        largest = max(largest, crowds.max())
        if crowds.max() < largest / 4 and len(phases) >= setup["fewest"]:
            break
        centre = sizes[crowds.argmax()]
        for _ in range(3):
            distances = np.linalg.norm(sizes - centre, axis=1)
            centre = sizes[distances < _CLUSTER_RADIUS].mean(axis=0)
        phases.append(centre.tolist())
        sizes = sizes[distances > 1.5 * _CLUSTER_RADIUS]
    return {"phases": phases}


def _fit_frames(events: EventList, setup: Setup) -> Array:
    """Each frame's coefficients, by least squares that discount outliers ever more strictly."""
    kx, ky = events.coordinates
    radius, starts = np.hypot(kx, ky), events.bounds[:-1]
    basis = contour_basis(np.arctan2(ky, kx), len(setup["spreads"]))
    products = basis[:, :, None] * basis[:, None]
    precision = np.diag(np.r_[0, np.repeat(setup["spreads"], 2) ** -2.0])
    weights = np.full(radius.size, 0.1**-2)
    for scale in np.geomspace(0.08, setup["width"], 12):
        normal = np.add.reduceat(weights[:, None, None] * products, starts) + precision
        moments = np.add.reduceat((weights * radius)[:, None] * basis, starts)
        contours = np.linalg.solve(normal, moments[..., None])[..., 0]
        misses = radius - (basis * contours[events.frame]).sum(axis=1)
        weights = (scale * (1 + (misses / (2 * scale)) ** 2)) ** -2
    return np.asarray(contours)
