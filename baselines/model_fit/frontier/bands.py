"""`bands`: the ridge search, with a bank of quadratics as its matched filter."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.fft import dctn, irfft, rfft, rfftfreq
from scipy.ndimage import maximum_filter
from scipy.special import expit

from ...datafolder import Array, Spectrum
from ...dispatch import NamedAnswer
from ...ridgemaps import (
    BEND,
    DEPTH,
    FARTHEST,
    K_FERMI,
    SLOPE,
    THERMAL_ENERGY,
    RidgeMap,
    anchor_weights,
    band_momenta,
    distinct,
)
from .clock import SECONDS, Deadline
from .ridge_fit import Move, RidgeImage, within
from .ridge_search import search

WIDTH = 0.012, 0.021
BRIGHTNESS_RMS, BRIGHTNESS_LENGTH, MODES = 0.8, 0.05, 10

_FFT_SIZE = 256


def solve(folder: Path, seconds: float = SECONDS) -> NamedAnswer:
    """Each band's momenta at 0, −0.1 and −0.2 eV."""
    deadline, given = Deadline(seconds), RidgeMap.read(folder)
    fit = search(BandCut(given.spectrum, given.peak_counts), given.most, deadline)
    return {"bands": fit.ridges[:, :3].tolist()}


class BandCut(RidgeImage):
    """A cut. A band is its three momenta, w₀, g, and the weight of each mode of its brightness."""

    steps = np.array([0.015, 0.015, 0.015, 0.005, 0.5, *[1.5] * MODES])

    def __init__(self, spectrum: Spectrum, peak_counts: float) -> None:
        energy = spectrum.energy
        self.occupation = expit(-energy / THERMAL_ENERGY)[:, None]
        super().__init__(spectrum, peak_counts)
        self.t = t = -energy / DEPTH
        self.paths = anchor_weights(energy)
        apart = (energy - energy[:, None]) / BRIGHTNESS_LENGTH
        variances, vectors = np.linalg.eigh(BRIGHTNESS_RMS**2 * np.exp(-(apart**2) / 2))
        modes = (vectors[:, -MODES:] * np.sqrt(variances[-MODES:])).T[::-1]
        self.modes = modes * np.sign(modes[:, :1])
        self.brighten = np.append(np.zeros(5), self._weights(np.ones_like(t)))

    @staticmethod
    def typical(momenta: Array) -> Array:
        """Bands of middling width and brightness, from rows of three momenta."""
        return np.hstack([momenta, np.tile([np.mean(WIDTH), 0.5, *[0] * MODES], (len(momenta), 1))])

    def image(self, ridge: Array) -> Array:
        return self._profile(ridge)[0]

    def derivatives(self, ridge: Array) -> Array:
        image, offset, width = self._profile(ridge)
        rightward = image * offset / (1 + offset * offset) * (2 / width)
        widening = np.array([1 + ridge[4] * self.t**2, ridge[3] * self.t**2])
        factors = (self.paths, rightward), (widening, rightward * offset), (self.modes, image)
        return np.concatenate([rows.astype(ridge.dtype)[..., None] * one for rows, one in factors])

    def penalties(self, ridges: Array) -> Array:
        k0, k1, k2, width, growth = np.moveaxis(ridges[..., :5], -1, 0)
        slope = (3 * k0 - 4 * k1 + k2) / DEPTH
        bend = 2 * (k0 - 2 * k1 + k2) / (DEPTH * np.abs(slope).clip(SLOPE[0]))
        terms = [
            within(k0, -K_FERMI, K_FERMI),
            within(k2, -FARTHEST, FARTHEST),
            within(np.abs(slope), *SLOPE),
            within(bend, -BEND, BEND),
            within(width, *WIDTH),
            within(growth, 0, 1),
        ]
        return np.concatenate([np.stack(terms, axis=-1), ridges[..., 5:]], axis=-1)

    def candidates(self, filtered: Array, power: Array, count: int) -> Array:
        shapes, spectra, squares = self._bank
        norms = np.sqrt(squares @ (1 / power).astype(np.float32).ravel())
        # Twice the length on the way back gives the match at every half pixel.
        matches = irfft(
            np.einsum("...eq,eq->...q", spectra, rfft(filtered, _FFT_SIZE).astype(np.complex64)),
            2 * _FFT_SIZE,
        )
        matches /= norms[..., None]
        k_fermi = (
            self.columns[0] + np.arange(2 * _FFT_SIZE) * (self.columns[1] - self.columns[0]) / 2
        )
        peaks = (matches == maximum_filter(matches, 3)) & (np.abs(k_fermi) < K_FERMI + 0.005)
        slope, bend, place = np.nonzero(peaks)
        bands = shapes[slope, bend]
        bands[:, :3] += k_fermi[place, None]
        return distinct(bands[np.argsort(-matches[peaks])], 0.012, count)

    def exchanges(self, ridges: Array) -> Iterator[Move]:
        paths, logs = ridges[:, :3] @ self.paths, ridges[:, 5:] @ self.modes
        widths = ridges[:, 3:4] * (1 + ridges[:, 4:5] * self.t**2)
        for i in range(len(ridges)):
            for j in range(i):
                pair = [i, j]
                gap = np.abs(paths[i] - paths[j])
                row = int(np.clip(gap.argmin(), 6, len(gap) - 8))
                if gap[row] > 0.015:
                    continue
                below = np.arange(len(gap)) < row
                path, log, width = (
                    np.where(below, v[pair[::-1]], v[pair]) for v in (paths, logs, widths)
                )
                momenta = np.linalg.lstsq(self.paths.T, path.T)[0].T
                if np.abs(momenta @ self.paths - path).max() > 0.012:
                    continue
                w0 = width[:, -2]
                yield (
                    pair,
                    np.column_stack(
                        [momenta, w0, (width[:, 0] / w0 - 1).clip(0, 1), self._weights(log, 0.1)]
                    ),
                )

    def _weights(self, logs: Array, error: float = 1e-4) -> Array:
        """The modes' weights that give these ln(brightness), each known to within the error."""
        return np.asarray(
            logs @ self.modes.T / (np.square(self.modes).sum(axis=1) + error**2 * len(self.t))
        )

    def _profile(self, ridge: Array) -> tuple[Array, Array, Array]:
        """The image, the distance from the band in half widths, and the half width."""
        rows = (
            ridge[:3] @ self.paths,
            ridge[3] * (1 + ridge[4] * self.t**2),
            np.exp(ridge[5:] @ self.modes),
        )
        path, width, brightness = np.array(rows, ridge.dtype)[..., None]
        offset = (self.columns.astype(ridge.dtype) - path) / width
        return brightness / (1 + offset * offset), offset, width

    @cached_property
    def _bank(self) -> tuple[Array, Array, Array]:
        """Bands of every slope and bend from k = 0, their spectra along k, and their power."""
        slopes = np.arange(SLOPE[0], SLOPE[1] + 0.01, 0.025)
        slope, bend = np.meshgrid(
            [*-slopes[::-1], *slopes], np.linspace(-BEND, BEND, 13), indexing="ij"
        )
        momenta = band_momenta(0.0, slope, bend)
        bands = self.typical(momenta.reshape(-1, 3)).reshape(*slope.shape, -1)
        q = 2 * np.pi * rfftfreq(_FFT_SIZE, self.columns[1] - self.columns[0])
        width = (np.mean(WIDTH) * (1 + 0.5 * self.t**2))[:, None]
        spectra = width * np.exp(q * (1j * (momenta @ self.paths)[..., None] - width))
        squares = [
            [np.square(dctn(self.image(band), norm="ortho")).ravel() for band in row]
            for row in bands.astype(np.float32)
        ]
        return bands, spectra.astype(np.complex64), np.array(squares)
