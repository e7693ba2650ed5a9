import json

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.runs.store.writer import Store
from tests.support.cli import cli_process
from tests.support.reports import as_json, as_rows, printed, words
from tests.support.stores import StoreBuilder, question, suite

FORMATS = ("table", "csv", "json", "markdown", "html")
CONTRACT = (
    "model,mode,settings,suite,seed,resolution,question,type,noise,repeat,status,reason,score,"
    "answer"
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project") / "runs"
    questions = suite(["A1", "B1", "B1_vF"], seeds=[0, 1])
    questions += [question(resolution="large"), question(data="lab", suite="lab", intensity=50)]
    with StoreBuilder(folder) as builder:
        builder.attempts(builder.solver(effort="low"), questions, 0.5)
    return folder


def test_the_default_store_is_reported_even_on_an_ascii_terminal(store):
    result = cli_process("report", cwd=store.parent, env={"PYTHONIOENCODING": "ascii"})
    assert "openai/m" in result.stdout and "###" in result.stdout and "?" not in result.stdout
    assert not result.stderr


def test_the_csv_has_a_row_for_each_attempt(store):
    rows = as_rows(store)
    assert len(rows) == 32 and ",".join(rows[0]).startswith(CONTRACT)
    assert json.loads(rows[0]["settings"]) == {"effort": "low"}
    assert (json.loads(rows[0]["answer"]), float(rows[0]["score"])) == pytest.approx((1.1, 0.5))


@pytest.mark.parametrize(
    ("flags", "attempts"),
    [
        (["--suite", "lab"], 1),
        (["--questions", "B1"], 10),
        (["--questions", "B*,A1_n20"], 22),
        (["--noise", "0.1,0.8"], 6),
        (["--seed", "1"], 15),
        (["--resolution", "large"], 1),
        (["--intensity", "50"], 1),
        (["--seed", "0", "--questions", "A1", "--noise", "0"], 3),
    ],
)
def test_the_question_flags_filter(store, flags, attempts):
    assert len(as_rows(store, *flags)) == as_json(store, *flags)["attempts"] == attempts


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_can_go_to_a_file(store, tmp_path, form):
    file = tmp_path / "new" / "report"
    assert not printed("report", store, "--format", form, "--output", file)
    assert file.read_text() == printed("report", store, "--format", form, columns=100)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "colour"], "tier, task|tier,task.* not 'colour'"),
        (["--seed", "one"], "--seed takes whole numbers"),
        (["--questions", "Z9"], "there are: suite lab, paper; type A1, B1, B1_vF;"),
        (["--output", "/dev/null/report"], "Cannot write"),
    ],
)
def test_bad_input_names_the_cause_and_the_remedy(store, flags, message):
    with pytest.raises(UsageError, match=message):
        printed("report", store, *flags)


def test_a_report_is_never_written_over_a_store(store):
    with pytest.raises(UsageError, match="is a database"):
        printed("report", store, "--output", store / "store.sqlite", "--format", "csv")
    assert len(as_rows(store)) == 32


def test_a_missing_store_is_not_created(tmp_path):
    assert "There is no store" in cli_process("report", cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", [b"", b"model,score\n" * 100])
def test_a_file_that_is_no_store_is_refused(tmp_path, content):
    (tmp_path / "store.sqlite").write_bytes(content)
    with pytest.raises(UsageError, match="another folder"):
        printed("report", tmp_path)


def test_an_empty_store_says_so(tmp_path):
    Store(tmp_path).close()
    for form in ("table", "markdown", "html"):
        assert "No attempt has finished yet" in printed("report", tmp_path, "--format", form)
    assert as_rows(tmp_path) == as_json(tmp_path)["sections"] == []


def test_a_store_of_failures_gives_their_reasons_and_no_score(tmp_path):
    with StoreBuilder(tmp_path) as store:
        store.attempts(store.solver(), suite(["A1"]), "too_long", reason="it did not fit")
        store.attempts(store.solver(mode="sandbox"), suite(["A1"]), "error", reason="no engine")
    for form in ("table", "markdown", "html"):
        screen = words("report", tmp_path, "--format", form, "--by", "tier,task,type,noise")
        assert "No attempt has a score yet" in screen and "5 × error: no engine" in screen
    assert {row["score"] for row in as_rows(tmp_path)} == {""}
    assert [s["score"] for s in as_json(tmp_path)["sections"][0]["leaderboard"]] == [None, None]


def test_a_run_in_progress_is_reported_as_far_as_it_has_come(tmp_path):
    done, under_way, uncommitted, *_ = questions = suite(["A1"])
    with StoreBuilder(tmp_path) as store:
        keys = [store.key(store.solver(), each) for each in questions]
        store.add_request(keys[questions.index(under_way)], None, 2.0)
        store.query("COMMIT")
        for form in FORMATS:
            printed("report", tmp_path, "--format", form)
        store.attempt(store.solver(), done, 0.5, costs=[1])
        store.query("BEGIN")
        store.attempt(store.solver(), uncommitted, 1)
        screen = words("report", tmp_path)
    assert "2 questions (3 more not attempted), 1 attempt" in screen
    assert "each solver and question (except for 1 not attempted)" in screen
    assert "openai/m text 0.500" in screen and "$3.00" in screen
