"""The public functions. The command line and the integrations go through them too."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import chain
from numbers import Real
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, get_args

from scipro_agent.episode import read_submission
from scipro_agent.errors import UsageError
from scipro_agent.reports.live import Display
from scipro_agent.runs.configs import SolverConfig, Spec, build_solvers, is_agent, with_references
from scipro_agent.runs.estimate import Estimate, estimate_run
from scipro_agent.runs.execute import Approve, Ending, execute_run
from scipro_agent.runs.secret_seeds import folder_seed, select_secretly, store_seeds
from scipro_agent.runs.settings import Options, Settings, validate
from scipro_agent.runs.store.reader import StoreReader, holds_store
from scipro_agent.scoring.answers import NoAnswer
from scipro_agent.scoring.truth import Scoring
from scipro_agent.solvers.agent import Agent
from scipro_agent.suites.catalog import default_time_limit, shared_time_limit
from scipro_agent.suites.question import Question
from scipro_agent.suites.selection import Selection

if TYPE_CHECKING:
    from pandas import DataFrame

Folder = str | PathLike[str]
Seeds = int | Literal["secret"] | Iterable[int]
Questions = Question | Iterable[Question] | None


def load_questions(
    suite: Folder = "paper",
    *,
    questions: str | Iterable[str] = (),
    noise: float | Iterable[float] = (),
    seed: Seeds = (),
    resolution: str | int | None = None,
    intensity: int | None = None,
    rung: int | Iterable[int] = (),
) -> list[Question]:
    """Draw questions from a built-in suite or a simulator, or read them from a folder.

    The keywords are the command line's question flags: `load_questions(questions="A1,B*", seed=3)`.
    `seed="secret"` is one secret seed for each working folder.
    """
    selection = as_selection(suite, questions, noise, seed, resolution, intensity, rung)
    return list(select_secretly(selection, lambda: [folder_seed()]))


def as_selection(
    suite: Folder,
    questions: str | Iterable[str],
    noise: float | Iterable[float],
    seed: Seeds,
    resolution: str | int | None,
    intensity: int | None,
    rung: int | Iterable[int],
) -> Selection:
    patterns = questions.split(",") if isinstance(questions, str) else questions
    is_secret = isinstance(seed, str) and seed == "secret"
    return Selection(
        suite=fspath(suite),
        patterns=tuple(pattern.strip() for pattern in patterns),
        noise=_numbers(float, "noise", noise),
        seeds=() if is_secret else _numbers(operator.index, "seed", seed),
        resolution=None if resolution is None else str(resolution),
        intensity=next(iter(_numbers(operator.index, "intensity", intensity)), None),
        rungs=_numbers(operator.index, "rung", rung),
        secret=is_secret,
    )


@dataclass(frozen=True)
class Run:
    """How a run ended. The counts cover its attempts, whether done now or found in the store."""

    scored: int
    unscored: int
    """Ended as `error` or `too_long`. The next run does them again."""
    left: int
    """Not done, for the `reasons` given."""
    reasons: tuple[str, ...]
    cost: float | None
    """US dollars, earlier runs of the same attempts included. None if any part is unknown."""
    out: Path
    _ending: Ending = field(repr=False, compare=False)

    @property
    def complete(self) -> bool:
        return not (self.unscored or self.left)

    @property
    def tracebacks(self) -> list[str]:
        """For each solver that met a fault of our own code, that of the last."""
        lines = self._ending.tally.lines.values()
        return [line.last_traceback for line in lines if line.last_traceback]

    def report(self, scoring: Scoring = "standard") -> None:
        """Print how every solver in the store did on this run's questions."""
        from scipro_agent.reports.terminal import print_report

        _check(scoring)
        print_report([self.out], self._ending.plan.selection, scoring=scoring)

    def results(self, scoring: Scoring = "standard") -> "DataFrame":
        """The rows of `results(out)` that are this run's solvers on this run's questions."""
        from scipro_agent.reports.rows import attempts_frame

        _check(scoring)
        plan = self._ending.plan
        solvers = {config.key for config in plan.configs}
        return attempts_frame(
            [self.out], plan.selection, scoring, solvers=solvers, problems=plan.problems
        )


