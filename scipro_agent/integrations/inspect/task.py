"""The task: its samples, their scores, and its arguments, which are checked before any request."""

import atexit
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import click
from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from scipro_agent.api import load_questions
from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.integrations.inspect.solver import ENDING, Attempts, scipro_solver
from scipro_agent.providers.protocol import Model
from scipro_agent.runs.settings import SANDBOX_SETTINGS, Settings, validate
from scipro_agent.sandboxes.backends import choose_backend
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.scoring.truth import UNNAMED, Scoring, TrueValue, Truth
from scipro_agent.solvers.model import ModelSolver
from scipro_agent.solvers.resources import SandboxSource
from scipro_agent.suites.catalog import default_time_limit
from scipro_agent.suites.question import Question
from scipro_agent.terminal import printable
from scipro_agent.transcript import SCORED
from scipro_agent.version import VERSION

_NOT_ENDED = {"status": "error", "reason": "the sample was stopped before its attempt ended"}
_pools: dict[tuple[str, str], Pool] = {}


def make_task(given: Mapping[str, Any], scorer: Callable[[str], Scorer]) -> Task:
    with refusing():
        arguments, settings = read_arguments(given)
        questions = load_questions(**arguments.model_dump(exclude={"mode", "scoring"}))
        pool = _pool(settings) if arguments.mode == "sandbox" else None
    rules = settings.rules(default_time_limit(str(arguments.suite))) if pool else None
    ours = ModelSolver(Model("the model"), arguments.mode, rules)
    samples = [
        _sample(name, question, ours.opening(question.problem)[1].text)
        for name, question in zip(_names(questions), questions, strict=True)
    ]
    problems = {question.problem.key: question.problem for question in questions}
    backend = {"sandbox": pool.backend.name, "image": pool.backend.image} if pool else {}
    return Task(
        dataset=MemoryDataset(samples, name=f"SciPro Arena ({arguments.suite})"),
        solver=scipro_solver(Attempts(ours, problems, pool and SandboxSource(pool))),
        scorer=scorer(arguments.scoring),
        # One fault cancels no other paid sample, and yet leaves the log open to `eval-retry`.
        fail_on_error=True,
        continue_on_fail=True,
        version=VERSION,
        metadata={"mode": ours.mode, **ours.settings, **backend},
    )


def _pool(settings: Settings) -> Pool:
    """Inspect runs a task for each model at once, and they must share the machine's cores."""
    backend = choose_backend(
        settings.sandbox,
        trusted=False,
        say=lambda line: print(line, file=sys.stderr),
        packages=settings.packages,
    )
    if (key := (backend.name, backend.image)) not in _pools:
        _pools[key] = Pool(backend, settings.rules().limits)
        atexit.register(_pools[key].close)
    return _pools[key]


def _names(questions: Sequence[Question]) -> list[str]:
    """Each seed repeats the ids, and a sample's must be unique."""
    pooled = len({question.label.seed for question in questions}) > 1
    return [q.label.id + (f"_seed{q.label.seed}" if pooled else "") for q in questions]


def _sample(name: str, question: Question, prompt: str) -> Sample:
    """The target holds the true values, and the metadata the rest of the truth."""
    label, truth = question.label, question.truth
    filed = ("type", "noise", "seed", "resolution", "intensity", "tier", "rung")
    metadata = {"question": label.id, **{field: getattr(label, field) for field in filed}}
    metadata |= {"cluster": label.type or label.id, "problem": question.problem.key}
    widths = {name: asdict(true) for name, true in truth.values.items()}
    for fields in widths.values():
        del fields["value"]
    metadata |= widths.get(UNNAMED) or {"quantities": widths}
    return Sample(prompt, id=name, target=json.dumps(truth.answer), metadata=metadata)


def score_of(state: TaskState, target: Target, scoring: Scoring) -> Score:
    """From what the log holds, so that `inspect score` can do it again."""
    ending = state.store.get(ENDING, _NOT_ENDED)
    status, reason = ending["status"], ending["reason"] or None
    if status not in SCORED:
        return Score.unscored(reason=status, explanation=reason, metadata={"status": status})
    values, known = json.loads(target.text), state.metadata
    if named := known.get("quantities"):
        truth = Truth({name: TrueValue(values[name], **fields) for name, fields in named.items()})
    else:
        truth = Truth.of(values, known["form"], known["gamma"], known["authors_gamma"])
    answer = ending["answer"]
    points = 0.0 if answer is None else truth.score(json.loads(answer), scoring)
    return Score(value=points, answer=answer, explanation=reason, metadata={"status": status})


# The -T arguments


def _listed(given: object) -> object:
    """Inspect hands over `0.4` as a number, and `0,0.4` as a list of strings."""
    if isinstance(given, str):
        return given.split(",")
    return [given] if isinstance(given, int | float) else given


T = TypeVar("T")
Several = Annotated[list[T], BeforeValidator(_listed), Field(min_length=1)]


class Arguments(BaseModel):
    """All but the sandbox's, which are a run's `Settings`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    mode: Literal["sandbox", "text"] = "sandbox"
    suite: str | Path = "paper"
    questions: Several[str] = []
    noise: Several[float] = []
    seed: Literal["secret"] | Several[int] = []
    rung: Several[int] = []
    resolution: str | None = None
    intensity: int | None = None
    scoring: Scoring = "standard"


_NAMES = (*Arguments.model_fields, *SANDBOX_SETTINGS)


class Refusal(UsageError, click.ClickException):
    """Inspect's command line prints one of these without a traceback."""

    exit_code = 2


def read_arguments(given: Mapping[str, Any]) -> tuple[Arguments, Settings]:
    # Inspect would only warn, and a misspelt filter would then pay for every question.
    if unknown := [name for name in given if name not in _NAMES]:
        raise UsageError(f"The task has no argument {unknown[0]!r}. Use {', '.join(_NAMES)}.")
    try:
        arguments = Arguments.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        raise UsageError(f"--{name} cannot be {given[name]!r}. {fault['msg']}.") from None
    return arguments, validate({name: given.get(name) for name in SANDBOX_SETTINGS})


def read_scoring(scoring: str) -> Scoring:
    with refusing():
        return read_arguments({"scoring": scoring})[0].scoring


@contextmanager
def refusing() -> Iterator[None]:
    """Our messages name flags, which here are spelt as task arguments."""
    try:
        yield
    except (UsageError, InfrastructureError) as error:
        flags = "|".join(name.replace("_", "-") for name in _NAMES)
        message = re.sub(rf"--({flags})\b", lambda m: f"-T {m[1].replace('-', '_')}", str(error))
        raise Refusal(printable(message.replace("-T sandbox local", "-T sandbox=local"))) from None
