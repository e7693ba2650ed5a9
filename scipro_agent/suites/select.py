"""From a selection to its questions, whichever kind of suite it names.

Each kind is imported only when it is asked for, which keeps the start quick.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from glob import escape

from scipro_agent.errors import UsageError
from scipro_agent.suites.question import Question
from scipro_agent.suites.sampling import Purpose
from scipro_agent.suites.selection import Selection, question_id

_SPECTRA = (None, "paper", "lab")


def select(selection: Selection, purpose: Purpose = "evaluation") -> Iterator[Question]:
    """The selected questions, one at a time. A bad selection is refused before the first.

    Those for training come from random streams that no evaluation seed reaches. A folder is
    fixed, so its questions are the same for either purpose.
    """
    _check(selection)
    if selection.suite in _SPECTRA:
        from scipro_agent.suites.drawing import draw_suite

        return draw_suite(selection, purpose)
    if selection.suite == "frontier":
        from scipro_agent.suites.frontier import plan_suite

        return (replace(planned, purpose=purpose).draw() for planned in plan_suite(selection))
    if selection.is_simulator:
        from scipro_agent.suites.simulator import simulate_suite

        return simulate_suite(selection, purpose)
    from scipro_agent.suites.folders import read_suite

    return read_suite(selection)


def question_ids(selection: Selection) -> list[str]:
    """The ids of the questions that each seed of the selection has, without drawing them."""
    _check(selection)
    if selection.suite in _SPECTRA:
        from scipro_agent.suites.drawing import plan_spectra

        levels = plan_spectra(selection).levels
    elif selection.suite == "frontier":
        from scipro_agent.suites.frontier import plan_suite

        return list(dict.fromkeys(planned.id for planned in plan_suite(selection)))
    elif selection.is_simulator:
        from scipro_agent.suites.simulator import simulated_levels

        levels = simulated_levels(selection)
    else:
        from scipro_agent.suites.folders.suite import selected_sources

        return [source.id for source in selected_sources(selection)]
    return [question_id(name, level) for name in levels for level in levels[name]]


def draw_question(
    suite: str,
    id: str,
    seed: int | None = None,
    *,
    purpose: Purpose = "evaluation",
    resolution: str | None = None,
    intensity: int | None = None,
) -> Question:
    """The one question of this suite, id and seed, drawn alone. A folder needs no seed."""
    seeds = () if seed is None else (seed,)
    selection = Selection(suite, (escape(id),), (), seeds, resolution, intensity)
    if suite in _SPECTRA or selection.is_simulator:
        with suppress(ValueError):
            selection = replace(selection, noise=(float(id.rpartition("_n")[2]) / 100,))
    if id not in (ids := question_ids(selection)):
        raise UsageError(f"{id!r} is a type, and no question's id. One of its ids is {ids[0]}.")
    return next(question for question in select(selection, purpose) if question.label.id == id)


def _check(selection: Selection) -> None:
    if selection.secret:
        raise UsageError(
            "--seed secret stands for a seed that a store keeps, and this command has no store. "
            "Give a number."
        )
    if selection.rungs and selection.suite != "frontier":
        raise UsageError(
            "--rung applies to the frontier suite alone. Leave it out, or add --suite frontier."
        )
