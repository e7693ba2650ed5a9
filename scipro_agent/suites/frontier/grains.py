"""`grains`: the Fermi contours of a powder's phases, from a few electrons of each grain."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scipro_agent.spectra.events import frame_numbers
from scipro_agent.spectra.grains import Powder, contour_distance, contour_sizes
from scipro_agent.suites.frontier.events import draw_curves, event_files
from scipro_agent.suites.frontier.ladder import Drawing, Ladder, Streams


def draw(streams: Streams, ladder: Ladder, rung: Mapping[str, Any]) -> Drawing:
    """One rung's event list. What is planted is the `Powder`."""
    constants = ladder.constants
    spreads = np.repeat(constants["spreads"], 2)
    contours, weights = draw_curves(
        streams("phases"), ladder, rung, spreads, contour_sizes, contour_distance
    )
    powder = Powder(
        contours, weights, constants["width"], constants["background"], ladder.ranges["ring"]
    )
    frame = frame_numbers(streams("frames"), rung["electrons"], rung["per_frame"])
    kx, ky = powder.emit(streams("electrons"), frame)
    files = event_files(ladder, rung, "frame,kx,ky", frame, kx, ky)
    return Drawing(files, {"phases": contour_sizes(contours)}, powder)
