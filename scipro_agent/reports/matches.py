"""Finding the attempts that `show` was asked for."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from scipro_agent.errors import UsageError
from scipro_agent.reports import wording
from scipro_agent.reports.entrants import Entrant, entrants_by_solver
from scipro_agent.reports.report import why_empty
from scipro_agent.reports.rows import question_order
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.runs.store.records import Attempt, Place, Records, Spend, read_records
from scipro_agent.solvers.outcome import Transcript
from scipro_agent.suites.question import Problem
from scipro_agent.suites.selection import Selection

_MODES = ("sandbox", "text", "baseline")


@dataclass(frozen=True)
class Match:
    attempt: Attempt
    place: Place
    entrant: Entrant
    spend: Spend

    def read(self) -> tuple[Problem, Transcript]:
        with StoreReader(self.attempt.run.store) as store:
            return store.problem(self.attempt.problem), store.transcript(self.attempt.key)


def find_matches(
    store: Path, question: str, selection: Selection, model: str | None, mode: str | None
) -> list[Match]:
    """At least one. Those with most to read come first: models, and of those the sandbox's."""
    records = read_records([store], selection)
    if not records.attempts:
        raise UsageError(why_empty(records))
    homes = records.homes()
    asked = replace(selection, patterns=(question,))
    entrants = entrants_by_solver(records.solvers.values())
    matches = [
        Match(a, homes[a.problem], entrants[a.solver.key], records.spend.get(a.key, Spend()))
        for a in records.attempts
        if asked.names(homes[a.problem].label.id, homes[a.problem].label.type)
    ]
    if not matches:
        raise UsageError(_no_such_question(question, records))
    kept = [
        match
        for match in matches
        if model in (None, match.attempt.solver.name) and mode in (None, match.attempt.solver.mode)
    ]
    if not kept:
        solvers = sorted({f"{m.attempt.solver.name} ({m.attempt.solver.mode})" for m in matches})
        raise UsageError(
            f"No attempt at {question} fits --model and --mode. It has: {', '.join(solvers)}."
        )
    return sorted(kept, key=_order)


def _no_such_question(question: str, records: Records) -> str:
    homes = records.homes()
    ids = sorted({homes[attempt.problem].label.id for attempt in records.attempts})
    near = get_close_matches(question, ids, n=5, cutoff=0)
    return f"The store has no attempt at {question!r}. The nearest ids are {wording.listed(near)}."


def _order(match: Match) -> tuple[object, ...]:
    solver, entrant = match.attempt.solver, match.entrant
    kind = match.place.superseded, entrant.is_baseline, not entrant.is_model
    where = question_order(match.place.label)
    return kind, _MODES.index(solver.mode), entrant.title, solver.key, where, match.attempt.repeat