def run(
    models: Spec | Iterable[Spec] = (),
    questions: Questions = None,
    *,
    quiet: bool = False,
    **options: Unpack[Options],
) -> Run:
    """Do the attempts that the store lacks, and save each step as it ends.

    A model is a name such as "openai/NAME" or "baseline/classic", an `Agent`, or a function
    `solve(folder, question_type)`. The questions are the 135 of the paper suite unless given. The
    options are the flags of `scipro-agent run`: `run("openai/NAME", mode="both", max_cost=20)`.

    Raises UsageError before anything is paid for. Progress goes to stderr unless `quiet`.
    """
    return run_configs(*_prepare(models, questions, validate(options)), quiet=quiet)


def estimate(
    models: Spec | Iterable[Spec] = (), questions: Questions = None, **options: Unpack[Options]
) -> list[Estimate]:
    """What `run` would do and cost with the same arguments, for each model and mode."""
    return estimate_configs(*_prepare(models, questions, validate(options)))


def run_configs(
    configs: Sequence[SolverConfig],
    questions: Iterable[Question],
    settings: Settings,
    *,
    quiet: bool = False,
    approve: Approve | None = None,
) -> Run:
    ending = execute_run(configs, questions, settings, Display(quiet=quiet), approve)
    lines, budget = ending.tally.lines.values(), ending.tally.budget
    return Run(
        scored=ending.plan.done_before + sum(line.scored for line in lines),
        unscored=sum(line.unscored for line in lines),
        left=ending.tally.left,
        reasons=ending.reasons,
        cost=None if budget.unknown_requests else budget.spent,
        out=settings.folder.resolve(),
        _ending=ending,
    )


def estimate_configs(
    configs: Sequence[SolverConfig], questions: Iterable[Question], settings: Settings
) -> list[Estimate]:
    folder = settings.folder
    with StoreReader(folder) if holds_store(folder) else nullcontext() as store:
        return estimate_run(configs, (question.problem for question in questions), settings, store)


def _prepare(
    models: Spec | Iterable[Spec], questions: Questions, settings: Settings
) -> tuple[list[SolverConfig], Iterator[Question], Settings]:
    specs = _each(models)
    if questions is None:
        selection = Selection(secret=any(map(is_agent, specs)))
        questions = select_secretly(selection, lambda: store_seeds(settings.folder))
    asked = _checked([questions] if isinstance(questions, Question) else questions, settings)
    first = next(asked, None)
    time_limit = default_time_limit(first.label.suite) if first else None
    configs = build_solvers(specs, settings, time_limit)
    every = chain([first] if first else [], asked)
    return with_references(configs, wanted=settings.baselines), every, settings


def _checked(questions: Iterable[Question], settings: Settings) -> Iterator[Question]:
    suites = set()
    for question in questions:
        if not isinstance(question, Question):
            raise UsageError("`questions` takes what load_questions() or make_question() returns.")
        suites.add(question.label.suite)
        if settings.time_limit is None and "sandbox" in settings.mode:
            shared_time_limit(suites)
        yield question


def score(question: Question, answer: object, scoring: Scoring = "standard") -> float:
    """The score, from 0 to 1, of a number, a list, a dict by quantity, or a reply in words."""
    _check(scoring)
    try:
        return question.truth.score(read_submission(answer, question.problem), scoring)
    except NoAnswer:
        return 0.0


def results(
    *stores: Folder, scoring: Scoring = "standard", truth_from: Folder | None = None
) -> "DataFrame":
    """One row for each attempt in the stores (`runs` by default), as in `report --format csv`.

    The score is NaN where an attempt went unscored. `truth_from` is the store whose truths hold,
    where several disagree.
    """
    from scipro_agent.reports.rows import attempts_frame

    _check(scoring)
    paths = [Path(store).expanduser() for store in stores or ["runs"]]
    trusted = None if truth_from is None else fspath(truth_from)
    return attempts_frame(paths, Selection(), scoring, truth_from=trusted)


def _each(given: Any) -> tuple[Any, ...]:
    several = [given] if isinstance(given, str | Real | Agent) or callable(given) else given
    return tuple(dict.fromkeys(several))


def _numbers(convert: Callable[[Any], Any], name: str, given: Any) -> tuple[Any, ...]:
    """As Python's own numbers, which NumPy's are not."""
    try:
        return () if given is None else tuple(map(convert, _each(given)))
    except (TypeError, ValueError):
        kind = "numbers" if convert is float else "whole numbers"
        raise UsageError(f"`{name}` takes {kind}, not {given!r}.") from None


def _check(scoring: Scoring) -> None:
    if scoring not in get_args(Scoring):
        raise UsageError(f"scoring is 'standard', 'authors' or 'gaussian', not {scoring!r}.")
