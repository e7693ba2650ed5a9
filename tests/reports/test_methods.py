import shlex
import shutil
import signal

import pytest

from scipro_agent.providers.protocol import Reply
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.transcript import PromptStep, ReplyStep, Transcript
from scipro_agent.version import VERSION
from tests.support.folders import write_folder
from tests.support.loopback import Loopback
from tests.support.reports import as_json, as_rows, printed, words
from tests.support.stores import StoreBuilder, question, suite, transcript

SAME = ("model", "mode", "settings", "problem", "repeat", "score")


@pytest.fixture(autouse=True)
def own_sigterm():
    """`run` sets a handler, which must not outlast the test."""
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


def methods(*arguments):
    (section,) = as_json(*arguments)["sections"]
    return section["methods"]


def attempts(store):
    return [[row[column] for column in SAME] for row in as_rows(store)]


def printed_command(store):
    """As a user copies it from the terminal."""
    (command,) = (p for p in printed("report", store).split("\n\n") if p.startswith("scipro-agent"))
    return shlex.split(command.replace("\\\n", ""))[1:]


def test_the_paragraph_says_what_was_run(study):
    found = methods(study)
    for fact in (
        f"scipro-agent {VERSION} ({found['dates'][0]}",
        "135 questions of 27 types (paper suite, resolution small, seed 0, intensity 1000)",
        "standard half widths",
        "95% intervals show how a figure would vary over other question types",
        "Every attempt (540 in all) ended with an answer",
    ):
        assert fact in found["text"]
    assert "=" not in found["text"]
    assert settings(found).items() >= {
        *(("Sandbox", "docker, image sha256:0123456789ab"), ("Turns", "at most 30")),
        *(("Packages", "numpy 2.4.6"), ("Cores", "1")),
    }


def settings(found):
    return {row["setting"]: row["value"] for row in found["settings"]}


def test_a_row_says_when_it_mixes_revisions_speeds_or_slips(tmp_path):
    slip = ReplyStep(Reply("", slip="blank"))
    with StoreBuilder(tmp_path) as store:
        for revision, speed in ((1, 1.0), (2, 1.6)):
            log = Transcript([PromptStep("", revision=revision), slip])
            store.attempt(
                store.solver(mode="sandbox"), question(seed=revision), 1, log=log, speed=speed
            )
    shown = words("report", tmp_path)
    assert "mixes revisions 1 and 2" in shown and "1.6 times as fast" in shown
    assert "Slips openai/m sandbox 2" in shown


def test_a_run_without_isolation_says_so_and_claims_no_limit_that_it_lacked(tmp_path, study):
    log = transcript(Cell("6 * 7", "42", "ok", 1.0))
    with StoreBuilder(tmp_path, sandbox="local") as store:
        store.attempt(store.solver(mode="sandbox", isolated=False), question(), 1, log=log)
    text = methods(tmp_path)["text"]
    assert "Cores" not in settings(methods(tmp_path))
    assert "without isolation" in text and "95%" not in text
    assert "Not for publication" in printed("report", tmp_path)
    assert "isolation" not in printed("report", study)


@pytest.mark.docker
def test_the_command_repeats_a_run_with_every_kind_of_setting(tmp_path):
    flags = shlex.split("""--mode both --questions A1 --noise 0.15 --seed 3
        --resolution 20 --intensity 500 --effort low --max-tokens 900 --price 1,2.5 --max-turns 4
        --extra '{"user": "it is $HOME"}' --cell-timeout 50.5 --time-limit 700 --images
        --inline-tables --no-baselines""")
    with Loopback("Answer: 1") as server:
        printed("run", *flags, *server.flags("compatible"), "--out", tmp_path / "first")
        printed(*printed_command(tmp_path / "first"), "--out", tmp_path / "again")
        assert server.count == 4
    assert attempts(tmp_path / "again") == attempts(tmp_path / "first")


def test_the_command_repeats_a_run_on_part_of_a_folder(tmp_path):
    for name in ("edge[1]", "edge1"):
        write_folder(tmp_path / "my data" / name)
    flags = ["--suite", tmp_path / "my data", "--questions", "*]", "--mode", "text", "--repeats", 2]
    with Loopback("Answer: 32") as server:
        printed("run", *flags, *server.flags("compatible"), "--out", tmp_path / "first")
        printed(*printed_command(tmp_path / "first"), "--out", tmp_path / "again")
        assert server.count == 4
    assert attempts(tmp_path / "again") == attempts(tmp_path / "first")
    shutil.rmtree(tmp_path / "my data" / "edge1")
    assert "--questions" not in printed_command(tmp_path / "first")
    shutil.rmtree(tmp_path / "my data")
    assert "--questions" in printed_command(tmp_path / "first")


@pytest.mark.parametrize(
    ("questions", "flags"),
    [
        (suite(), "--suite paper --seed 0 "),
        (suite(["A1", "C1"], seeds=[1, 2]), "--questions A1,C1 --seed 1,2 "),
        ([question(suite="lab", intensity=None)], "--suite lab --questions A1"),
        (suite()[::5], "--suite paper --noise 0 --seed 0 "),
        ([question("A1", 0.2), question("B1", 0.1)], "--questions A1_n20,B1_n10 --seed"),
    ],
)
def test_the_command_names_the_questions_briefly(tmp_path, questions, flags):
    with StoreBuilder(tmp_path) as store:
        store.attempts(store.solver(), questions, 1)
    (command,) = methods(tmp_path)["commands"]
    assert flags in command


def test_one_base_url_is_never_given_for_two_providers(tmp_path):
    names = ["compatible/a", "compatible/b", "openai/c"]
    with StoreBuilder(tmp_path, base_urls=dict.fromkeys(names, "http://127.0.0.1:1/v1")) as store:
        for name in names:
            store.attempt(store.solver(name), question(), 1)
    commands = methods(tmp_path)["commands"]
    assert [(c.count("--model"), c.count("--base-url")) for c in commands] == [(2, 1), (1, 1)]


def test_running_without_isolation_is_not_handed_on(tmp_path):
    with StoreBuilder(tmp_path, sandbox="local") as store:
        store.attempt(store.solver(mode="sandbox"), question(), 1)
    found = methods(tmp_path)
    assert settings(found)["Sandbox"] == "local" and "local" not in found["commands"][0]
