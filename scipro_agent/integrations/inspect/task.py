"""From the arguments to a Task, with everything checked before anything is paid for."""

import atexit
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.scorer import Scorer

from scipro_agent.api import load_questions
from scipro_agent.integrations.inspect.arguments import read_arguments, refusing
from scipro_agent.integrations.inspect.scorer import truth_fields
from scipro_agent.integrations.inspect.solver import Course, scipro_solver
from scipro_agent.providers.protocol import Model
from scipro_agent.runs.settings import Settings
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.solvers.text import TextSolver
from scipro_agent.solvers.tool_loop import ToolLoopSolver
from scipro_agent.suites.question import Question
from scipro_agent.transcript import Transcript
from scipro_agent.version import VERSION

_CHOSEN_BY_INSPECT = Model("inspect")
_pools: dict[tuple[str, str], Pool] = {}


def make_task(given: Mapping[str, Any], scorer: Callable[[str], Scorer]) -> Task:
    with refusing():
        arguments, settings = read_arguments(given)
        questions = load_questions(**arguments.model_dump(exclude={"mode", "scoring"}))
        pool = _pool(settings) if arguments.mode == "sandbox" else None
    model = _CHOSEN_BY_INSPECT
    ours = ToolLoopSolver(model, settings.rules) if pool else TextSolver(model)
    samples = [
        _sample(name, question, ours.begin(question.problem, Transcript()).prompt)
        for name, question in zip(_names(questions), questions, strict=True)
    ]
    backend = {"sandbox": pool.backend.name, "image": pool.backend.image} if pool else {}
    return Task(
        dataset=MemoryDataset(samples, name=f"SciPro Arena ({arguments.suite})"),
        solver=scipro_solver(Course(ours, {q.problem.key: q.problem for q in questions}, pool)),
        scorer=scorer(arguments.scoring),
        # One fault cancels no other paid sample, and yet leaves the log open to `eval-retry`.
        fail_on_error=True,
        continue_on_fail=True,
        version=VERSION,
        metadata={"mode": ours.mode, **ours.settings, **backend},
    )


def _pool(settings: Settings) -> Pool:
    """Inspect runs a task for each model at once, and they must share the machine's cores."""
    from scipro_agent.sandboxes.backends import choose_backend

    backend = choose_backend(
        settings.sandbox, trusted=False, say=lambda line: print(line, file=sys.stderr)
    )
    if (key := (backend.name, backend.image)) not in _pools:
        _pools[key] = Pool(backend, settings.rules.limits)
        atexit.register(_pools[key].close)
    return _pools[key]


def _names(questions: Sequence[Question]) -> list[str]:
    """Each seed repeats the ids, and a sample's must be unique."""
    pooled = len({question.label.seed for question in questions}) > 1
    return [q.label.id + (f"_seed{q.label.seed}" if pooled else "") for q in questions]


def _sample(name: str, question: Question, prompt: str) -> Sample:
    label = question.label
    target, truth = truth_fields(question.truth)
    filed = ("type", "noise", "seed", "resolution", "intensity", "tier")
    metadata = {"question": label.id, **{field: getattr(label, field) for field in filed}}
    metadata |= {"cluster": label.type or label.id, "problem": question.problem.key, **truth}
    return Sample(prompt, id=name, target=target, metadata=metadata)
