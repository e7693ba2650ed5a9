"""The physics behind the built-in questions."""

from functools import partial

from scipro_agent.suites.drawing import draw_models
from scipro_agent.suites.sampling import streams_of


def models_of(recipe, suite, seed):
    """The spectrum models of a type's examples and test, as a public seed draws them."""
    return draw_models(recipe, partial(streams_of(suite, seed), recipe.kind.name))
