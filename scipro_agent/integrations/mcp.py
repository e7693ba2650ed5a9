"""`scipro-agent serve`: the questions and the sandbox as three tools of an MCP server."""

import json
import os
import secrets
import shlex
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from scipro_agent.episode import RESUMED, CellResult, SandboxRules
from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.runs.budget import Budget
from scipro_agent.runs.configs import SolverConfig, with_references
from scipro_agent.runs.execute import Runner, run_details
from scipro_agent.runs.executor import LocalExecutor, Say
from scipro_agent.runs.ledger import ERRORS_IN_A_ROW, AttemptRecorder, Ledger
from scipro_agent.runs.plan import Job, make_plan
from scipro_agent.runs.settings import Settings
from scipro_agent.runs.store.writer import Store
from scipro_agent.runs.tally import Tally
from scipro_agent.solvers.outside import OpenEpisode, OutsideSolver
from scipro_agent.solvers.protocol import with_machine
from scipro_agent.suites.question import Question
from scipro_agent.transcript import SCORED
from scipro_agent.version import VERSION

INSTRUCTIONS = (
    "Call next_question, analyse its data with run_python, and give your answer to submit_answer. "
    "Repeat until next_question says that none is left."
)
_NO_QUESTION = "You have no open question. Call next_question."
_FAULT = (
    "The sandbox failed, through no fault of yours. This question is put aside without a score. "
    "Call next_question."
)


@dataclass
class _Agent:
    """One client. Its calls take turns."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    last_call: float = field(default_factory=time.monotonic)
    recorder: AttemptRecorder | None = None
    episode: OpenEpisode | None = None
    put_back: Job | None = None
    """The question that it had open when it was taken for gone."""
    is_leaving: bool = False


class QuestionServer:
    """Hands each question to one agent at a time. Safe to share by threads."""

    def __init__(
        self, ledger: Ledger, executor: LocalExecutor, config: SolverConfig, say: Say
    ) -> None:
        assert config.solver.rules
        self.rules: SandboxRules = config.solver.rules
        self._ledger, self._executor, self._config, self._say = ledger, executor, config, say
        self._waiting = deque(job for job in ledger.plan.jobs if job.config is config)
        self._agents: dict[str, _Agent] = {}
        self._faults_in_a_row = 0
        self._lock = threading.Lock()

    def next_question(self, who: str) -> str:
        with self._turn(who) as agent:
            if agent.episode:
                return f"You have yet to answer this question.\n\n{agent.episode.prompt}"
            if self._ledger.halted.is_set() or self._faults_in_a_row >= ERRORS_IN_A_ROW:
                return "The server has stopped after a fault. No question is left."
            with self._lock:
                job = self._waiting.popleft() if self._waiting else None
            if job is None:
                return "No question is left. You are done."
            episode = self._open(agent, job)
            earlier = [f"```python\n{c.code}\n```\n{c.output}" for c in episode.transcript.cells]
            parts = [episode.prompt, "Give that answer to `submit_answer`."]
            parts += [RESUMED, *earlier] if earlier else []
            return self._ending(agent) or "\n\n".join(parts)

    def run_python(self, who: str, code: str) -> CellResult:
        with self._turn(who) as agent:
            if not (episode := agent.episode):
                return CellResult(_NO_QUESTION)
            result = episode.run_python(code)
            return CellResult(ending) if (ending := self._ending(agent)) else result

    def submit_answer(self, who: str, answer: object) -> str:
        with self._turn(who) as agent:
            if not agent.episode:
                return _NO_QUESTION
            agent.episode.submit(answer)
            return self._ending(agent, "Your answer was received. Call next_question.")

    def release(self, who: str) -> None:
        """Free an agent's sandbox, and put its question first in line."""
        if (agent := self._agents.get(who)) and (episode := agent.episode):
            agent.is_leaving = True
            episode.close()  # First, since a cell that is running holds the agent's turn.
            with agent.lock, self._lock:
                if agent.recorder and agent.episode:
                    agent.put_back, agent.episode = agent.recorder.job, None
                    self._waiting.appendleft(agent.put_back)
                agent.is_leaving = False

    def release_idle(self, seconds: float) -> None:
        for who, agent in self._agents.copy().items():
            if not agent.lock.locked() and time.monotonic() - agent.last_call > seconds:
                self.release(who)

    @contextmanager
    def _turn(self, who: str) -> Iterator[_Agent]:
        with self._lock:
            agent = self._agents.setdefault(who, _Agent())
        with agent.lock:
            with self._lock:
                job, agent.put_back = agent.put_back, None
                if job and (is_back := job in self._waiting):
                    self._waiting.remove(job)
            if job and is_back:
                self._open(agent, job)
            try:
                yield agent
            finally:
                agent.last_call = time.monotonic()

    def _open(self, agent: _Agent, job: Job) -> OpenEpisode:
        agent.recorder = AttemptRecorder(self._ledger, job)
        problem = self._ledger.store.problem(job.key.problem)
        sandboxes = self._executor.resources.sandboxes(self.rules)
        agent.episode = OpenEpisode(problem, self.rules, sandboxes, agent.recorder.transcript)
        return agent.episode

    def _ending(self, agent: _Agent, if_scored: str = "") -> str:
        """Save the agent's attempt if it has ended, and say so in words that hold no score."""
        if not (agent.episode and agent.recorder and (outcome := agent.episode.outcome)):
            return ""
        if outcome.status not in SCORED and agent.is_leaving:
            return _FAULT
        agent.episode = None
        agent.recorder.end(with_machine(outcome, self._config.solver, self._executor.resources))
        self._faults_in_a_row = 0 if outcome.status in SCORED else self._faults_in_a_row + 1
        if outcome.status not in SCORED:
            self._say(f"An attempt went unscored: {outcome.reason}")
            return _FAULT
        return if_scored or f"This question has ended: {outcome.reason}. Call next_question."


