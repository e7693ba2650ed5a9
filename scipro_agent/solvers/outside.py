"""An episode whose loop lives in another program, which calls in one step at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from scipro_agent.episode import (
    CellResult,
    Episode,
    Sandboxes,
    SandboxRules,
    Unanswered,
    agent_opening,
    failed,
    out_of_turns,
    outcome_of,
)
from scipro_agent.scoring.answers import NoAnswer
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Mode, Outcome, ResumeStep, Transcript


@dataclass(frozen=True)
class OutsideSolver:
    """How the store knows such a program."""

    name: str
    rules: SandboxRules
    mode: Mode = "sandbox"
    model: None = None

    @property
    def settings(self) -> dict[str, Any]:
        return self.rules.model_settings()

    def solve(self, context: object) -> NoReturn:
        raise TypeError(f"{self.name} drives its own episodes")


class OpenEpisode:
    """It holds a sandbox until it has an `outcome` or is closed. No call of it raises."""

    def __init__(
        self, problem: Problem, rules: SandboxRules, sandboxes: Sandboxes, transcript: Transcript
    ) -> None:
        self.outcome: Outcome | None = None
        self.transcript = transcript
        self._episode = Episode(problem, rules, sandboxes, transcript)
        self.prompt = self._episode.prompt
        self._ending_on_failure(self._begin)

    def _begin(self) -> None:
        episode = self._episode
        self.transcript.begin(agent_opening(episode.problem, episode.rules))
        if self.transcript.cells:
            self.transcript.add(ResumeStep())
        episode.__enter__().resume()

    def run_python(self, code: str) -> CellResult:
        """The cell's result, or why it was not run."""
        return self._ending_on_failure(lambda: self._run(code)) or CellResult(
            "The question is closed."
        )

    def _run(self, code: str) -> CellResult:
        episode = self._episode
        try:
            if episode.cells_run >= episode.rules.max_turns:
                raise out_of_turns(episode.rules.max_turns)
            return episode.run_python(code)
        except Unanswered as limit:
            return CellResult(f"Not run: {limit}. Submit your answer.")

    def submit(self, answer: object) -> Outcome:
        episode = self._episode
        return self.outcome or self._end(
            outcome_of(lambda: episode.submit(answer), episode.problem, self.transcript)
        )

    def give_up(self) -> Outcome:
        """End it without a submission. What answer.json holds still counts."""
        unsubmitted = NoAnswer("it submitted no answer")
        return self.outcome or self._end(
            failed(unsubmitted, self._episode.problem, self.transcript)
        )

    def close(self) -> None:
        self._episode.__exit__()

    def _ending_on_failure(self, step: Callable[[], CellResult | None]) -> CellResult | None:
        try:
            return None if self.outcome else step()
        except Exception as failure:
            self._end(failed(failure, self._episode.problem, self.transcript))
            return None

    def _end(self, outcome: Outcome) -> Outcome:
        self.outcome = outcome
        self.close()
        return outcome
