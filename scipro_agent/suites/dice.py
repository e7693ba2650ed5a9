"""Moved to `sampling`."""

from scipro_agent.suites.sampling import ParameterSampler as Dice
from scipro_agent.suites.sampling import stream

__all__ = ["Dice", "stream"]
