"""The Fermi edge: where it lies in any spectrum, and its energy as an answer."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ..datafolder import Array, Spectrum
from .conventions import Fitted, Measurement
from .fitting import Fit, refine, rough_fit
from .image import MIN_PIXELS, FitFailed, Image, prepare
from .instrument import PARAMETERS
from .model import ABSENT, ForwardModel, Parameter, Values
from .steps import ends_the_spectrum, fit_sloping_edge, last_sharp_step

Edge = dict[str, Parameter]
UNCUT: Edge = {"fermi": Parameter(1, 0.01)}
"""E_F at the top of a spectrum that has no Fermi function, or was divided by it."""


@dataclass(frozen=True)
class _Step:
    level: float
    width: float
    height: float
    slope: float
    """Of the plateau below it."""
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
    curve = prepare(_wide_enough(spectrum), max_rows=400).binned(400, 1)
    fit = _fit_edge(curve)
    if not curve.y[1] < fit.values["fermi"] < curve.y[-1]:
        raise FitFailed("the fit of the Fermi edge ran to the end of its window")
    rows = curve.rows
    return Measurement(fit, lambda values: [rows.at(values["fermi"])], 0.15 * rows.step)


def _fit_edge(curve: Image) -> Fitted:
    """As one step between two plateaus where that describes the curve, and else from close by."""
    step, sharp = _last_step(curve), last_sharp_step(curve)
    if not _is_a_plain_edge(step, curve):
        if sharp is None:
            raise FitFailed("the intensity shows no Fermi edge")
        return fit_sloping_edge(curve, sharp.level, sharp.width)
    # A straight background passes for a wide step whose plateau is as steep as its flank.
    if 5 * step.slope * step.width > step.height:
        faint = sharp or last_sharp_step(curve, clear=10)
        if faint and abs(faint.level - step.level) > 0.6 * step.width:
            return fit_sloping_edge(curve, faint.level, faint.width)
    if sharp and abs(sharp.level - step.level) > 2 * max(sharp.width, step.width):
        if ends_the_spectrum(sharp, curve):
            return fit_sloping_edge(curve, sharp.level, sharp.width)
        sharp = None
    # Under an edge that fills much of the window, free polynomials would only fit the noise.
    is_narrowed = sharp is not None and sharp.width < 0.012 and sharp.height > 0.2 * step.height
    is_wide = step.width > 0.012 and not is_narrowed
    if is_wide and step.height > 15 * step.scatter:
        return _fit_flat_edge(curve, step)
    sloping = fit_sloping_edge(curve, (sharp or step).level, (sharp or step).width)
    is_same = abs(sloping.values["fermi"] - step.level) < 2 * step.width
    return _fit_flat_edge(curve, step) if sloping.is_flat and is_same else sloping


def _fit_flat_edge(curve: Image, step: _Step) -> Fit:
    """Through the instrument, whose weights also allow for noise that is not from counting."""
    reach = max(10 * step.width, 20 / curve.y.size)
    near = curve.only_rows(step.level - reach, step.level + reach)
    # In one column, a background under the Fermi function is just more signal.
    others = {name: ABSENT for name in PARAMETERS if name.startswith("background:")}
    others["dark:0"] = Parameter(0, 1)
    model = ForwardModel(_flat, edge_at(step.level, 0.1, step.width) | others)
    return refine(rough_fit(model, near, {}), near)


def _wide_enough(spectrum: Spectrum) -> Spectrum:
    """A curve, or a few, repeated until `prepare` takes them for an image."""
    if spectrum.momentum.size >= MIN_PIXELS:
        return spectrum
    intensity = np.repeat(spectrum.intensity, MIN_PIXELS, axis=1)
    return replace(spectrum, momentum=np.arange(float(intensity.shape[1])), intensity=intensity)


def _is_a_plain_edge(step: _Step, curve: Image) -> bool:
    """Whether the step is clear, and is more than the nearest thing to a slope or to a tail."""
    if not (step.drop > 0.05 and step.height > 2 * step.scatter):
        return False
    measured = curve.coverage[:, 0] > 0
    y, means = curve.y[measured], curve.values[measured, 0]
    if step.level - 1.2 * step.width < y[0]:
        return False
    tails = (
        np.column_stack([np.exp(-y / n), y, np.ones_like(y)]) for n in np.geomspace(0.02, 5, 20)
    )
    smooth = min(
        np.std(means - tail @ np.linalg.lstsq(tail, means, rcond=None)[0]) for tail in tails
    )
    return bool(smooth > 1.2 * step.scatter)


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
    height, slope, floor = solutions[index]
    scatter = float(np.std(means - solutions[index] @ design[index]))
    return _Step(float(levels[index, 0]), float(widths[index, 0]), height, slope, floor, scatter)
