"""What a run would do and cost. Nothing is sent, and nothing is written."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev

from scipro_agent.providers.prices import Price, context_window, expected_usage
from scipro_agent.providers.protocol import Usage
from scipro_agent.providers.tokens import estimate_tokens
from scipro_agent.runs.budget import LONG_REPLY
from scipro_agent.runs.configs import SolverConfig
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.plan import already_done, check_modes, check_servers
from scipro_agent.runs.settings import Settings
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.solvers.model import ModelSolver
from scipro_agent.suites.question import Problem

LEAST_MEASURED = 3
"""Scored attempts, from which on they say more than our assumptions do."""
PICTURE_TOKENS = (500, 1600)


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
class EstimatedSpend:
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """In US dollars. None where no price is known."""

    def add(self, usage: Usage, times: float, price: Price | None, *, batch: bool) -> None:
        self.input_tokens += round(times * usage.input)
        self.output_tokens += round(times * usage.output)
        if price and self.cost is not None:
            self.cost += times * price.cost(usage, batch=batch)


@dataclass
class Estimate:
    """One solver's share of a run."""

    model: str
    mode: str
    paid: bool
    context_window: int | None = None
    to_do: int = 0
    done: int = 0
    low: EstimatedSpend = field(default_factory=EstimatedSpend)
    high: EstimatedSpend = field(default_factory=EstimatedSpend)
    will_not_fit: list[str] = field(default_factory=list)
    may_not_fit: list[str] = field(default_factory=list)
    measured_on: int = 0
    """How many of the store's attempts the range comes from. With 0, it is from assumptions."""
    is_agent: bool = False


def estimate_run(
    configs: Sequence[SolverConfig],
    problems: Iterable[Problem],
    settings: Settings,
    store: StoreReader | None,
) -> list[Estimate]:
    if store:
        check_servers(configs, store)
    done = already_done(configs, store) if store else set()
    estimators = [_Estimator(config, store, batch=settings.batch) for config in configs]
    seen: set[str] = set()
    for problem in problems:
        if problem.key not in seen:
            seen.add(problem.key)
            check_modes(configs, problem)
            for estimator in estimators:
                estimator.add(problem, done)
    return [estimator.finish() for estimator in estimators]


class _Estimator:
    def __init__(self, config: SolverConfig, store: StoreReader | None, *, batch: bool) -> None:
        self._config, solver = config, config.solver
        self._batch = batch and solver.rules is None
        self._measured = _measured(config, store) if store and config.pays else []
        self._fitting = 0
        """Attempts to do whose prompts may fit."""
        self._estimate = estimate = Estimate(config.title, solver.mode, config.pays)
        estimate.measured_on = len(self._measured)
        estimate.is_agent = config.pays and solver.model is None
        estimate.context_window = context_window(solver.model) if solver.model else None
        if config.pays and (config.price is None or (estimate.is_agent and not self._measured)):
            estimate.low.cost = estimate.high.cost = None
        self._read_per_guessed = 0.0
        if store and self._measured and isinstance(solver, ModelSolver) and not solver.rules:
            # A single request's input follows from its question, which may be of any size.
            sample = self._measured[:: -(-len(self._measured) // 8)]
            guessed = sum(
                _prompt_tokens(solver, store.problem(key.problem))[0] for key, _ in sample
            )
            self._read_per_guessed = sum(usages[0].input for _, usages in sample) / guessed

    def add(self, problem: Problem, done: set[AttemptKey]) -> None:
        config, estimate = self._config, self._estimate
        to_do = sum(key not in done for key in config.attempts(problem.key))
        estimate.to_do += to_do
        estimate.done += config.repeats - to_do
        if not (to_do and isinstance(solver := config.solver, ModelSolver)):
            self._fitting += to_do
            return
        fewest, most = _prompt_tokens(solver, problem)
        if self._read_per_guessed:
            fewest = most = round(fewest * self._read_per_guessed)
        if (window := estimate.context_window) and most > window:
            (estimate.will_not_fit if fewest > window else estimate.may_not_fit).append(problem.id)
            if fewest > window:
                return
            most = window
        self._fitting += to_do
        for spend, prompt, habit in (
            (estimate.low, fewest, TERSE),
            (estimate.high, most, THOROUGH),
        ):
            if self._read_per_guessed:
                usages = [expected_usage(solver.model, prompt, 0)]
            else:
                usages = [] if self._measured else _assumed_requests(solver, prompt, habit)
            for usage in usages:
                spend.add(usage, to_do, config.price, batch=self._batch)

    def finish(self) -> Estimate:
        """Add the measured attempts, scaled to two standard errors either side of their mean."""
        if not (self._measured and self._fitting):
            return self._estimate
        attempts = [usages for _, usages in self._measured]
        if self._read_per_guessed:
            attempts = [[Usage(0, usage.output) for usage in usages] for usages in attempts]
        price = self._config.price
        sizes = [sum(price.cost(u) if price else u.output for u in usages) for usages in attempts]
        spread = stdev(sizes) / fmean(sizes) if any(sizes) else 0.0
        factor = math.exp(2 * spread * math.sqrt(1 / len(sizes) + 1 / self._fitting))
        for spend, scale in ((self._estimate.low, 1 / factor), (self._estimate.high, factor)):
            for usage in (usage for usages in attempts for usage in usages):
                spend.add(usage, scale * self._fitting / len(attempts), price, batch=self._batch)
        return self._estimate


def _measured(config: SolverConfig, store: StoreReader) -> list[tuple[AttemptKey, list[Usage]]]:
    """The requests of the latest scored attempts by this model, in this mode and at this effort."""
    settings = config.solver.settings
    sql = """
        SELECT key FROM solvers WHERE name = ? AND mode = ?
            AND json_extract(settings, '$.effort') IS ? AND json_extract(settings, '$.label') IS ?
    """
    alike = (config.solver.name, config.solver.mode, settings.get("effort"), settings.get("label"))
    attempts: defaultdict[AttemptKey, list[Usage]] = defaultdict(list)
    for (solver,) in store.query(sql, *alike):
        scored = store.scored(solver)
        for key, usage, _ in store.requests(solver):
            if usage and key in scored:
                attempts[key].append(usage)
    return list(attempts.items())[-200:] if len(attempts) >= LEAST_MEASURED else []


def _prompt_tokens(solver: ModelSolver, problem: Problem) -> tuple[int, int]:
    first, prompt = solver.opening(problem)
    fewest, most = estimate_tokens(first.system + prompt.text + (first.tool_description or ""))
    pictures = len(problem.datasets) if solver.mode == "image" else 0
    return fewest + pictures * PICTURE_TOKENS[0], most + pictures * PICTURE_TOKENS[1]


def _assumed_requests(solver: ModelSolver, prompt: int, habit: Habit) -> list[Usage]:
    cap = solver.model.max_tokens or LONG_REPLY
    if solver.rules is None:
        return [expected_usage(solver.model, prompt, min(habit.text_reply, cap))]
    reply = min(habit.sandbox_reply, cap)
    turns = range(min(habit.turns, solver.rules.max_turns))
    sent = [prompt + turn * (reply + habit.cell_output) for turn in turns]
    return [
        expected_usage(solver.model, tokens, reply, earlier if habit.cached else 0, in_loop=True)
        for earlier, tokens in zip([0, *sent], sent, strict=False)
    ]
