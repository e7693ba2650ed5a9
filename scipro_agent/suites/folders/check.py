"""Every fault of every question in one pass, with what was understood of the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

from scipro_agent.datafiles.findings import Findings
from scipro_agent.datafiles.table import Table
from scipro_agent.suites.folders.suite import examine, selected_sources
from scipro_agent.suites.question import Question
from scipro_agent.suites.selection import Selection


@dataclass(frozen=True)
class Checked:
    id: str
    asks: str
    """What the question asks for, or "" if it has faults."""
    found: Findings


def check_suite(selection: Selection) -> Iterator[Checked]:
    if selection.is_simulator:
        from scipro_agent.suites.simulator import simulate_suite

        for drawn in simulate_suite(selection):
            tables = drawn.problem.datasets.items()
            notes = [f"Dataset {name}: {Table.from_csv(text).describe()}" for name, text in tables]
            yield Checked(drawn.label.id, _asks(drawn), Findings(notes))
        return
    for source in selected_sources(selection):
        question, found = examine(source, selection)
        yield Checked(source.id, _asks(question) if question else "", found)


def _asks(question: Question) -> str:
    problem, kind = question.problem, question.kind
    assert kind is not None
    if problem.is_named:
        names = ", ".join(asked.name for asked in problem.quantities)
        return f"{kind.quantity} ({kind.name}); {names} by name; {', '.join(problem.contents)}"
    size = {
        "number": "one number",
        "set": f"a set of {problem.quantity.length}",
        "per_row": "a number for each row",
        "per_column": "a number for each column",
    }[problem.quantity.form]
    gamma = f"γ = {question.truth.gamma:.3g} {problem.quantity.unit}".rstrip()
    examples = f"{len(problem.examples) or 'no'} example{'s' * (len(problem.examples) != 1)}"
    return f"{kind.quantity}{f' ({kind.name})' * bool(kind.name)}; {size}; {gamma}; {examples}"