@contextmanager
def open_server(
    name: str, rules: SandboxRules, questions: Iterable[Question], settings: Settings, say: Say
) -> Iterator[QuestionServer]:
    config = SolverConfig(OutsideSolver(f"mcp/{name}", rules), settings.repeats)
    with Store(settings.folder) as store:
        plan = make_plan(questions, with_references([config], wanted=settings.baselines), store)
        with closing(LocalExecutor([config.solver], settings, say)) as executor:
            run = store.add_run(run_details(settings, plan) | executor.details)
            ledger = Ledger(store, run, plan, Tally(plan, Budget(plan, store, None)))
            say(f"{sum(job.config is config for job in plan.jobs):,} attempts to hand out.")
            references = [job for job in plan.jobs if job.config is not config]
            runner = Runner(executor, ledger)
            runner.start(references)
            try:
                yield QuestionServer(ledger, executor, config, say)
            finally:
                ledger.halt("the server was stopped")
                runner.abandon()
                ledger.reveal_answered()


def _tools(server: Callable[[], QuestionServer], rules: SandboxRules) -> MCPServer[Any]:
    tools: MCPServer[Any] = MCPServer(
        "scipro-agent", instructions=INSTRUCTIONS, version=VERSION, log_level="WARNING"
    )

    async def call(
        method: Callable[..., Any], context: Context[Any, Any], *arguments: object
    ) -> Any:
        def work() -> Any:
            try:
                return method(server(), _who(context.headers or {}), *arguments)
            except (InfrastructureError, UsageError) as fault:
                print(f"Error: {fault}", file=sys.stderr)
                return "The server has a fault, and has told its user. Stop here."

        # With a limiter of its own, since the shared one would serve only 40 agents at a time.
        limiter = anyio.CapacityLimiter(1)
        return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=limiter)

    @tools.tool(description=f"Get the next question. {INSTRUCTIONS}", structured_output=False)
    async def next_question(context: Context[Any, Any]) -> str:
        return str(await call(QuestionServer.next_question, context))

    @tools.tool(description=rules.tool_description(own_loop=False), structured_output=False)
    async def run_python(code: str, context: Context[Any, Any]) -> list[str | Image]:
        result = await call(QuestionServer.run_python, context, code)
        plots = [Image(data=png, format="png") for png in getattr(result, "images", ())]
        return [str(result), *plots]

    @tools.tool(structured_output=False)
    async def submit_answer(
        answer: str | float | list[Any] | dict[str, Any], context: Context[Any, Any]
    ) -> str:
        """Give the final answer to the open question, in the form that it asks for. It is final."""
        return str(await call(QuestionServer.submit_answer, context, answer))

    return tools


