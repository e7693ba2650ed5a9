"""One attempt with all that describes it, and finding those that a command was asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal, get_args

from scipro_agent.errors import UsageError
from scipro_agent.providers import tool
from scipro_agent.providers.protocol import Reply
from scipro_agent.reports import wording
from scipro_agent.reports.diagnosis import DIAGNOSES, EVENTS, assess
from scipro_agent.reports.report import why_empty
from scipro_agent.reports.sections import question_order
from scipro_agent.reports.solvers import ReportedSolver, reported_solvers
from scipro_agent.runs.store.reader import OF_ATTEMPT, StoreReader
from scipro_agent.runs.store.records import Records, StoredAttempt, StoredQuestion, without_home
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.scoring.truth import Answer, Quantity, Scoring, Value
from scipro_agent.suites.question import Problem
from scipro_agent.suites.selection import Selection
from scipro_agent.transcript import Status, Transcript, Turn

REASONS = tuple(dict.fromkeys((*DIAGNOSES, *get_args(Status), *EVENTS)))
"""What --why takes."""
_MODES = ("sandbox", "text", "image", "baseline")


@dataclass(frozen=True)
class Match:
    attempt: StoredAttempt
    question: StoredQuestion
    solver: ReportedSolver

    def read(self) -> tuple[Problem, Transcript]:
        with StoreReader(self.attempt.run.store) as store:
            return store.problem(self.attempt.problem), store.transcript(self.attempt.key)

    def traceback(self) -> str:
        """Of the exception that ended the attempt, if one did."""
        with StoreReader(self.attempt.run.store) as store:
            sql = f"SELECT traceback FROM attempts WHERE {OF_ATTEMPT}"
            return without_home("".join(row[0] for row in store.query(sql, *self.attempt.key)))

    @property
    def title(self) -> str:
        repeat = f", repeat {self.attempt.repeat}" if self.attempt.repeat else ""
        mode = "" if self.attempt.solver.mode == "baseline" else f", {self.attempt.solver.mode}"
        return f"{self.question.label.id}: {self.solver.title}{mode}{repeat}"

    @property
    def whereabouts(self) -> str:
        asked = self.question
        parts = {"suite": asked.suite, "seed": asked.seed, "resolution": asked.label.resolution}
        text = ", ".join(f"{name} {value}" for name, value in parts.items() if value is not None)
        return f"{text}; superseded, as it has since changed" if asked.superseded else text

    def facts(self, problem: Problem, scoring: Scoring, most: int | None = 8) -> dict[str, str]:
        """How the attempt ended, line by line. Lists longer than `most` are shortened."""
        attempt, truth, asked = self.attempt, self.question.truth, problem.quantities
        score, answer = attempt.score(truth, scoring), attempt.answer
        gamma = f"{truth.first.width(scoring):.3g} {problem.quantity.unit}".strip()
        reason = without_home(attempt.reason)
        return {
            "Status": f"{attempt.status}: {reason}" if reason else attempt.status,
            "Answer": "none" if answer is None else answer_text(answer, asked, most),
            "Truth": "kept off the disk until the question is answered"
            if self.question.withheld
            else answer_text(truth.answer, asked, most),
            "Score": "none" if score is None else f"{score:.3f} (half at an error of {gamma})",
            "Effort": ", ".join(self._effort()),
        }

    def _effort(self) -> Iterator[str]:
        attempt, spend = self.attempt, self.attempt.spend
        if attempt.turns:
            yield wording.count(attempt.turns, "turn")
        if attempt.solver.mode == "sandbox":
            yield wording.count(attempt.cells, "cell")
        yield f"{attempt.seconds:.1f} s"
        if spend.requests:
            yield f"tokens in {wording.tokens(spend.input, spend)}"
            yield f"out {wording.tokens(spend.output, spend)}"
            yield f"cost {wording.cost(spend)}"
        if attempt.resumed:
            yield "resumed after an interruption"


def answer_text(answer: Answer, asked: Sequence[Quantity], most: int | None = 8) -> str:
    if not isinstance(answer, Mapping):
        return _value_text(answer, asked[0].unit, most)
    units = {quantity.name: quantity.unit for quantity in asked}
    return "; ".join(f"{n} {_value_text(v, units.get(n, ''), most)}" for n, v in answer.items())


def _value_text(value: Value, unit: str, most: int | None) -> str:
    if not isinstance(value, list):
        return f"{value:.8g} {unit}".strip()
    if not (most and len(value) > most):
        return f"[{', '.join(_value_text(each, '', most) for each in value)}] {unit}".strip()
    *first, last = (_value_text(value[index], "", most) for index in (0, 1, 2, -1))
    noun = "parts" if isinstance(value[0], list) else "numbers"
    return f"[{', '.join([*first, '…', last])}] {unit} ({len(value)} {noun})"


def reasons_for(attempt: StoredAttempt, diagnosis: str | None) -> list[str]:
    """Each of `REASONS` that holds for an attempt."""
    events = [name for name, count in EVENTS.items() if count(attempt)]
    return list(dict.fromkeys(filter(None, [attempt.status, diagnosis, *events])))


def find_matches(
    records: Records, question: str | None = None, mode: str | None = None, why: Sequence[str] = ()
) -> list[Match]:
    """At least one. Those with most to read come first: models, and of those the sandbox's."""
    if unknown := [reason for reason in why if reason not in REASONS]:
        raise UsageError(f"--why takes any of {', '.join(REASONS)}, not {unknown[0]!r}.")
    if not records.attempts:
        raise UsageError(why_empty(records))
    questions, solvers = records.by_problem(), reported_solvers(records.solvers)
    matches = [Match(a, questions[a.problem], solvers[a.solver]) for a in records.attempts]
    asked = replace(Selection(), patterns=(question,) if question else ())
    if not (found := [m for m in matches if asked.matches(m.question.label)]):
        ids = sorted({match.question.label.id for match in matches})
        near = wording.listed(get_close_matches(str(question), ids, n=5, cutoff=0))
        raise UsageError(f"The store has no attempt at {question!r}. The nearest ids are {near}.")
    if not (kept := [match for match in found if mode in (None, match.attempt.solver.mode)]):
        modes = wording.listed(sorted({match.attempt.solver.mode for match in found}))
        raise UsageError(f"None of these attempts is in {mode} mode. They are in {modes}.")
    if why and not (kept := [match for match in kept if _is_because(match, why)]):
        raise UsageError(f"None of these attempts fits --why {','.join(why)}.")
    return sorted(kept, key=_order)


