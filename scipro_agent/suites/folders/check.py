"""Every fault of every question in one pass, with what was understood of the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.suite import selected_sources
from scipro_agent.suites.question import Question
from scipro_agent.suites.selection import Selection

_GIVEAWAY_SCORE = 0.5


@dataclass(frozen=True)
class Checked:
    id: str
    asks: str
    """What the question asks for, or "" if it has faults."""
    found: Findings


def check_suite(selection: Selection) -> Iterator[Checked]:
    for source in selected_sources(selection):
        found = Findings()
        question = source.read(str(selection.suite_label), found)
        found.warnings += _giveaways(question) if question else []
        yield Checked(source.id, _asks(question) if question else "", found)


def _asks(question: Question) -> str:
    problem, kind = question.problem, question.kind
    assert kind is not None
    size = "one number" if problem.form == "number" else f"{problem.length} numbers, {problem.form}"
    gamma = f"γ = {question.truth.gamma:.3g} {problem.unit}".rstrip()
    examples = f"{len(problem.examples) or 'no'} example{'s' * (len(problem.examples) != 1)}"
    return f"{kind.quantity}{f' ({kind.name})' * bool(kind.name)}; {size}; {gamma}; {examples}"


def _giveaways(question: Question) -> list[str]:
    scores = {name: question.truth.score(a) for name, a in question.problem.examples.items()}
    return [
        f"copying the answer of example {name} would score {score:.2f}"
        for name, score in scores.items()
        if score >= _GIVEAWAY_SCORE
    ]
