"""From a scene to the numbers in a table: the instrument of each built-in suite."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.beamline import detector_response, inelastic_background, matrix_element
from scipro_agent.spectra.blur import Smear, blurred
from scipro_agent.spectra.noise import counting_noise, spot_noise
from scipro_agent.suites.catalog import suite_settings
from scipro_agent.suites.dice import Dice
from scipro_agent.suites.scenes.scene import Scene
from scipro_agent.suites.table import Table

# A finer grid moves no pixel by more than about a thousandth of the maximum.
_STEPS_PER_SIGMA = 2


@dataclass(frozen=True, eq=False)
class View:
    """A scene on a grid of pixels."""

    scene: Scene
    columns: Array
    rows: Array

    @cached_property
    def omega(self) -> Array:
        return self.rows - self.scene.window.fermi_level

    def smears(self, sigma: dict[str, float], factor: float = 1) -> tuple[Smear, Smear]:
        """Convolutions across and down, given a σ for "momentum" and one for "energy"."""
        across = sigma["momentum"]
        down = across if self.scene.window.is_map else sigma["energy"]
        return (
            Smear(self.columns, factor * across, across / _STEPS_PER_SIGMA),
            Smear(self.omega, factor * down, down / _STEPS_PER_SIGMA),
        )

    def photoemission(self, across: Smear, down: Smear) -> Array:
        """The occupied part of the spectrum, blurred and scaled to a maximum of 1."""
        spectrum, occupation = self.scene.spectrum, self.scene.window.occupation
        return _unit_peak(blurred(lambda k, w: spectrum(k, w) * occupation(w), across, down))

    def table(self, values: Array) -> Table:
        labels = ("Energy (eV)", "Momentum (1/Å)")
        if self.scene.window.is_map:
            labels = ("Momentum ky (1/Å)", "Momentum kx (1/Å)")
        return Table(*labels, self.rows, self.columns, values)


class PaperExposure:
    """Section 3.4 of the paper: a fixed blur, spots of noise, and a fixed maximum."""

    def __init__(self, view: View, intensity: int) -> None:
        settings = suite_settings()
        self._spots = settings["paper"]
        self._intensity = intensity
        self._clean = view.photoemission(*view.smears(settings["blur"]))
        self._across, self._down = view.smears(self._spots["spot_sigma"])
        self._occupation = view.scene.window.occupation(self._down.fine)

    def values(self, level: float, random: Random) -> Array:
        """`level` is the noise's mean over the clean maximum."""
        noisy = self._clean
        if level:
            count, spread = self._spots["spots"], self._spots["amplitude_spread"]
            noise = spot_noise(random, self._across, self._down, self._occupation, count, spread)
            noisy = noisy + level * noise
        return np.rint(self._intensity * _unit_peak(noisy))


class LabExposure:
    """A beamline: uneven brightness, a background, a faulty detector, and raw counts."""

    def __init__(self, view: View, blur_factor: float, dice: Dice) -> None:
        across, down = view.smears(suite_settings()["blur"], blur_factor)
        x, y = (np.linspace(0, 1, axis.size) for axis in (view.columns, view.rows))
        brightness = matrix_element(dice.random, x, y, dice("contrast"))
        signal = _unit_peak(view.photoemission(across, down) * brightness)
        occupied = down(view.scene.window.occupation(down.fine))
        background = inelastic_background(dice.random, x, y) * occupied[:, None]
        clean = _unit_peak(signal + dice("background") * background)
        self._expected = detector_response(
            dice.random, clean, dice("gain_spread"), dice.whole("bad_pixels"), dice("hot_pixel")
        )

    def values(self, level: float, random: Random) -> Array:
        """`level` is 1/√(counts at the clean maximum). At 0, the counts are their own means."""
        if not level:
            return np.rint(self._expected * float(suite_settings()["lab"]["noiseless_counts"]))
        return counting_noise(random, self._expected / level**2)


def _unit_peak(values: Array) -> Array:
    return values / float(values.max())
