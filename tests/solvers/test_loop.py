"""A model with the tool. The logic runs on a fake sandbox, and each protocol once on a real one."""

import json

import pytest

import scipro_agent
from scipro_agent.episode import RESUMED, Episode, SandboxRules, Stopped
from scipro_agent.solvers.model import CALL_AGAIN, LAST_TURN, MOST_CALLS, STATE_THE_ANSWER
from scipro_agent.transcript import Transcript
from tests.support.loopback import OVERFLOW, PREFIXES, Failure, Loopback, Step
from tests.support.runs import FIT_THE_EDGE, edges, named, only_row, only_transcript, run_model

AS_TEXT = '<tool_call>{"name": "run_python", "arguments": {"code": "1"}}</tool_call>'


def in_sandbox(script, out, questions=None, **options):
    with Loopback(script) as server:
        server.ended = run_model(server, out, questions, mode="sandbox", **options)
    assert not server.rejected
    return server.requests


@pytest.mark.docker
@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_model_that_fits_the_edge_scores(tmp_path, prefix):
    def script(seen):
        if not seen.results:
            listing = "import json, os; print(json.dumps(sorted(os.listdir())))"
            return Step(code=[FIT_THE_EDGE, listing], reasoning="Fit a Fermi function.")
        return f"Answer: {seen.results[0]}"

    questions = scipro_agent.load_questions(questions="A1", noise=0)
    first, last = in_sandbox(script, tmp_path, questions, prefix=prefix, sandbox="docker")
    row = only_row(tmp_path)
    assert row["score"] > 0.9
    assert (row["turns"], row["cells"], row["requests"], row["isolation"]) == (2, 2, 2, "docker")
    assert row["speed"] > 0
    assert json.loads(last.results[1]) == ["A.csv", "B.csv", "C.csv", "D.csv", "examples.json"]
    assert "\t" not in first.prompt


@pytest.mark.docker
def test_nothing_is_paid_for_until_a_sandbox_has_started(tmp_path, monkeypatch):
    monkeypatch.setattr("scipro_agent.sandboxes.containers.BRIDGE", ["-c", "print('Broken.')"])
    assert not in_sandbox("Answer: 1", tmp_path, sandbox="docker")
    assert (only_row(tmp_path)["status"], only_row(tmp_path)["requests"]) == ("error", 0)


def test_only_the_final_reply_counts(tmp_path, sandboxes):
    truth = edges()[0].truth.answer
    in_sandbox([Step(f"Answer: {truth}", code=f"'Answer: {truth}'"), "Answer: 1"], tmp_path)
    assert only_row(tmp_path)["score"] < 1e-3


def test_a_malformed_call_is_explained_and_the_last_turn_announced(tmp_path, sandboxes):
    requests = in_sandbox([Step(arguments='{"code": '), Step(code="1 + 1")], tmp_path, max_turns=3)
    assert len(requests) == 3
    assert "JSON" in requests[1].results[0]
    assert [LAST_TURN in result for result in requests[2].results] == [False, True]
    row = only_row(tmp_path)
    assert (row["status"], row["cause"], row["cells"], row["slips"]) == (
        "no_answer",
        "turn_limit",
        1,
        1,
    )


def test_the_time_limit_counts_cells_and_nothing_else(tmp_path, sandboxes):
    steps = [Failure(429, retry_after=0.2), Step(code="spend(0.05)", delay=0.2), "Answer: 1"]
    in_sandbox(steps, tmp_path / "waits", time_limit=0.1)
    assert only_row(tmp_path / "waits")["status"] == "answered"
    in_sandbox(Step(code="spend(60)"), tmp_path / "computes", time_limit=100)
    row = only_row(tmp_path / "computes")
    assert (row["status"], row["cause"], row["cells_timed_out"]) == ("no_answer", "time_limit", 1)
    assert [cell.seconds for cell in only_transcript(tmp_path / "computes").cells] == [60, 40]


@pytest.mark.parametrize(
    ("second", "status", "cause"),
    [
        (OVERFLOW, "no_answer", "context_full"),
        (Failure(500), "error", "server_fault"),
        (Step(code="raise SandboxKilled('It ended.')"), "no_answer", "sandbox_killed"),
        (Step(code="raise SandboxFault('No engine.')"), "error", "sandbox_fault"),
        (Step("Answer: 1", input_tokens=2048), "error", "server_fault"),
    ],
)
def test_a_later_failure_is_blamed_rightly_and_keeps_what_was_paid(
    tmp_path, sandboxes, second, status, cause
):
    in_sandbox([Step(code="'1.5 ' * 3000"), second], tmp_path, price=(1, 1))
    row = only_row(tmp_path)
    assert (row["status"], row["cause"]) == (status, cause)
    assert row["cost"] > 0
    assert only_transcript(tmp_path).cells[0].output.startswith("'1.5 ")
    assert sandboxes.open == 0


def test_an_episode_that_is_closed_while_its_sandbox_starts_keeps_none(sandboxes):
    episode = Episode(edges()[0].problem, SandboxRules(), sandboxes, Transcript())
    episode.__exit__()
    with pytest.raises(Stopped):
        episode.__enter__()
    assert sandboxes.open == 0