def serve_stdio(opening: Callable[[], QuestionServer], rules: SandboxRules) -> None:
    """The questions are drawn meanwhile, since clients give a server only seconds to answer."""
    _tools(opening, rules).run("stdio")


_AGENT_HEADER = "x-scipro-agent"


def _who(headers: Any) -> str:
    """The newest protocol has no sessions, so each agent's own URL tells it apart."""
    return f"{headers.get(_AGENT_HEADER, '')} {headers.get('mcp-session-id', '')}"


def serve_http(
    server: QuestionServer, port: int, idle: float, announce: Callable[[str], None]
) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(f"Cannot listen on port {port}: {error.strerror}.") from None
    token = secrets.token_urlsafe(24)
    app = _tools(lambda: server, server.rules).streamable_http_app(session_idle_timeout=None)

    def watch() -> None:
        while True:
            time.sleep(min(idle, 5))
            server.release_idle(idle)

    threading.Thread(target=watch, daemon=True).start()
    announce(f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/1")
    guarded = partial(_guarded, app, token, server)
    config = uvicorn.Config(
        guarded, log_level="critical", interface="asgi3", timeout_graceful_shutdown=1
    )
    uvicorn.Server(config).run([listener])


async def _guarded(
    app: ASGIApp, token: str, server: QuestionServer, scope: Scope, receive: Receive, send: Send
) -> None:
    """Only /TOKEN/AGENT reaches the tools."""
    if scope["type"] != "http":
        await app(scope, receive, send)
        return
    given, _, agent = scope["raw_path"].lstrip(b"/").partition(b"/")
    if not secrets.compare_digest(given, token.encode()):
        await PlainTextResponse("Not found.", 404)(scope, receive, send)
        return
    headers = dict(scope["headers"]) | {_AGENT_HEADER.encode(): agent.rstrip(b"/")}
    routed = {"path": "/mcp", "raw_path": b"/mcp", "headers": list(headers.items())}
    await app({**scope, **routed}, receive, send)
    # A client with a session holds a stream open, whose end says that it has left or died.
    if scope["method"] in ("GET", "DELETE") and b"mcp-session-id" in headers:
        who = _who({name.decode(): value.decode("latin-1") for name, value in headers.items()})
        await anyio.to_thread.run_sync(server.release, who)


def client_configuration(arguments: Sequence[str], url: str | None, rules: SandboxRules) -> str:
    """What three clients need, for a server at `url` or one that they start with `arguments`."""
    # A client passes almost none of its environment on to a server that it starts.
    needed = ("SCIPRO_BASE", "SCIPRO_CACHE", "DOCKER_", "XDG_")
    env = {name: value for name, value in os.environ.items() if name.startswith(needed)}
    started = {"command": sys.executable, "args": ["-m", "scipro_agent", *arguments], "env": env}
    server: dict[str, Any] = {"url": url} if url else started
    # A resumed question's cells run again before its next one.
    seconds = int(rules.time_limit + rules.cell_timeout + 600)
    claude = {"mcpServers": {"scipro": {"type": "http" if url else "stdio", **server}}}
    codex = [f"{key} = {json.dumps(value)}" for key, value in server.items() if key != "env"]
    codex += [f"env.{name} = {json.dumps(value)}" for name, value in env.items() if not url]
    kind = "MCPServerStreamableHttp" if url else "MCPServerStdio"
    return f"""\
# Claude Code. Save this as scipro.json:
{json.dumps(claude)}
# and run:
MCP_TOOL_TIMEOUT={seconds * 1000} claude -p {shlex.quote(INSTRUCTIONS)} \\
  --mcp-config scipro.json --strict-mcp-config --tools "" --allowedTools 'mcp__scipro__*'

# Codex. Add this to its config.toml:
[features]
shell_tool = false
view_image = false

[mcp_servers.scipro]
{chr(10).join(codex)}
required = true
default_tools_approval_mode = "approve"
tool_timeout_sec = {seconds}

# The OpenAI Agents SDK:
from agents import Agent, Runner
from agents.mcp import {kind}

async def take_the_test(model):
    params = {server!r}
    async with {kind}(params, client_session_timeout_seconds={seconds}) as server:
        agent = Agent(name="solver", model=model, mcp_servers=[server])
        await Runner.run(agent, {INSTRUCTIONS!r}, max_turns=100_000)
"""
