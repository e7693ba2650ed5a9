"""Domains C and D: a linear band with a self-energy."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from scipro_agent.spectra.arrays import Array
from scipro_agent.spectra.dispersions import band_energy
from scipro_agent.spectra.lineshapes import debye_self_energy, spectral_function
from scipro_agent.suites.dice import Dice
from scipro_agent.suites.scenes.scene import (
    Scene,
    Window,
    crossing,
    occupied_window,
    usual_half_width,
)


def broadened_band(dice: Dice) -> Scene:
    """A band whose momentum half width grows as a power of |ω|, with or without phonons."""
    window = occupied_window(dice)
    at_top, growth, power = dice("half_width"), dice("half_width_growth"), dice("growth_power")
    return _dressed_band(
        dice, window, lambda omega: at_top + growth * np.abs(omega / window.depth) ** power
    )


def kinked_band(dice: Dice) -> Scene:
    """A band of the usual width, coupled to phonons."""
    window = occupied_window(dice)
    return _dressed_band(dice, window, usual_half_width(dice, window))


def _dressed_band(dice: Dice, window: Window, half_width: Callable[[Array], Array]) -> Scene:
    phonons = [(cutoff, dice("coupling")) for cutoff in _cutoffs(dice)]

    def self_energy(omega: Array) -> NDArray[np.complex128]:
        total = np.zeros(omega.shape, dtype=np.complex128)
        for cutoff, coupling in phonons:
            total += debye_self_energy(omega, cutoff, coupling)
        return total

    # It is the renormalised band that keeps to the window. Under strong coupling it bends back,
    # so its farthest point need not be its deepest.
    k_fermi, travel = crossing(dice, window)
    depths = np.linspace(-window.depth, 0, 401)
    velocity = float((depths - self_energy(depths).real).min()) / travel

    def damping(omega: Array) -> Array:
        return abs(velocity) * half_width(omega) + np.abs(self_energy(omega).imag)

    def spectrum(k: Array, omega: Array) -> Array:
        band = band_energy(k, k_fermi, velocity)
        return spectral_function(omega - self_energy(omega).real, band, damping(omega))

    kinks = sorted(window.fermi_level - cutoff for cutoff, _ in phonons)
    return Scene(
        window,
        spectrum,
        {
            "half_widths": lambda k, omega: damping(omega) / abs(velocity),
            "phonons": lambda k, omega: kinks,
        },
    )


def _cutoffs(dice: Dice) -> list[float]:
    """Phonon energies, uniform among all the sets that keep the least separation."""
    count, separation = dice.whole("phonons"), dice("phonon_separation")
    low, high = dice.ranges["phonon_energy"]
    packed = sorted(dice.between(low, high - (count - 1) * separation) for _ in range(count))
    return [energy + index * separation for index, energy in enumerate(packed)]
