"""Means over questions, with 95% intervals that allow for questions that share their physics.

The variance is the usual one for a cluster sample (Taylor linearisation), with strata where the
design has them. NaN stands for a question without a score.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MIN_CLUSTERS = 15
"""With fewer, the intervals are too often wrong: `benchmarks/reports.py coverage` shows it."""


@dataclass(frozen=True)
class Mean:
    mean: float
    questions: int
    clusters: int
    low: float | None = None
    high: float | None = None
    varies: Literal["within_strata", "clusters", "repeats"] | None = None
    """What the interval treats as drawn at random."""
    standard_error: float | None = None
    """Known from two clusters on, although an interval needs more."""


@dataclass(frozen=True, eq=False)
class Design:
    """Each question's cluster, and its stratum. A cluster lies within one stratum."""

    clusters: Indices
    strata: Indices

    @classmethod
    def of(cls, clusters: Iterable[Hashable], strata: Iterable[Hashable]) -> "Design":
        return cls(_numbered(clusters), _numbered(strata))


def _numbered(names: Iterable[Hashable]) -> Indices:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)


def question_means(questions: Indices, scores: Floats, count: int) -> Floats:
    """For each of `count` questions, the mean over those of its repeats that have a score."""
    known = ~np.isnan(scores)
    totals = np.bincount(questions[known], scores[known], count)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / np.bincount(questions[known], minlength=count), np.float64)


def mean_score(scores: Floats, design: Design) -> Mean | None:
    """The interval is symmetric in the log odds, since scores pile up near 0 and near 1."""
    return _estimate(scores, design, bounded=True)


def mean_difference(first: Floats, second: Floats, design: Design) -> Mean | None:
    """`first` minus `second`, paired on the questions that both have."""
    return _estimate(first - second, design, bounded=False)


def _estimate(values: Floats, design: Design, *, bounded: bool) -> Mean | None:
    known = ~np.isnan(values)
    if not (count := int(known.sum())):
        return None
    mean = float(values[known].mean())
    _, first, clusters = np.unique(design.clusters[known], return_index=True, return_inverse=True)
    residuals = np.bincount(clusters, values[known] - mean) / count
    strata = np.unique(design.strata[known][first], return_inverse=True)[1]
    if not (stratified := bool(np.bincount(strata).min() > 1)):
        # The strata are then what is drawn at random, so each is a single cluster.
        residuals = np.asarray(np.bincount(strata, residuals), np.float64)
        strata = np.zeros(residuals.size, np.intp)
    parts = _variance_parts(residuals, strata)
    # Scores that never vary say nothing about how much they might.
    error = math.sqrt(parts.sum()) if parts.sum() > 1e-24 else None
    if parts.size < MIN_CLUSTERS or error is None:
        return Mean(mean, count, parts.size, standard_error=error)
    freedom = _effective_freedom(parts, parts.size - int(strata.max()) - 1)
    margin = student_t_975(freedom) * error
    low, high = _in_log_odds(mean, margin) if bounded else (mean - margin, mean + margin)
    varies: Literal["within_strata", "clusters"] = "within_strata" if stratified else "clusters"
    return Mean(mean, count, parts.size, low, high, varies, error)


def _variance_parts(residuals: Floats, strata: Indices) -> Floats:
    """Each cluster's part of the variance of the mean."""
    sizes = np.bincount(strata)
    centred = residuals - (np.bincount(strata, residuals) / sizes)[strata]
    return np.asarray(centred**2 * (sizes / np.maximum(sizes - 1, 1))[strata], np.float64)


def _effective_freedom(parts: Floats, freedom: int) -> float:
    """Satterthwaite's: fewer degrees where a few clusters carry most of the variance."""
    n, excess = parts.size, float((parts**2).mean() / parts.mean() ** 2) - 3
    # A small sample understates its kurtosis. This is Fisher's correction, G₂.
    excess = ((n + 1) * excess + 6) * (n - 1) / ((n - 2) * (n - 3))
    return max(freedom * 2 / (2 + max(excess, 0)), 3)


def _in_log_odds(mean: float, margin: float) -> tuple[float, float]:
    factor = math.exp(min(margin / (mean * (1 - mean)), 50))
    return mean / (mean + (1 - mean) * factor), mean / (mean + (1 - mean) / factor)


def student_t_975(freedom: float) -> float:
    """The 97.5% point of Student's t, by Fisher's series in 1/ν. Good to 0.2% from ν = 3.

    Importing SciPy for it would take longer than the rest of a report.
    """
    z = NormalDist().inv_cdf(0.975)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / freedom**power for power, term in enumerate(terms))
