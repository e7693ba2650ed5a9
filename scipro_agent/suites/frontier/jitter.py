"""`jitter`: a band structure, from a few electrons of each shot of a jittering laser."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from scipro_agent.spectra.events import frame_numbers
from scipro_agent.spectra.jitter import BandStructure, band_distance, band_energy, shot_offsets
from scipro_agent.suites.frontier.events import draw_curves, event_files
from scipro_agent.suites.frontier.ladder import Drawing, Ladder, Streams


def draw(streams: Streams, ladder: Ladder, rung: Mapping[str, Any]) -> Drawing:
    """One rung's event list. What is planted is the `BandStructure`."""
    constants = ladder.constants
    zone_edge = constants["zone_edge"]
    energies = partial(band_energy, k=np.linspace(0, zone_edge, 801), zone_edge=zone_edge)
    bands, weights = draw_curves(
        streams("bands"), ladder, rung, np.array(constants["spreads"]), energies, band_distance
    )
    structure = BandStructure(
        bands, weights, constants["width"], constants["background"], zone_edge, constants["depth"]
    )
    shot = frame_numbers(streams("shots"), rung["electrons"], rung["per_shot"])
    energy, k = structure.emit(streams("electrons"), shot.size)
    energy += shot_offsets(streams("energy offsets"), shot, constants["energy_jitter"])
    k += shot_offsets(streams("momentum offsets"), shot, constants["momentum_jitter"])
    files = event_files(ladder, rung, "shot,E,k", shot, energy, k)
    answer = band_energy(bands[:, None], np.array(constants["momenta"]), zone_edge)
    return Drawing(files, {"bands": answer}, structure)
