"""One row for each attempt: the CSV, and the data frame of the Python API."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scipro_agent.reports.diagnosis import assess
from scipro_agent.reports.sections import question_order
from scipro_agent.reports.solvers import ReportedSolver, reported_solvers
from scipro_agent.runs.store.records import (
    NamedStore,
    Records,
    Spend,
    StoredAttempt,
    StoredQuestion,
    read_records,
    without_home,
)
from scipro_agent.scoring.truth import UNNAMED, Scoring, Truth
from scipro_agent.suites.question import nan_to_null
from scipro_agent.suites.selection import Selection
from scipro_agent.terminal import printable

if TYPE_CHECKING:
    from pandas import DataFrame

AttemptRow = dict[str, Any]

COLUMNS = (
    *("model", "mode", "settings", "suite", "seed", "resolution", "question", "type", "noise"),
    *("repeat", "status", "reason", "score", "answer", "truth", "form", "gamma", "scoring", "tier"),
    *("tags", "intensity", "superseded", "requests", *Spend().known(), "turns", "cells"),
    *("seconds", "finished", "problem", "solver", "spec", "store", "server", "isolation", "rung"),
    *("diagnosis", "cause", "cells_raised", "cells_timed_out", "slips", "resumed", "revision"),
    "speed",
)
_ALWAYS_JSON = ("answer", "truth")


def attempt_rows(
    stores: Sequence[Path | NamedStore], selection: Selection, scoring: Scoring = "standard"
) -> list[AttemptRow]:
    """Plain values under `COLUMNS`. None is unknown, unscored, or an element that is not finite."""
    return rows_of(read_records(stores, selection), scoring)


def attempts_frame(
    stores: Sequence[Path | NamedStore],
    selection: Selection,
    scoring: Scoring = "standard",
    *,
    solvers: Collection[str] | None = None,
    problems: Collection[str] | None = None,
    truth_from: str | None = None,
) -> "DataFrame":
    """The rows as a DataFrame, of all attempts or of those with these solver and problem keys."""
    from pandas import DataFrame, Series

    records = read_records(stores, selection, truth_from)
    records.attempts = [
        attempt
        for attempt in records.attempts
        if solvers is None or attempt.solver.key in solvers
        if problems is None or attempt.problem in problems
    ]
    rows = rows_of(records, scoring)
    frame = DataFrame(rows, columns=list(COLUMNS)).astype({"score": float, "cost": float})
    # Beside a missing one, pandas would make floats of the seeds, and round the large ones.
    seeds = [row["seed"] for row in rows]
    fits = all(seed is None or (isinstance(seed, int) and abs(seed) < 2**63) for seed in seeds)
    kind = object if not fits else "Int64" if None in seeds else "int64"
    return frame.assign(seed=Series(seeds, dtype=kind))


def rows_of(records: Records, scoring: Scoring) -> list[AttemptRow]:
    solvers, questions = reported_solvers(records.solvers), records.by_problem()
    attempts: dict[str, list[StoredAttempt]] = defaultdict(list)
    for attempt in sorted(records.attempts, key=lambda attempt: attempt.repeat):
        attempts[attempt.problem].append(attempt)
    rows = []
    for problem in sorted(attempts, key=lambda problem: question_order(questions[problem].label)):
        question, here = questions[problem], attempts[problem]
        asked = _question_columns(question, scoring)
        assessed = assess(question.truth, here, scoring)
        for attempt, (score, diagnosis) in zip(here, assessed, strict=True):
            row = asked | _attempt_columns(attempt, solvers[attempt.solver])
            row |= {"score": score, "diagnosis": diagnosis}
            rows.append({name: row[name] for name in COLUMNS})
    return sorted(rows, key=lambda row: (row["model"], row["mode"], row["solver"]))


def _question_columns(question: StoredQuestion, scoring: Scoring) -> AttemptRow:
    label, truth = question.label, question.truth
    return {
        "suite": question.suite,
        "seed": question.seed,
        "resolution": label.resolution,
        "question": label.id,
        "type": label.type,
        "noise": label.noise,
        "rung": label.rung,
        "truth": nan_to_null(truth.answer),
        "form": _by_quantity(truth, [true.form for true in truth.values.values()]),
        "gamma": _by_quantity(truth, [true.width(scoring) for true in truth.values.values()]),
        "scoring": scoring,
        "tier": label.tier,
        "tags": " ".join(label.tags),
        "intensity": label.intensity,
        "superseded": question.superseded,
        "problem": question.problem,
    }


def _by_quantity(truth: Truth, values: list[Any]) -> Any:
    """The one value, or a dict by name where a question asks for several quantities."""
    if len(values) == 1 or UNNAMED in truth.values:
        return values[0]
    return dict(zip(truth.values, values, strict=True))


def _attempt_columns(attempt: StoredAttempt, solver: ReportedSolver) -> AttemptRow:
    as_stored = ("repeat", "status", "reason", "turns", "cells", "finished", "server", "isolation")
    as_stored_too = ("cause", "cells_raised", "cells_timed_out", "slips", "revision", "speed")
    return {name: getattr(attempt, name) for name in (*as_stored, *as_stored_too)} | {
        "reason": without_home(attempt.reason),
        "model": solver.name,
        "solver": solver.title,
        "spec": solver.spec,
        "mode": attempt.solver.mode,
        "settings": json.dumps(attempt.solver.settings, sort_keys=True),
        "store": attempt.solver.store_name or attempt.run.store_folder,
        "answer": json.loads(attempt.answer_json or "null"),
        "requests": attempt.spend.requests,
        **attempt.spend.known(),
        "seconds": round(attempt.seconds, 3),
        "resumed": bool(attempt.resumed),
    }


def to_csv(rows: Iterable[AttemptRow], columns: Sequence[str] = COLUMNS) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(name, row[name]) for name in columns] for row in rows)
    return text.getvalue()


def _cell(column: str, value: object) -> object:
    if isinstance(value, dict) or (column in _ALWAYS_JSON and value is not None):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet would run such text as a formula. Numbers never come this way.
    return printable("'" + value if re.match(r"\s*[=+\-@]|[\t\r]", value) else value)
