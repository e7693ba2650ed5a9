"""The public functions. The command line and the Inspect task go through them too."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from numbers import Real
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, get_args

from scipro_agent.errors import UsageError
from scipro_agent.reports.live import Display
from scipro_agent.reports.rows import COLUMNS, Row, attempt_rows
from scipro_agent.runs.configs import Spec, build_solvers
from scipro_agent.runs.estimate import Estimate, estimate_run
from scipro_agent.runs.execute import Ending, execute_run
from scipro_agent.runs.keys import solver_key
from scipro_agent.runs.settings import Options, validate
from scipro_agent.scoring.answers import NoAnswer, read_answer
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.question import Question
from scipro_agent.suites.select import select
from scipro_agent.suites.selection import Selection

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from pandas import DataFrame

Folder = str | PathLike[str]


def load_questions(
    suite: Folder = "paper",
    *,
    questions: str | Iterable[str] = (),
    noise: float | Iterable[float] = (),
    seed: int | Iterable[int] = (),
    resolution: str | int | None = None,
    intensity: int | None = None,
    rung: int | Iterable[int] = (),
) -> list[Question]:
    """Draw questions from the `paper` or `lab` suite, or read them from a folder.

    The keywords are the command line's question flags: `load_questions(questions="A1,B*", seed=3)`.
    """
    patterns = questions.split(",") if isinstance(questions, str) else questions
    selection = Selection(
        suite=fspath(suite),
        patterns=tuple(pattern.strip() for pattern in patterns),
        noise=_numbers(float, "noise", noise),
        seeds=_numbers(operator.index, "seed", seed),
        resolution=None if resolution is None else str(resolution),
        intensity=next(iter(_numbers(operator.index, "intensity", intensity)), None),
        rungs=_numbers(operator.index, "rung", rung),
    )
    return list(select(selection))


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

    def report(self, scoring: Scoring = "standard") -> None:
        """Print how every solver in the store did on this run's questions."""
        from scipro_agent.reports.terminal import print_report

        _check(scoring)
        print_report([self.out], self._ending.plan.selection, scoring=scoring)

    def results(self, scoring: Scoring = "standard") -> "DataFrame":
        """The rows of `results(out)` that are this run's solvers on this run's questions."""
        plan = self._ending.plan
        rows = _rows([self.out], plan.selection, scoring)
        entered = {config.key for config in plan.configs}
        return _frame(
            row
            for row in rows
            if row["problem"] in plan.problems
            and solver_key(row["model"], row["mode"], json.loads(row["settings"])) in entered
        )


def run(
    models: Spec | Iterable[Spec] = (),
    questions: Question | Iterable[Question] | None = None,
    *,
    quiet: bool = False,
    **options: Unpack[Options],
) -> Run:
    """Do the attempts that the store lacks, and save each as it ends.

    A model is a name such as "openai/gpt-5" or "baseline/classic", or a function
    `solve(folder, question_type)`. The questions are the 135 of the paper suite unless given. The
    options are the flags of `scipro-agent run`: `run("openai/gpt-5", mode="both", max_cost=20)`.

    Raises UsageError before anything is paid for. Progress goes to stderr unless `quiet`.
    """
    settings = validate(options)
    configs = build_solvers(_each(models), settings)
    ending = execute_run(configs, _or_default(questions), settings, Display(quiet=quiet))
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


def estimate(
    models: Spec | Iterable[Spec] = (),
    questions: Question | Iterable[Question] | None = None,
    **options: Unpack[Options],
) -> list[Estimate]:
    """What `run` would do and cost with the same arguments, for each model and mode."""
    settings = validate(options)
    return estimate_run(build_solvers(_each(models), settings), _or_default(questions), settings)


def score(question: Question, answer: "str | ArrayLike", scoring: Scoring = "standard") -> float:
    """The score, from 0 to 1, of a number, a list, or a reply in words that states one."""
    import numpy as np

    _check(scoring)
    problem = question.problem
    if isinstance(answer, str):
        try:
            answer = read_answer(
                answer,
                problem.quantity.form,
                problem.quantity.length,
                problem.quantity.unit,
                test=problem.test,
            )
        except NoAnswer:
            return 0.0
    return question.truth.score(np.asarray(answer, dtype=float).reshape(-1).tolist(), scoring)


def results(*stores: Folder, scoring: Scoring = "standard") -> "DataFrame":
    """One row for each attempt in the stores (`runs` by default), as in `report --format csv`.

    The score is NaN where an attempt went unscored.
    """
    return _frame(_rows(stores or ["runs"], Selection(), scoring))


def _rows(stores: Iterable[Folder], selection: Selection, scoring: Scoring) -> list[Row]:
    _check(scoring)
    return attempt_rows([Path(store).expanduser() for store in stores], selection, scoring)


def _frame(rows: Iterable[Row]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(list(rows), columns=list(COLUMNS)).astype({"score": float, "cost": float})


def _each(given: Any) -> tuple[Any, ...]:
    several = [given] if isinstance(given, str | Real) or callable(given) else given
    return tuple(dict.fromkeys(several))


def _numbers(convert: Callable[[Any], Any], name: str, given: Any) -> tuple[Any, ...]:
    """As Python's own numbers, which NumPy's are not."""
    try:
        return () if given is None else tuple(map(convert, _each(given)))
    except (TypeError, ValueError):
        kind = "numbers" if convert is float else "whole numbers"
        raise UsageError(f"`{name}` takes {kind}, not {given!r}.") from None


def _or_default(questions: Question | Iterable[Question] | None) -> Iterator[Question]:
    if questions is None:
        questions = select(Selection())
    for question in [questions] if isinstance(questions, Question) else questions:
        if not isinstance(question, Question):
            raise UsageError("`questions` takes what load_questions() returns.")
        yield question


def _check(scoring: Scoring) -> None:
    if scoring not in get_args(Scoring):
        raise UsageError(f"scoring is 'standard' or 'authors', not {scoring!r}.")
