"""A user's own scaffold: a function that runs on the host and drives an episode."""

import asyncio
import hashlib
import inspect
import json
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from scipro_agent.episode import (
    CellResult,
    Episode,
    SandboxRules,
    Unanswered,
    agent_opening,
    out_of_turns,
)
from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.providers.catalog import name_models
from scipro_agent.providers.errors import ContextOverflow, Fatal, SilentCut
from scipro_agent.providers.protocol import Conversation, Message, Model, Part, Reply, ToolResult
from scipro_agent.sandboxes.protocol import SandboxKilled
from scipro_agent.scoring.answers import NoAnswer
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers import invoke
from scipro_agent.solvers.model import model_settings
from scipro_agent.solvers.programs import read_source
from scipro_agent.solvers.protocol import Context
from scipro_agent.transcript import Mode, ReplyStep, ResumeStep

Messages = str | Sequence[str | Mapping[str, Any]]


@dataclass(frozen=True)
class ModelReply:
    """What `episode.ask` returns. Its `str()` is the text."""

    text: str
    reasoning: str
    stop: str
    """"finished", "token_limit", "context_full" or "refusal"."""

    def __str__(self) -> str:
        return self.text


class AgentEpisode:
    """What an agent's `solve(episode)` is given. Calls from several threads take turns."""

    def __init__(self, solver: "AgentSolver", episode: Episode, context: Context) -> None:
        self.prompt = episode.prompt
        """The question, with the names and layout of its files."""
        self.tool_description = solver.rules.tool_description(own_loop=False)
        """The kernel's packages and limits, in words for a model."""
        self._solver, self._episode, self._context = solver, episode, context
        self._saved = {s.digest: s for s in context.transcript.steps if isinstance(s, ReplyStep)}
        self._asked: Counter[str] = Counter()
        self._servers: dict[str | None, str] = {}
        self._lock = threading.Lock()
        self._ending: Exception | None = None

    def run_python(self, code: str) -> CellResult:
        """Run a cell in the sandbox's kernel. The result's `str()` is its output."""
        if not isinstance(code, str):
            raise TypeError(f"run_python takes the code as a string, not a {type(code).__name__}")
        with self._step(self._episode.cells_run):
            return self._episode.run_python(code)

    def ask(self, spec: str, messages: Messages, *, base_url: str | None = None) -> ModelReply:
        """Ask a model, such as "openai/NAME", with the run's retries, bill and cap.

        `messages` is a prompt, or a list of {"role": …, "content": …}. A content is a string, or
        a list of strings and PNG bytes.
        """
        conversation = _conversation(messages)
        with self._step(self._asked.total()):
            model = self._model(spec, base_url)
            request = hashlib.sha256(repr((spec, base_url, conversation)).encode()).hexdigest()[:16]
            # The second of two like requests is a second sample, and has a reply of its own.
            digest = f"{request}-{self._asked[request]}"
            self._asked[request] += 1
            if (step := self._saved.get(digest)) is None:
                self._context.recorder.bill_to(model)
                caller = self._context.resources.caller(model)
                reply, seconds = caller.ask(conversation, self._context.recorder)
                step = ReplyStep(reply, seconds, spec, _last_words(conversation), digest)
                self._context.transcript.add(step)
        return ModelReply(step.reply.text, step.reply.reasoning, step.reply.stop)

    def _model(self, spec: str, base_url: str | None) -> Model:
        flags = self._solver.flags
        url, prefix = base_url or flags.base_url, spec.partition("/")[0]
        if url and self._servers.setdefault(url, prefix) != prefix:
            raise UsageError(
                f"--base-url serves {self._servers[url]}/ models, and a key goes to its own "
                f"provider only. Give ask({spec!r}, …) a base_url of its own."
            )
        (model,) = name_models(
            [spec],
            base_url=url,
            effort=flags.effort,
            max_tokens=flags.max_tokens,
            extra=flags.extra,
            key_variable=flags.key_variable if url == flags.base_url else None,
        )
        return model

    @contextmanager
    def _step(self, done: int) -> Iterator[None]:
        """A fault is remembered, since an agent that catches it would go on to a guess."""
        with self._lock:
            if self._ending:
                raise self._ending
            if done >= self._solver.rules.max_turns:
                raise out_of_turns(self._solver.rules.max_turns)
            try:
                yield
            except UsageError as error:
                self._ending = Fatal(str(error))
                raise self._ending from None
            except Exception as error:
                overflow = isinstance(error, ContextOverflow) and not isinstance(error, SilentCut)
                if not (overflow or isinstance(error, NoAnswer)):
                    self._ending = error
                raise


@dataclass(frozen=True)
class Agent:
    """A scaffold of your own, to pass to `run` in place of a model.

    `function(episode)` returns the answer. Attempts are kept under `name` and the function's own
    source, so give another name after a change to anything that it calls.
    """

    function: Callable[[AgentEpisode], object]
    name: str | None = None


