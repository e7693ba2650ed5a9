"""The search for the ridges of a crowded image: births, deaths and exchanges around a joint fit.

The ridges that are still missing count as correlated noise, whose spectrum is read off the
residual. That lets the brightest be found first, and each one found makes the rest stand out more.
"""

from collections.abc import Iterator

import numpy as np
from scipy.fft import idctn
from scipy.linalg import block_diag
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from ...datafolder import Array
from .clock import Deadline
from .ridge_fit import BACKGROUND_RMS, JointFit, Move, RidgeImage, Whitener, poisson_fit

PRICE = 40.0
"""By how much a ridge must lower the cost to be kept."""


def search(data: RidgeImage, most: int, deadline: Deadline) -> JointFit:
    """The best fit found in the time, of `most` ridges at most."""
    random = np.random.default_rng(0)
    variance = gaussian_filter(data.intensity, 2) / data.exposure
    white = Whitener(variance, np.ones_like(variance))
    start = JointFit(
        data, white, np.empty((0, data.steps.size)), np.zeros(len(data.background_terms))
    )
    best, least, failures = start, np.inf, 0
    with np.errstate(all="ignore"):
        while True:
            grown, seconds_a_round = _grown(start, most, random, deadline)
            fit = poisson_fit(data, grown.ridges, grown.background, rounds=1)
            cost = fit.deviance + PRICE * len(fit.ridges)
            failures = 0 if cost < least - 10 else failures + 1
            if cost < least:
                best, least = fit, cost
            if failures > len(best.ridges) // 10 or deadline.left < 4 * seconds_a_round:
                return best
            start = JointFit(data, white, _trusted(best, random), best.background).descend(2, 3)


def _grown(
    fit: JointFit, most: int, random: np.random.Generator, deadline: Deadline
) -> tuple[JointFit, float]:
    """The fit when rounds of births, deaths and exchanges gain no more, and a round's seconds."""
    tried: set[bytes] = set()
    while True:
        started = deadline.left
        before = _reweighted(fit, random)
        fit = _deaths(_births(before, most).descend(4, 3))
        seconds = started - deadline.left
        if len(fit.ridges) <= len(before.ridges) + 1:
            allowed = Deadline(min(deadline.left - seconds, 3 * seconds))
            fit = _exchanges(fit, random, tried, allowed)
        if _priced(fit) > _priced(before) - 15 or deadline.left < 2 * seconds:
            return fit, seconds


def _trusted(fit: JointFit, random: np.random.Generator) -> Array:
    """The ridges without some of the doubtful: the ill placed, and those that strain the priors."""
    count, size = fit.ridges.shape
    variances = fit.covariance.diagonal()[: count * size].reshape(count, size)[:, :3].sum(axis=1)
    strain = np.square(fit.data.penalties(fit.ridges)).sum(axis=1)
    doubts = variances * strain * random.lognormal(0, 0.7, count)
    return fit.ridges[np.argsort(doubts)[: int(count * random.uniform(0.55, 0.85))]]


def _priced(fit: JointFit) -> float:
    return fit.cost + PRICE * len(fit.ridges)


def _reweighted(fit: JointFit, random: np.random.Generator) -> JointFit:
    """The same ridges, under the noise spectrum that their residual shows."""
    data, whiten = fit.data, fit.whiten
    # A fit absorbs some of the noise. Fitting made-up noise shows how much, at each frequency.
    probes = random.standard_normal((fit.residual.size, 8), dtype=np.float32)
    absorbed = fit.jacobian.T @ (fit.covariance @ (fit.jacobian @ probes)).astype(np.float32)
    left = 1 - (absorbed * probes).mean(axis=1).reshape(whiten.variance.shape)
    seen = np.square(fit.residual, dtype=float).reshape(left.shape) * whiten.power
    power = gaussian_filter(seen, 3) / gaussian_filter(left, 3).clip(0.1)
    return JointFit(data, Whitener(whiten.variance, power.clip(1)), fit.ridges, fit.background)


