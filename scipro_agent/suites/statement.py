"""Putting a question into words: the one place where tables and answers become a Question."""

from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np

from scipro_agent.scoring.lorentzian import Answer, Truth
from scipro_agent.suites.kind import Kind
from scipro_agent.suites.question import Label, Problem, Question
from scipro_agent.suites.table import Table

Solved = tuple[Table, Answer]


def pose(kind: Kind, label: Label, examples: Sequence[Solved], test: Solved) -> Question:
    """The question that shows `examples` with their answers and asks for that of `test`."""
    tables = [table for table, _ in [*examples, test]]
    names = ascii_uppercase[: len(tables)]
    known = {name: answer for name, (_, answer) in zip(names, examples, strict=False)}
    truth = test[1]
    length = int(np.size(truth))
    problem = Problem(
        id=label.id,
        type=kind.name,
        statement=_statement(kind, known, names[-1], length),
        datasets={name: table.to_csv() for name, table in zip(names, tables, strict=True)},
        examples=known,
        form=kind.form,
        length=length,
        unit=kind.unit,
    )
    scale = float(np.nanmean(np.abs(truth))) if kind.relative_gamma else 1.0
    return Question(
        problem, Truth(truth, kind.form, kind.gamma * scale, kind.authors_gamma * scale), label
    )


def _statement(kind: Kind, examples: dict[str, Answer], test: str, length: int) -> str:
    shape = {
        "number": "a single number",
        "per_row": f"a list of {length} numbers, one for each row, from the first row to the last",
        "per_column": f"a list of {length} numbers, one for each column, from left to right",
        "set": f"a list of {length} numbers in ascending order",
    }[kind.form]
    unit = f", in {kind.unit}" if kind.unit else ""
    lines = [
        " ".join(filter(None, [kind.subject, kind.fermi_level, kind.conventions])),
        *(f"For Dataset {name} the answer is {answer}." for name, answer in examples.items()),
        f"State the {kind.quantity} of Dataset {test} as {shape}{unit}.",
    ]
    return "\n".join(filter(None, lines))
