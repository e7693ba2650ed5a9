"""The Inspect task, with Inspect's own providers talking to the loopback server."""

import json
import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.log import read_eval_log

import scipro_agent
from scipro_agent.integrations.inspect.entry import lorentzian, scipro_arena
from scipro_agent.sandboxes.containers import Docker
from scipro_agent.sandboxes.protocol import SandboxFault
from scipro_agent.suites.prompts import text_prompt
from tests.support.loopback import KEYS, OVERFLOW, Failure, Loopback, Step
from tests.support.runs import FIT_THE_EDGE, edges, rows, run_model
from tests.support.sandboxes import containers_of, eventually

INSPECT = str(Path(sys.executable).with_name("inspect"))
MODEL = "openai-api/scipro/scripted"
EDGE = {"questions": "A1", "noise": 0, "resolution": 20}
PLOT = "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()"


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch):
    """Inspect reads a .env file from the working directory, and keeps traces in the user's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


def evaluate(server, task, model=MODEL, **options):
    url = server.url.removesuffix("/v1") if model.startswith("anthropic") else server.url
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.env.items():
            patch.setenv(name, value)
        options = {"display": "none", "max_retries": 0, "log_realtime": False} | options
        (log,) = inspect_ai.eval(task, model=model, model_base_url=url, **options)
    return log


def ending(sample):
    """The status, score and answer, as one of our rows has them."""
    if sample.error:
        return "error", None, None
    score = sample.scores["lorentzian"]
    value = None if math.isnan(score.value) else score.value
    return score.metadata["status"], value, score.answer and json.loads(score.answer)


def both_routes(script, out, selection, **options):
    """The endings by question, once checked to be the same, as are the requests."""
    with Loopback(script) as ours:
        run_model(ours, out, scipro_agent.load_questions(**selection), **options)
    with Loopback(script) as theirs:
        log = evaluate(theirs, scipro_arena(**selection, **options))
    expected = {row["problem"]: (row["status"], row["score"], row["answer"]) for row in rows(out)}
    assert {sample.metadata["problem"]: ending(sample) for sample in log.samples} == expected
    assert heard(theirs) == heard(ours)
    assert not theirs.rejected
    return expected, log


def heard(server):
    return sorted((s.prompt, s.tool, s.results, len(s.images)) for s in server.requests)


def mean_of(log):
    return log.results.scores[0].metrics["mean"].value


def near(question):
    """Off by γ in every element, which scores one half."""
    truth = question.truth
    if isinstance(truth.answer, list):
        return str([0 if math.isnan(x) else x + truth.gamma for x in truth.answer])
    return str(truth.answer + truth.gamma)


def test_the_same_replies_get_the_same_scores_in_text_mode(tmp_path):
    selection = {"questions": "A1,B1,D*", "noise": [0, 0.4], "resolution": 20}
    questions = scipro_agent.load_questions(**selection)
    odd = [
        ("no_answer", "I cannot tell."),
        ("error", Step("Answer: 1", stop="token_limit", output_tokens=256)),
        ("error", Failure(400, "The response was filtered.", "content_filter")),
        ("error", Step(usage=False)),
        ("no_answer", Step("Answer: 1", stop="refusal")),
        ("no_answer", Step(reasoning="Answer: 1")),
        ("too_long", OVERFLOW),
        ("too_long", Failure(400, "This model's maximum prompt length is 8 tokens.")),
        ("too_long", Step("Answer: 1", input_tokens=512)),
        ("error", Failure(400)),
    ]
    plays = [("answered", f"Answer: {near(q)}") for q in questions[: -len(odd)]] + odd
    replies = {
        text_prompt(q.problem).text: play[1] for q, play in zip(questions, plays, strict=True)
    }

    endings, log = both_routes(lambda seen: replies[seen.prompt], tmp_path, selection, mode="text")

    assert [endings[q.problem.key][0] for q in questions] == [status for status, _ in plays]
    answered = len(plays) - len(odd)
    assert mean_of(log) == pytest.approx(0.5 * answered / (answered + 3))
    assert log.status == "error"


def test_the_same_replies_get_the_same_scores_in_the_sandbox(tmp_path):
    """Each seed has examples of its own, by which the script tells them apart."""
    plays = [
        [Step(code=["x = 20", "1 / 0"]), Step(code="x + 1"), "Answer: {}"],
        [Step(arguments='{"code": '), Step(code=FIT_THE_EDGE), "Answer: {}"],
        [Step(code="1", tool="bash"), Step(code="pass"), Step(code="3")],
        [Step(code="4"), OVERFLOW],
    ]

    def script(seen):
        (play,) = (
            p for p, q in zip(plays, edges(4), strict=True) if q.problem.statement in seen.prompt
        )
        step = play[sum(message["role"] == "assistant" for message in seen.body["messages"])]
        return step.format(seen.results[-1].split()[0]) if isinstance(step, str) else step

    selection = EDGE | {"seed": [0, 1, 2, 3]}
    endings, log = both_routes(
        script, tmp_path, selection, mode="sandbox", sandbox="local", max_turns=3
    )

    first, fitted, *others = (endings[question.problem.key] for question in edges(4))
    assert (first[2], fitted[0]) == (21, "answered")
    assert others == [("no_answer", 0, None)] * 2
    cells = [event for event in log.samples[0].events if event.event == "tool"]
    assert [cell.arguments["code"] for cell in cells] == ["x = 20", "1 / 0", "x + 1"]
    assert "ZeroDivisionError" in cells[1].result


@pytest.mark.docker
def test_plots_and_signed_reasoning_go_back_to_the_model():
    with Loopback([Step(code=PLOT, reasoning="Let me look."), "Answer: 1"]) as server:
        log = evaluate(server, scipro_arena(**EDGE, images=True), "anthropic/claude-sonnet-4-6")
    assert not server.rejected
    assert ending(log.samples[0])[0] == "answered"
    assert [len(seen.images) for seen in server.requests] == [0, 1]
    assert "Let me look." in json.dumps(server.requests[1].body)


@pytest.mark.docker
def test_a_sandbox_that_fails_gives_no_score(monkeypatch):
    def start(self, limits):
        raise SandboxFault("The engine has gone.")

    task = scipro_arena(**EDGE, sandbox="docker")
    monkeypatch.setattr(Docker, "start", start)
    with Loopback(Step(code="1")) as server:
        log = evaluate(server, task, score_on_error=True)
    assert "The engine has gone." in log.samples[0].error.message
    assert math.isnan(log.samples[0].scores["lorentzian"].value)
    assert math.isnan(mean_of(log))


@pytest.mark.docker
def test_inspects_approvers_rule_on_each_cell(tmp_path):
    policy = tmp_path / "approval.json"
    rule = {"name": "auto", "tools": "*", "decision": "reject"}
    policy.write_text(json.dumps({"approvers": [rule]}))
    with Loopback([Step(code="6 * 7"), "Answer: 1"]) as server:
        log = evaluate(server, scipro_arena(**EDGE), approval=str(policy))
    assert "42" not in server.requests[1].results[0]
    assert ending(log.samples[0])[0] == "answered"


@pytest.mark.docker
def test_a_sample_that_is_cancelled_in_a_cell_loses_its_sandbox_at_once():
    """The process lives on, as a notebook's does."""
    with Loopback(Step(code="import time; time.sleep(100)")) as server:
        log = evaluate(server, scipro_arena(**EDGE), time_limit=2)
    assert ending(log.samples[0]) == ("error", None, None)
    eventually(lambda: not containers_of(os.getpid()))


