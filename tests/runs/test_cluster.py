"""Runs on a real Dask scheduler and two worker processes. The client has no key."""

import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack

import pytest
from distributed import Client, LocalCluster, Queue

import scipro_agent
from scipro_agent.runs import cluster as tasks
from scipro_agent.runs import execute
from scipro_agent.runs.store.reader import StoreReader
from tests.support.cluster import Cluster
from tests.support.loopback import QUOTA, Failure, Loopback, Step
from tests.support.runs import edges, only_row, rows
from tests.support.sandboxes import containers_of, eventually

KEYS = ("sk-of-the-first-worker", "sk-of-the-second-worker")
PATIENCE = 120
LONG_CELL = Step(code="import time; time.sleep(100)")


@pytest.fixture(scope="module")
def manned(tmp_path_factory):
    """The cluster, with one worker for each key given. It starts only what a test has killed."""

    def manned(*keys):
        nonlocal cluster
        if cluster is None or cluster.scheduler.poll() is not None:
            cluster = clusters.enter_context(Cluster(tmp_path_factory.mktemp("cluster")))
            cluster.holders = {}
        for address in cluster.workers.keys() - {cluster.holders.get(key) for key in keys}:
            cluster.kill(address)
        vacant = [key for key in keys if cluster.holders.get(key) not in cluster.workers]
        added = cluster.add_workers(*({"SCIPRO_API_KEY": key} for key in vacant))
        cluster.holders |= zip(vacant, added, strict=True)
        return cluster

    cluster = None
    with ExitStack() as clusters:
        yield manned


@pytest.fixture
def cluster(manned):
    return manned(*KEYS)


def run(server, out, questions, address, **options):
    options = {"mode": "text", "baselines": False, "concurrency": 1, "quiet": True} | options
    return scipro_agent.run(
        "compatible/scripted", questions, base_url=server.url, out=out, scheduler=address, **options
    )


def keys_used(server):
    posts = (request for request in server.traffic if request.method == "POST")
    return Counter(request.headers["authorization"].removeprefix("Bearer ") for request in posts)


def costs(out):
    with StoreReader(out) as store:
        return [cost for (cost,) in store.query("SELECT cost FROM requests")]


def results(out):
    """The rows, without their clocks and bills."""
    names = list(rows(out)[0])
    kept = [*names[: names.index("requests")], "turns", "cells", "problem"]
    return [{name: row[name] for name in kept} for row in rows(out)]


def test_a_scheduler_without_workers_is_refused(manned, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "CONNECT_SECONDS", 2)
    with Loopback() as server, pytest.raises(scipro_agent.UsageError, match="has no worker"):
        run(server, tmp_path, edges(), manned().address)


def test_a_workers_address_is_refused(cluster, tmp_path):
    with Loopback() as server, pytest.raises(scipro_agent.UsageError, match="it is a Worker"):
        run(server, tmp_path, edges(), cluster.holders[KEYS[1]])


def test_workers_use_their_own_keys_and_get_neither_truth_nor_seed(cluster, tmp_path, monkeypatch):
    def recording(send):
        def recorded(sender, *arguments, **options):
            sent.append(pickle.dumps(arguments))
            return send(sender, *arguments, **options)

        return recorded

    sent = []
    monkeypatch.setattr(Client, "submit", recording(Client.submit))
    monkeypatch.setattr(Queue, "put", recording(Queue.put))
    monkeypatch.setenv("SCIPRO_API_KEY", "sk-of-the-client")
    seeds = (1_234_567_891, 1_234_567_892)
    questions = scipro_agent.load_questions(questions="A1", noise=0, seed=seeds, resolution=20)
    both = threading.Barrier(2)
    with Loopback(lambda seen: f"Answer: {both.wait(PATIENCE)}", keys=KEYS) as server:
        assert run(server, tmp_path, questions, cluster.address).complete
    assert keys_used(server) == dict.fromkeys(KEYS, 1)

    wire = b"".join(sent)
    assert b"sk-of-the-client" not in wire
    for question in questions:
        assert question.problem.contents["D.csv"] in wire
        assert struct.pack(">d", question.truth.answer) not in wire
        assert struct.pack("<i", question.label.seed) not in wire


def test_the_client_holds_the_budget(cluster, tmp_path):
    """Each reply costs $1, and the other worker may have one on its way at the cap."""
    with Loopback(Step("Answer: 1", output_tokens=1000), keys=KEYS) as server:
        ended = run(server, tmp_path, edges(8), cluster.address, price=(0, 1000), max_cost=3)
    assert 3 <= server.count <= 4
    assert costs(tmp_path) == [1] * server.count
    assert (ended.scored, ended.left) == (server.count, 8 - server.count)


