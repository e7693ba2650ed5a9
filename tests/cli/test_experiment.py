import os
import pty
import subprocess
from pathlib import Path

import pytest

from scipro_agent import UsageError
from scipro_agent.cli.experiment import read_experiment
from tests.support.cli import COMMAND
from tests.support.loopback import PREFIXES, Loopback
from tests.support.reports import printed, words
from tests.support.runs import edges, only_row, rows, run_model

EXAMPLES = Path(__file__).parents[2] / "examples"
EDGE = ["--questions", "A1", "--noise", "0", "--resolution", "20", "--no-baselines"]


def test_each_model_has_its_own_server_key_label_and_efforts(tmp_path, monkeypatch, sandboxes):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OWN_KEY", "sk-own")
    with Loopback("Answer: 1", keys=["sk-own"]) as first, Loopback("Answer: 2") as second:
        Path("e.toml").write_text(f"""
            questions = "A1"
            noise = 0
            seed = [0, 1]
            resolution = [20, 30]
            no-baselines = true
            [[models]]
            model = "compatible/m"
            base_url = "{first.url}"
            key_variable = "OWN_KEY"
            label = "fp8"
            mode = ["text", "sandbox"]
            effort = ["low", "high"]
            [[models]]
            model = "compatible/m"
            base_url = "{second.url}"
            label = "bf16"
        """)
        assert "Total 20 0" in words("run", "e.toml", "--dry-run")
        printed("run", "e.toml", "--out", "elsewhere")
        printed("run", "e.toml", "--out", "elsewhere")
    assert (
        sorted(seen.body["reasoning_effort"] for seen in first.requests)
        == ["high"] * 8 + ["low"] * 8
    )
    assert second.count == 4
    assert {(row["solver"], row["answer"]) for row in rows(Path("elsewhere"))} == {
        *(("fp8 (effort=low)", 1), ("fp8 (effort=high)", 1), ("bf16", 2)),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_cots = 3", "Did you mean 'max_cost'"),
        ('[[models]]\nmodel = "openai/m"\nefort = "low"', "Did you mean 'effort'"),
        ('[[models]]\nmodel = "openai/m"\nseed = 1', "whole run"),
        ('[[models]]\nlabel = "x"', "no `model`"),
        ('[[model]]\nmodel = "openai/m"', r"\[\[models]]"),
        ("effort = []", "empty list"),
        ("seed = 1.5", "--seed takes"),
        ("questions = {a = 1}", "cannot be"),
        ('suite = ["paper", "frontier"]', "run it apart"),
        ("repeats = 'many'", "--repeats cannot be"),
        ("a" + ".a" * 40_000 + " = 1", "dotted parts"),
        ("model = 'openai/m", "not valid TOML"),
        (f"max_turns = {list(range(1, 300))}", "at most 200"),
        ("#" * 200_000, "larger than"),
        (
            "[[models]]\nmodel = 'compatible/m'\nbase_url = 'http://127.0.0.1:1'\n"
            "[[models]]\nmodel = 'compatible/m'\nbase_url = 'http://127.0.0.1:2'",
            "label of its own",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "e.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_experiment(tmp_path / "e.toml", {})


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("figure*.toml")), ids=lambda file: file.stem)
def test_the_papers_designs_can_be_run(file):
    asked = read_experiment(file, {})
    assert next(asked.questions()).label.type == "A1"
    assert all(config.price for config in asked.configs if config.pays)


def test_a_flag_given_twice_adds_up_or_is_refused():
    assert "2 2" in words("run", *EDGE, "--seed", "0", "--seed", "1", "--dry-run").replace(
        " 0 ", " 2 "
    )
    with pytest.raises(UsageError, match="--base-url takes one value") as refusal:
        printed("run", "--base-url", "http://me:secret@a", "--base-url", "http://b")
    assert "secret" not in str(refusal.value)
    with pytest.raises(UsageError, match="--max-tokens cannot be so large"):
        printed("run", "--max-tokens", "9" * 400)


@pytest.mark.parametrize("prefix", PREFIXES)
def test_image_mode_sends_plots_and_a_system_prompt_and_no_tool(tmp_path, prefix):
    (system := tmp_path / "system.txt").write_text("\ufeffBe brief.\r\n")
    with Loopback("Answer: 1") as server:
        run_model(server, tmp_path, prefix=prefix, mode="text,image", system=system)
    (seen,) = (seen for seen in server.requests if seen.images)
    assert (len(seen.images), seen.tool, seen.system) == (4, None, "Be brief.")
    assert "\t" not in seen.prompt
    assert "Do plots do better than tables?" in printed("report", tmp_path)


def test_a_model_that_takes_no_images_is_refused_and_not_scored(tmp_path):
    with Loopback("Answer: 1", vision=False) as server:
        ended = run_model(server, tmp_path, edges(3), mode="image", concurrency=1)
    assert (ended.scored, ended.left) == (0, 2)
    assert "image" in ended.reasons[0]


def test_the_estimate_comes_from_the_store_where_it_can(tmp_path):
    with Loopback("Answer: 1") as server:
        run_model(server, tmp_path, edges(4), price=(1, 1000))
        flags = [*server.flags("compatible"), "--mode", "text", "--price", "1,1000", *EDGE]
        shown = words("run", *flags, "--seed", "0-23", "--out", tmp_path, "--dry-run")
    assert "estimated from 4 of its attempts" in shown
    assert f"${20 * rows(tmp_path)[0]['cost']:.2f}"[:4] in shown


@pytest.mark.parametrize(("typed", "asked"), [("n", 0), ("y", 1)])
def test_on_a_terminal_a_dear_run_without_a_cap_asks_first(tmp_path, typed, asked):
    ours, theirs = pty.openpty()
    with Loopback("Answer: 1") as server:
        flags = [*server.flags("compatible"), "--mode", "text", "--price", "0,2000", *EDGE]
        os.write(ours, f"{typed}\n".encode())
        pipes = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
        done = subprocess.run([*COMMAND, "run", *flags, "--out", tmp_path], **pipes)
    assert b"no --max-cost" in os.read(ours, 100_000)
    assert (server.count, done.returncode) == (asked, 1 - asked)
    assert not asked or only_row(tmp_path)["status"] == "answered"