def _is_because(match: Match, why: Sequence[str]) -> bool:
    ((_, diagnosis),) = assess(match.question.truth, [match.attempt], "standard")
    return not set(why).isdisjoint(reasons_for(match.attempt, diagnosis))


def _order(match: Match) -> tuple[object, ...]:
    stored, solver = match.attempt.solver, match.solver
    kind = match.question.superseded, solver.is_baseline, not solver.is_model
    where = question_order(match.question.label)
    return kind, _MODES.index(stored.mode), solver.title, stored.key, where, match.attempt.repeat


# A transcript as a run of passages, which the terminal, the page and a notebook each lay out

_STOPS = {
    "token_limit": "The reply stopped at the token limit.",
    "context_full": "The reply stopped because the context was full.",
    "refusal": "The model refused.",
}
_ENDINGS = {
    "ok": "",
    "raised": ", raised an error",
    "interrupted": ", interrupted",
    "restarted": ", kernel restarted",
}


@dataclass(frozen=True)
class Passage:
    kind: Literal["prompt", "reasoning", "reply", "cell", "script", "unrun", "notice"]
    title: str
    text: str
    cell: Cell | None = None


def passages(transcript: Transcript) -> Iterator[Passage]:
    opening = transcript.opening
    if opening.system:
        yield Passage("prompt", "System prompt", opening.system)
    if opening.prompt:
        tables = "\n\n[The tables of the datasets followed here.]" * opening.had_tables
        yield Passage("prompt", "Prompt", opening.prompt + tables)
    if opening.tool_description:
        yield Passage("prompt", f"Tool: {tool.NAME}", opening.tool_description)
    number = 0
    for turn in transcript.turns:
        if turn.reply:
            number += 1
            yield from _turn(f"Turn {number}", turn.reply, turn)
        elif transcript.is_script:
            yield from (Passage("script", "Script", cell.code, cell) for cell in turn.cells)
        else:
            yield from (Passage("cell", "Code", cell.code, cell) for cell in turn.cells)
    if transcript.answer_file:
        yield Passage("unrun", "answer.json", transcript.answer_file)
    if transcript.submission and opening.tool_description:
        yield Passage("reply", "Submitted", transcript.submission)


def _turn(name: str, reply: Reply, turn: Turn) -> Iterator[Passage]:
    if turn.model:
        yield Passage("prompt", f"{name}: to {turn.model}", turn.request)
    if reply.reasoning:
        yield Passage("reasoning", f"{name}: reasoning", reply.reasoning)
    if reply.text or not reply.calls:
        yield Passage("reply", f"{name}: reply", reply.text or "[The reply was empty.]")
    cells = iter(turn.cells)
    for call in reply.calls:
        if call.fault:
            yield Passage("unrun", f"{name}: a malformed call", call.code)
            yield Passage("notice", "Harness", call.fault)
        elif cell := next(cells, None):
            yield Passage("cell", f"{name}: code", cell.code, cell)
        else:
            yield Passage("unrun", f"{name}: code with no result", call.code)
    yield from (Passage("cell", f"{name}: code", cell.code, cell) for cell in cells)
    if stop := _STOPS.get(reply.stop):
        yield Passage("notice", "Provider", f"{stop} {reply.detail}".strip())
    if turn.notice:
        yield Passage("notice", "Harness", turn.notice)


def output_title(cell: Cell) -> str:
    return f"Output ({cell.seconds:.1f} s{_ENDINGS[cell.outcome]})"


def clipped(text: str, most_lines: int, longest_line: int) -> str:
    """The head and the tail, with a mark wherever something is left out."""
    lines = text.split("\n")
    if len(lines) > most_lines + 1:
        tail = most_lines // 3
        mark = f"[… {len(lines) - most_lines:,} lines left out …]"
        lines[most_lines - tail : -tail] = [mark]
    return "\n".join(_clipped_line(line, longest_line) for line in lines)


def _clipped_line(line: str, longest: int) -> str:
    if len(line) <= longest + 40:
        return line
    tail = longest // 3
    mark = f" [… {len(line) - longest:,} characters left out …] "
    return line[: longest - tail] + mark + line[-tail:]
