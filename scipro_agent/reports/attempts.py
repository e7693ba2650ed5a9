"""One attempt with all that describes it, and finding those that `show` was asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from scipro_agent.errors import UsageError
from scipro_agent.reports import wording
from scipro_agent.reports.entrants import Entrant, entrants_by_solver
from scipro_agent.reports.report import why_empty
from scipro_agent.reports.rows import gamma_of, question_order
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.runs.store.records import Attempt, Place, Records, Spend, read_records
from scipro_agent.scoring.truth import Answer, Scoring
from scipro_agent.suites.question import Problem
from scipro_agent.suites.selection import Selection
from scipro_agent.transcript import Transcript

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

    @property
    def title(self) -> str:
        repeat = f", repeat {self.attempt.repeat}" if self.attempt.repeat else ""
        mode = "" if self.attempt.solver.mode == "baseline" else f", {self.attempt.solver.mode}"
        return f"{self.place.label.id}: {self.entrant.title}{mode}{repeat}"

    @property
    def whereabouts(self) -> str:
        label = self.place.label
        parts = {"suite": label.suite, "seed": label.seed, "resolution": label.resolution}
        text = ", ".join(f"{name} {value}" for name, value in parts.items() if value is not None)
        return f"{text}; superseded, as it has since changed" if self.place.superseded else text

    def facts(self, unit: str, scoring: Scoring, most_numbers: int | None = 8) -> dict[str, str]:
        """How the attempt ended, line by line."""
        attempt, truth = self.attempt, self.place.truth
        score, answer = attempt.score(truth, scoring), attempt.answer
        gamma = f"{gamma_of(truth, scoring):.3g} {unit}".strip()
        return {
            "Status": f"{attempt.status}: {attempt.reason}" if attempt.reason else attempt.status,
            "Answer": "none" if answer is None else _numbers(answer, unit, most_numbers),
            "Truth": _numbers(truth.answer, unit, most_numbers),
            "Score": "none" if score is None else f"{score:.3f} (half at an error of {gamma})",
            "Effort": ", ".join(self._effort()),
        }

    def _effort(self) -> Iterator[str]:
        attempt, spend = self.attempt, self.spend
        if attempt.turns:
            yield wording.count(attempt.turns, "turn")
        if attempt.solver.mode == "sandbox":
            yield wording.count(attempt.cells, "cell")
        yield f"{attempt.seconds:.1f} s"
        if spend.requests:
            yield f"tokens in {wording.tokens(spend.input, spend)}"
            yield f"out {wording.tokens(spend.output, spend)}"
            yield f"cost {wording.cost(spend)}"


def _numbers(answer: Answer, unit: str, most: int | None) -> str:
    if not isinstance(answer, list):
        return f"{answer:.8g} {unit}".strip()
    each = [f"{value:.8g}" for value in answer]
    if most and len(each) > most:
        return f"[{', '.join([*each[:3], '…', each[-1]])}] {unit} ({len(each)} numbers)"
    return f"[{', '.join(each)}] {unit}".strip()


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
        if _is_called(match.attempt.solver.name, model)
        and mode in (None, match.attempt.solver.mode)
    ]
    if not kept:
        solvers = sorted({f"{m.attempt.solver.name} ({m.attempt.solver.mode})" for m in matches})
        raise UsageError(
            f"No attempt at {question} fits --model and --mode. It has: {', '.join(solvers)}."
        )
    return sorted(kept, key=_order)


def _is_called(name: str, wanted: str | None) -> bool:
    """A narrow table leaves out the provider, so --model may too."""
    return wanted in (None, name, name.rpartition("/")[2])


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
