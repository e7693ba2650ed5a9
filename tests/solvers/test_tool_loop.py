import json

import pytest
from scipro_agent.solvers.tool_loop import LAST_TURN

import scipro_agent
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.store.reader import StoreReader
from tests.support.loopback import OVERFLOW, PREFIXES, Failure, Loopback, Step
from tests.support.runs import FIT_THE_EDGE, edges, only_row, run_model

pytestmark = pytest.mark.docker

PLOT = "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()"


def in_sandbox(script, out, questions=None, **options):
    with Loopback(script) as server:
        run_model(server, out, questions, mode="sandbox", sandbox="docker", **options)
    assert not server.rejected
    return server.requests


def transcript(out):
    with StoreReader(out) as store:
        (key,) = store.query("SELECT solver, problem, repeat FROM attempts")
        return store.transcript(AttemptKey(*key))


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_model_that_fits_the_edge_scores(tmp_path, prefix):
    def script(seen):
        if not seen.results:
            return Step(code=FIT_THE_EDGE, reasoning="Fit a Fermi function.")
        return f"Answer: {seen.results[0]}"

    questions = scipro_agent.load_questions(questions="A1", noise=0)
    in_sandbox(script, tmp_path, questions, prefix=prefix)
    row = only_row(tmp_path)
    assert row["score"] > 0.9
    assert (row["turns"], row["cells"], row["requests"]) == (2, 1, 2)


def test_only_the_final_reply_counts_and_the_folder_holds_only_the_data(tmp_path):
    truth = edges()[0].truth.answer
    cells = [
        "import json, os; print(json.dumps(sorted(os.listdir())))",
        f"print('Answer: {truth}')",
    ]
    first, last = in_sandbox([Step(f"Answer: {truth}", code=cells), "Answer: 1"], tmp_path)
    assert json.loads(last.results[0]) == ["A.csv", "B.csv", "C.csv", "D.csv", "examples.json"]
    assert "\t" not in first.prompt
    assert only_row(tmp_path)["score"] < 1e-3


def test_a_malformed_call_is_explained_and_the_last_turn_announced(tmp_path):
    steps = [Step(arguments='{"code": '), Step(code="1 + 1")]
    requests = in_sandbox(steps, tmp_path, max_turns=3)
    assert len(requests) == 3
    assert "JSON" in requests[1].results[0]
    assert [LAST_TURN in result for result in requests[2].results] == [False, True]
    row = only_row(tmp_path)
    assert (row["status"], row["cells"]) == ("no_answer", 1)
    assert "turn limit" in row["reason"]


def test_the_time_limit_cuts_a_cell_short(tmp_path):
    in_sandbox(Step(code="import time; time.sleep(100)"), tmp_path, time_limit=2)
    row = only_row(tmp_path)
    assert (row["status"], row["turns"]) == ("no_answer", 1)
    assert "time limit" in row["reason"]


def test_back_off_counts_against_no_limit(tmp_path):
    steps = [Failure(429, retry_after=4), Step(code="1"), "Answer: 1"]
    in_sandbox(steps, tmp_path, time_limit=3.9)
    assert only_row(tmp_path)["status"] == "answered"


@pytest.mark.parametrize(("second", "status"), [(OVERFLOW, "no_answer"), (Failure(500), "error")])
def test_a_later_failure_is_blamed_rightly_and_keeps_what_was_paid(tmp_path, second, status):
    in_sandbox([Step(code="6 * 7"), second], tmp_path, price=(1, 1))
    row = only_row(tmp_path)
    assert row["status"] == status
    assert row["cost"] > 0
    assert transcript(tmp_path).cells[0].output.strip() == "42"


@pytest.mark.parametrize("flags", [False, True])
def test_plots_and_tables_reach_the_model_only_when_asked_for(tmp_path, flags):
    steps = [Step(code=PLOT), "Answer: 1"]
    first, last = in_sandbox(steps, tmp_path, images=flags, inline_tables=flags)
    assert len(last.images) == flags
    assert ("Dataset D\n" in first.prompt) == flags
    assert transcript(tmp_path).cells[0].images[0].startswith(b"\x89PNG")


def test_a_history_that_the_server_cut_silently_is_not_scored(tmp_path):
    steps = [Step(code="print('1.5 ' * 3000)"), Step("Answer: 1", input_tokens=2048)]
    in_sandbox(steps, tmp_path)
    row = only_row(tmp_path)
    assert (row["status"], "silently" in row["reason"]) == ("error", True)


def test_nothing_is_paid_for_until_a_sandbox_has_started(tmp_path, monkeypatch):
    monkeypatch.setattr("scipro_agent.sandboxes.containers.BRIDGE", ["-c", "print('Broken.')"])
    assert not in_sandbox("Answer: 1", tmp_path)
    assert (only_row(tmp_path)["status"], only_row(tmp_path)["requests"]) == ("error", 0)
