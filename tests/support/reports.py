"""`report` and `show` called in this process, which is quicker, and stores to try them on."""

import csv
import io
import json
from dataclasses import replace

from typer.testing import CliRunner

from scipro_agent.cli.app import app
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.scoring.truth import Truth
from scipro_agent.suites.question import Problem
from tests.support.stores import StoreBuilder, question, suite, transcript

HOSTILE = (
    "=1+1 [/bold][link=x] </script><script>window.ran=1</script><img src=x onerror=ran=1> "
    "\x1b[2J\x1b]0;title\x07 \x00 \ud800 \u202e | `a` ``` ![b](c) *d* '\"\r\n# e"
)
CONTROLS = ("\x1b", "\x07", "\x00", "\u202e", "\r")


def printed(*arguments, columns=80, status=0, **env):
    """What a command prints. A UsageError is raised, where the program would exit with 2."""
    env = {"COLUMNS": str(columns), "FORCE_COLOR": None, "TTY_COMPATIBLE": None} | env
    result = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout_bytes.decode()


def words(*arguments, **options):
    """As `printed`, however the lines are wrapped and the columns padded."""
    return " ".join(printed(*arguments, **options).split())


def as_json(*arguments):
    return json.loads(printed("report", *arguments, "--format", "json"))


def as_rows(*arguments):
    return list(csv.DictReader(io.StringIO(printed("report", *arguments, "--format", "csv"))))


def standings(section):
    return {(s["solver"]["model"], s["solver"]["mode"]): s for s in section["leaderboard"]}


def add_baselines(store, questions, guess=0.05, classic=0.5):
    for name, score in (("guess", guess), ("classic", classic)):
        solver = store.solver(f"baseline/{name}", "baseline", source="1")
        store.attempts(solver, questions, score)


def study(folder, models=("openai/m",), **label):
    """Every type. Text scores 0.2 without noise and 0.1 with it; the sandbox 0.2 more a tier."""
    questions = suite(**label)

    def in_text(label):
        return 0.1 if label.noise else 0.2

    def in_sandbox(label):
        return in_text(label) + 0.2 * label.tier

    log = transcript(Cell("6 * 7", "42", "ok", 1.0))
    with StoreBuilder(folder, sandbox="docker", image="sha256:" + "0123456789abcdef" * 4) as store:
        for name in models:
            store.attempts(store.solver(name), questions, in_text, costs=[0.02], log=transcript())
            solver = store.solver(name, "sandbox")
            store.attempts(solver, questions, in_sandbox, costs=[0.005] * 2, log=log)
        add_baselines(store, questions)
    return folder


def hostile_store(folder):
    """HOSTILE in every place where a model, a provider or a user's folder has its say."""
    # A file's name and a table are valid UTF-8.
    text = HOSTILE.replace("\ud800", "")
    plain = question()
    table = f'"{text.splitlines()[0].replace(chr(34), "")}",0,1\n0,1,2\n2,3,4\n'
    asked = replace(
        plain,
        problem=Problem.lettered(
            text, plain.problem.type, text, {"D": table}, {}, "number", 1, text
        ),
        label=replace(plain.label, suite=f"/{text}", id=text, resolution=None, intensity=None),
        truth=Truth.of(-2.5, "number", 0.1, 0.2),
    )
    log = transcript(Cell(HOSTILE, HOSTILE, "raised", 1.0), final=HOSTILE, prompt=HOSTILE)
    with StoreBuilder(folder) as store:
        for mode in ("text", "sandbox"):
            solver = store.solver(HOSTILE, mode, effort=text)
            store.attempt(solver, asked, 1, log=log, costs=[0.01])
            store.attempt(solver, asked, "error", repeat=1, reason=HOSTILE, log=log)
    return folder
