"""The benchmark as an environment for reinforcement learning, in the shape that TRL takes."""

import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import count
from os import PathLike, fspath
from typing import Any, Literal, Self, get_args
from weakref import WeakValueDictionary

from scipro_agent.api import as_selection
from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.runs.settings import SANDBOX_SETTINGS, Settings, unknown_setting, validate
from scipro_agent.sandboxes.backends import choose_backend
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.solvers.outside import OpenEpisode
from scipro_agent.suites.catalog import default_time_limit
from scipro_agent.suites.question import Question
from scipro_agent.suites.select import draw_question, question_ids
from scipro_agent.suites.selection import Selection
from scipro_agent.transcript import SCORED, Transcript

Reward = Literal["lorentzian", "gaussian", "log_error"]

_MOST_RESTARTS = 2
_pools: WeakValueDictionary[object, Pool] = WeakValueDictionary()
_pools_lock = threading.Lock()


def training_rows(
    suite: str | PathLike[str] = "paper",
    *,
    questions: str | Iterable[str] = (),
    seeds: int | Iterable[int] | None = None,
    noise: float | Iterable[float] = (),
    rung: int | Iterable[int] = (),
    resolution: str | int | None = None,
) -> Iterator[dict[str, Any]]:
    """Small rows that each name a question, for `Environment.reset`, seed after seed.

    `seeds` is a number of seeds or the seeds themselves, and without it the rows never end.
    Training draws from other random numbers than evaluation does, whatever the seed.
    """
    selection = as_selection(suite, questions, noise, (), resolution, None, rung)
    ids = question_ids(selection)
    if isinstance(seeds, int) and seeds < 1:
        raise UsageError(f"`seeds` takes a number of seeds from 1, or the seeds, not {seeds}.")
    shared = {"suite": selection.suite_label, "resolution": selection.resolution or ""}
    numbers = count() if seeds is None else range(seeds) if isinstance(seeds, int) else seeds
    # TRL appends what `reset` returns to the prompt's last message.
    return (
        {"prompt": [{"role": "user", "content": ""}], "question": id, "seed": int(seed), **shared}
        for seed in numbers
        for id in ids
    )


class Environment:
    """One episode at a time, in a sandbox of its own. A context manager; dropping it is as good.

    `reward` is "lorentzian", "gaussian" or "log_error". `warm` sandboxes are kept started ahead,
    for all environments together. The other options are the sandbox's, as `run` takes them.
    """

    # TRL makes a tool of every public method but `reset` and `get_reward`, so add none.

    def __init__(self, *, reward: Reward = "lorentzian", warm: int = 2, **options: Any) -> None:
        if reward not in get_args(Reward):
            raise UsageError(f"`reward` is one of {', '.join(get_args(Reward))}, not {reward!r}.")
        if not isinstance(warm, int) or not 0 <= warm <= 1000:
            raise UsageError(f"`warm` takes a number of sandboxes from 0 to 1,000, not {warm!r}.")
        for name in options.keys() - set(SANDBOX_SETTINGS):
            raise unknown_setting(name, ["reward", "warm", *SANDBOX_SETTINGS])
        self._reward, self._warm, self._settings = reward, warm, validate(options)
        self._pool: Pool | None = _shared_pool(self._settings, warm)
        self._question: Question | None = None
        self._episode: OpenEpisode | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._drop_episode()
        self._pool = None

    def reset(self, **row: Any) -> str:
        """Begin the episode of one of `training_rows`, and return its prompt."""
        self._drop_episode()
        self._question = _draw(*_named_by(row))
        self._episode = episode = self._open(Transcript())
        limits = episode.transcript.tool_description
        return f"{episode.prompt}\n\nGive that answer to `submit_answer`.\n\n`run_python`: {limits}"

    def run_python(self, code: str) -> str:
        """Run Python in a Jupyter kernel whose working directory holds the data files.

        Args:
            code: The Python code to run. Variables last from call to call.

        Returns:
            What the code printed, and the value of its last expression.
        """
        result = self._current().run_python(str(code))
        for _ in range(_MOST_RESTARTS):
            ended = self._current().outcome
            if ended and ended.cause == "sandbox_fault":
                self._episode = self._open(self._current().transcript)
                result = self._episode.run_python(str(code))
        return result.text

    def submit_answer(self, answer: str) -> str:
        """Give the final answer, which ends the episode.

        Args:
            answer: The answer, in the form that the question asks for.

        Returns:
            Word that it was received.
        """
        if self._current().outcome:
            return "The question is closed."
        self._current().submit(answer)
        return "Your answer was received."

    def get_reward(self) -> float:
        """End the episode. Raises InfrastructureError where a fault leaves it without a reward."""
        outcome = self._current().give_up()
        if outcome.status not in SCORED:
            raise InfrastructureError(f"This episode has no reward: {outcome.reason}")
        assert self._question
        truth, answer = self._question.truth, outcome.answer
        if self._reward == "log_error":
            return truth.log_error(answer)
        scoring: Literal["gaussian", "standard"]
        scoring = "gaussian" if self._reward == "gaussian" else "standard"
        return 0.0 if answer is None else truth.score(answer, scoring)

    def _open(self, transcript: Transcript) -> OpenEpisode:
        assert self._question
        self._pool = self._pool or _shared_pool(self._settings, self._warm)
        rules = self._settings.rules(default_time_limit(self._question.label.suite))
        return OpenEpisode(
            self._question.problem, replace(rules, images=False), self._pool, transcript
        )

    def _current(self) -> OpenEpisode:
        if self._episode is None:
            raise UsageError("There is no episode yet. Call reset(**row) first.")
        return self._episode

    def _drop_episode(self) -> None:
        if self._episode:
            self._episode.close()
        self._episode = None


def _named_by(row: Mapping[str, Any]) -> tuple[str, str, int | None, str | None]:
    match row:
        case {"suite": str() | PathLike() as suite, "question": str(id), "seed": seed}:
            suite = fspath(suite)
            return (
                suite,
                id,
                seed if Selection(suite).has_seeds else None,
                row.get("resolution") or None,
            )
    raise UsageError("reset takes a row of training_rows: `environment.reset(**row)`.")


@lru_cache(maxsize=4)  # A trainer resets a whole group of environments with one row.
def _draw(suite: str, id: str, seed: int | None, resolution: str | None) -> Question:
    return draw_question(suite, id, seed, purpose="training", resolution=resolution)


def _shared_pool(settings: Settings, warm: int) -> Pool:
    """One for all environments that are alike, which goes when the last of them does."""
    with _pools_lock:
        if (pool := _pools.get(key := (settings.sandbox, settings.packages, warm))) is None:
            backend = choose_backend(
                settings.sandbox,
                trusted=False,
                say=lambda line: print(line, file=sys.stderr),
                packages=settings.packages,
            )
            pool = _pools[key] = Pool(backend, settings.rules().limits, warm=warm)
    return pool
