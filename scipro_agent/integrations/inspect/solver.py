"""Our loop as a solver of Inspect's, which asks Inspect's model and shows each cell in its log."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

import anyio
from inspect_ai.model import ChatMessageAssistant, execute_tools, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolCall, ToolDef, ToolResult
from inspect_ai.util import LimitExceededError

from scipro_agent.episode import Episode, Sandboxes, failed
from scipro_agent.errors import InfrastructureError
from scipro_agent.integrations.inspect import messages
from scipro_agent.providers import protocol, tool
from scipro_agent.providers.errors import Transient
from scipro_agent.providers.retry import MOST_BILLED_TRIES
from scipro_agent.sandboxes.protocol import Cell, SandboxKilled
from scipro_agent.scoring.answers import NoAnswer
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers.model import ModelLoop, ModelSolver
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import CellStep, Outcome, ReplyStep, Transcript

T = TypeVar("T")

ENDING = "scipro_agent/ending"
"""The key in a sample's store under which the scorer finds how the attempt ended."""
# Inspect's clocks are not among them: they also run while a sample waits for a core or a retry.
_MODELS_OWN_LIMITS = ("token", "message", "turn", "cost")


class Attempts:
    """The problems and what solves them. Not a dataclass, which Inspect would copy into its log."""

    def __init__(
        self, ours: ModelSolver, problems: Mapping[str, Problem], sandboxes: Sandboxes | None
    ) -> None:
        self._solver, self._problems, self._sandboxes = ours, problems, sandboxes
        self._models_whose_calls_ran: set[str] = set()

    async def make(self, state: TaskState) -> None:
        problem, transcript = self._problems[state.metadata["problem"]], Transcript()
        try:
            outcome = Outcome("answered", "answered", await self._solve(state, problem, transcript))
        except (InfrastructureError, NoAnswer, SandboxKilled) as failure:
            outcome = failed(failure, problem, transcript)
        except LimitExceededError as limit:
            if limit.type in _MODELS_OWN_LIMITS:
                reached = NoAnswer(f"it reached Inspect's {limit.type} limit")
                _keep(state, failed(reached, problem, transcript))
            raise
        if outcome.status == "error":
            raise InfrastructureError(outcome.reason)
        _keep(state, outcome)

    async def _solve(self, state: TaskState, problem: Problem, transcript: Transcript) -> Answer:
        model, rules, episode = str(state.model), self._solver.rules, None
        any_call_ran = partial(self._models_whose_calls_ran.__contains__, model)
        loop = ModelLoop(self._solver, problem, transcript, any_call_ran)
        with ExitStack() as stack:
            if rules and self._sandboxes:
                episode = stack.push(Episode(problem, rules, self._sandboxes, transcript))
                await _on_thread(episode.__enter__)
            while True:
                while episode and (call := loop.next_call()):
                    await _execute(call, episode)
                    self._models_whose_calls_ran.add(model)
                if (answer := loop.end_turn(episode)) is not None:
                    return answer
                transcript.add(await _ask(state, loop.conversation()))


@solver
def scipro_solver(attempts: Attempts) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        await attempts.make(state)
        return state

    return solve


def _keep(state: TaskState, outcome: Outcome) -> None:
    # As text, since a log would turn NaN into null.
    written = None if outcome.answer is None else json.dumps(outcome.answer)
    state.store.set(ENDING, {"status": outcome.status, "reason": outcome.reason, "answer": written})


async def _ask(state: TaskState, conversation: protocol.Conversation) -> ReplyStep:
    """The history is the sample's messages, so each provider gets back its own reasoning."""
    if len(conversation.messages) > 1:
        state.messages.extend(messages.since_last_reply(conversation, state.output.message))
    description, model = conversation.tool_description, get_model()
    tools = [messages.tool_info(description)] if description else []
    tries = 1
    while True:
        with messages.overflow_told_apart():
            state.output = await model.generate(state.messages, tools)
        try:
            reply = messages.reply_in(state.output, messages.as_ours(model), conversation)
        except Transient:
            if (tries := tries + 1) > MOST_BILLED_TRIES:
                raise
        else:
            # Servers refuse a history with a blank turn in it.
            is_blank = not (reply.text.strip() or reply.calls)
            said = state.output.message
            state.messages.append(ChatMessageAssistant(content="(no reply)") if is_blank else said)
            return ReplyStep(reply, state.output.time or 0.0)


async def _execute(call: protocol.ToolCall, episode: Episode) -> None:
    """Through Inspect's own executor, so that its viewer shows the cell and its approvers rule."""
    ended: Cell | Exception | None = None

    async def run_python(code: str) -> ToolResult:
        nonlocal ended
        try:
            ended = await _on_thread(partial(episode.run_cell, code))
        except (InfrastructureError, NoAnswer, SandboxKilled) as failure:
            ended = failure
            return str(failure)
        return messages.content(ended.output, ended.images)

    info = messages.tool_info("Run a cell.")
    definition = ToolDef(run_python, info.name, info.description, info.parameters)
    asked = ToolCall(call.id, tool.NAME, {"code": call.code})
    request = ChatMessageAssistant(content="", tool_calls=[asked])
    (result, *_), _ = await execute_tools([request], [definition], max_output=0)
    if isinstance(ended, Exception):
        raise ended
    if ended is None:
        episode.transcript.add(
            CellStep(Cell(call.code, messages.refusal_in(result), "raised", 0.0))
        )


async def _on_thread(blocking: Callable[[], T]) -> T:
    """With a limiter of its own, since the shared one has 40 threads and Inspect needs them."""
    limiter = anyio.CapacityLimiter(1)
    return await anyio.to_thread.run_sync(blocking, abandon_on_cancel=True, limiter=limiter)
