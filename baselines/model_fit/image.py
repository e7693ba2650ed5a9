"""A spectrum made ready to fit: even axes from 0 to 1, a workable size, bad pixels set aside.

Models work in these window units, so none of them depends on eV, Å⁻¹, degrees or counts.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..datafolder import Array, Spectrum

MIN_PIXELS = 8


class FitFailed(ValueError):
    """The spectrum does not yield the quantity. The message says why."""


@dataclass(frozen=True, eq=False)
class ImageAxis:
    """Converts between a dataset's own axis and window units."""

    points: Array
    """Where each row or column of the dataset lies, in the dataset's order and unit."""

    @property
    def span(self) -> float:
        return float(np.ptp(self.points))

    @property
    def step(self) -> float:
        return self.span / (self.points.size - 1)

    @property
    def fractions(self) -> Array:
        return (self.points - float(self.points.min())) / self.span

    def at(self, fraction: Array | float) -> Array:
        return np.atleast_1d(float(self.points.min()) + self.span * fraction)

    def fraction_of(self, position: float) -> float:
        return (position - float(self.points.min())) / self.span


@dataclass(frozen=True, eq=False)
class Image:
    """Intensities of order one on an even grid: `x` along the columns, `y` along the rows."""

    x: Array
    y: Array
    values: Array
    coverage: Array
    """The share of each pixel that was measured. Where it is 0, the value means nothing."""
    columns: ImageAxis
    rows: ImageAxis

    def binned(self, max_rows: int, max_columns: int) -> "Image":
        tall, wide = -(-self.y.size // max_rows), -(-self.x.size // max_columns)
        coverage = _block_mean(self.coverage, tall, wide)
        values = _block_mean(self.values * self.coverage, tall, wide) / np.maximum(coverage, 1e-9)
        x = _block_mean(self.x[None, :], 1, wide)[0]
        y = _block_mean(self.y[:, None], tall, 1)[:, 0]
        return Image(x, y, values, coverage, self.columns, self.rows)

    def only_rows(self, low: float, high: float) -> "Image":
        kept = (low <= self.y) & (self.y <= high)
        values, coverage = self.values[kept], self.coverage[kept]
        return Image(self.x, self.y[kept], values, coverage, self.columns, self.rows)


def prepare(spectrum: Spectrum, max_rows: int = 120, max_columns: int = 128) -> Image:
    if min(spectrum.intensity.shape) < MIN_PIXELS:
        raise FitFailed(f"a fit needs at least {MIN_PIXELS} rows and {MIN_PIXELS} columns")
    rows, columns = _axis(spectrum.energy), _axis(spectrum.momentum)
    measured = np.isfinite(spectrum.intensity)
    values = np.where(measured, spectrum.intensity, 0.0)
    measured &= values.any(axis=0)  # a column of zeros is a dead channel, or padding
    measured &= ~_dead_rows(values)[:, None]
    if not measured.any():
        raise FitFailed("the spectrum holds no intensity")
    values, coverage = (
        _on_even_grid(_on_even_grid(layer, rows).T, columns).T
        for layer in (values, measured.astype(float))
    )
    y, x = (np.linspace(0, 1, size) for size in values.shape)
    whole = Image(x, y, values / np.maximum(coverage, 1e-9), coverage, columns, rows)
    return _cleaned(whole.binned(max_rows, max_columns))


def _dead_rows(values: Array) -> NDArray[np.bool_]:
    """Rows of zeros between bright rows. Those above E_F have bright rows on one side only."""
    lit = np.count_nonzero(values, axis=1) > 0.8 * values.shape[1]
    enclosed = np.maximum.accumulate(lit) & np.maximum.accumulate(lit[::-1])[::-1]
    return np.asarray(enclosed & ~values.any(axis=1))


def _axis(points: Array) -> ImageAxis:
    """An axis whose steps differ only through rounding is made even again."""
    if not np.isfinite(points).all() or np.ptp(points) == 0:
        raise FitFailed("an axis is constant, or holds a value that is not a number")
    index = np.arange(points.size)
    step, first = np.polyfit(index, points, 1)
    even = first + step * index
    rounding = next((10.0**-n for n in range(9) if np.array_equal(points.round(n), points)), 0.0)
    is_even = np.abs(points - even).max() <= max(0.75 * rounding, 0.02 * abs(step))
    return ImageAxis(even if is_even else points)


def _on_even_grid(layer: Array, axis: ImageAxis) -> Array:
    """The rows of `layer`, interpolated onto an even, ascending grid."""
    order = np.argsort(axis.points)
    index = np.arange(order.size)
    place = np.interp(index / index[-1], axis.fractions[order], index).round(6)
    below = np.minimum(place.astype(int), order.size - 2)
    share = (place - below)[:, None]
    return np.asarray(layer[order[below]] * (1 - share) + layer[order[below + 1]] * share)


def _block_mean(layer: Array, tall: int, wide: int) -> Array:
    # Rows left over are dropped at the bottom, since the Fermi edge is at the top.
    rows, columns = layer.shape[0] // tall, layer.shape[1] // wide
    blocks = layer[-rows * tall :, : columns * wide].reshape(rows, tall, columns, wide)
    return np.asarray(blocks.mean(axis=(1, 3)))


def _cleaned(image: Image) -> Image:
    """Scale to a peak near 1, and set aside hot pixels, which would capture the first search."""
    smooth = ndimage.median_filter(image.values, 3, mode="mirror")
    peak = float(np.abs(smooth).max())
    if peak == 0 or np.ptp(image.values[image.coverage > 0]) < 1e-9 * peak:
        raise FitFailed("the spectrum is featureless")
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    brightest_neighbour = ndimage.maximum_filter(image.values, footprint=ring, mode="mirror")
    # A line one pixel wide has a low median, but each of its pixels has a bright neighbour.
    is_hot = image.values - brightest_neighbour > np.maximum(0.7 * peak, 0.5 * brightest_neighbour)
    coverage = np.where(is_hot, 0, image.coverage)
    values = np.where(coverage > 0, image.values / peak, 0)
    return Image(image.x, image.y, values, coverage, image.columns, image.rows)