@dataclass(frozen=True)
class AgentSolver:
    name: str
    function: Callable[[AgentEpisode], object]
    digest: str
    rules: SandboxRules
    flags: Model
    """The run's model flags, which hold for every `ask`."""
    mode: Mode = "sandbox"
    model: None = None

    @property
    def settings(self) -> dict[str, Any]:
        return model_settings(self.flags) | self.rules.model_settings() | {"source": self.digest}

    def solve(self, context: Context) -> Answer:
        problem, transcript = context.problem, context.transcript
        transcript.begin(agent_opening(problem, self.rules))
        if len(transcript.steps) > 1:
            transcript.add(ResumeStep())
        with context.episode(self.rules) as episode:
            given = AgentEpisode(self, episode, context)
            try:
                answer = self.function(given)
                if inspect.iscoroutine(answer):
                    answer = asyncio.run(answer)
            except (Exception, SystemExit) as error:
                raise given._ending or _blamed(error) from None
            if given._ending:
                raise given._ending
            return episode.submit(str(answer) if _is_words(answer) else answer)


def agent_solver(agent: str | Agent, rules: SandboxRules, flags: Model) -> AgentSolver:
    """The solver for `agent/PATH.py`, which is run to find its `solve`, or for an `Agent`."""
    if isinstance(agent, str):
        name, (function, source) = agent, _load(agent)
    else:
        function = agent.function
        if not callable(function):
            raise UsageError(f"Agent takes a function solve(episode), not {function!r}.")
        inner = getattr(function, "func", function)
        name = f"agent/{agent.name or getattr(inner, '__name__', type(inner).__name__)}"
        source = _source_of(function)
    digest = hashlib.sha256(source).hexdigest()[:16]
    return AgentSolver(name, function, digest, rules, replace(flags, spec=name))


def _load(spec: str) -> tuple[Callable[[AgentEpisode], object], bytes]:
    path, source = read_source(spec)
    module = ModuleType(f"scipro_user_agent_{hashlib.sha256(source).hexdigest()[:8]}")
    module.__file__ = str(path)
    # As `python PATH.py` would have it: its neighbours import, and its dataclasses find it.
    sys.path.append(str(path.resolve().parent))
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UsageError(f"Cannot load {path}: {type(error).__name__}: {error}") from None
    if not callable(function := getattr(module, "solve", None)):
        raise UsageError(f"{path} must define solve(episode).")
    return function, source


def _source_of(function: Callable[..., object]) -> bytes:
    """Its text, and the plain values that a `partial` or a closure binds."""
    inner = getattr(function, "func", function)
    bound = [*getattr(function, "args", ()), *getattr(function, "keywords", {}).items()]
    if inspect.isfunction(inner):
        closed_over = inspect.getclosurevars(inner).nonlocals.items()
        bound += [item for item in closed_over if isinstance(item[1], str | int | float)]
    try:
        text = inspect.getsource(inner if inspect.isroutine(inner) else type(inner))
    except (OSError, TypeError):
        code = getattr(inner, "__code__", None)
        text = repr(code and (code.co_code, [c for c in code.co_consts if not inspect.iscode(c)]))
    return json.dumps([text, bound], default=lambda value: type(value).__name__).encode()


def _is_words(answer: object) -> bool:
    return isinstance(answer, ModelReply | CellResult)


def _blamed(error: BaseException) -> Exception:
    """An agent's own bug is its failure. A refusal by a server that it called itself is not."""
    if isinstance(error, NoAnswer | SandboxKilled | InfrastructureError):
        return error
    told = invoke.failure(error)
    if told["is_fault"]:
        return InfrastructureError(told["failed"])
    return Unanswered("raised", told["failed"], told["traceback"])


def _conversation(messages: Messages) -> Conversation:
    system: list[str] = []
    history: list[Message | Reply | ToolResult] = []
    for message in [messages] if isinstance(messages, str) else messages:
        match {"role": "user", "content": message} if isinstance(message, str) else message:
            case {"role": "system" | "developer", "content": content}:
                system.append(str(content))
            case {"role": "assistant", "content": content}:
                history.append(Reply(str(content)))
            case {"role": "user", "content": content}:
                parts = content if isinstance(content, list | tuple) else [content]
                history.append(Message(tuple(map(_part, parts))))
            case _:
                raise ValueError("a message has a role (system, user or assistant) and a content")
    if not history:
        raise ValueError("there is no message to send")
    return Conversation(history, "\n\n".join(system))


def _part(part: object) -> Part:
    if isinstance(part, Mapping):
        return str(part["text"])
    return part if isinstance(part, bytes) else str(part)


def _last_words(conversation: Conversation) -> str:
    last = conversation.messages[-1]
    parts = (last.text,) if isinstance(last, Reply) else last.parts
    return "\n".join(part if isinstance(part, str) else "[A picture.]" for part in parts)
