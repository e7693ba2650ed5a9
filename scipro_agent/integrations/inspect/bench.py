"""What our solvers work with in one sample: Inspect's model, and a sandbox that it can watch."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from inspect_ai.model import ChatMessageAssistant, execute_tools, get_model
from inspect_ai.solver import TaskState
from inspect_ai.tool import ToolCall, ToolDef, ToolResult

from scipro_agent.integrations.inspect import messages
from scipro_agent.integrations.inspect.relay import Relay, off_loop
from scipro_agent.providers import tool
from scipro_agent.providers.images import within_limits
from scipro_agent.providers.protocol import Conversation, Meter, Model, Reply
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.sandboxes.protocol import Cell, Sandbox, SandboxFault, SandboxKilled
from scipro_agent.solvers.resources import Asker, Resources


class InspectBench(Resources):
    def __init__(self, state: TaskState, relay: Relay, pool: Pool | None) -> None:
        super().__init__()
        self._state, self._relay, self._shared_pool = state, relay, pool
        self._calls_to_run: Iterator[str] = iter(())

    def caller(self, model: Model) -> Asker:
        return self

    def ask(self, conversation: Conversation, meter: Meter) -> tuple[Reply, float]:
        reply, seconds = self._relay.wait_for(partial(self._generate, conversation))
        self._calls_to_run = (call.id for call in reply.calls if not call.fault)
        return reply, seconds

    @contextmanager
    def sandbox(self, files: Mapping[str, bytes]) -> Iterator[Sandbox]:
        assert self._shared_pool
        with self._shared_pool.lease(files) as sandbox:
            yield _WatchedSandbox(sandbox, self)

    def run_call(self, sandbox: Sandbox, code: str, timeout: float) -> Cell:
        """The tool loop runs a reply's well-formed calls in order, so this is the next of them."""
        call = ToolCall(next(self._calls_to_run), tool.NAME, {"code": code})
        return self._relay.wait_for(partial(_execute, call, sandbox, timeout))

    async def _generate(self, conversation: Conversation) -> tuple[Reply, float]:
        """The history is the sample's messages, so each provider gets back its own reasoning."""
        state, description = self._state, conversation.tool_description
        if len(conversation.messages) > 1:
            told = messages.tool_messages(within_limits(conversation), state.output.message)
            state.messages.extend(told)
        tools = [messages.tool_info(description)] if description else []
        with messages.overflow_told_apart():
            state.output = await get_model().generate(state.messages, tools)
        reply = messages.reply_in(state.output)
        state.messages.append(state.output.message)
        messages.refuse_if_prompt_cut(str(state.model), conversation, reply)
        return reply, state.output.time or 0.0


@dataclass(frozen=True)
class _WatchedSandbox:
    sandbox: Sandbox
    bench: InspectBench

    def run(self, code: str, timeout: float) -> Cell:
        return self.bench.run_call(self.sandbox, code, timeout)


async def _execute(call: ToolCall, sandbox: Sandbox, timeout: float) -> Cell:
    """Through Inspect's own executor, so that its viewer shows the cell and its approvers rule."""
    ended: Cell | Exception | None = None

    async def python(code: str) -> ToolResult:
        nonlocal ended
        try:
            ended = await off_loop(partial(sandbox.run, code, timeout))
        except (SandboxKilled, SandboxFault) as failure:
            ended = failure
            return str(failure)
        return messages.content(ended.output, ended.images)

    info = messages.tool_info("Run a cell.")
    definition = ToolDef(python, info.name, info.description, info.parameters)
    request = ChatMessageAssistant(content="", tool_calls=[call])
    (result, *_), _ = await execute_tools([request], [definition], max_output=0)
    if isinstance(ended, Exception):
        raise ended
    return ended or Cell(call.arguments["code"], messages.refusal_in(result), "raised", 0.0)
