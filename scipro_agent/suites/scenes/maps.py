"""Domain E: Fermi-surface maps of one Brillouin zone."""

from functools import cache, partial

import numpy as np

from scipro_agent.spectra.arrays import Array, Field
from scipro_agent.spectra.lineshapes import spectral_function
from scipro_agent.spectra.tight_binding import chemical_potential, cuprate_band, ruthenate_band
from scipro_agent.suites.dice import Dice
from scipro_agent.suites.scenes.scene import Scene, Window


def layered_metal(dice: Dice) -> Scene:
    """Bands with the same hoppings, each fuller than the last."""
    band = _cuprate_form(dice)
    dopings = [dice("doping")]
    for _ in range(dice.whole("bands") - 1):
        dopings.append(dopings[-1] - dice("doping_step"))
    return _fermi_surfaces(dice, [(band, doping) for doping in dopings])


def ruthenate(dice: Dice) -> Scene:
    hybridised = partial(ruthenate_band, mixing=dice("mixing"))
    return _fermi_surfaces(
        dice,
        [
            (partial(hybridised, branch=-1), dice("alpha_doping")),
            (partial(hybridised, branch=1), dice("beta_doping")),
            (_cuprate_form(dice), dice("gamma_doping")),
        ],
    )


def _cuprate_form(dice: Dice) -> Field:
    return partial(cuprate_band, second=dice("second_hopping"), third=dice("third_hopping"))


def _fermi_surfaces(dice: Dice, doped_bands: list[tuple[Field, float]]) -> Scene:
    damping = dice("damping")
    # Put off until needed: an example that is drawn again never has its spectrum taken.
    potential = cache(chemical_potential)

    def spectrum(kx: Array, ky: Array) -> Array:
        total = np.zeros(np.broadcast_shapes(kx.shape, ky.shape))
        for band, doping in doped_bands:
            total += spectral_function(potential(band, doping), band(kx, ky), damping)
        return total

    dopings = sorted(doping for _, doping in doped_bands)
    return Scene(Window(-1, 1, -1, 1, is_map=True), spectrum, {"dopings": lambda kx, ky: dopings})
