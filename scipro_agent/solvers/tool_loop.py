"""Sandbox mode: the model runs code on the data files until it replies without a call."""

from dataclasses import dataclass, replace
from typing import Any

from scipro_agent.providers.protocol import (
    Conversation,
    Meter,
    Model,
    ToolCall,
    ToolResult,
)
from scipro_agent.sandboxes.protocol import Sandbox
from scipro_agent.scoring.answers import NoAnswer
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers.resources import Resources
from scipro_agent.solvers.rules import SandboxRules
from scipro_agent.solvers.text import begin, final_answer, model_settings
from scipro_agent.suites.prompts import sandbox_prompt
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Mode, Transcript, Turn

LAST_TURN = "Your next reply is your last turn. Make no call in it, and give your answer."


@dataclass(frozen=True)
class ToolLoopSolver:
    model: Model
    rules: SandboxRules
    mode: Mode = "sandbox"

    @property
    def name(self) -> str:
        return self.model.spec

    @property
    def settings(self) -> dict[str, Any]:
        return model_settings(self.model) | self.rules.model_settings()

    def begin(self, problem: Problem, log: Transcript) -> Conversation:
        prompt = sandbox_prompt(problem, inline_tables=self.rules.inline_tables)
        return begin(prompt, self.rules.tool_description(), log)

    def solve(
        self, problem: Problem, resources: Resources, meter: Meter, log: Transcript
    ) -> Answer:
        conversation = self.begin(problem, log)
        with resources.sandbox(problem.files()) as sandbox:
            while True:
                reply, seconds = resources.caller(self.model).ask(conversation, meter)
                log.turns.append(turn := Turn(reply, seconds))
                if reply.stop not in ("tool_calls", "paused"):
                    return final_answer(reply, problem)
                turns_left = self.rules.max_turns - len(log.turns)
                if not turns_left:
                    raise NoAnswer(f"it reached the turn limit of {self.rules.max_turns}")
                results = [self._run(call, sandbox, log) for call in reply.calls]
                self._time_left(log)
                if turns_left == 1 and results:
                    turn.notice = LAST_TURN
                    results[-1] = replace(results[-1], parts=(*results[-1].parts, LAST_TURN))
                conversation.messages += [reply, *results]

    def _run(self, call: ToolCall, sandbox: Sandbox, log: Transcript) -> ToolResult:
        if call.fault:
            return ToolResult(call.id, (call.fault,))
        cell = sandbox.run(call.code, min(self.rules.cell_timeout, self._time_left(log)))
        log.turns[-1].cells.append(cell)
        return ToolResult(call.id, (cell.output, *(cell.images if self.rules.images else ())))

    def _time_left(self, log: Transcript) -> float:
        if (left := self.rules.time_limit - log.seconds) <= 0:
            raise NoAnswer(f"it reached the time limit of {self.rules.time_limit:g} s")
        return left
