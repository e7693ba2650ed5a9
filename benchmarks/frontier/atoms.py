"""The fit of `atoms` from the truth, and the deviance of an answer."""

import numpy as np
from scipro_baselines.diffraction import Pattern
from scipro_baselines.model_fit.frontier.atoms import refine

from benchmarks.frontier import folder_of


def ceiling(problem, planted):
    with folder_of(problem) as folder:
        pattern = Pattern.read(folder)
    positions, least = refine(pattern, planted[:, :2], planted[:, 2])
    return {"atoms": pattern.aligned(positions).tolist()}, least


def deviance(problem, planted, answer):
    """The baselines list their heavy atoms first. The positions may settle, which only helps."""
    with folder_of(problem) as folder:
        pattern = Pattern.read(folder)
    positions = np.array(answer["atoms"])
    return refine(pattern, positions, planted[: len(positions), 2])[1]
