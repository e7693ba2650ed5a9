"""Checking a store against itself and the simulator, and reading its replies again.

Nothing that a store names is run or opened on the host.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

from scipro_agent.episode import (
    Episode,
    Sandboxes,
    SandboxRules,
    Unanswered,
    failed,
    outcome_of,
    read_submission,
)
from scipro_agent.errors import UsageError
from scipro_agent.reports.attempts import Match, answer_text
from scipro_agent.runs.executor import Say
from scipro_agent.runs.keys import solver_key
from scipro_agent.runs.secret_seeds import real_seed, stand_in
from scipro_agent.runs.settings import Settings, validate
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.runs.store.records import Records, StoredAttempt, StoredQuestion
from scipro_agent.sandboxes.protocol import SandboxKilled
from scipro_agent.scoring.answers import NoAnswer
from scipro_agent.scoring.truth import Quantity
from scipro_agent.solvers.programs import answer_in
from scipro_agent.solvers.resources import Resources
from scipro_agent.suites.question import Problem, Question, nan_to_null
from scipro_agent.suites.select import draw_question
from scipro_agent.suites.selection import BUILT_IN_SUITES, Selection, is_secret
from scipro_agent.transcript import SCORED, CellStep, Outcome, Transcript, is_slip

CANNOT_FIND = (
    "A check of a store cannot find: a reply rewritten together with its answer; an attempt or a "
    "question removed whole; the best of several runs; another model than the one named; edited "
    "token counts; or a solver that knew the truth."
)
_NUMBER = re.compile(r"[-+]?\d+\.?\d*(?:e[-+]?\d+)?")


def read_again(attempt: StoredAttempt, problem: Problem, transcript: Transcript) -> Outcome | None:
    """How today's reader would end the attempt. None where its steps hold nothing to read."""
    replies, submission = transcript.replies, transcript.submission
    is_own_loop = not attempt.solver.name.startswith(("agent/", "mcp/"))
    last = replies[-1] if replies and is_own_loop else None
    if transcript.is_script and transcript.cells[-1].outcome == "ok" and attempt.scored:
        read = partial(answer_in, transcript.cells[-1].data)
    elif submission and attempt.solver.mode == "baseline":
        read = partial(answer_in, {"returned": submission.removeprefix("Answer: ")})
    elif submission is not None and attempt.solver.mode != "baseline":
        read = partial(read_submission, _as_submitted(submission))
    elif last and last.stop == "finished" and not is_slip(last) and transcript.can_resume:
        read = partial(read_submission, last.text)
    elif attempt.scored and (replies or transcript.cells):
        ended = Unanswered("turn_limit", "it ended without stating an answer")
        return failed(ended, problem, transcript)
    else:
        return None
    return outcome_of(partial(read, problem), problem, transcript)


def _as_submitted(text: str) -> object:
    """A number or a list is saved as "Answer: " and its JSON."""
    try:
        return json.loads(text.removeprefix("Answer: ")) if text.startswith("Answer: ") else text
    except (ValueError, RecursionError):
        return text


@dataclass(frozen=True)
class Change:
    """An attempt whose stored answer is not the one that its reply states."""

    match: Match
    asked: Sequence[Quantity]
    outcome: Outcome

    def __str__(self) -> str:
        attempt, asked = self.match.attempt, self.asked
        before, after = (
            status.replace("_", " ") if answer is None else answer_text(answer, asked, 4)
            for status, answer in (
                (attempt.status, attempt.answer),
                (self.outcome.status, self.outcome.answer),
            )
        )
        return f"{self.match.title}: the store has {before}, and the reply gives {after}"


def reread(store: StoreReader, matches: Sequence[Match]) -> Iterator[Change | Match]:
    """A Change for each attempt that reads otherwise today, and each answer without a reply."""
    for match in sorted(matches, key=lambda match: match.attempt.problem):
        attempt = match.attempt
        problem = store.problem(attempt.problem)
        outcome = read_again(attempt, problem, store.transcript(attempt.key))
        if outcome is None:
            yield from [match] * (attempt.status == "answered")
        elif outcome.status in SCORED and _ending(outcome) != _ending(attempt):
            yield Change(match, problem.quantities, outcome)


def _ending(ended: Outcome | StoredAttempt) -> object:
    return ended.status, None if ended.answer is None else nan_to_null(ended.answer)


@dataclass
class AuditFindings:
    mismatches: list[str] = field(default_factory=list)
    checked: Counter[str] = field(default_factory=Counter)
    unchecked: Counter[str] = field(default_factory=Counter)
    """How many of what could not be checked, and why."""


def verify(
    store: StoreReader,
    records: Records,
    matches: Sequence[Match],
    seeds: Sequence[int] = (),
    against: str | None = None,
) -> AuditFindings:
    """`seeds` may reveal secret ones. `against` is the reviewer's copy of a folder or simulator."""
    found = AuditFindings()
    revealed = {stand_in(seed): seed for seed in seeds}
    for question in records.questions:
        _check_question(store, question, revealed, against, found)
    for solver in records.solvers:
        if "~/" not in solver.name and solver.key != solver_key(
            solver.name, solver.mode, solver.settings
        ):
            found.mismatches.append(f"{solver.name}: its name or settings are not those of its key")
    found.checked["answers read again"] = len(matches)
    for each in reread(store, matches):
        if isinstance(each, Change):
            found.mismatches.append(str(each))
        elif each.solver.is_model or each.attempt.revision > 1:
            found.mismatches.append(f"{each.title}: it has an answer, and no reply that states one")
        else:
            found.checked["answers read again"] -= 1
            found.unchecked["answers of programs, which an earlier version saved alone"] += 1
    if hidden := store.query(_WITHOUT_ENDING)[0][0]:
        found.unchecked["attempts that have steps and no ending: interrupted, or removed"] = hidden
    if forgotten := store.query("SELECT count(*) FROM forgotten")[0][0]:
        found.unchecked["first results that `store forget` discarded"] = forgotten
    return found


