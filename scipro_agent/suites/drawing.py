"""Drawing the built-in suites from a seed.

Every draw has a random stream of its own, named by suite, seed, type and purpose. So a question is
the same whatever else is selected, and a type's physics is the same at every level and resolution.
"""

from collections.abc import Iterator
from functools import partial
from importlib import import_module

import numpy as np

from scipro_agent.scoring.truth import Numbers
from scipro_agent.suites.catalog import Recipe, recipes, suite_settings
from scipro_agent.suites.dice import Dice, stream
from scipro_agent.suites.exposure import LabExposure, PaperExposure, View
from scipro_agent.suites.order import Order, place_order, question_id
from scipro_agent.suites.question import Label, Question
from scipro_agent.suites.scenes.scene import Scene
from scipro_agent.suites.selection import Selection
from scipro_agent.suites.statement import pose, truth_of

_ANSWER_DECIMALS = 4
_EXAMPLE_TRIES = 20
# Excluding examples that score less than this would tell a solver where the answer is not.
_GIVEAWAY_SCORE = 0.5


def draw_suite(selection: Selection) -> Iterator[Question]:
    """The selected questions, drawn one at a time. A bad selection is refused at the call."""
    order = place_order(selection)
    return (
        question
        for seed in order.seeds
        for name in order.levels
        for question in _draw_type(order, seed, recipes()[name])
    )


def draw_scenes(recipe: Recipe, suite: str, seed: int) -> list[Scene]:
    """The physics of a type's examples and, last, of its test."""
    module, function = recipe.scene.split(".")
    draw = getattr(import_module(f"scipro_agent.suites.scenes.{module}"), function)
    random = partial(stream, suite, seed, recipe.kind.name)
    test: Scene = draw(Dice(random("test"), recipe.ranges))
    examples = []
    for index in range(recipe.examples):
        dice = Dice(random("example", index), recipe.ranges)
        for _ in range(_EXAMPLE_TRIES):
            example = draw(dice)
            if not _gives_away(recipe, example, test):
                break
        examples.append(example)
    return [*examples, test]


def view_of(recipe: Recipe, scene: Scene, resolution: str) -> View:
    columns = recipe.columns.get(resolution) or int(resolution)
    return View(scene, *scene.window.axes(columns, round(columns * recipe.rows_per_column)))


def answer_of(recipe: Recipe, view: View) -> Numbers:
    exact = view.scene.answers[recipe.answer](view.columns, view.omega)
    rounded: list[float] = (np.round(np.ravel(exact), _ANSWER_DECIMALS) + 0.0).tolist()
    return rounded[0] if recipe.kind.form == "number" else rounded


def _gives_away(recipe: Recipe, example: Scene, test: Scene) -> bool:
    """Whether copying the example's answer pays. One grid decides it for every resolution."""
    copied, truth = (answer_of(recipe, view_of(recipe, s, "small")) for s in (example, test))
    return truth_of(recipe.kind, truth).score(copied) >= _GIVEAWAY_SCORE


def _draw_type(order: Order, seed: int, recipe: Recipe) -> Iterator[Question]:
    kind = recipe.kind
    scenes = draw_scenes(recipe, order.suite, seed)
    views = [view_of(recipe, scene, order.resolution) for scene in scenes]
    answers = [answer_of(recipe, view) for view in views]
    exposures = _expose(order, seed, kind.name, views)
    for level in order.levels[kind.name]:
        name = question_id(kind.name, level)
        tables = [
            view.table(exposure.values(level, stream(order.suite, seed, name, "noise", index)))
            for index, (view, exposure) in enumerate(zip(views, exposures, strict=True))
        ]
        *examples, test = zip(tables, answers, strict=True)
        label = Label(
            suite=order.suite,
            id=name,
            type=kind.name,
            noise=level,
            seed=seed,
            resolution=order.resolution,
            intensity=order.intensity,
            tier=kind.tier,
            tags=kind.tags,
        )
        yield pose(kind, label, examples, test)


def _expose(
    order: Order, seed: int, type_name: str, views: list[View]
) -> list[PaperExposure | LabExposure]:
    if order.intensity is not None:
        return [PaperExposure(view, order.intensity) for view in views]
    random = partial(stream, order.suite, seed, type_name)
    ranges = suite_settings()["lab"]["ranges"]
    blur_factor = Dice(random("blur"), ranges)("blur_factor")
    return [
        LabExposure(view, blur_factor, Dice(random("beamline", index), ranges))
        for index, view in enumerate(views)
    ]
