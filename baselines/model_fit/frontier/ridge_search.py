"""The search for the ridges of a crowded image: births, deaths and exchanges around a joint fit.

The ridges that are still missing count as correlated noise, whose spectrum is read off the
residual. That lets the brightest be found first, and each one found makes the rest stand out more.
"""

import time

import numpy as np
from scipy.fft import idctn
from scipy.linalg import block_diag
from scipy.ndimage import gaussian_filter

from ...datafolder import Array
from .ridge_fit import JointFit, Move, RidgeImage, Whitener, poisson_fit

SECONDS = 100.0
PRICE = 40.0
"""By how much a ridge must lower the cost to be kept."""
LOG = None


def search(data: RidgeImage, most: int, seconds: float = SECONDS) -> Array:
    """The ridges of the best fit found within this CPU time, which number `most` at most."""
    deadline = time.process_time() + seconds
    random = np.random.default_rng(0)
    variance = gaussian_filter(data.intensity, 2) / data.exposure
    nothing = np.empty((0, data.steps.size)), np.zeros(len(data.background_terms))
    fit = JointFit(data, Whitener(variance, np.ones_like(variance)), *nothing)
    tried: dict[bytes, int] = {}
    idle = 0
    with np.errstate(all="ignore"):
        for turn in range(10**6):
            if time.process_time() > deadline or idle >= 3:
                break
            fit = _reweighted(fit, random)
            before, n0 = fit.cost + PRICE * len(fit.ridges), len(fit.ridges)
            t0 = time.process_time()
            fit = _births(fit, most).descend(4, 3)
            n1 = len(fit.ridges)
            fit = _deaths(fit)
            n2 = len(fit.ridges)
            t1 = time.process_time()
            mid = fit.cost + PRICE * len(fit.ridges)
            if n2 - n0 <= 1:
                if idle:
                    tried.clear()
                fit = _exchanges(fit, random, tried, turn, min(deadline, t1 + 3 * (t1 - t0)))
            after = fit.cost + PRICE * len(fit.ridges)
            idle = idle + 1 if after > before - 10 else 0
            if LOG:
                LOG(
                    fit,
                    f"n {n0} {n1} {n2} {len(fit.ridges)} gain {before - mid:.0f} {mid - after:.0f} t {t1 - t0:.1f} {time.process_time() - t1:.1f} P {np.log(fit.whiten.power).mean():.2f}",
                )
        return poisson_fit(data, fit.ridges, fit.background, rounds=1).ridges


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
    filtered = idctn(fit.residual.reshape(power.shape) / np.sqrt(power), norm="ortho")
    residual, born = fit.residual, []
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


def _exchanges(fit, random, tried, turn, deadline) -> JointFit:
    """The fit after those exchanges that lower its cost, of as many as there is time to try."""
    data = fit.data
    moves = list(data.exchanges(fit.ridges))
    key = lambda m: np.round(m[1][:, :3] / 0.01).tobytes()
    moves = [moves[i] for i in random.permutation(len(moves))]
    moves.sort(key=lambda m: tried.get(key(m), -1))
    wins = []
    n = 0
    for move in moves:
        if time.process_time() > deadline:
            break
        n += 1
        tried[key(move)] = turn
        new, shift, gain = _try_move(fit, move)
        if gain > 3:
            wins.append((gain, move[0], new, shift))
    wins.sort(key=lambda w: -w[0])
    if LOG:
        print("   moves", len(moves), n, [round(w[0]) for w in wins])
    if not wins:
        return fit
    gone, born, total = [], [], 0
    for gain, old, new, shift in wins:
        if not set(old) & set(gone):
            gone += old
            born.append(new)
    trial = JointFit(
        data, fit.whiten, np.vstack([np.delete(fit.ridges, gone, 0), *born]), fit.background
    ).descend(6, 3)
    return min(fit, trial, key=lambda f: f.cost + PRICE * len(f.ridges))


def _try_move(fit: JointFit, move: Move):
    """The move's ridges after a short fit, and the cost that they save.

    All other ridges follow to first order, which needs no new derivatives of theirs.
    """
    data, whiten, size = fit.data, fit.whiten, fit.data.steps.size
    old, new = move
    index = (size * np.array(old, dtype=int)[:, None] + np.arange(size)).ravel()
    linked = fit.covariance[index]
    held = np.linalg.solve(linked[:, index], linked)
    pull = np.append(fit.prior[0], fit.background / 0.04)
    freed = fit.residual + whiten(sum(map(data.image, fit.ridges[old]), 0 * fit.model))

    def projected(vectors):
        overlaps = (fit.jacobian @ vectors.T).astype(float)
        overlaps[:, -1] -= pull
        response = fit.covariance @ overlaps - linked.T @ (held @ overlaps)
        return vectors @ vectors.T - overlaps.T @ response

    penalty = lambda r: np.square(data.penalties(r)).sum() + PRICE * len(r)
    start = projected(fit.residual[None])[0, 0] + penalty(fit.ridges[old])
    best = new, None, -np.inf
    damping = np.diag(np.tile(3 / data.steps**2, len(new)))
    for i in range(6):
        single = new.astype(np.float32)
        remains = freed - whiten(sum(map(data.image, single)))
        products = projected(np.vstack([*(whiten(data.derivatives(r)) for r in single), remains]))
        gain = start - products[-1, -1] - penalty(new)
        if not gain > best[2] + 1:
            break
        best = new, None, gain
        gradient, curvature = data.prior(new)
        downhill = products[:-1, -1] - gradient.ravel()
        step = np.linalg.solve(products[:-1, :-1] + block_diag(*curvature) + damping, downhill)
        if gain + 1.3 * step @ downhill < -10:
            break
        new = new + step.reshape(new.shape)
    return best
