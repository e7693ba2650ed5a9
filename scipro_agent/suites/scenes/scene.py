"""One dataset's physics, before any grid, blur or noise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from scipro_agent.spectra.arrays import Array, Field
from scipro_agent.spectra.lineshapes import fermi_function
from scipro_agent.suites.dice import Dice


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
class Scene:
    window: Window
    spectrum: Field
    """A(k, ω) with ω measured from the Fermi level, before the Fermi function."""
    answers: Mapping[str, Callable[[Array, Array], Array | float | list[float]]]
    """What can be asked, each as a function of the dataset's k and ω."""


def momentum_span(dice: Dice) -> tuple[float, float]:
    left = round(dice("momentum_start"), 3)
    return left, round(left + dice("momentum_width"), 3)


def occupied_window(dice: Dice) -> Window:
    """A window whose highest energy is the Fermi level."""
    top = round(dice("fermi_level"), 3)
    bottom = round(top - dice("depth"), 3)
    return Window(*momentum_span(dice), bottom, top, top, dice("temperature"))


def centre_of(dice: Dice, window: Window, reach: float) -> float:
    """A momentum for the middle of a feature that extends `reach` to either side."""
    clear = dice("margin") * window.width + reach
    return dice.between(window.left + clear, window.right - clear)


def crossing(dice: Dice, window: Window) -> tuple[float, float]:
    """A band's momentum at the top of the window, and how far it moves on the way down."""
    travel = dice.sign() * dice("travel") * window.width
    return centre_of(dice, window, abs(travel) / 2) - travel / 2, travel


def usual_half_width(dice: Dice, window: Window) -> Callable[[Array], Array]:
    """A momentum half width that is a share of the window's and grows as ω²."""
    at_top, growth = dice("half_width_share"), dice("half_width_growth_share")
    return lambda omega: window.width * (at_top + growth * (omega / window.depth) ** 2)


def _axis(low: float, high: float, count: int) -> Array:
    """Evenly spaced, to four decimals or as many more as keep a step's first two digits."""
    step = (high - low) / (count - 1)
    decimals = next(places for places in range(4, 16) if step * 10**places >= 10)
    return np.linspace(low, high, count).round(decimals)
