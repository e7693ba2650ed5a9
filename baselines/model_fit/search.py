"""Starting values: match thousands of broad templates against a thumbnail of the data."""

from collections.abc import Mapping

import numpy as np

from ..datafolder import Array
from .fitting import Fit, best, rough_fit
from .image import Image
from .instrument import occupation
from .model import ForwardModel

Guesses = Mapping[str, Array]
_BATCH = 128


def scatter(count: int, dimensions: int) -> Array:
    """Points that fill the unit cube evenly (Roberts's R-sequence), one row for each dimension."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    steps = ratio ** -np.arange(1.0, dimensions + 1)
    return np.asarray((0.5 + np.outer(steps, np.arange(count))) % 1)


def between(low: float, high: float, share: Array) -> Array:
    return low + (high - low) * share


def signed(low: float, high: float, share: Array) -> Array:
    """Sizes spread evenly in the logarithm, of both signs."""
    return np.asarray(np.sign(share - 0.5) * low * (high / low) ** np.abs(2 * share - 1))


def search(
    model: ForwardModel,
    image: Image,
    guesses: Guesses,
    tries: int = 3,
    thumbnail: tuple[int, int] = (20, 34),
) -> Fit:
    """The best rough fit from the few best guesses that do not look alike."""
    vectors = _templates(model, image.binned(*thumbnail), guesses)
    templates, data = vectors[:-1], vectors[-1]
    matches = templates @ data
    hopeless = 0.5 * matches.max()
    fits: list[Fit] = []
    for _ in range(tries):
        index = int(np.argmax(matches))
        if fits and matches[index] < hopeless:
            break
        start = {name: float(column[index]) for name, column in guesses.items()}
        fits.append(rough_fit(model, image, start))
        matches[templates @ templates[index] > 0.8] = -np.inf
    return best(fits)


def _templates(model: ForwardModel, image: Image, guesses: Guesses) -> Array:
    """Unit vectors for each guess and, last, for the data, all without their smooth parts."""
    centres = {name: parameter.centre for name, parameter in model.parameters.items()}
    x, y = image.x[None, :].astype(np.float32), image.y[:, None].astype(np.float32)
    edge = occupation(centres, image.y)[:, None] if "fermi" in centres else np.ones_like(y)
    weights = np.sqrt(image.coverage)
    seen = (edge * weights).astype(np.float32)
    pictures = []
    for first in range(0, len(next(iter(guesses.values()))), _BATCH):
        batch = {
            name: column[first : first + _BATCH, None, None].astype(np.float32)
            for name, column in guesses.items()
        }
        pictures.append(seen * model.intensity(centres | batch, x, y))  # type: ignore[arg-type]
    pictures.append((image.values * weights)[None])
    vectors = np.concatenate(pictures, dtype=np.float32).reshape(-1, weights.size)
    smooth = np.array([weights, seen, seen * x, seen * y, seen * x * x], dtype=np.float32)
    basis = smooth.reshape(len(smooth), -1)
    vectors -= vectors @ np.linalg.pinv(basis, rcond=1e-5) @ basis
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))