def test_a_billed_failure_is_recorded_and_a_spent_quota_stops_every_worker(cluster, tmp_path):
    script = [Step("Answer: 1", broken="drop"), Failure(429), "Answer: 1", QUOTA]
    with Loopback(script, keys=KEYS) as server:
        assert run(server, tmp_path, edges(), cluster.address).complete
        assert only_row(tmp_path)["requests"] == 2
        ended = run(server, tmp_path, edges(8), cluster.address)
    assert ended.left >= 5 and "quota" in ended.reasons[0]


@pytest.mark.docker
def test_baselines_scripts_and_functions_run_on_the_workers(cluster, tmp_path):
    script = tmp_path / "count.py"
    script.write_text("def solve(folder, kind): return len(list(folder.iterdir()))")
    solvers = [f"script/{script}", lambda folder, kind: os.getpid()]
    options = {"out": tmp_path, "scheduler": cluster.address, "quiet": True}
    assert scipro_agent.run(solvers, edges(), **options).complete
    classic, guess, function, script = rows(tmp_path)
    assert (classic["status"], guess["status"]) == ("answered", "answered")
    assert function["answer"] in [worker.pid for worker in cluster.workers.values()]
    assert script["answer"] == len(edges()[0].problem.files())


def start(server, out, cluster):
    """The command line, with a grace that a loaded machine cannot outlast."""
    code = "from scipro_agent.runs import execute; execute.GRACE_SECONDS = 60\n"
    code += "import scipro_agent.__main__"
    flags = ["--questions", "A1", "--resolution", "20", "--no-baselines", "--concurrency", "1"]
    flags += [*server.flags("compatible"), "--scheduler", cluster.address, "--out", out]
    command = [sys.executable, "-c", code, "run", *flags]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def sandboxes(cluster):
    return [box for worker in cluster.workers.values() for box in containers_of(worker.pid)]


@pytest.mark.docker
def test_ctrl_c_ends_the_workers_code_and_keeps_the_reply_on_its_way(cluster, tmp_path):
    def script(seen):
        if seen.results:
            return LONG_CELL
        if first.acquire(blocking=False):
            return Step(code="1")
        eventually(lambda: server.count == 3 and len(sandboxes(cluster)) == 2)
        process.send_signal(signal.SIGINT)
        eventually(lambda: not sandboxes(cluster))
        return "Answer: 1"

    first = threading.Lock()
    with Loopback(script, keys=KEYS) as server:
        process = start(server, tmp_path, cluster)
        message = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 1
    assert "same command again" in message and "Traceback" not in message, message
    assert sorted(row["status"] for row in rows(tmp_path)) == ["answered", "error"]
    assert len(costs(tmp_path)) == server.count == 3


@pytest.mark.docker
def test_workers_clear_up_after_a_client_that_is_killed(cluster, tmp_path):
    with Loopback(LONG_CELL, keys=KEYS) as server, start(server, tmp_path, cluster) as process:
        try:
            eventually(lambda: server.count == len(sandboxes(cluster)) == 2)
        finally:
            process.kill()
        eventually(lambda: not sandboxes(cluster))
    assert server.count == 2


def test_a_request_that_outlasts_ctrl_c_is_recorded_once(cluster, tmp_path, monkeypatch):
    def interrupted(self, seconds=None):
        if seconds is None:
            eventually(lambda: server.count == 2)
            raise KeyboardInterrupt

    def close_and_settle(store, *exception):
        eventually(lambda: not any("_work" in thread.name for thread in threads()))
        return leave(store, *exception)

    def threads():
        return set(threading.enumerate()) - earlier

    earlier, leave = set(threading.enumerate()), execute.Store.__exit__
    monkeypatch.setattr(execute.Runner, "wait", interrupted)
    monkeypatch.setattr(execute.Store, "__exit__", close_and_settle)
    with Loopback(Step(delay=PATIENCE), keys=KEYS) as server, pytest.raises(KeyboardInterrupt):
        run(server, tmp_path, edges(4), cluster.address)
    assert costs(tmp_path) == [None, None]


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ("patch('importlib.metadata.version', lambda _: '0.0')", "It has scipro-agent 0.0"),
        ("patch('importlib.metadata.version', side_effect=ImportError)", "It lacks scipro-agent"),
        ("patch('sysconfig.get_python_version', lambda: '3.9')", "It has Python 3.9"),
        ("patch('scipro_agent.runs.cluster.baseline')", "baseline/classic is not the client's"),
        ("patch('scipro_agent.runs.cluster._is_in_the_clear')", "--no-tls"),
        ("patch.dict('os.environ', SCIPRO_API_KEY='sk-wrong-key')", "Incorrect API key"),
        (
            "patch.dict('os.environ', DOCKER_HOST='unix://{empty}/docker.sock', PATH='{empty}')",
            "There is no sandbox",
        ),
    ],
)
def test_an_unfit_worker_is_named_before_anything_is_paid(cluster, tmp_path, patch, message):
    unfit = cluster.holders[KEYS[1]]
    mode = "sandbox" if "sandbox" in message else "text"
    with (
        Loopback(keys=KEYS) as server,
        cluster.patched(unfit, patch.format(empty=tmp_path)),
        pytest.raises(scipro_agent.UsageError, match=f"{unfit} cannot take part(?s:.*){message}"),
    ):
        run(server, tmp_path, edges(), cluster.address, mode=mode, baselines=True)
    assert server.count == 0


