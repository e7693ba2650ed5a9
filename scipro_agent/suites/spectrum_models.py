"""The physics behind each dataset of the paper and lab suites, before any grid, blur or noise.

Each type in `questions/` names one function here. It draws its parameters from the type's ranges,
and returns the spectrum with all that can be asked about it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from scipro_agent.spectra.arrays import Array, Field
from scipro_agent.spectra.dispersions import band_energy, band_momentum, band_speed, parabola
from scipro_agent.spectra.lineshapes import (
    bogoliubov_spectrum,
    debye_self_energy,
    fermi_function,
    spectral_function,
)
from scipro_agent.spectra.tight_binding import chemical_potential, cuprate_band, ruthenate_band
from scipro_agent.suites.sampling import ParameterSampler


@dataclass(frozen=True)
class Window:
    """The region that a dataset shows, in the numbers on its axes."""

    left: float
    right: float
    bottom: float
    top: float
    fermi_level: float = 0
    temperature: float | None = None
    """None where no Fermi function cuts the spectrum off."""
    is_map: bool = False
    """The rows are a second momentum."""

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def depth(self) -> float:
        return self.top - self.bottom

    def axes(self, columns: int, rows: int) -> tuple[Array, Array]:
        """The momenta and the energies, exactly as a table prints them."""
        return _axis(self.left, self.right, columns), _axis(self.bottom, self.top, rows)

    def occupation(self, omega: Array) -> Array:
        if self.temperature is None:
            return np.ones_like(omega)
        return fermi_function(omega, self.temperature)


@dataclass(frozen=True)
class SpectrumModel:
    """One dataset's spectral function, its window, and its true answers."""

    window: Window
    spectrum: Field
    """A(k, ω) with ω measured from the Fermi level, before the Fermi function."""
    answers: Mapping[str, Callable[[Array, Array], Array | float | list[float]]]
    """What can be asked, each as a function of the dataset's k and ω."""


# Domain A: the Fermi edge


def fermi_edge(sample: ParameterSampler) -> SpectrumModel:
    bottom, depth = round(sample("energy_start"), 3), sample("depth")
    fermi_level = bottom + sample("edge_position") * depth
    top = round(bottom + depth, 3)
    return SpectrumModel(
        Window(*_momentum_span(sample), bottom, top, fermi_level, sample("temperature")),
        lambda k, omega: np.ones_like(k),
        {"fermi_level": lambda k, omega: fermi_level},
    )


# Domain B: dispersions


def linear_band(sample: ParameterSampler) -> SpectrumModel:
    window = _occupied_window(sample)
    k_fermi, travel = _crossing(sample, window)
    return _single_band(sample, window, k_fermi, -window.depth / travel, 0)


def curved_band(sample: ParameterSampler) -> SpectrumModel:
    """ε = −depth·((1 − b)·u + b·u²), where u runs from 0 at the top to 1 at the bottom."""
    window = _occupied_window(sample)
    k_fermi, travel = _crossing(sample, window)
    side = sample.sign()
    # The parabola's other branch would give a row two answers, so it stays outside the window.
    end = k_fermi if side > 0 else k_fermi + travel
    room = end - window.left if side * travel > 0 else window.right - end
    widest = abs(travel) / (abs(travel) + room + sample("margin") * window.width)
    least, most = sample.ranges["bend"]
    bend = side * sample.between(least, min(most, widest))
    velocity, curvature = -window.depth * (1 - bend) / travel, -window.depth * bend / travel**2
    return _single_band(sample, window, k_fermi, velocity, curvature)


def replicated_band(sample: ParameterSampler) -> SpectrumModel:
    main = linear_band(sample)
    spacing, fading = sample("replica_spacing") * main.window.width, sample("replica_fading")
    replicas = sample.whole("replicas")

    def spectrum(k: Array, omega: Array) -> Array:
        total = main.spectrum(k, omega)
        for order in range(1, replicas + 1):
            for shift in (-order * spacing, order * spacing):
                total += fading**order * main.spectrum(k + shift, omega)
        return total

    return SpectrumModel(main.window, spectrum, main.answers)


def buried_parabola(sample: ParameterSampler) -> SpectrumModel:
    """A parabola that stays below the Fermi level from one side of the window to the other."""
    window = _occupied_window(sample)
    binding = sample("bottom_position") * window.depth
    centre = _centre_of(sample, window, 0)
    farthest = max(centre - window.left, window.right - centre)
    return _parabola(sample, window, centre, binding, sample("rise") * binding / farthest**2)


