"""Text mode: one prompt that holds the tables, and one reply."""

from dataclasses import dataclass
from typing import Any

from scipro_agent.providers.errors import ProviderError
from scipro_agent.providers.protocol import Conversation, Message, Meter, Model, Reply
from scipro_agent.scoring.answers import NoAnswer, read_answer
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers.resources import Resources
from scipro_agent.suites.prompts import Prompt, text_prompt
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Mode, Transcript, Turn

_CUT_SHORT = {
    "token_limit": "it reached the token limit",
    "context_full": "it filled its context",
    "refusal": "it refused",
}


@dataclass(frozen=True)
class TextSolver:
    model: Model
    mode: Mode = "text"

    @property
    def name(self) -> str:
        return self.model.spec

    @property
    def settings(self) -> dict[str, Any]:
        return model_settings(self.model)

    def begin(self, problem: Problem, log: Transcript) -> Conversation:
        return begin(text_prompt(problem), None, log)

    def solve(
        self, problem: Problem, resources: Resources, meter: Meter, log: Transcript
    ) -> Answer:
        reply, seconds = resources.caller(self.model).ask(self.begin(problem, log), meter)
        log.turns.append(Turn(reply, seconds))
        return final_answer(reply, problem)


def model_settings(model: Model) -> dict[str, Any]:
    settings = {"effort": model.effort, "max_tokens": model.max_tokens, "extra": dict(model.extra)}
    return {name: value for name, value in settings.items() if value}


def begin(prompt: Prompt, tool_description: str | None, log: Transcript) -> Conversation:
    log.prompt, log.had_tables = prompt.words, bool(prompt.tables)
    log.tool_description = tool_description
    return Conversation([Message((prompt.text,))], tool_description=tool_description)


def final_answer(reply: Reply, problem: Problem) -> Answer:
    """The answer in a last reply: in its text, never in its reasoning."""
    if reply.stop == "paused":
        raise ProviderError("the provider paused the reply and did not finish it")
    if reason := _CUT_SHORT.get(reply.stop):
        raise NoAnswer(f"{reason} ({reply.detail})" if reply.detail else reason)
    return read_answer(
        reply.text,
        problem.quantity.form,
        problem.quantity.length,
        problem.quantity.unit,
        test=problem.test,
    )
