"""The Fermi edge: where it lies in any spectrum, and its energy as an answer."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..datafolder import Array, Spectrum
from .conventions import Measurement
from .fitting import refine, rough_fit
from .image import MIN_PIXELS, FitFailed, Image, prepare
from .instrument import PARAMETERS
from .model import ABSENT, Model, Parameter, Values

Edge = dict[str, Parameter]
UNCUT: Edge = {"fermi": Parameter(1, 0.01)}
"""E_F at the top of a spectrum that has no Fermi function, or was divided by it."""


@dataclass(frozen=True)
class _Step:
    level: float
    width: float
    height: float
    floor: float
    scatter: float
    """Of the data about this step."""

    @property
    def drop(self) -> float:
        return self.height / (abs(self.height) + abs(self.floor))


def edge_at(level: float, spread: float, width: float = 0.015) -> Edge:
    return {
        "fermi": Parameter(level, spread, 0, 1.5),
        "log_kT": Parameter(math.log(width), 1.2, -9, -1),
    }


def possible_edges(image: Image) -> list[Edge]:
    """E_F at the top of the window and, if the intensity falls away before that, there too."""
    step, edges = _last_step(image), [edge_at(1.0, 0.01)]
    if step.level < 0.98 and step.drop > 0.2:
        edges.append(edge_at(step.level, 0.05, step.width))
    return edges


def fermi_level(spectrum: Spectrum) -> Measurement:
    """Fit the sum over the columns, near the edge: there, even a band that crosses it is smooth."""
    curve = prepare(spectrum, max_rows=400).binned(400, 1)
    step = _last_step(curve)
    if not (step.drop > 0.05 and step.height > 2 * step.scatter):
        raise FitFailed("the intensity shows no Fermi edge")
    level, width = step.level, step.width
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


def _last_step(image: Image) -> _Step:
    """The last clear step down in the rows' means.

    The flank of a bright band may be a taller step, but nothing is occupied above E_F.
    """
    curve = image.binned(200, 1)
    measured = curve.coverage[:, 0] > 0
    y, means = curve.y[measured], curve.values[measured, 0]
    tallest = _best_step(y, means)
    for start in np.linspace(1, tallest.level, 5, endpoint=False)[1:]:
        above = (y > start) & (means != 0)  # rows of zeros may be padding
        if above.sum() < 2 * MIN_PIXELS:
            continue
        step = _best_step(y[above], means[above])
        # The tail of the step below has no plateau before it.
        has_plateau = step.level - 3 * step.width > start
        is_clear = step.drop > 0.3 and step.height > max(8 * step.scatter, 0.1 * tallest.height)
        if has_plateau and is_clear:
            return step
    return tallest


def _best_step(y: Array, means: Array) -> _Step:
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
    scatter = float(np.std(means - solutions[index] @ design[index]))
    return _Step(float(levels[index, 0]), float(widths[index, 0]), height, floor, scatter)
