"""Putting a question into words: the one place where tables and answers become a Question."""

from collections.abc import Iterable, Mapping, Sequence
from string import ascii_uppercase

import numpy as np

from scipro_agent.datafiles.table import Table
from scipro_agent.scoring.truth import Numbers, Truth
from scipro_agent.suites.catalog import QuestionType
from scipro_agent.suites.question import Label, Problem, Question

Solved = tuple[Table, Numbers]


def pose(
    kind: QuestionType,
    label: Label,
    examples: Sequence[Solved],
    test: Solved,
    *,
    statement: str | None = None,
    verbatim_prompt: str | None = None,
    names: Iterable[str] = ascii_uppercase,
) -> Question:
    """The question that shows `examples` with their answers and asks for that of `test`.

    A `statement` written elsewhere takes the place of ours, and may have other `names`.
    """
    tables = dict(zip(names, (table for table, _ in [*examples, test]), strict=False))
    known = {name: answer for name, (_, answer) in zip(tables, examples, strict=False)}
    truth = test[1]
    length = int(np.size(truth))
    problem = Problem.lettered(
        id=label.id,
        type=kind.name,
        statement=statement or _statement(kind, tables, known, length),
        datasets={name: table.to_csv() for name, table in tables.items()},
        examples=known,
        form=kind.form,
        length=length,
        unit=kind.unit,
        verbatim_prompt=verbatim_prompt,
        asks_for=kind.quantity,
    )
    return Question(
        problem, truth_of(kind, truth), label, kind, has_fixed_statement=bool(statement)
    )


def truth_of(kind: QuestionType, answer: Numbers) -> Truth:
    scale = float(np.nanmean(np.abs(answer))) if kind.relative_gamma else 1.0
    return Truth.of(answer, kind.form, kind.gamma * scale, kind.authors_gamma * scale)


def _statement(
    kind: QuestionType, tables: Mapping[str, Table], examples: Mapping[str, Numbers], length: int
) -> str:
    *_, test = tables
    unit = f", in {kind.unit}," if kind.unit else ""
    request = f"State the {kind.quantity} of Dataset {test}{unit} as {_shape(kind, length)}."
    paragraphs = [
        _sentences(_roll_call(list(tables)), kind.subject, *_axes(tables), kind.fermi_level),
        kind.conventions,
        _examples(kind, examples),
        request,
    ]
    return "\n\n".join(filter(None, paragraphs))


def _sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _roll_call(names: Sequence[str]) -> str:
    *examples, test = (f"Dataset {name}" for name in names)
    if not examples:
        return f"You are given {test}."
    return f"You are given {', '.join(examples)} and {test}."


def _axes(tables: Mapping[str, Table]) -> list[str]:
    """The axes under the names that the data carry, said once if all datasets agree."""
    described = {f"Dataset {name}": _describe(table) for name, table in tables.items()}
    if len(described) > 1 and len(distinct := set(described.values())) == 1:
        described = {"each dataset": distinct.pop()}
    sentences = [f"In {name}, {description}." for name, description in described.items()]
    if any(np.isnan(table.values).any() for table in tables.values()):
        sentences.append("A missing value is written nan.")
    return sentences


def _describe(table: Table) -> str:
    if table.columns is None:
        return f'the rows give "{table.column_label}" against "{table.row_label}", which ascends'
    return (
        f'"{table.row_label}" ascends from the first row to the last, '
        f'and "{table.column_label}" from the first column to the last'
    )


def _examples(kind: QuestionType, examples: Mapping[str, Numbers]) -> str:
    if not examples:
        return ""
    unit = f", in {kind.unit}" if kind.unit else ""
    lines = [f"These examples give the {kind.quantity}{unit}:"]
    lines += [f"Dataset {name}: {_spelled(answer)}" for name, answer in examples.items()]
    return "\n".join(lines)


def _spelled(answer: Numbers) -> str:
    # Through NumPy, so that 2, 2.0 and numpy.float64(2) make one statement.
    return str((np.asarray(answer, dtype=float) + 0.0).tolist())


def _shape(kind: QuestionType, length: int) -> str:
    numbers = f"a list of {length} number{'s' * (length != 1)}"
    return {
        "number": "a single number",
        "per_row": f"{numbers}, one for each row of data, from the first row to the last",
        "per_column": f"{numbers}, one for each column of data, from the first column to the last",
        "set": f"{numbers} in ascending order",
    }[kind.form]
