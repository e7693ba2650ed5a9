"""One problem in one sandbox: the only way to a kernel, for our loop and for anyone else's.

An episode holds no truth. Its transcript is handed to it, and may come with saved steps.
"""

import hashlib
import json
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol, Self

from scipro_agent.errors import InfrastructureError
from scipro_agent.providers.errors import ContextOverflow, Fatal, ProviderError, SilentCut
from scipro_agent.sandboxes.packages import told_packages
from scipro_agent.sandboxes.protocol import (
    Cell,
    Limits,
    Sandbox,
    SandboxEvicted,
    SandboxFault,
    SandboxKilled,
)
from scipro_agent.scoring.answers import (
    MAX_ANSWER_BYTES,
    NoAnswer,
    read_file,
    read_reply,
    read_value,
)
from scipro_agent.scoring.truth import Answer
from scipro_agent.suites.prompts import sandbox_prompt
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import (
    SCORED,
    Cause,
    CellStep,
    Outcome,
    PromptStep,
    ResumeStep,
    SubmissionStep,
    Transcript,
)

ANSWER_FILE = "answer.json"
RESUMED = (
    "This attempt was interrupted, through no fault of yours. Your cells so far are run again in "
    "a fresh kernel, at no charge to your time, so your variables and files are there. Whatever "
    "came from unseeded random numbers or from the clock may differ."
)


@dataclass(frozen=True)
class SandboxRules:
    """What a solver may do in its sandbox."""

    max_turns: int = 30
    cell_timeout: float = 120.0
    time_limit: float = 3600.0
    """For all cells together. Replies, queues and back-off count against nothing."""
    images: bool = False
    inline_tables: bool = False
    extra_packages: tuple[str, ...] = ()
    isolated: bool = True
    limits: Limits = field(default_factory=Limits)

    def code_settings(self) -> dict[str, Any]:
        """The part of an attempt's key that bears on any code."""
        settings = {
            "cell_timeout": float(self.cell_timeout),
            "time_limit": float(self.time_limit),
            "limits": asdict(self.limits),
            "packages": told_packages(),
        }
        if self.extra_packages:
            settings["extra_packages"] = sorted(self.extra_packages)
        return settings if self.isolated else settings | {"isolated": False}

    def model_settings(self) -> dict[str, Any]:
        """The part of an attempt's key that bears on a model with the tool."""
        flags = {name: True for name in ("images", "inline_tables") if getattr(self, name)}
        return self.code_settings() | {"max_turns": self.max_turns} | flags

    def tool_description(self, *, own_loop: bool) -> str:
        """We count the replies of our own loop, and the calls of any other."""
        packages = [f"{name} {version}" for name, version in told_packages().items()]
        packages += [name.replace("==", " ") for name in sorted(self.extra_packages)]
        plots = "Plots that you show come back as images." if self.images else "You see no plots."
        turns = (
            f"You have {self.max_turns} turns; a reply without a call is your final one."
            if own_loop
            else f"You may make {self.max_turns} calls."
        )
        return (
            "Run Python in a Jupyter kernel, whose working directory holds the data files. "
            "Variables last from call to call. You get what the code prints and the value of "
            f"its last expression, cut to {self.limits.output_characters:,} characters. {plots} "
            f"Installed: {', '.join(packages)}. There is no network. A call may run for "
            f"{self.cell_timeout:g} s on {self.limits.cpus} core with {self.limits.memory_mb} MB, "
            f"and all calls together for {self.time_limit:g} s. Any wait for a busy machine is "
            "not counted, so time your code with time.process_time(). Nothing runs between calls. "
            f"{turns}"
        )


class Unanswered(NoAnswer):
    """The solver's own doing ended its attempt without an answer."""

    def __init__(self, cause: Cause, reason: str, trace: str = "") -> None:
        super().__init__(reason)
        self.cause, self.trace = cause, trace


class Stopped(InfrastructureError):
    """The run cut the attempt short. It resumes in the next."""


class Sandboxes(Protocol):
    def lease(self, files: Mapping[str, bytes], since: float) -> AbstractContextManager[Sandbox]:
        """A fresh sandbox. Where memory is short, the lease with the earliest `since` stays."""
        ...