def electron_pocket(sample: ParameterSampler) -> SpectrumModel:
    """A parabola that crosses the Fermi level twice inside the window."""
    window = _occupied_window(sample)
    binding = sample("bottom_position") * window.depth
    radius = sample("travel") * window.width
    return _parabola(
        sample, window, _centre_of(sample, window, radius), binding, binding / radius**2
    )


def dirac_cone(sample: ParameterSampler) -> SpectrumModel:
    window = _occupied_window(sample)
    position = sample("crossing_position")
    dirac_point = -position * window.depth
    longer_half = max(position, 1 - position)
    least, most = sample.ranges["travel"]
    travel = sample.between(least, min(most, (0.5 - sample("margin")) / longer_half)) * window.width
    centre, speed = _centre_of(sample, window, travel * longer_half), window.depth / travel
    half_width = _usual_half_width(sample, window)

    def spectrum(k: Array, omega: Array) -> Array:
        branch = partial(spectral_function, omega - dirac_point, damping=speed * half_width(omega))
        return branch(band_energy(k, centre, speed)) + branch(band_energy(k, centre, -speed))

    return SpectrumModel(
        window, spectrum, {"crossing": lambda k, omega: window.fermi_level + dirac_point}
    )


def superconductor(sample: ParameterSampler) -> SpectrumModel:
    """Symmetrised as measurements are: in I(ω) + I(−ω) the Fermi function cancels at k_F."""
    extent = sample("energy_extent")
    window = Window(*_momentum_span(sample), -extent, extent)
    k_top, travel = _crossing(sample, window)
    k_fermi, velocity = k_top + travel / 2, -window.depth / travel
    gap, damping, temperature = sample("gap"), sample("damping"), sample("temperature")

    def measured(k: Array, omega: Array) -> Array:
        branches = bogoliubov_spectrum(omega, band_energy(k, k_fermi, velocity), gap, damping)
        return branches * fermi_function(omega, temperature)

    return SpectrumModel(
        window,
        lambda k, omega: measured(k, omega) + measured(k, -omega),
        {"gap": lambda k, omega: gap},
    )


def _single_band(
    sample: ParameterSampler, window: Window, k_fermi: float, velocity: float, curvature: float
) -> SpectrumModel:
    half_width = _usual_half_width(sample, window)

    def spectrum(k: Array, omega: Array) -> Array:
        # The blur reaches beyond the window, where a curved band may have turned back.
        speed = band_speed(omega.clip(-window.depth, 0), velocity, curvature)
        band = band_energy(k, k_fermi, velocity, curvature)
        return spectral_function(omega, band, speed * half_width(omega))

    return SpectrumModel(
        window,
        spectrum,
        {
            "momenta": lambda k, omega: band_momentum(omega, k_fermi, velocity, curvature),
            "fermi_velocity": lambda k, omega: velocity,
        },
    )


def _parabola(
    sample: ParameterSampler, window: Window, centre: float, binding: float, curvature: float
) -> SpectrumModel:
    band = partial(parabola, centre=centre, bottom=-binding, curvature=curvature)
    damping = sample("damping")
    return SpectrumModel(
        window,
        lambda k, omega: spectral_function(omega, band(k), damping),
        {
            "energies": lambda k, omega: window.fermi_level + band(k),
            "bottom": lambda k, omega: window.fermi_level - binding,
        },
    )


# Domains C and D: a linear band with a self-energy


def broadened_band(sample: ParameterSampler) -> SpectrumModel:
    """A band whose momentum half width grows as a power of |ω|, with or without phonons."""
    window = _occupied_window(sample)
    at_top, growth, power = (
        sample("half_width"),
        sample("half_width_growth"),
        sample("growth_power"),
    )
    return _dressed_band(
        sample, window, lambda omega: at_top + growth * np.abs(omega / window.depth) ** power
    )


def kinked_band(sample: ParameterSampler) -> SpectrumModel:
    """A band of the usual width, coupled to phonons."""
    window = _occupied_window(sample)
    return _dressed_band(sample, window, _usual_half_width(sample, window))