@pytest.mark.docker
def test_a_frontier_question_is_scored_from_its_answer_file():
    selection = {"suite": "frontier", "questions": "pockets", "rung": 1}
    (question,) = scipro_agent.load_questions(**selection)
    half = json.dumps({"pockets": question.truth.answer["pockets"][:1]})
    with Loopback([Step(code=f"open('answer.json', 'w').write({half!r})"), "Done."]) as server:
        log = evaluate(server, scipro_arena(**selection))
    assert mean_of(log) == pytest.approx(1 / len(question.truth.answer["pockets"]))
    assert "1200 s" in server.requests[0].tool


def test_inspects_token_limit_scores_0():
    with Loopback("Answer: 1") as server:
        log = evaluate(server, scipro_arena("text", **EDGE), token_limit=10)
    assert ending(log.samples[0]) == ("no_answer", 0, None)


@pytest.mark.parametrize(("text", "status"), [("About 3.", "error"), ("Answer: 3", "answered")])
def test_a_reply_that_may_have_broken_off_counts_only_with_its_last_line(text, status):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text},
        "finish_reason": "abort",
    }
    with Loopback(Failure(200, body={"id": "1", "model": "m", "choices": [choice]})) as server:
        log = evaluate(server, scipro_arena("text", **EDGE), model_args={"stream": False})
    assert ending(log.samples[0])[0] == status


