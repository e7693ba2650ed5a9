"""The question flags, as the command line parses them."""

import pytest
import typer
from typer.testing import CliRunner

from scipro_agent.cli import options
from scipro_agent.errors import UsageError
from scipro_agent.suites.selection import Selection

app = typer.Typer()


@app.command()
def command(
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
):
    return options.selection(suite, questions, noise, seed, resolution, intensity, rung)


def parse(flags):
    result = CliRunner().invoke(app, flags.split(), catch_exceptions=False, standalone_mode=False)
    return result.return_value


def test_a_list_adds_up_when_its_flag_is_given_twice():
    flags = "--seed 7,0 --seed 0-2 --noise 0 --noise 0.1 --questions A1 --questions B* --rung 3-4"
    assert parse(flags) == Selection(None, ("A1", "B*"), (0, 0.1), (7, 0, 1, 2), rungs=(3, 4))


def test_a_seed_stays_exact_and_secret_is_no_number():
    assert parse(f"--seed {2**128 - 1},secret") == Selection(seeds=(2**128 - 1,), secret=True)
    assert len(parse("--seed 1-1000").seeds) == 1000


def test_a_single_value_may_be_repeated():
    assert parse("--suite lab --suite lab --intensity 5") == Selection("lab", intensity=5)


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("--suite lab --suite paper", "--suite takes one value, and was given 'lab' and 'paper'"),
        ("--resolution 50 --resolution 100", "--resolution takes one value"),
        ("--intensity 5 --intensity 50", "--intensity takes one value"),
        *[(f"--seed {seeds}", "0-24") for seeds in ("5-3", "-1", "1-", "1-2-3", "1.5", ",")],
        ("--seed " + "9" * 5000, "9…"),
        *[(f"--seed {seeds}", "at most 1,000") for seeds in ("0-1000", f"0-{10**40}")],
        ("--seed " + ",".join(map(str, range(10_000))), "at most 1,000"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_flag_is_refused_with_what_it_takes(flags, remedy):
    with pytest.raises(UsageError, match=remedy):
        parse(flags)
