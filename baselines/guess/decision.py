"""From a sample of possible truths, one to a row, to the answer with the best expected score."""

from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from ..datafolder import Array

_BINS = 128
_CANDIDATES = 48


def unlike_examples(truths: Array, gamma: Array, examples: list[Array]) -> NDArray[np.bool_]:
    """The truths that remain possible, since no example's answer scores 0.5 against the test's."""
    possible = np.ones(len(truths), dtype=bool)
    for answer in examples:
        if answer.size == truths.shape[1]:
            possible &= ~(_score(answer - truths, gamma).mean(axis=1) >= 0.5)
    return possible if possible.any() else ~possible


def best_array(truths: Array, gamma: float) -> Array:
    """An array scores the mean over its elements, so each is chosen by itself."""
    low = truths.min(axis=0)
    step = np.maximum(np.ptp(truths, axis=0), gamma) / (_BINS - 1)
    bins = np.rint((truths - low) / step).astype(int).T
    # Where γ is finer than the bins, a sharper kernel would only follow the sample's noise.
    kernels = _score(np.arange(1.0 - _BINS, _BINS), np.maximum(gamma / step, 2)[:, None])
    best = [
        np.convolve(np.bincount(element, minlength=_BINS), kernel, "valid").argmax()
        for element, kernel in zip(bins, kernels, strict=True)
    ]
    return np.asarray(low + step * best)


def best_set(truths: Array, gamma: Array) -> Array:
    """A set scores under its best pairing, so each member is chosen in turn, given the others."""
    candidates = np.quantile(truths, (np.arange(_CANDIDATES) + 0.5) / _CANDIDATES)
    scores = _score(candidates[:, None, None] - truths.T, gamma.T)
    size = truths.shape[1]
    chosen = np.abs(candidates[:, None] - np.median(truths, axis=0)).argmin(axis=0)
    for member in 2 * list(range(size)):
        others = np.delete(chosen, member)
        totals = np.zeros_like(scores[:, 0])
        for mine, *theirs in permutations(range(size)):
            np.maximum(totals, scores[:, mine] + scores[others, theirs].sum(axis=0), out=totals)
        chosen[member] = totals.mean(axis=1).argmax()
    return np.sort(candidates[chosen])


def _score(error: Array, gamma: Array) -> Array:
    return 1 / (1 + (error / gamma) ** 2)
