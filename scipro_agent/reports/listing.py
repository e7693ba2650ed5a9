"""The table of `questions list`."""

from collections.abc import Iterable

from rich import box
from rich.table import Column, Table
from rich.text import Text

from scipro_agent.datafiles.table import header_cells
from scipro_agent.suites.prompts import text_prompt
from scipro_agent.suites.question import Question
from scipro_agent.terminal import printable

_FIGURES = ("Seed", "Tier", "Grid", "Prompt")
_LEGEND = (
    "Tags: R regression, S structure, C categorization. γ: the error that scores 0.5.\n"
    "Grid: columns × rows. Prompt: characters in text mode."
)


def question_table(questions: Iterable[Question]) -> Table:
    """One row for each question, without the columns that would tell the reader nothing."""
    rows = [_row(question) for question in questions]
    shown = [name for name in rows[0] if any(row[name] for row in rows)]
    if len({row["Seed"] for row in rows}) == 1 and "Seed" in shown:
        shown.remove("Seed")
    table = Table(
        *(
            Column(name, justify="right" if name in _FIGURES else "left", overflow="fold")
            for name in shown
        ),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for row in rows:
        table.add_row(*(Text(printable(row[name])) for name in shown))
    return table


def footnote(count: int) -> Text:
    return Text(f"\n{count:,} question{'s' * (count != 1)}.\n").append(_LEGEND, "dim")


def _row(question: Question) -> dict[str, str]:
    label, kind, problem = question.label, question.kind, question.problem
    assert kind, "only a store's questions lack their kind"
    gamma = f"{100 * kind.gamma:g}%" if kind.relative_gamma else f"{kind.gamma:g} {kind.unit}"
    return {
        "Question": label.id,
        "Seed": "" if label.seed is None else str(label.seed),
        "Asks for": kind.quantity
        + (f" ({problem.quantity.length})" if (problem.quantity.length or 0) > 1 else ""),
        "γ": gamma.strip(),
        "Tier": "I" * (label.tier or 0),
        "Tags": "".join(tag[0].upper() for tag in label.tags),
        "Grid": "" if problem.is_named else _grid([*problem.datasets.values()][-1]),
        "Prompt": f"{len(text_prompt(problem).text):,}",
    }


def _grid(csv_text: str) -> str:
    rows = csv_text.count("\n") - 1
    return f"{len(header_cells(csv_text)) - 1}×{rows}"
