"""A second simulator, for trying a solver on spectra that our generator would never draw.

It shares no code with scipro_agent.spectra, and differs from it on purpose: widths are in energy,
curvature is in k(ω), phonons have one frequency, Fermi surfaces are circles, the blur acts on the
pixels themselves, and the background slopes.
"""

import json
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import ndimage, special


@dataclass(frozen=True)
class Scan:
    energy: np.ndarray
    momentum: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class Beamline:
    """`omega` and `k` are (first, last, count); energies are written with `fermi` added."""

    omega: tuple = (-0.35, 0.08, 60)
    k: tuple = (-0.1, 0.7, 56)
    fermi: float = 16.8
    thermal: float | None = 0.006
    """kT, or None for a spectrum without a Fermi cut."""
    blur: tuple = (0.006, 0.008)
    border: str = "reflect"
    background: float = 0.15
    peak: float = 2000
    spots: float | None = None
    """The paper's noise at this level, with its scale and rounding, in place of counting noise."""
    fan: float = 0.0
    """The share of the bottom row that is NaN, as after a conversion from angle to momentum."""

    @property
    def omegas(self):
        return np.linspace(*self.omega)

    @property
    def ks(self):
        return np.linspace(*self.k)

    @property
    def depth(self):
        return -self.omega[0]

    @property
    def width(self):
        return self.k[1] - self.k[0]

    def measure(self, spectral_function, random):
        omega, k = self.omegas[:, None], self.ks[None, :]
        bands = spectral_function(k, omega) + 0 * k * omega
        down, across = (omega.max() - omega) / np.ptp(omega), (k - k.min()) / np.ptp(k)
        filled = special.expit(-omega / self.thermal) if self.thermal else 1
        clean = filled * (bands / bands.max() + self.background * (0.5 + down + 0.3 * across))
        clean = self._smoothed(clean, self.blur, self.border) + self.background / 5
        energy = self.omegas + self.fermi
        if self.spots is None:
            counts = random.poisson(self.peak * clean).astype(float)
        else:
            hits = random.poisson(2e4 / clean.size, clean.shape) * 1.0
            noise = self._smoothed(hits * filled, (0.005, 0.01), "constant")
            noisy = clean + noise * self.spots * clean.max() / noise.mean()
            counts, energy = np.rint(1000 * noisy / noisy.max()), energy.round(3)
        counts[np.abs(2 * across - 1) > 1 - self.fan * down] = np.nan
        return Scan(energy, self.ks, counts)

    def _smoothed(self, picture, sigmas, border):
        steps = np.diff(self.omegas)[0], np.diff(self.ks)[0]
        return ndimage.gaussian_filter(picture, np.divide(sigmas, steps), mode=border)


def peak(offset, half_width):
    return half_width / (offset**2 + half_width**2)


def _crossing(beamline, random):
    """The Fermi momentum and velocity of a band that keeps to the window."""
    side, start, travel = random.choice([-1, 1]), *random.uniform((0.1, 0.2), (0.25, 0.5))
    crossing = beamline.ks.mean() + side * start * beamline.width
    return crossing, side * beamline.depth / (travel * beamline.width)


def _edge(beamline, random):
    slope = random.uniform(-0.3, 0.1) / beamline.depth
    return lambda k, omega: 1 + slope * omega, beamline.fermi


def _dispersion(beamline, random, *, bend=0.0, replicas=0, slope=False):
    crossing, velocity = _crossing(beamline, random)
    bend *= random.uniform(-1, 1) / beamline.depth
    spacing, width = beamline.width * random.uniform((0.12, 0.012), (0.25, 0.025))

    def path(omega):
        return crossing + omega * (1 + bend * omega) / velocity

    def spectral_function(k, omega):
        half_width = width * (1 - omega / beamline.depth)
        return sum(
            peak(k - path(omega) - order * spacing, half_width) / (1 + order**2)
            for order in range(-replicas, replicas + 1)
        )

    return spectral_function, velocity if slope else path(beamline.omegas)


def _parabola(beamline, random, *, bottom_only=False):
    bottom, half_width = beamline.depth * random.uniform((-0.8, 0.03), (-0.4, 0.1))
    centre, reach = beamline.width * random.uniform((-0.1, 0.25), (0.1, 0.5))

    def band(k):
        return bottom * (1 - ((k - beamline.ks.mean() - centre) / reach) ** 2)

    occupied = np.where(band(beamline.ks) < 0, band(beamline.ks), np.nan)
    answer = beamline.fermi + (bottom if bottom_only else occupied)
    return lambda k, omega: peak(omega - band(k), half_width), answer


def _cone(beamline, random):
    point, half_width = beamline.depth * random.uniform((-0.7, 0.03), (-0.3, 0.08))
    velocity = abs(_crossing(beamline, random)[1])
    centre = beamline.ks.mean() + beamline.width * random.uniform(-0.15, 0.15)

    def spectral_function(k, omega):
        rise = velocity * (k - centre)
        return peak(omega - point - rise, half_width) + 0.6 * peak(omega - point + rise, half_width)

    return spectral_function, beamline.fermi + point


