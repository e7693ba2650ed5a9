"""From the models that a user names to the solvers of a run."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipro_agent.errors import UsageError
from scipro_agent.providers.catalog import name_models
from scipro_agent.providers.prices import Price, price_of
from scipro_agent.providers.protocol import Model
from scipro_agent.runs.keys import AttemptKey, solver_key
from scipro_agent.runs.settings import Settings
from scipro_agent.solvers import programs
from scipro_agent.solvers.fingerprint import fingerprint
from scipro_agent.solvers.invoke import Solve
from scipro_agent.solvers.on_host import BaselineSolver, FunctionSolver
from scipro_agent.solvers.protocol import Solver
from scipro_agent.solvers.script import ScriptSolver
from scipro_agent.solvers.text import TextSolver
from scipro_agent.solvers.tool_loop import ToolLoopSolver

Spec = str | Solve
DEFAULT = "baseline/classic"
REFERENCES = ("baseline/classic", "baseline/guess")


@dataclass(frozen=True, eq=False)
class SolverConfig:
    """A solver as one run enters it."""

    solver: Solver
    key: str
    repeats: int
    price: Price | None

    def attempts(self, problem: str) -> list[AttemptKey]:
        return [AttemptKey(self.key, problem, repeat) for repeat in range(self.repeats)]


def build_solvers(specs: Sequence[Spec], settings: Settings) -> list[SolverConfig]:
    """Each model's modes come side by side, and the reference baselines last."""
    named = list(dict.fromkeys(specs)) or [DEFAULT]
    models = name_models(
        [spec for spec in named if isinstance(spec, str) and not _is_program(spec)],
        base_url=settings.base_url,
        effort=settings.effort,
        max_tokens=settings.max_tokens,
        extra=settings.extra,
    )
    solvers = [solver for model in models for solver in _model_solvers(model, settings)]
    solvers += [_program(s, settings) for s in named if isinstance(s, str) and _is_program(s)]
    solvers += [_function(spec) for spec in named if not isinstance(spec, str)]
    if settings.baselines:
        solvers += [BaselineSolver(programs.baseline(s)) for s in REFERENCES if s not in named]
    prices = _prices(models, settings)
    configs = [_enter(solver, settings, prices) for solver in solvers]
    return list({config.key: config for config in configs}.values())


def _is_program(spec: str) -> bool:
    return spec.startswith(("baseline/", "script/"))


def _model_solvers(model: Model, settings: Settings) -> list[Solver]:
    both: list[Solver] = [TextSolver(model), ToolLoopSolver(model, settings.rules)]
    return [solver for solver in both if settings.mode in (solver.mode, "both")]


def _program(spec: str, settings: Settings) -> Solver:
    program = programs.baseline(spec) if spec.startswith("baseline/") else programs.script(spec)
    if settings.mode != "text":
        return ScriptSolver(program, settings.rules)
    if program.is_ours:
        return BaselineSolver(program)
    raise UsageError(f"{spec} runs only in the sandbox. Use --mode sandbox or --mode both.")


def _function(function: Solve) -> Solver:
    if not callable(function):
        raise UsageError(f"A solver is a name such as 'openai/gpt-5' or a function: {function!r}.")
    inner = getattr(function, "func", function)
    name = getattr(inner, "__name__", type(inner).__name__)
    return FunctionSolver(f"function/{name}", function, fingerprint(function))


def _prices(models: Sequence[Model], settings: Settings) -> dict[str, Price | None]:
    """--price is for the models that lack one. It overrides the list only if none does."""
    listed = {model.spec: price_of(model) for model in models}
    lacking = [model for model in models if listed[model.spec] is None]
    return listed | {model.spec: price_of(model, settings.price) for model in lacking or models}


def _enter(solver: Solver, settings: Settings, prices: dict[str, Price | None]) -> SolverConfig:
    key = solver_key(solver.name, solver.mode, solver.settings)
    if solver.model is None:
        return SolverConfig(solver, key, repeats=1, price=None)
    price = prices[solver.model.spec]
    if price is None and settings.max_cost is not None:
        raise UsageError(
            f"--max-cost needs a price, and none is known for {solver.name}. "
            "Give --price IN,OUT in US dollars per million tokens."
        )
    return SolverConfig(solver, key, settings.repeats, price)
