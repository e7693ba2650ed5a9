"""Domain B: dispersions."""

from functools import partial

from scipro_agent.spectra.arrays import Array
from scipro_agent.spectra.dispersions import band_energy, band_momentum, band_speed, parabola
from scipro_agent.spectra.lineshapes import bogoliubov_spectrum, fermi_function, spectral_function
from scipro_agent.suites.dice import Dice
from scipro_agent.suites.scenes.scene import (
    Scene,
    Window,
    centre_of,
    crossing,
    momentum_span,
    occupied_window,
    usual_half_width,
)


def linear_band(dice: Dice) -> Scene:
    window = occupied_window(dice)
    k_fermi, travel = crossing(dice, window)
    return _single_band(dice, window, k_fermi, -window.depth / travel, 0)


def curved_band(dice: Dice) -> Scene:
    """ε = −depth·((1 − b)·u + b·u²), where u runs from 0 at the top to 1 at the bottom."""
    window = occupied_window(dice)
    k_fermi, travel = crossing(dice, window)
    side = dice.sign()
    # The parabola's other branch would give a row two answers, so it stays outside the window.
    end = k_fermi if side > 0 else k_fermi + travel
    room = end - window.left if side * travel > 0 else window.right - end
    widest = abs(travel) / (abs(travel) + room + dice("margin") * window.width)
    least, most = dice.ranges["bend"]
    bend = side * dice.between(least, min(most, widest))
    velocity, curvature = -window.depth * (1 - bend) / travel, -window.depth * bend / travel**2
    return _single_band(dice, window, k_fermi, velocity, curvature)


def replicated_band(dice: Dice) -> Scene:
    main = linear_band(dice)
    spacing, fading = dice("replica_spacing") * main.window.width, dice("replica_fading")
    replicas = dice.whole("replicas")

    def spectrum(k: Array, omega: Array) -> Array:
        total = main.spectrum(k, omega)
        for order in range(1, replicas + 1):
            for shift in (-order * spacing, order * spacing):
                total += fading**order * main.spectrum(k + shift, omega)
        return total

    return Scene(main.window, spectrum, main.answers)


def buried_parabola(dice: Dice) -> Scene:
    """A parabola that stays below the Fermi level from one side of the window to the other."""
    window = occupied_window(dice)
    binding = dice("bottom_position") * window.depth
    centre = centre_of(dice, window, 0)
    farthest = max(centre - window.left, window.right - centre)
    return _parabola(dice, window, centre, binding, dice("rise") * binding / farthest**2)


def electron_pocket(dice: Dice) -> Scene:
    """A parabola that crosses the Fermi level twice inside the window."""
    window = occupied_window(dice)
    binding = dice("bottom_position") * window.depth
    radius = dice("travel") * window.width
    return _parabola(dice, window, centre_of(dice, window, radius), binding, binding / radius**2)


def dirac_cone(dice: Dice) -> Scene:
    window = occupied_window(dice)
    position = dice("crossing_position")
    dirac_point = -position * window.depth
    longer_half = max(position, 1 - position)
    least, most = dice.ranges["travel"]
    travel = dice.between(least, min(most, (0.5 - dice("margin")) / longer_half)) * window.width
    centre, speed = centre_of(dice, window, travel * longer_half), window.depth / travel
    half_width = usual_half_width(dice, window)

    def spectrum(k: Array, omega: Array) -> Array:
        branch = partial(spectral_function, omega - dirac_point, damping=speed * half_width(omega))
        return branch(band_energy(k, centre, speed)) + branch(band_energy(k, centre, -speed))

    return Scene(window, spectrum, {"crossing": lambda k, omega: window.fermi_level + dirac_point})


def superconductor(dice: Dice) -> Scene:
    """Symmetrised as measurements are: in I(ω) + I(−ω) the Fermi function cancels at k_F."""
    extent = dice("energy_extent")
    window = Window(*momentum_span(dice), -extent, extent)
    k_top, travel = crossing(dice, window)
    k_fermi, velocity = k_top + travel / 2, -window.depth / travel
    gap, damping, temperature = dice("gap"), dice("damping"), dice("temperature")

    def measured(k: Array, omega: Array) -> Array:
        branches = bogoliubov_spectrum(omega, band_energy(k, k_fermi, velocity), gap, damping)
        return branches * fermi_function(omega, temperature)

    return Scene(
        window,
        lambda k, omega: measured(k, omega) + measured(k, -omega),
        {"gap": lambda k, omega: gap},
    )


def _single_band(
    dice: Dice, window: Window, k_fermi: float, velocity: float, curvature: float
) -> Scene:
    half_width = usual_half_width(dice, window)

    def spectrum(k: Array, omega: Array) -> Array:
        # The blur reaches beyond the window, where a curved band may have turned back.
        speed = band_speed(omega.clip(-window.depth, 0), velocity, curvature)
        band = band_energy(k, k_fermi, velocity, curvature)
        return spectral_function(omega, band, speed * half_width(omega))

    return Scene(
        window,
        spectrum,
        {
            "momenta": lambda k, omega: band_momentum(omega, k_fermi, velocity, curvature),
            "fermi_velocity": lambda k, omega: velocity,
        },
    )


def _parabola(dice: Dice, window: Window, centre: float, binding: float, curvature: float) -> Scene:
    band = partial(parabola, centre=centre, bottom=-binding, curvature=curvature)
    damping = dice("damping")
    return Scene(
        window,
        lambda k, omega: spectral_function(omega, band(k), damping),
        {
            "energies": lambda k, omega: window.fermi_level + band(k),
            "bottom": lambda k, omega: window.fermi_level - binding,
        },
    )
