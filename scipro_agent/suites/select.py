"""From a selection to its questions."""

from collections.abc import Iterator

from scipro_agent.errors import UsageError
from scipro_agent.suites.question import Question
from scipro_agent.suites.selection import BUILT_IN_SUITES, Selection


def select(selection: Selection) -> Iterator[Question]:
    """The selected questions, one at a time. A bad selection is refused before the first."""
    if selection.suite == "frontier":
        from scipro_agent.suites.frontier import plan_suite

        return (planned.draw() for planned in plan_suite(selection))
    if selection.rungs:
        raise UsageError(
            "--rung applies to the frontier suite alone. Leave it out, or add --suite frontier."
        )
    if selection.suite is None or selection.suite in BUILT_IN_SUITES:
        from scipro_agent.suites.drawing import draw_suite

        return draw_suite(selection)
    from scipro_agent.suites.folders import read_suite

    return read_suite(selection)
