"""Domain E: doping from the area inside each Fermi surface, traced in slices of fixed kx.

The paper's method needs a person to judge a surface's topology. Symmetry stands in here: a surface
that crosses the diagonal at (d, d) is followed from there to kx = 0, and its ky(kx) is 1 once it
has left the zone. The occupied fraction is then 2∫ky dkx − d².
"""

import numpy as np
from scipy.ndimage import gaussian_filter, zoom
from scipy.optimize import linear_sum_assignment

from ..datafolder import Array, Spectrum
from .peaks import PeakFitFailed, fit_lorentzians, maxima

_LONGEST_JUMP = 0.1
"""From one slice to the next, in units of half the zone."""


def doping(spectrum: Spectrum) -> float:
    return float(dopings(spectrum, 1)[0])


def dopings(spectrum: Spectrum, count: int) -> Array:
    image = _symmetrised(spectrum.intensity)
    k = np.linspace(-1, 1, len(image))
    guide = gaussian_filter(image, len(image) * 0.004)
    nodes = _crossings(k, image.diagonal(), guide.diagonal(), 0)[:count]
    if nodes.size == 0:
        raise PeakFitFailed("no Fermi surface crosses the zone's diagonal")
    # Surfaces that merge on the diagonal start together, from its strongest peak.
    nodes = np.sort(np.append(nodes, [nodes[0]] * (count - nodes.size)))
    surfaces = [[(node, node)] for node in nodes]
    for column in np.flatnonzero(k >= 0)[::-1]:
        kx = k[column]
        open_surfaces = [s for s in surfaces if s[0][0] > kx and s[-1][1] < 1]
        if open_surfaces:
            crossings = _crossings(k, image[:, column], guide[:, column], kx)
            _extend(open_surfaces, kx, crossings)
    return np.sort([1 - 2 * _occupied_fraction(surface) for surface in surfaces])


def _symmetrised(intensity: Array) -> Array:
    """A square image, averaged over the zone's eight symmetries."""
    image = zoom(intensity, max(intensity.shape) / np.array(intensity.shape), order=1)
    image = image + image[::-1]
    image = image + image[:, ::-1]
    return np.asarray((image + image.T) / 8)


def _crossings(k: Array, curve: Array, guide: Array, beyond: float) -> Array:
    """The centres of a slice's peaks past `beyond`, strongest first."""
    pixel = k[1] - k[0]
    reach = max(3, round(0.04 / pixel))
    centres = []
    for summit in maxima(guide, 0.15 * np.ptp(guide)):
        if k[summit] > beyond:
            near = slice(max(summit - reach, 0), summit + reach + 1)
            centre = fit_lorentzians(k[near], curve[near], [k[summit]], pixel).centre[0]
            centres.append(centre if np.isfinite(centre) else k[summit])
    return np.array(centres)


def _extend(surfaces: list[list[tuple[float, float]]], kx: float, crossings: Array) -> None:
    """Add to each surface the crossing nearest to where it is heading, or else that point."""
    heading = np.array([_extrapolated(surface, kx) for surface in surfaces])
    jumps = np.abs(heading[:, None] - crossings)
    for surface, crossing in zip(*linear_sum_assignment(jumps**0.5), strict=True):
        if jumps[surface, crossing] < _LONGEST_JUMP:
            heading[surface] = crossings[crossing]
    for points, ky in zip(surfaces, heading, strict=True):
        points.append((kx, min(ky, 1)))


def _extrapolated(points: list[tuple[float, float]], kx: float) -> float:
    (far_x, far_y), (last_x, last_y) = points[max(len(points) - 4, 0)], points[-1]
    # By symmetry, a surface meets the diagonal at right angles.
    slope = (last_y - far_y) / (last_x - far_x) if len(points) > 3 else -1
    return last_y + min(slope, 0) * (kx - last_x)


def _occupied_fraction(points: list[tuple[float, float]]) -> float:
    kx, ky = np.array([*points, (0, points[-1][1])])[::-1].T
    return float(2 * np.trapezoid(ky, kx) - points[0][0] ** 2)
