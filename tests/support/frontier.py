"""Frontier questions, each drawn once for all the tests that use it."""

from functools import cache

from scipro_agent.suites.frontier import draw_question

TYPES = ("atoms", "bands", "grains", "hopping", "jitter", "pockets")

question = cache(draw_question)