@dataclass(frozen=True)
class CellResult:
    """What a solver is shown of a cell. Its `str()` is the text."""

    text: str
    images: tuple[bytes, ...] = field(default=(), repr=False)
    """Plots as PNG, if the rules allow them."""

    def __str__(self) -> str:
        return self.text


class Episode:
    """A context manager, which holds a sandbox. It serves one thread at a time."""

    def __init__(
        self, problem: Problem, rules: SandboxRules, sandboxes: Sandboxes, transcript: Transcript
    ) -> None:
        self.problem, self.rules, self.transcript = problem, rules, transcript
        self._sandboxes = sandboxes
        self._held = ExitStack()
        self._since = time.monotonic()
        self._saved = {s.digest: s for s in transcript.steps if isinstance(s, CellStep)}
        self._history: list[CellStep] = []
        self._is_closed = False
        self._in_kernel = 0
        """How many cells of the history the present sandbox has run."""

    def __enter__(self) -> Self:
        self._lease()
        return self

    def __exit__(self, *exception: object) -> None:
        """Another thread may call this, to end whatever is under way."""
        self._is_closed = True
        self._held.close()

    @property
    def prompt(self) -> str:
        """What the solver is told of the problem."""
        return sandbox_prompt(self.problem, inline_tables=self.rules.inline_tables).text

    @property
    def cells_run(self) -> int:
        return len(self._history)

    def run_python(self, code: str) -> CellResult:
        """Run a cell, and save it. One that repeats the saved history is answered from that."""
        cell = self.run_cell(code)
        return CellResult(cell.output, cell.images if self.rules.images else ())

    def run_cell(self, code: str, *, is_script: bool = False) -> Cell:
        """As `run_python`, with all that is known of the cell."""
        before = self._history[-1].digest if self._history else ""
        digest = hashlib.sha256((before + code).encode(errors="replace")).hexdigest()[:16]
        if (step := self._saved.get(digest)) is None:
            cell, answer_file = self._run(code, min(self.rules.cell_timeout, self.time_left()))
            changed = None if answer_file == self.transcript.answer_file else answer_file
            self.transcript.add(step := CellStep(cell, digest, changed, is_script))
            self._in_kernel += 1
        self._history.append(step)
        return step.cell

    def resume(self) -> None:
        """Go on after the last saved cell. The kernel catches up when it is next needed."""
        self._history = list(self._saved.values())

    def time_left(self) -> float:
        """Raises Unanswered if there is none."""
        spent = sum(step.cell.seconds for step in self._history)
        if spent >= self.rules.time_limit:
            raise out_of_time(self.rules.time_limit)
        return self.rules.time_limit - spent

    def submit(self, answer: object) -> Answer:
        """Save and read an answer: a reply in words, a number, a list, or a dict by quantity."""
        self.transcript.add(SubmissionStep(as_text(answer)))
        return read_submission(answer, self.problem)

    def _lease(self) -> None:
        self._held.close()
        lease = self._sandboxes.lease(self.problem.contents, self._since)
        self._sandbox = self._held.enter_context(lease)
        if self._is_closed:
            self._held.close()
            raise Stopped("the episode was closed")
        self._in_kernel = 0

    def _run(self, code: str, timeout: float) -> tuple[Cell, str]:
        while True:
            try:
                self._restore_kernel()
                cell = self._sandbox.run(code, timeout)
                # A cell's clock may read a little under its deadline, which would leave a scrap.
                if cell.timed_out:
                    cell = replace(cell, seconds=max(cell.seconds, timeout))
                return cell, self._read_answer_file()
            except SandboxEvicted:
                if self._history:
                    self.transcript.add(ResumeStep())
                self._lease()

    def _restore_kernel(self) -> None:
        for step in self._history[self._in_kernel :]:
            cell = step.cell
            # A cell that ended in time must do so again, even on a slower machine.
            timeout = cell.seconds if cell.timed_out else 3 * self.rules.cell_timeout
            try:
                self._sandbox.run(cell.code, timeout)
            except SandboxKilled as death:
                raise SandboxFault(f"The saved cells could not be run again: {death}") from None
            self._in_kernel += 1

    def _read_answer_file(self) -> str:
        if not self.problem.is_named:
            return ""
        content = self._sandbox.read(ANSWER_FILE, MAX_ANSWER_BYTES) or b""
        return content.decode(errors="surrogateescape")


