"""`serve`, with the real MCP client."""

import asyncio
import json
import re
import signal
import subprocess
import sys
import tomllib
from contextlib import contextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters

import scipro_agent
from scipro_agent.episode import RESUMED
from scipro_agent.integrations.mcp import open_server
from scipro_agent.runs.settings import validate
from scipro_agent.runs.store.reader import StoreReader
from tests.support.cli import COMMAND
from tests.support.loopback import Loopback, Step
from tests.support.reports import printed, words
from tests.support.runs import FIT_THE_EDGE, edges, named, only_row, rows, run_model
from tests.support.sandboxes import containers_of, eventually

EDGE = ["--questions", "A1", "--noise", "0", "--resolution", "20", "--no-baselines"]


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.content[0].text


@contextmanager
def served(out, questions, **options):
    settings = validate({"out": out, "baselines": False} | options)
    with open_server("x", settings.rules(), questions, settings, print) as server:
        yield server


@pytest.mark.docker
def test_the_same_cells_and_answer_get_the_same_score_by_every_way_in(tmp_path):
    """Our loop, a user's agent, an MCP client as --print-config sets it up, and a trainer."""

    def script(seen):
        return f"Answer: {seen.results[0]}" if seen.results else Step(code=FIT_THE_EDGE)

    with Loopback(script) as server:
        run_model(server, tmp_path, mode="sandbox")
    agent = scipro_agent.Agent(lambda episode: f"Answer: {episode.run_python(FIT_THE_EDGE)}")
    scipro_agent.run(agent, edges(), out=tmp_path, baselines=False, quiet=True)

    config = printed(
        "serve", "--name", "x", *EDGE, "--seed", "0", "--out", tmp_path, "--print-config"
    )
    started = json.loads(config.splitlines()[1])["mcpServers"]["scipro"]
    codex = tomllib.loads(config[config.index("[features]") : config.index("# The OpenAI")])
    assert codex["mcp_servers"]["scipro"]["args"] == started["args"]

    async def over_stdio():
        async with Client(StdioServerParameters(**started)) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {"next_question", "run_python", "submit_answer"}
            assert edges()[0].problem.statement in await call(client, "next_question")
            fitted = await call(client, "run_python", code=FIT_THE_EDGE)
            await call(client, "submit_answer", answer=f"Answer: {fitted}")
            assert "No question is left" in await call(client, "next_question")

    asyncio.run(over_stdio())

    printed("questions", "export", *EDGE[:-1], "--out", folder := tmp_path / "folder")
    (row,) = scipro_agent.training_rows(folder, seeds=1)
    with scipro_agent.Environment(warm=0) as environment:
        environment.reset(**row)
        environment.submit_answer(f"Answer: {environment.run_python(FIT_THE_EDGE)}")
        reward = environment.get_reward()

    scores = {row["model"].partition("/")[0]: row["score"] for row in rows(tmp_path)}
    assert scores == dict.fromkeys(["agent", "compatible", "mcp"], reward)
    assert 0 < reward < 1
    assert re.search(r"x sandbox† unknown unknown", words("report", tmp_path))


@pytest.mark.docker
def test_over_http_each_agent_has_its_own_question_and_one_that_leaves_frees_its_sandbox(tmp_path):
    flags = ["--name", "x", "--transport", "http", *EDGE, "--repeats", "2", "--out", tmp_path]
    process = subprocess.Popen([*COMMAND, "serve", *flags], stdout=subprocess.PIPE, text=True)
    heard = []

    async def agents(url):
        async with Client(url) as first:
            heard.append(await call(first, "next_question"))
            await call(first, "run_python", code="x = 1")
            async with Client(url[:-1] + "2", mode="legacy") as second:
                await call(second, "next_question")
                await call(second, "run_python", code="x = 2")
            heard.append(
                await call(first, "submit_answer", answer=await call(first, "run_python", code="x"))
            )
            eventually(lambda: not containers_of(process.pid))
            heard.append(await call(first, "next_question"))
            heard.append(
                await call(first, "submit_answer", answer=await call(first, "run_python", code="x"))
            )

    try:
        url = process.stdout.readline().strip()
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/1", url)
        for path in ("mcp", "x" * 32 + "/1"):
            assert httpx2.post(url[:-34] + path, trust_env=False).status_code == 404
        asyncio.run(agents(url))
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 0
    assert RESUMED in heard[2] and "x = 2" in heard[2]
    assert sorted((row["answer"], row["seed"]) for row in rows(tmp_path)) == [
        (1, "secret"),
        (2, "secret"),
    ]
    assert str(rows(tmp_path)[0]["truth"]) not in "".join(heard)


def test_a_question_is_handed_out_once_and_answered_once(tmp_path, sandboxes):
    with served(tmp_path, edges(2)) as server:
        assert "no open question" in server.submit_answer("a", 1)
        first = server.next_question("a")
        assert server.next_question("a").endswith(first.rpartition("\n\n")[0])
        assert server.next_question("b") != first
        assert "No question is left" in server.next_question("c")
        right, wrong = server.submit_answer("a", 5), server.submit_answer("b", "No idea.")
        assert right == wrong
        assert "no open question" in server.submit_answer("a", 6)
    assert sorted(row["status"] for row in rows(tmp_path)) == ["answered", "no_answer"]


def test_a_truth_is_written_only_once_its_question_is_answered(tmp_path, sandboxes):
    with served(tmp_path, edges(2)) as server, StoreReader(tmp_path) as store:
        server.next_question("a")
        assert store.query("SELECT sum(truth LIKE '%\"value\":null%') FROM questions") == [(2,)]
        server.submit_answer("a", 1)
    assert "1 more not attempted" in words("report", tmp_path)
    assert only_row(tmp_path)["truth"] is not None


def test_a_silent_agent_loses_its_sandbox_and_may_come_back(tmp_path, sandboxes):
    with served(tmp_path, edges()) as server:
        server.next_question("a")
        server.run_python("a", "x = 3")
        server.release_idle(0)
        assert sandboxes.open == 0
        assert server.run_python("a", "x").text.startswith("3")
    with served(tmp_path, edges()) as server:
        assert "x = 3" in server.next_question("b")
        server.submit_answer("b", server.run_python("b", "x").text)
    assert (only_row(tmp_path)["answer"], only_row(tmp_path)["resumed"]) == (3, True)


def test_limits_hold_and_a_fault_is_no_score(tmp_path, sandboxes):
    with served(tmp_path / "limit", [named()], max_turns=1) as server:
        server.next_question("a")
        server.run_python("a", """files['answer.json'] = '{"spots": [[1, 2], [3, 4]]}'""")
        assert "turn limit" in server.run_python("a", "1").text
        server.submit_answer("a", "See the file.")
    assert only_row(tmp_path / "limit")["score"] == 1
    with served(tmp_path / "fault", edges()) as server:
        server.next_question("a")
        assert "no fault of yours" in server.run_python("a", "raise SandboxFault('/secret')").text
    assert only_row(tmp_path / "fault")["score"] is None


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(scipro_agent.UsageError, match=r"scipro-agent\[mcp]"):
        printed("serve", "--name", "x")