def test_a_fault_of_our_own_keeps_its_traceback(tmp_path, sandboxes, monkeypatch):
    monkeypatch.setattr("scipro_agent.solvers.model.read_submission", lambda *_: 1 / 0)
    with Loopback("Answer: 1") as server:
        ended = run_model(server, tmp_path, mode="sandbox")
    assert (only_row(tmp_path)["cause"], ended.unscored) == ("harness_fault", 1)
    assert "in end_turn" in ended.tracebacks[0]


@pytest.mark.parametrize("flags", [False, True])
def test_plots_and_tables_reach_the_model_only_when_asked_for(tmp_path, sandboxes, flags):
    steps = [Step(code="plot()"), "Answer: 1"]
    first, last = in_sandbox(steps, tmp_path, images=flags, inline_tables=flags)
    assert len(last.images) == flags
    assert ("Dataset D\n" in first.prompt) == flags
    assert only_transcript(tmp_path).cells[0].images[0].startswith(b"\x89PNG")


def test_a_reply_may_make_only_so_many_calls(tmp_path, sandboxes):
    last = in_sandbox([Step(code=["1"] * 100), "Answer: 1"], tmp_path)[-1]
    assert len(sandboxes.ran) == MOST_CALLS
    assert last.results[MOST_CALLS].startswith("Not run")


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize(
    ("slip", "notice"),
    [(AS_TEXT, CALL_AGAIN), (Step(reasoning="Answer: 2"), STATE_THE_ANSWER)],
    ids=["as-text", "in-reasoning"],
)
def test_a_slip_costs_a_turn(tmp_path, sandboxes, prefix, slip, notice):
    last = in_sandbox([Step(code="1"), slip, "Answer: 1"], tmp_path, prefix=prefix)[-1]
    assert notice in "".join(last.notices)
    row = only_row(tmp_path)
    assert (row["answer"], row["turns"], row["slips"]) == (1, 3, 1)


def test_a_slip_that_outlasts_three_notices_is_the_models(tmp_path, sandboxes):
    assert len(in_sandbox([Step(code="1"), AS_TEXT], tmp_path)) == 5
    assert (only_row(tmp_path)["score"], only_row(tmp_path)["cause"]) == (0, "slips")


def test_a_server_that_parses_no_call_stops_the_run_and_the_next_starts_afresh(tmp_path, sandboxes):
    with Loopback(AS_TEXT) as server:
        ended = run_model(server, tmp_path, edges(3), mode="sandbox", concurrency=1)
    assert (ended.scored, ended.left) == (0, 2)
    assert "--tool-call-parser" in ended.reasons[0]
    assert not any(seen.notices for seen in in_sandbox("Answer: 1", tmp_path, edges(3)))


@pytest.mark.parametrize("prefix", PREFIXES)
def test_an_attempt_resumes_at_its_last_step_with_its_variables(tmp_path, sandboxes, prefix):
    steps = [Step(code="x = 20; spend(70)", reasoning="Hm."), Step(code="x += 1"), Failure(400)]
    in_sandbox(steps, tmp_path, prefix=prefix, time_limit=100)
    assert only_row(tmp_path)["status"] == "error"

    def script(seen):
        return Step(code="2 * x") if len(seen.results) == 2 else f"Answer: {seen.results[2]}"

    first, _ = in_sandbox(script, tmp_path, prefix=prefix, time_limit=100)
    assert RESUMED in first.results[-1]
    row = only_row(tmp_path)
    assert (row["answer"], row["turns"], row["cells"], row["resumed"]) == (42, 4, 3, True)
    assert row["requests"] == 4


def test_a_sandbox_that_is_put_aside_costs_nothing_and_the_model_is_told(tmp_path, sandboxes):
    once = "if shared.setdefault('first', files) is files: raise SandboxEvicted()\nx + 1"
    last = in_sandbox([Step(code="x = 1"), Step(code=once), "Answer: 1"], tmp_path)[-1]
    assert last.results[1] == f"2\n\n{RESUMED}"
    assert sandboxes.ran == ["x = 1", once] * 2
    assert (only_row(tmp_path)["status"], only_row(tmp_path)["cells"]) == ("answered", 2)


@pytest.mark.parametrize(
    ("written", "last", "score", "cause"),
    [
        ('{"spots": [[1, 2]]}', Step(code="spend(500)"), 0.5, "time_limit"),
        ('{"spots": [[1, 2]]}', Step(code="1"), 0.5, "turn_limit"),
        ('{"spots": [[1, 2]]}', "It is in the file.", 0.5, "answered"),
        ('{"spots": [[1, 2]]}', 'Answer: {"spots": [[3, 4], [1, 2]]}', 1, "answered"),
        ('{"spots": [[1, 2]]}', Failure(400), None, "server_fault"),
        ("[" * 100_000, "Done.", 0, "unreadable"),
        ("\udcff", "Done.", 0, "unreadable"),
    ],
    ids=["time", "turns", "file", "reply", "fault", "nested", "bytes"],
)
def test_answer_json_counts_where_the_reply_states_none(
    tmp_path, sandboxes, written, last, score, cause
):
    sandboxes.shared["text"] = written.encode(errors="surrogateescape")
    steps = [Step(code="files['answer.json'] = shared['text']"), last]
    in_sandbox(steps, tmp_path, [named()], max_turns=4, time_limit=100)
    row = only_row(tmp_path)
    assert (row["score"], row["cause"]) == (pytest.approx(score, abs=0.01), cause)
