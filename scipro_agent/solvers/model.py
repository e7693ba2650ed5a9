"""A model in our own loop: it is asked, its calls are run, and so on until it answers."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from operator import ne
from typing import Any

from scipro_agent.episode import (
    RESUMED,
    Episode,
    SandboxRules,
    Unanswered,
    out_of_turns,
    read_submission,
)
from scipro_agent.providers.errors import Fatal, ProviderError
from scipro_agent.providers.protocol import (
    Conversation,
    Message,
    Model,
    Reply,
    ToolCall,
    ToolResult,
)
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers.protocol import Context
from scipro_agent.suites.prompts import Prompt, image_prompt, sandbox_prompt, text_prompt
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import (
    Cause,
    Mode,
    NoticeStep,
    PromptStep,
    ReplyStep,
    ResumeStep,
    Transcript,
    Turn,
    VoidStep,
    is_slip,
)

MOST_CALLS = 16
"""That are run, of one reply."""
MOST_SLIP_NOTICES = 3

LAST_TURN = "Your next reply is your last turn. Make no call in it, and give your answer."
STATE_THE_ANSWER = "Your reply arrived without any text. State your answer in the reply itself."
CALL_AGAIN = (
    "Your call to run_python did not arrive as a tool call, so nothing was run. "
    "Make the call again, or give your answer."
)
TOO_MANY_CALLS = f"Not run: a reply may make {MOST_CALLS} calls."

_CUT_SHORT: dict[str, tuple[Cause, str]] = {
    "token_limit": ("token_limit", "it reached the token limit"),
    "context_full": ("context_full", "it filled its context"),
    "refusal": ("refusal", "it refused"),
}
_WITHOUT_TEXT = ("blank", "answer_in_reasoning")


@dataclass(frozen=True)
class ModelSolver:
    model: Model
    mode: Mode
    rules: SandboxRules | None = None
    """In sandbox mode alone."""
    system: str = ""

    @property
    def name(self) -> str:
        return self.model.spec

    @property
    def settings(self) -> dict[str, Any]:
        settings = model_settings(self.model) | ({"system": self.system} if self.system else {})
        return settings | (self.rules.model_settings() if self.rules else {})

    def opening(self, problem: Problem) -> tuple[PromptStep, Prompt]:
        """An attempt's first step, and the whole prompt that it stands for."""
        if self.rules:
            prompt = sandbox_prompt(problem, inline_tables=self.rules.inline_tables)
        else:
            prompt = image_prompt(problem) if self.mode == "image" else text_prompt(problem)
        tool = self.rules.tool_description(own_loop=True) if self.rules else None
        return PromptStep(prompt.words, bool(prompt.tables), tool, self.system), prompt

    def solve(self, context: Context) -> Answer:
        problem, recorder, transcript = context.problem, context.recorder, context.transcript
        caller = context.resources.caller(self.model)
        loop = ModelLoop(self, problem, transcript, recorder.any_call_ran)
        if transcript.replies:
            transcript.add(ResumeStep())
        episode = context.episode(self.rules) if self.rules else None
        with episode or nullcontext():
            if episode:
                episode.resume()
            while True:
                while episode and (call := loop.next_call()):
                    episode.run_python(call.code)
                if (answer := loop.end_turn(episode)) is not None:
                    return answer
                transcript.add(ReplyStep(*caller.ask(loop.conversation(), recorder)))


def model_settings(model: Model) -> dict[str, Any]:
    """The part of an attempt's key that a model's flags make."""
    settings = {name: getattr(model, name) for name in ("effort", "max_tokens", "label")}
    return {k: v for k, v in (settings | {"extra": dict(model.extra)}).items() if v}