def _dressed_band(
    sample: ParameterSampler, window: Window, half_width: Callable[[Array], Array]
) -> SpectrumModel:
    phonons = [(cutoff, sample("coupling")) for cutoff in _cutoffs(sample)]

    def self_energy(omega: Array) -> NDArray[np.complex128]:
        total = np.zeros(omega.shape, dtype=np.complex128)
        for cutoff, coupling in phonons:
            total += debye_self_energy(omega, cutoff, coupling)
        return total

    # It is the renormalised band that keeps to the window. Under strong coupling it bends back,
    # so its farthest point need not be its deepest.
    k_fermi, travel = _crossing(sample, window)
    depths = np.linspace(-window.depth, 0, 401)
    velocity = float((depths - self_energy(depths).real).min()) / travel

    def damping(omega: Array) -> Array:
        return abs(velocity) * half_width(omega) + np.abs(self_energy(omega).imag)

    def spectrum(k: Array, omega: Array) -> Array:
        band = band_energy(k, k_fermi, velocity)
        return spectral_function(omega - self_energy(omega).real, band, damping(omega))

    kinks = sorted(window.fermi_level - cutoff for cutoff, _ in phonons)
    return SpectrumModel(
        window,
        spectrum,
        {
            "half_widths": lambda k, omega: damping(omega) / abs(velocity),
            "phonons": lambda k, omega: kinks,
        },
    )


def _cutoffs(sample: ParameterSampler) -> list[float]:
    """Phonon energies, uniform among all the sets that keep the least separation."""
    count, separation = sample.whole("phonons"), sample("phonon_separation")
    low, high = sample.ranges["phonon_energy"]
    packed = sorted(sample.between(low, high - (count - 1) * separation) for _ in range(count))
    return [energy + index * separation for index, energy in enumerate(packed)]


# Domain E: Fermi-surface maps of one Brillouin zone


def layered_metal(sample: ParameterSampler) -> SpectrumModel:
    """Bands with the same hoppings, each fuller than the last."""
    band = _cuprate_form(sample)
    dopings = [sample("doping")]
    for _ in range(sample.whole("bands") - 1):
        dopings.append(dopings[-1] - sample("doping_step"))
    return _fermi_surfaces(sample, [(band, doping) for doping in dopings])


def ruthenate(sample: ParameterSampler) -> SpectrumModel:
    hybridised = partial(ruthenate_band, mixing=sample("mixing"))
    return _fermi_surfaces(
        sample,
        [
            (partial(hybridised, branch=-1), sample("alpha_doping")),
            (partial(hybridised, branch=1), sample("beta_doping")),
            (_cuprate_form(sample), sample("gamma_doping")),
        ],
    )


def _cuprate_form(sample: ParameterSampler) -> Field:
    return partial(cuprate_band, second=sample("second_hopping"), third=sample("third_hopping"))


def _fermi_surfaces(
    sample: ParameterSampler, doped_bands: list[tuple[Field, float]]
) -> SpectrumModel:
    damping = sample("damping")
    # Put off until needed: an example that is drawn again never has its spectrum taken.
    potential = cache(chemical_potential)

    def spectrum(kx: Array, ky: Array) -> Array:
        total = np.zeros(np.broadcast_shapes(kx.shape, ky.shape))
        for band, doping in doped_bands:
            total += spectral_function(potential(band, doping), band(kx, ky), damping)
        return total

    dopings = sorted(doping for _, doping in doped_bands)
    return SpectrumModel(
        Window(-1, 1, -1, 1, is_map=True), spectrum, {"dopings": lambda kx, ky: dopings}
    )


# Windows and widths that several domains share


def _momentum_span(sample: ParameterSampler) -> tuple[float, float]:
    left = round(sample("momentum_start"), 3)
    return left, round(left + sample("momentum_width"), 3)


def _occupied_window(sample: ParameterSampler) -> Window:
    """A window whose highest energy is the Fermi level."""
    top = round(sample("fermi_level"), 3)
    bottom = round(top - sample("depth"), 3)
    return Window(*_momentum_span(sample), bottom, top, top, sample("temperature"))


def _centre_of(sample: ParameterSampler, window: Window, reach: float) -> float:
    """A momentum for the middle of a feature that extends `reach` to either side."""
    clear = sample("margin") * window.width + reach
    return sample.between(window.left + clear, window.right - clear)


def _crossing(sample: ParameterSampler, window: Window) -> tuple[float, float]:
    """A band's momentum at the top of the window, and how far it moves on the way down."""
    travel = sample.sign() * sample("travel") * window.width
    return _centre_of(sample, window, abs(travel) / 2) - travel / 2, travel


def _usual_half_width(sample: ParameterSampler, window: Window) -> Callable[[Array], Array]:
    """A momentum half width that is a share of the window's and grows as ω²."""
    at_top, growth = sample("half_width_share"), sample("half_width_growth_share")
    return lambda omega: window.width * (at_top + growth * (omega / window.depth) ** 2)


def _axis(low: float, high: float, count: int) -> Array:
    """Evenly spaced, to four decimals or as many more as keep a step's first two digits."""
    step = (high - low) / (count - 1)
    decimals = next(places for places in range(4, 16) if step * 10**places >= 10)
    return np.linspace(low, high, count).round(decimals)
