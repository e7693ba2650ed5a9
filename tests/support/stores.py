"""Stores with known contents, written by the real `Store`."""

import math
from dataclasses import replace

from scipro_agent.providers.protocol import Reply, ToolCall, Usage
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.store.writer import Store
from scipro_agent.scoring.truth import Truth
from scipro_agent.suites.catalog import recipes
from scipro_agent.suites.question import Label, Problem, Question
from scipro_agent.suites.selection import question_id
from scipro_agent.transcript import CellStep, Outcome, PromptStep, ReplyStep, Transcript

SANDBOX = {
    "max_turns": 30,
    "cell_timeout": 120.0,
    "time_limit": 3600.0,
    "limits": {"memory_mb": 2048, "cpus": 1},
    "packages": {"numpy": "2.4.6", "tornado": "6.5"},
}
USAGE = Usage(1000, 100)
_CAUSES = {"no_answer": "unreadable", "too_long": "too_long", "error": "server_fault"}


def question(type_name="A1", noise=0.0, seed=0, *, data="", **label):
    """A tiny question with a built-in type's labels, whose answer is 1 with a γ of 0.1."""
    kind = recipes()[type_name].kind
    name = question_id(type_name, noise)
    usual = Label("paper", name, type_name, noise, seed, "small", 1000, kind.tier, kind.tags)
    label = replace(usual, **label)
    table = f"Energy / Momentum,0,1\n0,1,2\n2,{seed},4\n"
    statement = f"Find it at {label.resolution}.{data}"
    problem = Problem.lettered(label.id, label.type, statement, {"D": table}, {}, "number", 1, "eV")
    return Question(problem, Truth.of(1.0, "number", 0.1, 0.2), label)


def suite(types=None, seeds=(0,), **label):
    """Tiny questions in the shape of the paper suite."""
    return [
        question(name, noise, seed, **label)
        for seed in seeds
        for name in types or recipes()
        for noise in recipes()[name].noise
    ]


def answer_scoring(truth, score):
    """An answer that gets this score."""
    error = truth.gamma * math.sqrt(1 / score - 1)
    if isinstance(truth.answer, list):
        return [value + error for value in truth.answer]
    return truth.answer + error


def reply(text="", *codes, reasoning=""):
    calls = tuple(ToolCall(f"call_{index}", code) for index, code in enumerate(codes))
    return Reply(text, reasoning, calls, "tool_calls" if calls else "finished", USAGE, {})


def transcript(*cells, final="Answer: 1", prompt="Find it."):
    """One turn for each cell, then the final reply."""
    turns = [(ReplyStep(reply("Let me look.", cell.code), 1.0), CellStep(cell)) for cell in cells]
    steps = [step for turn in turns for step in turn]
    return Transcript([PromptStep(prompt), *steps, ReplyStep(reply(final), 1.0)])


class StoreBuilder(Store):
    """Use as a context manager, which makes all of the writes one transaction."""

    def __init__(self, folder, **details):
        super().__init__(folder)
        self.query("BEGIN")
        self.run = self.add_run(details)
        self._added = {}

    def solver(self, name="openai/m", mode="text", **settings):
        return self.add_solver(name, mode, (SANDBOX if mode == "sandbox" else {}) | settings)

    def key(self, solver, question, repeat=0):
        if id(question) not in self._added:
            self.add_question(question)
            self._added[id(question)] = question, question.problem.key
        return AttemptKey(solver, self._added[id(question)][1], repeat)

    def attempt(
        self, solver, question, result, *, repeat=0, log=None, costs=(), server="", **ended
    ):
        """`result` is the score to get, or a status. There is one request for each cost."""
        key, log = self.key(solver, question, repeat), log or Transcript()
        if isinstance(result, str):
            outcome = Outcome(result, _CAUSES[result], **ended)
        else:
            ended.setdefault("answer", answer_scoring(question.truth, result))
            outcome = Outcome("answered", "answered", **ended)
        for cost in costs:
            self.add_request(key, USAGE, cost, server)
        for step in log.steps:
            self.add_step(key, self.run, step)
        self.add_attempt(key, self.run, outcome, log, server)
        return key

    def add_request(self, key, usage, cost, server=""):
        request = self.open_request(key, self.run, server)
        self.close_request(request, usage, None, 1.0)
        self.query("UPDATE requests SET cost = ? WHERE id = ?", cost, request)

    def attempts(self, solver, questions, result, **options):
        """As `attempt`, where `result` may also be a function of the label."""
        for each in questions:
            self.attempt(
                solver, each, result(each.label) if callable(result) else result, **options
            )

    def close(self):
        self.query("COMMIT")
        super().close()