def _superconductor(beamline, random):
    crossing, velocity = _crossing(beamline, random)
    gap, half_width = beamline.depth * random.uniform((0.08, 0.025), (0.3, 0.05))

    def spectral_function(k, omega):
        z, xi = omega + 1j * half_width, velocity * (k - crossing)
        return -((z + xi) / (z**2 - xi**2 - gap**2)).imag

    return spectral_function, gap


def _interacting(beamline, random, *, power=2, modes=0, coupling=0.8, widths=False):
    crossing, velocity = _crossing(beamline, random)
    velocity *= 1 + coupling * modes / 2
    energies = beamline.depth * (
        0.15 + 0.55 * (np.arange(modes) + 0.6 * random.random(modes)) / (modes or 1)
    )
    impurity, growth = abs(velocity) * beamline.width * random.uniform(0.012, 0.03, 2)

    def self_energy(omega):
        z = omega + 0.015j * beamline.depth
        phonons = sum(coupling * mode / 2 * np.log((mode - z) / (mode + z)) for mode in energies)
        electrons = growth * np.abs(omega / beamline.depth) ** power
        return np.real(phonons), impurity + electrons + np.abs(np.imag(phonons))

    def spectral_function(k, omega):
        shift, damping = self_energy(omega)
        return peak(omega - shift - velocity * (k - crossing), damping)

    if widths:
        return spectral_function, self_energy(beamline.omegas)[1] / abs(velocity)
    return spectral_function, np.sort(beamline.fermi - energies).squeeze()


def _pockets(beamline, random, *, count):
    """Circles around the corners of the zone from −1 to 1."""
    radii = random.uniform(0.82, 0.92) - 0.11 * np.arange(count)

    def spectral_function(kx, ky):
        distance = np.hypot(1 - np.abs(kx), 1 - np.abs(ky))
        return sum(peak(distance - radius, 0.02) for radius in radii)

    return spectral_function, np.sort(np.pi * radii**2 / 2 - 1).squeeze()


def _ruthenate(beamline, random):
    """A rounded square around the corners, and a larger one and a circle around the centre."""
    alpha, beta, gamma = random.uniform((0.27, 0.58, 0.86), (0.34, 0.65, 0.93))

    def spectral_function(kx, ky):
        inner, outer = kx**4 + ky**4, (1 - np.abs(kx)) ** 4 + (1 - np.abs(ky)) ** 4
        offsets = outer**0.25 - alpha, inner**0.25 - beta, np.hypot(kx, ky) - gamma
        return sum(peak(offset, 0.02) for offset in offsets)

    square = special.gamma(1.25) ** 2 / special.gamma(1.5)
    filled = np.array([1 - square * alpha**2, square * beta**2, np.pi * gamma**2 / 4])
    return spectral_function, np.sort(1 - 2 * filled)


SAMPLES = {
    "A1": _edge,
    "B1": _dispersion,
    "B2": partial(_dispersion, bend=0.3),
    "B3": partial(_dispersion, replicas=2),
    "B1_vF": partial(_dispersion, slope=True),
    "B2_vF": partial(_dispersion, bend=0.3, slope=True),
    "B3_vF": partial(_dispersion, replicas=2, slope=True),
    "B4": _parabola,
    "B4_bbE": partial(_parabola, bottom_only=True),
    "B5": _cone,
    "B6": _superconductor,
    **{f"C{n + 1}": partial(_interacting, power=n, widths=True) for n in range(3)},
    **{f"C{n + 3}": partial(_interacting, power=n, modes=1, widths=True) for n in (1, 2)},
    **{f"D1_L{n}": partial(_interacting, modes=1, coupling=n) for n in (0.5, 0.75, 1, 2, 5)},
    **{f"D{n}": partial(_interacting, modes=n, coupling=0.5) for n in (2, 3)},
    "E1": partial(_pockets, count=1),
    "E2": partial(_pockets, count=2),
    "E3": _ruthenate,
    "E4": partial(_pockets, count=3),
}


def experiment(question_type, beamline, seed=0):
    """A scan of a random sample of this type, and the true answer."""
    random = np.random.default_rng(seed)
    if question_type.startswith("E"):
        zone = -1, 1, beamline.k[2]
        beamline = replace(beamline, omega=zone, k=zone, fermi=0, thermal=None)
    elif question_type == "B6":
        beamline = replace(beamline, fermi=0)
    spectral_function, answer = SAMPLES[question_type](beamline, random)
    return beamline.measure(spectral_function, random), np.asarray(answer)


def write_folder(folder, test, examples=()):
    """`examples` holds (scan, answer) pairs. NaN is written as null, as in a sandbox."""
    scans = [*(scan for scan, _ in examples), test]
    for name, scan in zip("ABCD", scans, strict=False):
        header = ",".join(["Energy / Momentum", *map(str, scan.momentum)])
        table = np.column_stack([scan.energy, scan.counts])
        np.savetxt(folder / f"{name}.csv", table, "%.9g", ",", header=header, comments="")
    answers = zip("ABC", (np.asarray(answer).tolist() for _, answer in examples), strict=False)
    (folder / "examples.json").write_text(json.dumps(dict(answers)).replace("NaN", "null"))
    return folder
