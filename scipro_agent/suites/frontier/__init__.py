"""The frontier suite: inverse problems with a planted truth, each on a ladder of rungs.

A type T is `questions/frontier/T.toml` and the `draw` function of this package's module T.
"""

from scipro_agent.suites.frontier.ladder import (
    SUITE,
    Drawing,
    Ladder,
    PlannedQuestion,
    Streams,
    draw_question,
    ladders,
    plan_suite,
)

__all__ = [
    "SUITE",
    "Drawing",
    "Ladder",
    "PlannedQuestion",
    "Streams",
    "draw_question",
    "ladders",
    "plan_suite",
]
