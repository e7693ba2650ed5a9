import pytest

from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.store.reader import StoreReader
from tests.support.loopback import OVERFLOW, PREFIXES, Failure, Loopback, Step
from tests.support.runs import edges, only_row, run_model

TRUTH = edges()[0].truth.answer


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize(
    ("step", "status", "score", "reason"),
    [
        (f"Answer: {TRUTH}", "answered", 1, ""),
        (f"Answer: {TRUTH + 0.003}", "answered", 0.5, ""),
        (Step("I cannot tell.", reasoning=f"Answer: {TRUTH}"), "no_answer", 0, ""),
        (Step(f"Answer: {TRUTH}", stop="token_limit"), "no_answer", 0, "token limit"),
        (Step(stop="refusal"), "no_answer", 0, "refused"),
        (OVERFLOW, "too_long", None, ""),
        (Failure(500), "error", None, "500"),
        (Step(f"Answer: {TRUTH}", broken="drop"), "error", None, ""),
    ],
    ids=["right", "one-gamma", "reasoning", "cut", "refusal", "overflow", "500", "dropped"],
)
def test_each_end_gets_its_status(tmp_path, prefix, step, status, score, reason):
    with Loopback(step) as server:
        ended = run_model(server, tmp_path, prefix=prefix, max_tokens=4000)
    row = only_row(tmp_path)
    assert (row["status"], row["score"]) == (status, pytest.approx(score))
    assert reason in row["reason"]
    assert ended.complete == (score is not None)


def test_an_answer_in_the_reasoning_is_asked_for_once_and_never_scored(tmp_path):
    hidden = Step(reasoning=f"Answer: {TRUTH}")
    for name, second, score in (("told", f"Answer: {TRUTH}", 1), ("silent", hidden, 0)):
        with Loopback([hidden, second]) as server:
            run_model(server, tmp_path / name)
        assert (server.count, only_row(tmp_path / name)["score"]) == (2, score)


def test_a_servers_own_cap_is_no_score(tmp_path):
    with Loopback(Step("Let me th", stop="token_limit", output_tokens=256)) as server:
        run_model(server, tmp_path)
    assert only_row(tmp_path)["score"] is None and "--max-tokens" in only_row(tmp_path)["reason"]


def test_the_prompt_holds_the_tables_and_not_the_truth(tmp_path):
    with Loopback("Answer: 1") as server:
        run_model(server, tmp_path)
    (seen,) = server.requests
    assert seen.tool is None
    assert seen.prompt.count("Dataset D\n") == 1
    assert str(TRUTH) not in seen.prompt.partition("Dataset A\n")[0]


def test_any_character_in_a_reply_is_stored(tmp_path):
    text = "a\x85b\u2028c\x00d\ud800e [/bold]\nAnswer: 1"
    with Loopback(text) as server:
        run_model(server, tmp_path)
    with StoreReader(tmp_path) as store:
        (key,) = store.query("SELECT solver, problem, repeat FROM attempts")
        assert store.transcript(AttemptKey(*key)).replies[0].text == text
