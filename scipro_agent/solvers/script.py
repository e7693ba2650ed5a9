"""A baseline or a user's script in the sandbox, with the same folder that a model gets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scipro_agent.providers.protocol import Meter
from scipro_agent.scoring.answers import NoAnswer
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers import invoke
from scipro_agent.solvers.programs import Program
from scipro_agent.solvers.resources import Resources
from scipro_agent.solvers.rules import SandboxRules
from scipro_agent.solvers.verdict import answer_in
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Mode, Transcript, Turn

_CELL = """\
# Write {name!r} to a folder of its own, and call its solve() on the data.
import pathlib, sys, tempfile
from IPython.display import display

root = pathlib.Path(tempfile.mkdtemp())
for name, source in {sources!r}.items():
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_bytes(source)
sys.path.insert(0, str(root))

from scipro_invoke import invoke_module

verdict = invoke_module({module!r}, pathlib.Path.cwd(), {type!r})
print(verdict.pop("traceback", ""), end="")
display({{"application/json": verdict, "text/plain": str(verdict)}}, raw=True)
"""


@dataclass(frozen=True)
class ScriptSolver:
    program: Program
    rules: SandboxRules
    mode: Mode = "sandbox"
    model: None = None

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def settings(self) -> dict[str, Any]:
        return self.rules.code_settings() | {"source": self.program.digest}

    def solve(
        self, problem: Problem, resources: Resources, meter: Meter, log: Transcript
    ) -> Answer:
        sources = {**self.program.sources, "scipro_invoke.py": Path(invoke.__file__).read_bytes()}
        code = _CELL.format(
            name=self.name, sources=sources, module=self.program.module, type=problem.type
        )
        timeout = min(self.rules.cell_timeout, self.rules.time_limit)
        with resources.sandbox(problem.files()) as sandbox:
            cell = sandbox.run(code, timeout)
        log.prompt = problem.statement
        log.turns.append(Turn(cells=[cell]))
        if cell.outcome != "ok" and cell.seconds >= timeout:
            raise NoAnswer(f"it reached the time limit of {timeout:g} s")
        if cell.outcome != "ok":
            raise NoAnswer(cell.output.strip().splitlines()[-1])
        return answer_in(cell.data, problem)
