"""The Fermi edge: where it lies in any spectrum, and its energy as an answer."""

import math

import numpy as np
from scipy.special import expit

from ..datafolder import Array, Spectrum
from .conventions import Measurement
from .fitting import refine, rough_fit
from .image import FitFailed, Image, prepare
from .instrument import PARAMETERS
from .model import ABSENT, Model, Parameter, Values

Edge = dict[str, Parameter]


def edge_at(level: float, spread: float, width: float = 0.015) -> Edge:
    return {
        "fermi": Parameter(level, spread, 0, 1.5),
        "log_kT": Parameter(math.log(width), 1.2, -9, -1),
    }


def possible_edges(image: Image) -> list[Edge]:
    """E_F at the top of the window and, if the intensity falls away before that, there too."""
    level, width, drop = _step(image)
    at_top = edge_at(1.0, 0.01)
    return [at_top, edge_at(level, 0.05, width)] if level < 0.98 and drop > 0.2 else [at_top]


def fermi_level(spectrum: Spectrum) -> Measurement:
    """Fit the sum over the columns, near the edge: there, even a band that crosses it is smooth."""
    curve = prepare(spectrum, max_rows=400).binned(400, 1)
    level, width, drop = _step(curve)
    if drop < 0.05:
        raise FitFailed("the intensity shows no Fermi edge")
    reach = max(10 * width, 20 / curve.y.size)
    near = curve.only_rows(level - reach, level + reach)
    # In one column, a background under the Fermi function is just more signal.
    unused = {name: ABSENT for name in PARAMETERS if name.startswith("background:")}
    model = Model(_flat, edge_at(level, 0.1, width) | unused | {"dark:0": Parameter(0, 1)})
    fit = refine(rough_fit(model, near, {}), near)
    rows = curve.rows
    return Measurement(fit, lambda values: [rows.at(values["fermi"])], 0.15 * rows.step)


def _flat(values: Values, x: Array, y: Array) -> Array:
    return np.ones((y.size, x.size))


def _step(image: Image) -> tuple[float, float, float]:
    """The level, width and relative drop of the step that best matches the rows' means."""
    curve = image.binned(200, 1)
    measured = curve.coverage[:, 0] > 0
    y, means = curve.y[measured], curve.values[measured, 0]
    grid = np.meshgrid(y[y.size // 10 :], np.geomspace(0.003, 0.1, 8))
    levels, widths = (axis.reshape(-1, 1) for axis in grid)
    filled = expit((levels - y) / widths)
    design = np.stack([filled, filled * (levels - y), np.ones_like(filled)], axis=1)
    projections = design @ means
    normal = design @ design.transpose(0, 2, 1) + 1e-9 * np.eye(3)
    solutions = np.linalg.solve(normal, projections[..., None])[..., 0]
    explained = np.where(solutions[:, 0] > 0, (solutions * projections).sum(axis=1), -np.inf)
    index = np.argmax(explained)
    height, _, floor = solutions[index]
    return float(levels[index, 0]), float(widths[index, 0]), height / (abs(height) + abs(floor))
