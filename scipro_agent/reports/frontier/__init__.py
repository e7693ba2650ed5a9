"""Pictures and listings of frontier questions."""

from collections.abc import Sequence

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from scipro_agent.reports.frontier.pictures import can_draw, picture
from scipro_agent.suites.frontier import PlannedQuestion

__all__ = ["can_draw", "ladder_listing", "picture"]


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