class ModelLoop:
    """What to do next in a model's attempt, and what to send it.

    All of that follows from the transcript, so an attempt resumes at any step. Whoever drives the
    loop does the asking: our own caller, a batch, or Inspect.
    """

    def __init__(
        self,
        solver: ModelSolver,
        problem: Problem,
        transcript: Transcript,
        any_call_ran: Callable[[], bool] = lambda: True,
    ) -> None:
        self._solver, self._problem, self._transcript = solver, problem, transcript
        self._rules, self._any_call_ran = solver.rules, any_call_ran
        first, self._prompt = solver.opening(problem)
        transcript.begin(first)

    @cached_property
    def _question(self) -> Message:
        if self._solver.mode != "image":
            return Message((self._prompt.text,))
        from scipro_agent.solvers.pictures import pictures

        return Message((self._prompt.text, *pictures(self._problem)))

    def conversation(self) -> Conversation:
        messages: list[Message | Reply | ToolResult] = [self._question]
        for turn in self._transcript.turns:
            assert turn.reply
            messages += [turn.reply, *self._answers_to(turn)]
        return Conversation(messages, self._solver.system, self._transcript.tool_description)

    def next_call(self) -> ToolCall | None:
        """The first call of the last reply that is still to be run."""
        turns = self._transcript.turns
        if not (self._rules and 0 < len(turns) < self._rules.max_turns):
            return None
        return next(iter(_runnable(turns[-1])[len(turns[-1].cells) :]), None)

    def end_turn(self, episode: Episode | None) -> Answer | None:
        """The answer, or None if the model is to be asked. Raises if the attempt ends with none."""
        if not (replies := self._transcript.replies):
            return None
        reply = replies[-1]
        if reply.stop in _CUT_SHORT:
            cause, reason = _CUT_SHORT[reply.stop]
            raise Unanswered(cause, f"{reason} ({reply.detail})" if reply.detail else reason)
        if reply.slip in _WITHOUT_TEXT:
            if len(replies) > 1 and replies[-2].slip in _WITHOUT_TEXT:
                raise Unanswered("slips", "its reply had no text, even when it was asked again")
            self._tell(STATE_THE_ANSWER)
        elif episode and is_slip(reply):
            self._check_slips(replies)
            if not reply.calls:
                self._tell(CALL_AGAIN)
        elif not episode and reply.stop == "paused":
            raise self._void(ProviderError("the provider paused the reply and did not finish it"))
        elif not episode or reply.stop == "finished":
            return read_submission(reply.text, self._problem)
        if episode:
            self._check_limits(episode, episode.rules.max_turns - len(replies))
        return None

    def _check_limits(self, episode: Episode, turns_left: int) -> None:
        if turns_left <= 0:
            raise out_of_turns(episode.rules.max_turns)
        episode.time_left()
        since_told = takewhile(partial(ne, NoticeStep(RESUMED)), reversed(self._transcript.steps))
        if ResumeStep() in since_told and episode.cells_run:
            self._tell(RESUMED)
        if turns_left == 1:
            self._tell(LAST_TURN)

    def _check_slips(self, replies: list[Reply]) -> None:
        assert self._rules
        in_a_row = list(takewhile(is_slip, reversed(replies)))
        is_last = len(replies) >= self._rules.max_turns > 1
        if len(in_a_row) <= MOST_SLIP_NOTICES and not (is_last and in_a_row == replies[::-1]):
            return
        if not any(reply.calls for reply in replies) and not self._any_call_ran():
            raise self._void(
                Fatal(
                    f"{self._solver.name} writes tool calls, and its server has parsed none of "
                    "them. Start the server with the model's tool parser: for vLLM, "
                    "--enable-auto-tool-choice --tool-call-parser NAME; for llama.cpp, --jinja."
                )
            )
        raise Unanswered("slips", f"{len(in_a_row)} replies in a row held no call that could run")

    def _void(self, fault: ProviderError) -> ProviderError:
        """The server spoilt replies that are already saved, so the next try starts afresh."""
        self._transcript.add(VoidStep(str(fault)))
        return fault

    def _tell(self, notice: str) -> None:
        if notice not in self._transcript.turns[-1].notice:
            self._transcript.add(NoticeStep(notice))

    def _answers_to(self, turn: Turn) -> list[ToolResult | Message]:
        assert turn.reply
        shows_plots = self._rules and self._rules.images
        ran = dict(zip((call.id for call in _runnable(turn)), turn.cells, strict=False))
        results = []
        for call in turn.reply.calls:
            cell = ran.get(call.id)
            text = cell.output if cell else call.fault or TOO_MANY_CALLS
            # With the last result, since some servers take no user's message after a tool's.
            if turn.notice and call is turn.reply.calls[-1]:
                text = f"{text}\n\n{turn.notice}"
            plots = cell.images if cell and shows_plots else ()
            results.append(ToolResult(call.id, (text, *plots)))
        return [*results] if results or not turn.notice else [Message((turn.notice,))]


def _runnable(turn: Turn) -> list[ToolCall]:
    if turn.reply is None or turn.reply.stop in _CUT_SHORT:
        return []
    return [call for call in turn.reply.calls if not call.fault][:MOST_CALLS]