def test_a_fault_cancels_no_other_sample_and_a_retry_pays_only_for_it(monkeypatch):
    monkeypatch.setenv("SCIPRO_API_KEY", KEYS["SCIPRO_API_KEY"])
    with Loopback([Failure(400), "Answer: 1"]) as server:
        log = evaluate(server, scipro_arena("text", **EDGE, seed=[0, 1, 2]), max_samples=1)
        assert (log.status, server.count) == ("error", 3)
        (log,) = inspect_ai.eval_retry(log, display="none")
    assert (log.status, server.count) == ("success", 4)
    assert [ending(sample)[0] for sample in log.samples] == ["answered"] * 3


def test_a_log_can_be_scored_again_in_the_authors_way():
    selection = {"questions": "D1_L0.5", "noise": 0, "resolution": 20}
    (question,) = scipro_agent.load_questions(**selection)
    with Loopback(f"Answer: {near(question)}") as server:
        log = evaluate(server, scipro_arena("text", **selection))
    again = inspect_ai.score(
        read_eval_log(log.location), lorentzian("authors"), action="overwrite", model="none"
    )
    expected = scipro_agent.score(question, f"Answer: {near(question)}", "authors")
    assert mean_of(again) == expected != mean_of(log)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mode": "both"}, "-T mode cannot be 'both'"),
        ({"question": "A1"}, "no argument 'question'"),
        ({"questions": "Z9"}, "Z9"),
        ({"questions": []}, "-T questions cannot be"),
        ({"noise": ["0", "loud"]}, "-T noise cannot be"),
        ({"seed": 0.5}, "-T seed cannot be"),
        ({"suite": "nowhere"}, "nowhere"),
        ({"max_turns": 0}, "-T max_turns cannot be 0"),
        ({"sandbox": "vm"}, "-T sandbox cannot be"),
        ({"scoring": "kind"}, "-T scoring cannot be"),
    ],
)
def test_a_bad_argument_is_refused_by_name(arguments, message):
    with pytest.raises(scipro_agent.UsageError, match=message):
        scipro_arena(**arguments)


@pytest.mark.docker
def test_inspect_eval_finds_the_task_and_ctrl_c_closes_its_sandboxes(tmp_path):
    """One sample is scored, and the other has a long cell to run when the signal comes."""

    def script(seen):
        if edges(2)[0].problem.statement in seen.prompt:
            return f"Answer: {seen.results[0]}" if seen.results else Step(code="6 * 7")
        return Step(code="import time; time.sleep(100)")

    command = [INSPECT, "eval", "scipro_agent/scipro_arena", "--display", "plain"]
    for argument in ("mode=sandbox", "questions=A1", "noise=0", "seed=0,1", "resolution=20"):
        command += ["-T", argument]
    with Loopback(script) as server:
        command += ["--model", MODEL, "--model-base-url", server.url, "--max-samples", "1"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = subprocess.Popen(command, env=os.environ | server.env, **pipes)
        try:
            while server.count < 3:
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.1)
            eventually(lambda: containers_of(process.pid))
        finally:
            process.send_signal(signal.SIGINT)
            output = process.communicate(timeout=60)[0]
    assert not containers_of(process.pid)
    log = read_eval_log(next(tmp_path.glob("logs/*.eval")))
    assert (log.status, log.eval.task) == ("cancelled", "scipro_agent/scipro_arena"), output
    assert ending(log.samples[0])[::2] == ("answered", 42)
    assert not log.samples[1].scores


def test_the_entry_point_loads_nothing_until_the_task_is_asked_for():
    """Then `inspect eval` refuses a bad argument without a traceback."""
    code = (
        "import runpy, sys, inspect_ai; before = set(sys.modules)\n"
        "import scipro_agent.integrations.inspect.entry\n"
        "print(*(set(sys.modules) - before))\n"
        f"runpy.run_path({INSPECT!r}, run_name='__main__')"
    )
    arguments = ["eval", "scipro_agent/scipro_arena", "--model", "none", "-T", "noise=loud"]
    result = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True
    )
    loaded = result.stdout.splitlines()[0].split()
    light = ("scipro_agent.integrations", "scipro_agent.errors", "scipro_agent.version")
    assert {name for name in loaded if not name.startswith(light)} == {"scipro_agent"}
    assert result.returncode == 2
    assert "-T noise cannot be 'loud'" in result.stderr and "Traceback" not in result.stderr


def test_a_missing_extra_names_the_install_command():
    code = "import sys; sys.modules['inspect_ai'] = None; import scipro_agent.integrations.inspect"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'scipro-agent[inspect]'" in result.stderr
