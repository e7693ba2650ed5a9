"""Domain A: the Fermi edge."""

import numpy as np

from scipro_agent.suites.dice import Dice
from scipro_agent.suites.scenes.scene import Scene, Window, momentum_span


def fermi_edge(dice: Dice) -> Scene:
    bottom, depth = round(dice("energy_start"), 3), dice("depth")
    fermi_level = bottom + dice("edge_position") * depth
    top = round(bottom + depth, 3)
    return Scene(
        Window(*momentum_span(dice), bottom, top, fermi_level, dice("temperature")),
        lambda k, omega: np.ones_like(k),
        {"fermi_level": lambda k, omega: fermi_level},
    )
