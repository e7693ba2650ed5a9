"""From the models that a user names to the solvers of a run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from scipro_agent.episode import SandboxRules
from scipro_agent.errors import UsageError
from scipro_agent.providers.catalog import name_models, public_url
from scipro_agent.providers.prices import GivenPrice, Price, price_of, unknown_price
from scipro_agent.providers.protocol import Model
from scipro_agent.runs.keys import AttemptKey, solver_key
from scipro_agent.runs.settings import Settings
from scipro_agent.solvers import programs
from scipro_agent.solvers.agent import Agent, AgentSolver, agent_solver
from scipro_agent.solvers.invoke import Solve
from scipro_agent.solvers.model import ModelSolver
from scipro_agent.solvers.programs import BaselineSolver, FunctionSolver, ScriptSolver
from scipro_agent.solvers.protocol import Solver

Spec = str | Solve | Agent
DEFAULT = "baseline/classic"
REFERENCES = ("baseline/classic", "baseline/guess")
MAX_SYSTEM_BYTES = 1_000_000


@dataclass(frozen=True, eq=False)
class SolverConfig:
    """A solver, and what one run adds to it that is no part of its key."""

    solver: Solver
    repeats: int = 1
    price: Price | None = None
    server: str = ""
    """The public form of its base URL."""
    same_model: bool = False
    """The user vouches that this server runs the model that the store knows from another."""

    @cached_property
    def key(self) -> str:
        return solver_key(self.solver.name, self.solver.mode, self.solver.settings)

    @cached_property
    def title(self) -> str:
        """Its name on the screen."""
        settings = self.solver.settings
        name = str(settings.get("label", self.solver.name))
        return f"{name} ({settings['effort']})" if "effort" in settings else name

    @property
    def pays(self) -> bool:
        return isinstance(self.solver, ModelSolver | AgentSolver)

    def attempts(self, problem: str) -> list[AttemptKey]:
        return [AttemptKey(self.key, problem, repeat) for repeat in range(self.repeats)]


def build_solvers(
    specs: Sequence[Spec], settings: Settings, time_limit: float | None = None
) -> list[SolverConfig]:
    """Each model's modes come side by side. `time_limit` is the default of the questions' suite."""
    named = list(dict.fromkeys(specs)) or [DEFAULT]
    rules = settings.rules(time_limit)
    agents = [spec for spec in named if is_agent(spec)]
    fitters = [s for s in named if isinstance(s, str) and s.startswith(("baseline/", "script/"))]
    functions = [spec for spec in named if not isinstance(spec, str | Agent)]
    models = [s for s in named if isinstance(s, str) and s not in (*agents, *fitters)]
    if settings.label and len([*models, *agents, *functions]) != 1:
        raise UsageError(
            "--label names one model or agent. To label several, use an experiment file."
        )
    configs = _models(models, settings, rules) if models or not agents else []
    configs += [_agent(spec, settings, rules) for spec in agents if isinstance(spec, str | Agent)]
    configs += [SolverConfig(_program(spec, settings, rules)) for spec in fitters]
    return configs + _functions(functions, settings.label)


def with_references(configs: Sequence[SolverConfig], *, wanted: bool) -> list[SolverConfig]:
    """The distinct solvers of a run, and last the reference baselines that are not among them."""
    distinct: dict[str, SolverConfig] = {}
    servers: dict[tuple[str, object], SolverConfig] = {}
    for config in configs:
        distinct.setdefault(config.key, config)
        first = servers.setdefault(
            (config.solver.name, config.solver.settings.get("label")), config
        )
        if first.server != config.server:
            raise UsageError(
                f"{config.title} is named at two servers, {first.server} and {config.server}. "
                "Give each a label of its own."
            )
    names = {config.solver.name for config in configs}
    added = [name for name in REFERENCES if wanted and name not in names]
    return [
        *distinct.values(),
        *(SolverConfig(BaselineSolver(programs.baseline(n))) for n in added),
    ]


def is_agent(spec: Spec) -> bool:
    return isinstance(spec, Agent) or (isinstance(spec, str) and spec.startswith("agent/"))


def _named(specs: Sequence[str], settings: Settings) -> list[Model]:
    flags = {"base_url", "effort", "max_tokens", "extra", "label", "key_variable"}
    return name_models(specs, **settings.model_dump(include=flags))


def _models(specs: Sequence[str], settings: Settings, rules: SandboxRules) -> list[SolverConfig]:
    models = _named(specs, settings)
    system = _read_system(settings.system) if settings.system else ""
    # --price is for the models that lack one. It overrides the list only if none does.
    lacking = [model for model in models if price_of(model) is None]
    configs = []
    for model in models:
        price = price_of(model, settings.price if model in (lacking or models) else None)
        if price is None and settings.max_cost is not None:
            raise no_price(model)
        for mode in settings.mode:
            solver = ModelSolver(model, mode, rules if mode == "sandbox" else None, system)
            server = public_url(model)
            configs.append(
                SolverConfig(solver, settings.repeats, price, server, settings.same_model)
            )
    return configs


def no_price(model: Model) -> UsageError:
    return UsageError(f"--max-cost needs a price. {unknown_price(model)}")


def _read_system(path: Path) -> str:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(MAX_SYSTEM_BYTES + 1)
    except OSError as error:
        raise UsageError(f"--system takes a file. Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_SYSTEM_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_SYSTEM_BYTES:,} bytes.")
    try:
        text = "\n".join(content.decode("utf-8-sig").strip().splitlines())
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it in that encoding.") from None
    if not text:
        raise UsageError(f"{path} is empty, and --system takes a file with a system prompt.")
    return text


def _agent(spec: str | Agent, settings: Settings, rules: SandboxRules) -> SolverConfig:
    if "sandbox" not in settings.mode:
        raise UsageError("An agent works in the sandbox. Use --mode sandbox.")
    if settings.system:
        raise UsageError("--system is for our own loop. An agent writes its own messages.")
    # The flags are checked as for any server. Which models they apply to, the agent says later.
    url = settings.base_url
    unnamed = settings.model_copy(update={"base_url": url or "http://localhost"})
    (flags,) = _named(["compatible/agent"], unnamed)
    server = public_url(flags) if url else ""
    solver = agent_solver(spec, rules, replace(flags, base_url=url))
    price = GivenPrice(*settings.price) if settings.price else None
    return SolverConfig(solver, settings.repeats, price, server, settings.same_model)


def _program(spec: str, settings: Settings, rules: SandboxRules) -> Solver:
    program = programs.baseline(spec) if spec.startswith("baseline/") else programs.script(spec)
    if "sandbox" in settings.mode:
        return ScriptSolver(program, rules)
    if program.is_ours:
        return BaselineSolver(program)
    raise UsageError(f"{spec} runs only in the sandbox. Use --mode sandbox or --mode both.")


def _functions(functions: Sequence[Solve], label: str | None) -> list[SolverConfig]:
    configs = []
    seen: Counter[str] = Counter()
    for function in functions:
        if not callable(function):
            raise UsageError(
                f"A solver is a name such as 'openai/NAME' or a function: {function!r}."
            )
        inner = getattr(function, "func", function)
        seen[name := f"function/{getattr(inner, '__name__', type(inner).__name__)}"] += 1
        numbered = name if seen[name] == 1 else f"{name}-{seen[name]}"
        configs.append(SolverConfig(FunctionSolver(numbered, function, label)))
    return configs
