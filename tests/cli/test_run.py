import csv
import io
import os
import pty
import subprocess

import pytest

from tests.support.cli import COMMAND, cli, cli_process
from tests.support.loopback import OVERFLOW, Loopback, Step
from tests.support.runs import FIT_THE_EDGE

ONE = ("--questions", "A1", "--noise", "0")


def csv_rows(out):
    return list(csv.DictReader(io.StringIO(cli("report", out, "--format", "csv").stdout)))


@pytest.mark.docker
def test_with_no_model_the_classic_baseline_runs_in_the_sandbox(tmp_path):
    result = cli_process("run", *ONE, cwd=tmp_path)
    assert "--model" in result.stderr and "Docker" in result.stderr
    assert "baseline/classic" in result.stdout
    classic, guess = csv_rows(tmp_path / "runs")
    assert (classic["mode"], guess["mode"]) == ("sandbox", "baseline")
    assert float(classic["score"]) > 0.9


@pytest.mark.docker
def test_both_modes_stand_beside_the_baselines(tmp_path):
    def script(seen):
        if seen.tool and not seen.results:
            return Step(code=FIT_THE_EDGE)
        return f"Answer: {seen.results[0] if seen.tool else 1}"

    with Loopback(script) as server:
        flags = ["--mode", "both", "--out", tmp_path, *server.flags("anthropic")]
        cli("run", *ONE, *flags, env=server.env)
    rows = csv_rows(tmp_path)
    scores = {row["mode"]: float(row["score"]) for row in rows if "anthropic" in row["model"]}
    assert scores["text"] < 0.001 and scores["sandbox"] > 0.9
    assert {row["model"] for row in rows if row["mode"] == "baseline"} == {
        "baseline/classic",
        "baseline/guess",
    }


def test_an_unscored_attempt_is_explained_and_gives_status_1(tmp_path):
    with Loopback(OVERFLOW) as server:
        flags = ["--mode", "text", "--no-baselines", *server.flags("compatible")]
        result = cli("run", *ONE, *flags, cwd=tmp_path, status=1)
    assert "1 too_long" in result.stderr
    assert "\x1b" not in result.stderr + result.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "openai/gpt-5"], "OPENAI_API_KEY"),
        (["--model", "gpt-5"], "openai/NAME"),
        (["--model", "baseline/best"], "baseline/model-fit"),
        (["--model", "script/absent.py"], "absent.py"),
        (["--questions", "Z9"], "Z9"),
        (["--repeats", "0"], "--repeats"),
        (["--cell-timeout", "nan"], "--cell-timeout"),
        (["--price", "1"], "--price"),
        (["--price", "-1,1"], "--price"),
        (["--extra", "[1]"], "--extra"),
        (["--batch"], "--mode text"),
        (["--out", "/dev/null/runs"], "--out"),
    ],
)
def test_bad_input_gets_a_short_message(tmp_path, flags, message):
    result = cli("run", *ONE, *flags, cwd=tmp_path, status=2)
    assert message in result.stderr.splitlines()[-1]


def test_a_stopped_engine_is_found_before_a_request_is_paid_for(tmp_path):
    with Loopback("Answer: 1") as server:
        flags = ["--mode", "both", "--sandbox", "docker", *server.flags("compatible")]
        env = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
        result = cli("run", *ONE, *flags, env=env, cwd=tmp_path, status=2)
    assert "Docker" in result.stderr
    assert server.count == 0


def test_a_dry_run_needs_no_key_and_sends_and_writes_nothing(tmp_path):
    with Loopback("Answer: 1") as server:
        flags = ["--mode", "both", "--model", "openai/gpt-4o", "--base-url", server.url]
        flags += ["--questions", "A1,E2", "--noise", "0", "--resolution", "250"]
        result = cli("run", "--dry-run", *flags, cwd=tmp_path)
    assert not server.traffic and not list(tmp_path.iterdir())
    screen = " ".join(result.stdout.split())
    assert "(text): prompts that will not fit its context of 128,000 tokens" in screen
    assert "A1_n0" in screen and "$" in screen and "assume" in screen


def test_a_terminal_shows_live_progress(tmp_path):
    screen, terminal = pty.openpty()
    steps = [Step("Answer: 1", output_tokens=10**6), Step("Answer: 1", delay=1)]
    with Loopback(steps) as server:
        flags = ["--model", "compatible/[/bold]", "--base-url", server.url, "--price", "0,1"]
        flags += ["--mode", "text", "--no-baselines", "--repeats", "2"]
        subprocess.run(
            [*COMMAND, "run", *ONE, *flags],
            env=os.environ | {"TERM": "xterm", "COLUMNS": "80"},
            cwd=tmp_path,
            stdout=subprocess.DEVNULL,
            stderr=terminal,
            check=True,
        )
    os.close(terminal)
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(screen)
    for part in ("compatible/[/bold]", "1/2", "Spent $1.00", "Retries: 0", "left"):
        assert part in shown