def agent_opening(problem: Problem, rules: SandboxRules) -> PromptStep:
    """The first step of an episode that someone else's loop drives."""
    prompt = sandbox_prompt(problem, inline_tables=rules.inline_tables)
    return PromptStep(prompt.words, bool(prompt.tables), rules.tool_description(own_loop=False))


def out_of_time(limit: float) -> Unanswered:
    return Unanswered("time_limit", f"it reached the time limit of {limit:g} s")


def out_of_turns(limit: int) -> Unanswered:
    return Unanswered("turn_limit", f"it reached the turn limit of {limit}")


def read_submission(answer: object, problem: Problem) -> Answer:
    """Raises NoAnswer where it states none."""
    if isinstance(answer, str):
        return read_reply(answer, problem.quantities, test=problem.test)
    return read_value(answer, problem.quantities)


def as_text(answer: object) -> str:
    """A submission for the transcript, as a reply that states the same."""
    if isinstance(answer, str):
        return answer[-MAX_ANSWER_BYTES:]
    try:
        written = json.dumps(answer, default=lambda array: array.tolist())
    except (AttributeError, TypeError, ValueError, RecursionError):
        return f"[A {type(answer).__name__}, which is no answer.]"
    return f"Answer: {written}"[:MAX_ANSWER_BYTES]


def outcome_of(work: Callable[[], Answer], problem: Problem, transcript: Transcript) -> Outcome:
    """Do a solver's work, and say how it ended."""
    try:
        return Outcome("answered", "answered", work())
    except Exception as failure:
        return failed(failure, problem, transcript)


def failed(failure: Exception, problem: Problem, transcript: Transcript) -> Outcome:
    """The end of an attempt that raised. If that was its own doing, answer.json still counts."""
    outcome = _blame(failure, has_replied=bool(transcript.replies))
    if outcome.status not in SCORED or not (written := transcript.answer_file):
        return outcome
    try:
        answer = read_file(written.encode(errors="surrogateescape"), problem.quantities)
    except NoAnswer as flaw:
        return replace(outcome, reason=f"{outcome.reason}; {ANSWER_FILE}: {flaw}")
    if outcome.cause == "unreadable":
        return Outcome("answered", "answered", answer, f"from {ANSWER_FILE}")
    reason = f"from {ANSWER_FILE}, after {outcome.reason}"
    return replace(outcome, status="answered", answer=answer, reason=reason)


def _blame(failure: Exception, *, has_replied: bool) -> Outcome:
    """Only a failure that is known to be the solver's own doing is ever scored."""
    reason = str(failure)
    match failure:
        case Unanswered():
            return Outcome("no_answer", failure.cause, reason=reason, traceback=failure.trace)
        case NoAnswer():
            return Outcome("no_answer", "unreadable", reason=reason)
        case SandboxKilled():
            return Outcome("no_answer", "sandbox_killed", reason=reason)
        case ContextOverflow() if not has_replied:
            return Outcome("too_long", "too_long", reason=reason)
        case ContextOverflow() if not isinstance(failure, SilentCut):
            return Outcome("no_answer", "context_full", reason=f"it filled its context: {reason}")
        case ProviderError():
            return Outcome("error", "server_fault", reason=reason, fatal=isinstance(failure, Fatal))
        case SandboxFault():
            return Outcome("error", "sandbox_fault", reason=reason)
        case Stopped():
            return Outcome("error", "stopped", reason=reason)
        case InfrastructureError():
            return Outcome("error", "machine_fault", reason=reason)
        case _:
            trace = "".join(traceback.format_exception(failure))
            reason = f"{type(failure).__name__}: {reason}"
            return Outcome("error", "harness_fault", reason=reason, traceback=trace)