@pytest.mark.docker
def test_with_a_worker_killed_midway_the_rows_are_those_of_a_local_run(cluster, tmp_path):
    """The worker dies in the second turn of its second attempt, with a request on its way."""

    def script(seen):
        if not seen.results:
            return Step(code="import zlib; zlib.crc32(open('D.csv', 'rb').read()) % 10")
        return f"Answer: {question_of(seen).truth.answer + int(seen.results[0][0]) / 1000}"

    def question_of(seen):
        return next(question for question in edges(3) if question.problem.statement in seen.prompt)

    def kill_at_its_fourth(request):
        if request.method != "POST":
            return
        if KEYS[0] not in request.headers["authorization"]:
            assert killed.wait(PATIENCE)
        elif keys_used(server)[KEYS[0]] == 4:
            cluster.kill(address)
            killed.set()
        return

    killed, address = threading.Event(), cluster.holders[KEYS[0]]
    victim = cluster.workers[address].pid
    options = {"mode": "sandbox", "price": (1, 1)}
    with Loopback(script, keys=KEYS, intercept=kill_at_its_fourth) as server:
        assert run(server, tmp_path / "cluster", edges(3), cluster.address, **options).complete
    with Loopback(script) as local:
        run(local, tmp_path / "local", edges(3), None, **options | {"concurrency": 3})

    assert results(tmp_path / "cluster") == results(tmp_path / "local")
    assert [row["status"] for row in rows(tmp_path / "local")] == ["answered"] * 3
    paid = costs(tmp_path / "cluster")
    assert (len(paid), paid.count(None)) == (server.count, 1) == (local.count + 1, 1)
    eventually(lambda: not containers_of(victim))


def test_a_worker_may_join_and_a_lost_scheduler_stops_the_run(manned, tmp_path, monkeypatch):
    def script(seen):
        if (number := server.count) == 2:
            manned(*KEYS)
        if number == 3:
            cluster.kill_scheduler()
        return Step("Answer: 1", delay=PATIENCE * (number > 1))

    cluster = manned(KEYS[1])
    monkeypatch.setattr(tasks, "WITHOUT_WORKERS_SECONDS", 5)
    with Loopback(script, keys=KEYS) as server:
        ended = run(server, tmp_path, edges(4), cluster.address)
    assert (ended.scored, ended.left) == (1, 3)
    assert ended.reasons == ("the scheduler was lost",)
    assert keys_used(server) == {KEYS[1]: 2, KEYS[0]: 1}
    assert len(costs(tmp_path)) == 3


@pytest.mark.parametrize("listening", [False, True])
def test_a_scheduler_that_does_not_answer_is_refused(tmp_path, monkeypatch, listening):
    monkeypatch.setattr(tasks, "CONNECT_SECONDS", 0.3)
    with socket.socket() as port, Loopback() as server:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        address = f"tcp://127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(
            scipro_agent.UsageError, match=f"No Dask scheduler answered at {address}"
        ):
            run(server, tmp_path, edges(), address)
    assert not server.traffic


@pytest.mark.parametrize("address", ["", "tcp://127.0.0.1:port", "pigeon://127.0.0.1:1"])
def test_what_is_no_address_is_refused(tmp_path, address):
    with Loopback() as server, pytest.raises(scipro_agent.UsageError, match="`dask scheduler`"):
        run(server, tmp_path, edges(), address)


def test_another_machine_needs_tls(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_greet", pytest.fail)
    with Loopback() as server, pytest.raises(scipro_agent.UsageError, match="--no-tls"):
        run(server, tmp_path, edges(), "tcp://cluster.invalid:8786")
    exposed = ["tls://cluster.invalid:1", "tcp://localhost:1", "[::1]:1", "cluster.invalid:1"]
    assert [tasks._is_in_the_clear(address, set()) for address in exposed] == [False] * 3 + [True]


def test_an_adaptive_cluster_grows_from_nothing_and_shrinks_again(tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=0, **local) as cluster, Loopback("Answer: 1") as server:
        cluster.adapt(minimum=0, maximum=1, interval="200ms", wait_count=5)
        assert (
            run(server, tmp_path, edges(4), cluster.scheduler_address).scored == server.count == 4
        )
        assert any("scripted" in name for name in cluster.scheduler.task_prefixes)
        eventually(lambda: not cluster.scheduler.workers)


def test_a_missing_extra_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with (
        Loopback() as server,
        pytest.raises(scipro_agent.UsageError, match=r"scipro-agent\[cluster]"),
    ):
        run(server, tmp_path, edges(), "")
