"""One row for each attempt: the CSV, and the data frame of the Python API."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from scipro_agent.runs.store.records import Attempt, Place, Records, Spend, read_records
from scipro_agent.scoring.truth import Scoring, Truth
from scipro_agent.suites.question import Label, nan_to_null
from scipro_agent.suites.selection import Selection
from scipro_agent.terminal import printable

Row = dict[str, Any]

COLUMNS = (
    *("model", "mode", "settings", "suite", "seed", "resolution", "question", "type", "noise"),
    *("repeat", "status", "reason", "score", "answer", "truth", "form", "gamma", "scoring", "tier"),
    *("tags", "intensity", "superseded", "requests", *Spend().known(), "turns", "cells"),
    *("seconds", "finished", "problem"),
)
_JSON_COLUMNS = ("answer", "truth")


def attempt_rows(
    stores: Sequence[Path], selection: Selection, scoring: Scoring = "standard"
) -> list[Row]:
    """Plain values under `COLUMNS`. None is unknown, unscored, or an element that is not finite."""
    return rows_of(read_records(stores, selection), scoring)


def rows_of(records: Records, scoring: Scoring) -> list[Row]:
    homes = records.homes()
    order = {problem: question_order(place.label) for problem, place in homes.items()}
    attempts = sorted(
        records.attempts,
        key=lambda a: (a.solver.name, a.solver.mode, a.solver.key, order[a.problem], a.repeat),
    )
    return [
        _row(attempt, homes[attempt.problem], records.spend.get(attempt.key, Spend()), scoring)
        for attempt in attempts
    ]


def question_order(label: Label) -> tuple[Any, ...]:
    return (
        label.suite,
        label.resolution or "",
        label.seed or 0,
        label.type,
        label.noise or 0,
        label.id,
    )


def gamma_of(truth: Truth, scoring: Scoring) -> float:
    return truth.gamma if scoring == "standard" else truth.first.authors_gamma


def _row(attempt: Attempt, place: Place, spend: Spend, scoring: Scoring) -> Row:
    label, truth = place.label, place.truth
    return {
        "model": attempt.solver.name,
        "mode": attempt.solver.mode,
        "settings": json.dumps(attempt.solver.settings, sort_keys=True),
        "suite": label.suite,
        "seed": label.seed,
        "resolution": label.resolution,
        "question": label.id,
        "type": label.type,
        "noise": label.noise,
        "repeat": attempt.repeat,
        "status": attempt.status,
        "reason": attempt.reason,
        "score": attempt.score(truth, scoring),
        "answer": json.loads(attempt.answer_json or "null"),
        "truth": nan_to_null(truth.answer),
        "form": truth.first.form,
        "gamma": gamma_of(truth, scoring),
        "scoring": scoring,
        "tier": label.tier,
        "tags": " ".join(label.tags),
        "intensity": label.intensity,
        "superseded": place.superseded,
        "requests": spend.requests,
        **spend.known(),
        "turns": attempt.turns,
        "cells": attempt.cells,
        "seconds": round(attempt.seconds, 3),
        "finished": attempt.finished,
        "problem": attempt.problem,
    }


def to_csv(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows([_cell(name, row[name]) for name in COLUMNS] for row in rows)
    return text.getvalue()


def _cell(column: str, value: object) -> object:
    if column in _JSON_COLUMNS and value is not None:
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet would run such text as a formula. Numbers never come this way.
    return printable("'" + value if re.match(r"\s*[=+\-@]|[\t\r]", value) else value)