_WITHOUT_ENDING = """
SELECT count(*) FROM (
    SELECT solver, problem, repeat FROM steps WHERE kind != 'prompt'
    EXCEPT SELECT solver, problem, repeat FROM attempts
    EXCEPT SELECT solver, problem, repeat FROM forgotten
)
"""


def _check_question(
    store: StoreReader,
    stored: StoredQuestion,
    revealed: Mapping[int, int],
    against: str | None,
    found: AuditFindings,
) -> None:
    label, problem = stored.label, store.problem(stored.problem)
    name = label.id + ("" if stored.seed is None else f", seed {stored.seed}")
    if problem.key != stored.problem:
        found.mismatches.append(f"{name}: its statement or data were changed after it was asked")
        return
    try:
        drawn = _draw_again(stored, revealed, against)
    except UsageError as error:
        found.mismatches.append(f"{name}: it cannot be drawn again. {error}")
        return
    if isinstance(drawn, str):
        found.unchecked[drawn] += 1
        return
    found.checked["questions drawn again"] += 1
    filed = ("type", "noise", "tier", "tags", "rung")
    if drawn.problem.key != stored.problem:
        found.mismatches.append(f"{name}: its statement or data are not those of its seed")
    elif not (stored.withheld or drawn.truth.agrees_with(stored.truth)):
        found.mismatches.append(f"{name}: its truth or γ is not the one that is drawn")
    elif any(getattr(drawn.label, each) != getattr(label, each) for each in filed):
        found.mismatches.append(f"{name}: it is filed under another type, noise, tier or rung")


def _draw_again(
    stored: StoredQuestion, revealed: Mapping[int, int], against: str | None
) -> Question | str:
    """The question as this machine draws it, or what keeps it from being drawn."""
    label, seed = stored.label, stored.label.seed
    if stored.superseded:
        return "superseded questions"
    if label.suite not in BUILT_IN_SUITES and not against:
        return "questions of a folder or simulator; name your own copy with --against PATH"
    if seed is not None and is_secret(seed):
        try:
            seed = revealed.get(seed) or real_seed(seed)
        except UsageError:
            return "questions of a secret seed; ask for it, and give it to --seed"
    if against and label.suite not in BUILT_IN_SUITES:
        return draw_question(against, label.id, seed if Selection(against).is_simulator else None)
    return draw_question(
        label.suite, label.id, seed, resolution=label.resolution, intensity=label.intensity
    )


def replay(
    store: StoreReader, matches: Sequence[Match], settings: Settings, found: AuditFindings, say: Say
) -> None:
    """Run each attempt's cells in a sandbox, and compare what they give with what is stored."""
    with closing(Resources(1)) as resources:
        for match in matches:
            attempt, theirs = match.attempt, match.attempt.solver.settings
            steps = [s for s in store.transcript(attempt.key).steps if isinstance(s, CellStep)]
            # Only the reviewer may have a package installed.
            if steps and sorted(theirs.get("extra_packages", ())) != sorted(settings.packages):
                found.unchecked[
                    "attempts with other extra packages; name them with --packages"
                ] += 1
            elif steps:
                limits = {"cell_timeout": theirs.get("cell_timeout"), "packages": settings.packages}
                rules, problem = validate(limits).rules(), store.problem(attempt.problem)
                resources.open_sandboxes(settings.sandbox, rules, trusted=False, say=say)
                run = partial(_results, problem, rules, resources.sandboxes(rules), steps)
                _compare(match, steps, run, found)


def _compare(
    match: Match, steps: Sequence[CellStep], run: Callable[[], list[str]], found: AuditFindings
) -> None:
    first = run()
    pairs = enumerate(zip(map(_result, steps), first, strict=True), 1)
    if not (cell := next((number for number, pair in pairs if not _alike(*pair)), 0)):
        found.checked["attempts replayed"] += 1
    elif any(step.cell.timed_out for step in steps[:cell]) or run()[:cell] != first[:cell]:
        found.unchecked["attempts whose cells depend on chance or on the clock"] += 1
    else:
        found.mismatches.append(f"{match.title}: cell {cell} gives another result")


def _results(
    problem: Problem, rules: SandboxRules, sandboxes: Sandboxes, steps: Sequence[CellStep]
) -> list[str]:
    # A slower machine must not cut short what ended in time.
    patient = replace(rules, cell_timeout=3 * rules.cell_timeout, time_limit=math.inf)
    with Episode(problem, patient, sandboxes, transcript := Transcript()) as episode:
        for step in steps:
            episode.rules = (
                replace(patient, cell_timeout=rules.cell_timeout)
                if step.cell.timed_out
                else patient
            )
            try:
                episode.run_cell(step.cell.code)
            except (SandboxKilled, NoAnswer):
                break
    results = [_result(step) for step in transcript.steps if isinstance(step, CellStep)]
    return results + [""] * (len(steps) - len(results))


def _result(step: CellStep) -> str:
    cell = step.cell
    return f"{cell.output.removesuffix(cell.notes).strip()}\n{cell.data}\n{step.answer_file}"


def _alike(stored: str, replayed: str) -> bool:
    """The same words, and numbers as close as two machines' arithmetic leaves them."""
    words = ["".join(_NUMBER.sub("0", text).split()) for text in (stored, replayed)]
    pairs = zip(_NUMBER.findall(stored), _NUMBER.findall(replayed), strict=False)
    return words[0] == words[1] and all(
        a == b or math.isclose(float(a), float(b), rel_tol=1e-5, abs_tol=1e-9) for a, b in pairs
    )
