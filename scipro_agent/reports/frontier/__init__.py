"""Pictures and listings of frontier questions. Each type's picture is a module of its name."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from scipro_agent.scoring.truth import Answer, Quantity
from scipro_agent.spectra.arrays import Array
from scipro_agent.suites.frontier import PlannedQuestion, ladders
from scipro_agent.suites.question import Problem

COLOUR_MAP = "gray"
TRUTH_COLOUR = "#00c8f0"
ANSWER_COLOUR = "#ff7a1a"

Arrays = Mapping[str, Array]
"""An answer by quantity. Parts are rows; a quantity that is missing or misshapen has none."""

_MOST_PARTS_DRAWN = 2000


def can_draw(problem: Problem) -> bool:
    """Whether this is a question of a frontier type, and not a user's own of the same name."""
    ladder = ladders().get(problem.type)
    return ladder is not None and [q.name for q in problem.quantities] == list(ladder.quantities)


def picture(problem: Problem) -> tuple[Any, Any]:
    """Draw a question's data, and over them the truth and an answer, where they are given."""
    raise NotImplementedError


def _arrays(problem: Problem, answer: Answer | None) -> Arrays:
    given = answer if isinstance(answer, dict) else {problem.quantity.name: answer}
    return {asked.name: _array(asked, given.get(asked.name)) for asked in problem.quantities}


def _array(quantity: Quantity, value: object) -> Array:
    row = (len(quantity.fields),) if quantity.form == "parts" else ()
    nothing = np.empty((0, *row))
    try:
        array = np.array([] if value is None else value, dtype=float, ndmin=1)
    except (TypeError, ValueError, OverflowError):
        return nothing
    if array.shape[1:] != row or (not row and quantity.length not in (None, len(array))):
        return nothing
    return array[:_MOST_PARTS_DRAWN]


def ladder_listing(questions: Sequence[PlannedQuestion]) -> Group:
    """What `questions list` prints: a row for each question, none of which is drawn for it."""
    rows = [_row(planned) for planned in sorted(questions, key=lambda planned: planned.type)]
    has_seeds = len({planned.seed for planned in questions}) > 1
    shown = [name for name in rows[0] if name != "Seed" or has_seeds]
    columns = (Column(name, overflow="fold") for name in shown)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(row[name]) for name in shown))
    count = Text(f"\n{len(rows):,} question{'s' * (len(rows) != 1)}.\n")
    return Group(table, count.append("γ: the error that scores 0.5.", "dim"))


def _row(planned: PlannedQuestion) -> dict[str, str]:
    ladder = planned.ladder
    asked = next(iter(ladder.quantities.values()))
    return {
        "Question": planned.id,
        "Seed": str(planned.seed),
        "Asks for": ladder.asks_for,
        "γ": f"{asked['gamma']:g} {asked['unit']}".strip(),
        "Size": f"{planned.settings[ladder.dial]:g} {ladder.dial.replace('_', ' ')}",
    }
