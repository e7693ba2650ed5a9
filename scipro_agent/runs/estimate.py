"""What a run would do and cost. Nothing is sent, and nothing is written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from scipro_agent.providers.prices import Price, context_window
from scipro_agent.providers.protocol import Usage
from scipro_agent.providers.tokens import estimate_tokens
from scipro_agent.runs.budget import LONG_REPLY
from scipro_agent.runs.configs import SolverConfig
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.settings import Settings
from scipro_agent.runs.store.reader import StoreReader, holds_store
from scipro_agent.solvers.text import TextSolver
from scipro_agent.solvers.tool_loop import ToolLoopSolver
from scipro_agent.suites.question import Problem, Question
from scipro_agent.transcript import Transcript


@dataclass(frozen=True)
class Habit:
    """How much a model is assumed to say and run: one end of the range."""

    text_reply: int
    turns: int
    sandbox_reply: int
    cell_output: int
    cached: bool


TERSE = Habit(text_reply=500, turns=3, sandbox_reply=300, cell_output=200, cached=True)
THOROUGH = Habit(LONG_REPLY, turns=15, sandbox_reply=3000, cell_output=2000, cached=False)


@dataclass
class Spend:
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """In US dollars. None where no price is known."""


@dataclass
class Estimate:
    """One solver's share of a run."""

    model: str
    mode: str
    paid: bool
    context_window: int | None = None
    to_do: int = 0
    done: int = 0
    low: Spend = field(default_factory=Spend)
    high: Spend = field(default_factory=Spend)
    will_not_fit: list[str] = field(default_factory=list)
    may_not_fit: list[str] = field(default_factory=list)


def estimate_run(
    configs: Sequence[SolverConfig], questions: Iterable[Question], settings: Settings
) -> list[Estimate]:
    scored = _scored(configs, settings)
    estimates = {config: _blank(config) for config in configs}
    seen: set[str] = set()
    for problem in (question.problem for question in questions):
        if problem.key in seen:
            continue
        seen.add(problem.key)
        for config, estimate in estimates.items():
            to_do = sum(key not in scored for key in config.attempts(problem.key))
            estimate.to_do += to_do
            estimate.done += config.repeats - to_do
            if to_do and isinstance(solver := config.solver, TextSolver | ToolLoopSolver):
                batch = settings.batch and solver.mode == "text"
                _add(estimate, solver, problem, to_do, config.price, batch)
    return list(estimates.values())


def _scored(configs: Sequence[SolverConfig], settings: Settings) -> set[AttemptKey]:
    if not holds_store(settings.folder):
        return set()
    with StoreReader(settings.folder) as store:
        return {key for config in configs for key in store.scored(config.key)}


def _blank(config: SolverConfig) -> Estimate:
    solver = config.solver
    estimate = Estimate(solver.name, solver.mode, paid=solver.model is not None)
    if solver.model:
        estimate.context_window = context_window(solver.model)
        if config.price is None:
            estimate.low.cost = estimate.high.cost = None
    return estimate


def _add(
    estimate: Estimate,
    solver: TextSolver | ToolLoopSolver,
    problem: Problem,
    times: int,
    price: Price | None,
    batch: bool,
) -> None:
    conversation = solver.begin(problem, Transcript())
    fewest, most = estimate_tokens(
        conversation.messages[0].text + (conversation.tool_description or "")
    )
    if (window := estimate.context_window) and most > window:
        (estimate.will_not_fit if fewest > window else estimate.may_not_fit).append(problem.id)
        if fewest > window:
            return
        most = window
    for spend, prompt, habit in ((estimate.low, fewest, TERSE), (estimate.high, most, THOROUGH)):
        for usage in _requests(solver, prompt, habit):
            spend.input_tokens += times * usage.input
            spend.output_tokens += times * usage.output
            if price and spend.cost is not None:
                spend.cost += times * price.cost(usage, batch=batch)


def _requests(solver: TextSolver | ToolLoopSolver, prompt: int, habit: Habit) -> list[Usage]:
    cap = solver.model.max_tokens or LONG_REPLY
    if isinstance(solver, TextSolver):
        return [Usage(prompt, min(habit.text_reply, cap))]
    reply = min(habit.sandbox_reply, cap)
    turns = range(min(habit.turns, solver.rules.max_turns))
    sent = [prompt + turn * (reply + habit.cell_output) for turn in turns]
    return [
        Usage(tokens, reply, cache_read=earlier if habit.cached else 0)
        for earlier, tokens in zip([0, *sent], sent, strict=False)
    ]