def _births(fit: JointFit, most: int) -> JointFit:
    """The fit with those of the matched filter's candidates that are worth their price."""
    data, power = fit.data, fit.whiten.power
    assert power is not None
    filtered = idctn(fit.residual.reshape(power.shape) / np.sqrt(power), norm="ortho")
    residual = fit.residual
    born: list[Array] = []
    for ridge in data.candidates(filtered, power, 12 + len(fit.ridges) // 3):
        if len(fit.ridges) + len(born) >= most:
            break
        ridge, remains, gain = _fit_alone(fit, ridge, residual)
        if gain > PRICE / 3:
            residual = remains
            born.append(ridge)
    return JointFit(data, fit.whiten, np.vstack([fit.ridges, *born]), fit.background)


def _fit_alone(fit: JointFit, ridge: Array, residual: Array) -> tuple[Array, Array, float]:
    """One ridge fitted to a whitened residual, what remains of that, and the cost saved."""
    data, whiten = fit.data, fit.whiten
    image = whiten(data.image(ridge))
    ridge = ridge + data.brighten * np.log(np.clip(image @ residual / (image @ image), 0.2, 3))
    best = ridge, residual, -np.inf
    for _ in range(5):
        remains = residual - whiten(data.image(ridge.astype(np.float32)))
        gain = residual @ residual - remains @ remains - np.square(data.penalties(ridge)).sum()
        if not gain > best[2] + 0.5:
            break
        best = ridge, remains, float(gain)
        jacobian = whiten(data.derivatives(ridge.astype(np.float32)))
        (gradient,), (curvature,) = data.prior(ridge[None])
        curvature += jacobian @ jacobian.T + np.diag(3 / data.steps**2)
        ridge = ridge + np.linalg.solve(curvature, jacobian @ remains - gradient)
    return best


def _deaths(fit: JointFit) -> JointFit:
    """The fit without the ridges that the others can stand in for, dropped one by one."""
    data, size = fit.data, fit.data.steps.size
    covariance = fit.covariance.copy()
    gradient, curvature = fit.prior
    own = 2 * gradient @ data.brighten - curvature @ data.brighten @ data.brighten
    own -= np.square(data.penalties(fit.ridges)).sum(axis=1)
    alive = np.arange(len(fit.ridges))
    while alive.size:
        index = size * alive[:, None] + np.arange(size)
        precision = np.linalg.inv(covariance[index[:, :, None], index[:, None]])
        worth = precision @ data.brighten @ data.brighten + own[alive]
        weakest = int(worth.argmin())
        if worth[weakest] > PRICE:
            break
        linked = covariance[index[weakest]]
        covariance -= linked.T @ precision[weakest] @ linked
        alive = np.delete(alive, weakest)
    if len(alive) == len(fit.ridges):
        return fit
    return JointFit(data, fit.whiten, fit.ridges[alive], fit.background).descend(3, 3)


def _merges(fit: JointFit) -> Iterator[Move]:
    """One ridge in the place of two that lie along each other."""
    for i, j in KDTree(fit.ridges[:, :3]).query_pairs(0.035):
        yield [i, j], (fit.ridges[[i, j]].mean(axis=0) + np.log(2) * fit.data.brighten)[None]


def _exchanges(
    fit: JointFit, random: np.random.Generator, tried: set[bytes], deadline: Deadline
) -> JointFit:
    """The fit after those exchanges that lower its cost, of as many as there is time to try."""

    def key(move: Move) -> bytes:
        return np.round(move[1][:, :3] / 0.01).tobytes()

    moves = [*fit.data.exchanges(fit.ridges), *_merges(fit)]
    moves = [moves[i] for i in random.permutation(len(moves))]
    wins = []
    for move in sorted(moves, key=lambda move: key(move) in tried):
        if deadline.has_passed:
            break
        tried.add(key(move))
        new, gain = _try_move(fit, move)
        if gain > 3:
            wins.append((gain, move[0], new))
    else:
        tried.clear()
    if not wins:
        return fit
    gone: list[int] = []
    born = []
    for _, old, new in sorted(wins, key=lambda win: -win[0]):
        if not set(old) & set(gone):
            gone += old
            born.append(new)
    ridges = np.vstack([np.delete(fit.ridges, gone, 0), *born])
    trial = JointFit(fit.data, fit.whiten, ridges, fit.background).descend(6, 3)
    return min(fit, trial, key=_priced)


def _try_move(fit: JointFit, move: Move) -> tuple[Array, float]:
    """The move's ridges after a short fit, and the cost that they save.

    All other ridges follow to first order, which needs no new derivatives of theirs.
    """
    data, whiten, size = fit.data, fit.whiten, fit.data.steps.size
    old, new = move
    index = (size * np.array(old, dtype=int)[:, None] + np.arange(size)).ravel()
    linked = fit.covariance[index]
    held = np.linalg.solve(linked[:, index], linked)
    pull = np.append(fit.prior[0], fit.background / BACKGROUND_RMS**2)
    freed = fit.residual + whiten(sum(map(data.image, fit.ridges[old]), 0 * fit.model))

    def projected(vectors: Array) -> Array:
        overlaps = (fit.jacobian @ vectors.T).astype(float)
        overlaps[:, -1] -= pull
        response = fit.covariance @ overlaps - linked.T @ (held @ overlaps)
        return np.asarray(vectors @ vectors.T - overlaps.T @ response)

    def penalty(ridges: Array) -> float:
        return float(np.square(data.penalties(ridges)).sum()) + PRICE * len(ridges)

    start = projected(fit.residual[None])[0, 0] + penalty(fit.ridges[old])
    best = new, -np.inf
    damping = np.diag(np.tile(3 / data.steps**2, len(new)))
    for _ in range(6):
        single = new.astype(np.float32)
        remains = freed - whiten(sum(map(data.image, single), 0 * fit.model))
        products = projected(np.vstack([*(whiten(data.derivatives(r)) for r in single), remains]))
        gain = start - products[-1, -1] - penalty(new)
        if not gain > best[1] + 1:
            break
        best = new, gain
        gradient, curvature = data.prior(new)
        downhill = products[:-1, -1] - gradient.ravel()
        step = np.linalg.solve(products[:-1, :-1] + block_diag(*curvature) + damping, downhill)
        if gain + 1.3 * step @ downhill < -10:
            break
        new = new + step.reshape(new.shape)
    return best
