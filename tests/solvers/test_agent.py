"""A user's own scaffold."""

import functools
from contextlib import suppress
from pathlib import Path

import pytest

import scipro_agent
from scipro_agent import Agent, UsageError
from scipro_agent.runs.store.reader import StoreReader
from tests.support.loopback import Failure, Loopback, Step
from tests.support.reports import printed
from tests.support.runs import edges, only_row, rows


def run(server, agent, out, questions=None, **options):
    options = {"baselines": False, "quiet": True, "same_model": True, "price": (0, 1)} | options
    return scipro_agent.run(agent, questions or edges(), base_url=server.url, out=out, **options)


def two_steps(episode):
    code = episode.ask("compatible/writer", episode.prompt)
    output = episode.run_python(str(code))
    return episode.ask("compatible/reader", [{"role": "user", "content": f"It printed {output}"}])


def test_its_calls_are_retried_billed_and_shown(tmp_path, sandboxes):
    steps = [Failure(429), Step("6 * 7", output_tokens=10**6), "Answer: 42"]
    with Loopback(steps) as server:
        assert run(server, Agent(two_steps), tmp_path).cost == pytest.approx(1.00005)
    row = only_row(tmp_path)
    assert (row["model"], row["answer"], row["isolation"]) == ("agent/two_steps", 42, "outside")
    shown = printed("show", "A1", "--out", tmp_path)
    parts = ["to compatible/writer", "6 * 7", "to compatible/reader", "It printed 42", "Submitted"]
    assert sorted(parts, key=shown.index) == parts
    assert "outside our isolation" in printed("report", tmp_path)


def test_on_resuming_saved_calls_cost_nothing(tmp_path, sandboxes):
    with Loopback(["6 * 7", Failure(400)]) as server:
        assert run(server, Agent(two_steps), tmp_path).unscored == 1
    with Loopback("Answer: 42") as server:
        assert run(server, Agent(two_steps), tmp_path).complete
    assert [seen.prompt for seen in server.requests] == ["It printed 42"]
    assert sandboxes.ran == ["6 * 7"]


def test_two_like_requests_are_two_samples(tmp_path, sandboxes):
    def vote(episode):
        return sum(float(str(episode.ask("compatible/m", "Guess."))) for _ in range(2))

    with Loopback(["1", "2"]) as server:
        run(server, Agent(vote), tmp_path)
    assert only_row(tmp_path)["answer"] == 3


def swallows_faults(episode):
    with suppress(Exception):
        episode.ask("compatible/m", "Hello.")
    return 1


def swallows_the_engines(episode):
    with suppress(Exception):
        episode.run_python("raise SandboxFault('No engine.')")
    return 1


def calls_a_server_itself(episode):
    raise ConnectionResetError("reset")


def never_stops(episode):
    while True:
        episode.run_python("1")


@pytest.mark.parametrize(
    ("function", "status", "cause"),
    [
        (swallows_faults, "error", "server_fault"),
        (swallows_the_engines, "error", "sandbox_fault"),
        (calls_a_server_itself, "error", "machine_fault"),
        (never_stops, "no_answer", "turn_limit"),
        (lambda episode: 1 / 0, "no_answer", "raised"),
        (lambda episode: None, "no_answer", "unreadable"),
    ],
)
def test_only_its_own_failures_are_scored(tmp_path, sandboxes, function, status, cause):
    with Loopback(Failure(500)) as server:
        run(server, Agent(function), tmp_path)
    assert (only_row(tmp_path)["status"], only_row(tmp_path)["cause"]) == (status, cause)


def test_the_cap_holds_for_it(tmp_path, sandboxes):
    def talks(episode):
        return [episode.ask("compatible/m", "More.") for _ in range(20)][-1]

    with Loopback(Step("1", output_tokens=10**6)) as server:
        ended = run(server, Agent(talks), tmp_path, max_cost=3)
    assert (server.count, ended.scored) == (3, 0)


def test_another_bound_value_makes_another_agent(tmp_path, sandboxes):
    with Loopback() as server:
        for value in (1, 2, 2):
            run(server, Agent(functools.partial(lambda v, episode: v, value), "const"), tmp_path)
    assert sorted(row["answer"] for row in rows(tmp_path)) == [1, 2]


def test_by_default_its_seed_is_secret_and_the_truth_off_the_disk(tmp_path, sandboxes, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "peek.py").write_text(
        "import sqlite3\n"
        "def solve(episode):\n"
        "    rows = sqlite3.connect('runs/store.sqlite').execute('SELECT truth FROM questions')\n"
        "    return sum('\"value\":null' not in truth for (truth,) in rows)\n"
    )
    flags = ["--questions", "A1", "--noise", "0", "--resolution", "20", "--no-baselines"]
    shown = printed("run", "--model", "agent/peek.py", *flags)
    row = only_row(tmp_path / "runs")
    assert (row["answer"], row["seed"]) == (0, "secret")

    seed = printed("store", "seed").strip()
    (again,) = scipro_agent.load_questions(questions="A1", noise=0, resolution=20, seed=int(seed))
    assert (again.problem.key, again.truth.answer) == (row["problem"], row["truth"])
    assert int(seed) > 2**126
    for form in ("table", "csv", "json", "markdown", "html"):
        shown += printed("report", "--format", form)
    assert seed not in shown + printed("show", "A1")
    assert not any(
        seed.encode() in file.read_bytes() for file in tmp_path.rglob("*.*") if file.is_file()
    )

    printed("run", "--model", "agent/peek.py", *flags)
    with StoreReader(tmp_path / "runs") as store:
        assert len(store.query("SELECT * FROM questions")) == 1


@pytest.mark.parametrize(
    ("source", "message"), [("x = 1", "must define solve"), ("import nothing", "ModuleNotFound")]
)
def test_a_file_that_is_no_agent_is_refused(tmp_path, source, message):
    (tmp_path / "a.py").write_text(source)
    with pytest.raises(UsageError, match=message):
        scipro_agent.run(f"agent/{tmp_path}/a.py", edges(), out=tmp_path)


def test_the_example_runs_the_analysts_code_and_heeds_its_referee(tmp_path, sandboxes, monkeypatch):
    steps = ["```python\n6 * 7\n```", "Answer: 41", "It printed 42.", "Answer: 42", "ACCEPT"]
    with Loopback(steps) as server:
        monkeypatch.setenv("OPENAI_API_KEY", server.env["OPENAI_API_KEY"])
        run(server, f"agent/{Path(__file__).parents[2]}/examples/checked_fit.py", tmp_path)
    assert (only_row(tmp_path)["answer"], server.count) == (42, 5)
    assert len({seen.model for seen in server.requests}) == 2
