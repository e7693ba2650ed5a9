"""The noise, as measured from a fit's residuals: its size, its correlations and its outliers."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, optimize

from ..datafolder import Array
from .image import Image

Mask = NDArray[np.bool_]

MODEL_ERROR = 0.003
"""No model is trusted beyond this share of the peak, however clean the data."""


@dataclass(frozen=True, eq=False)
class Noise:
    pixel_weights: Array
    frequency_weights: Array | None = None

    def whiten(self, pictures: Array) -> Array:
        """Each picture as a vector in which this noise is independent, with variance 1."""
        white = pictures * self.pixel_weights
        if self.frequency_weights is not None:
            white = _cosine_transform(white)
            white *= self.frequency_weights
        return white.reshape(*pictures.shape[:-2], -1)


def assumed_noise(image: Image) -> Noise:
    """Before any fit: the same small error everywhere."""
    return Noise(np.sqrt(image.coverage) / 0.03)


def measured_noise(image: Image, picture: Array) -> Noise:
    """Counting noise grows with intensity; spots, stripes and misfit are smooth. Allow for both."""
    residual = (image.values - picture) * np.sqrt(image.coverage)
    kept = image.coverage > 0
    for _ in range(2):
        sigma = _pixel_errors(residual, picture, kept)
        kept &= ~_spikes(residual / sigma * kept)
    power = _cosine_transform(residual / sigma * kept) ** 2 / kept.mean()
    reach = max(3.0, 25 / min(power.shape))
    power = ndimage.gaussian_filter(power, reach) + np.mean((MODEL_ERROR / sigma) ** 2)
    return Noise(kept * np.sqrt(image.coverage) / sigma, power**-0.5)


def _pixel_errors(residual: Array, picture: Array, kept: Mask) -> Array:
    """σ from variance = a + b · intensity."""
    intensity = np.maximum(picture, 0)
    design = np.column_stack([np.ones(int(kept.sum())), intensity[kept]])
    squares = residual[kept] ** 2
    weights = 1 / (intensity[kept] + 0.2)
    (constant, slope), _ = optimize.nnls(design * weights[:, None], squares * weights)
    least = 0.1 * squares.mean() + MODEL_ERROR**2
    return np.asarray(np.sqrt(np.maximum(constant + slope * intensity, least)))


def _spikes(scaled: Array) -> Mask:
    """Pixels far from both the model and their neighbours."""
    suspects = np.abs(scaled) > 5
    if not suspects.any():
        return suspects
    return np.asarray(suspects & (np.abs(scaled - ndimage.median_filter(scaled, 3)) > 5))


def _cosine_transform(pictures: Array) -> Array:
    rows, columns = pictures.shape[-2:]
    across = pictures.reshape(-1, columns) @ _cosines(columns).T
    return _cosines(rows) @ across.reshape(pictures.shape)


@cache
def _cosines(size: int) -> Array:
    # At our sizes a matrix product beats the FFT.
    return np.asarray(fft.dct(np.eye(size), axis=0, norm="ortho"))
