"""Whatever ends a run early, finished attempts stay and nothing is scored by mistake."""

import os
import random
import signal
import subprocess
import threading

import pytest

from scipro_agent.runs.ledger import ERRORS_IN_A_ROW
from scipro_agent.runs.store.writer import Store
from tests.support.cli import COMMAND, cli
from tests.support.loopback import QUOTA, Failure, Loopback, Step
from tests.support.runs import edges, rows, run_model


def flags(server, out):
    questions = ["--questions", "A1", "--seed", "0,1,2,3", "--resolution", "20"]
    model = ["--mode", "text", "--no-baselines", "--concurrency", "2", *server.flags("compatible")]
    return ["run", *questions, *model, "--out", str(out)]


def start(server, out):
    command = [*COMMAND, *flags(server, out)]
    return subprocess.Popen(command, env=os.environ | server.env, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("failure", [QUOTA, Failure(401, "Incorrect API key.")])
def test_a_spent_quota_or_a_bad_key_stops_the_run_at_once(tmp_path, failure):
    with Loopback(["Answer: 1", failure]) as server:
        ended = run_model(server, tmp_path, edges(6), concurrency=1)
    assert (server.count, ended.scored, ended.unscored, ended.left) == (2, 1, 1, 4)
    assert failure.message.rstrip(".") in ended.reasons[0]


def test_a_model_that_only_fails_is_not_asked_everything(tmp_path):
    with Loopback(Failure(400)) as server:
        ended = run_model(server, tmp_path, edges(12), concurrency=1)
    assert (server.count, ended.left) == (ERRORS_IN_A_ROW, 12 - ERRORS_IN_A_ROW)


def test_a_full_disk_stops_the_run_and_keeps_what_was_finished(tmp_path, monkeypatch):
    add_run = Store.add_run

    def with_little_room(store, details):
        store.query(f"PRAGMA max_page_count = {store.query('PRAGMA page_count')[0][0] + 8}")
        return add_run(store, details)

    filler = random.Random(0).randbytes(4000).hex()
    with Loopback(f"{filler}\nAnswer: 1") as server:
        with monkeypatch.context() as patch:
            patch.setattr(Store, "add_run", with_little_room)
            ended = run_model(server, tmp_path, edges(12), concurrency=1)
        assert "disk is full" in ended.reasons[0]
        assert 0 < ended.scored == len(rows(tmp_path)) == server.count - 1
        assert run_model(server, tmp_path, edges(12)).complete
    assert server.count == 13


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_after_a_signal_only_what_was_in_flight_is_asked_again(tmp_path, stop):
    stuck, release = threading.Semaphore(0), threading.Event()
    answers = iter(range(5))

    def script(seen):
        if next(answers, None) is None and not release.is_set():
            stuck.release()
            release.wait()
        return "Answer: 1"

    with Loopback(script) as server:
        process = start(server, tmp_path)
        assert stuck.acquire(timeout=60) and stuck.acquire(timeout=60)
        process.send_signal(stop)
        message = process.communicate(timeout=60)[1]
        release.set()
        assert [row["status"] for row in rows(tmp_path)] == ["answered"] * 5
        cli(*flags(server, tmp_path), env=server.env)
    assert server.count == 20 + 2
    if stop == signal.SIGINT:
        assert process.returncode == 1
        assert "same command again" in message and "Traceback" not in message
    assert sum(row["requests"] for row in rows(tmp_path)) == 20 + 2
    assert sum(row["input_tokens"] is None for row in rows(tmp_path)) == 2


@pytest.mark.docker
def test_after_a_kill_an_attempt_goes_on_with_its_variables(tmp_path):
    def script(seen):
        if server.count == 2:
            process.kill()
        if len(seen.results) < 2:
            return Step(code="x + 1" if seen.results else "x = 41")
        return f"Answer: {seen.results[1]}"

    with Loopback(script) as server:
        arguments = ["run", "--questions", "A1_n0", "--resolution", "20", "--no-baselines"]
        arguments += [*server.flags("compatible"), "--out", tmp_path]
        process = subprocess.Popen([*COMMAND, *arguments], env=os.environ | server.env)
        process.wait(60)
        assert run_model(server, tmp_path, mode="sandbox").complete
    (row,) = rows(tmp_path)
    assert (row["answer"], row["resumed"], row["turns"], server.count) == (42, True, 3, 4)


def test_a_reply_that_arrives_just_after_ctrl_c_is_kept(tmp_path):
    def script(seen):
        if first.acquire(blocking=False):
            process.send_signal(signal.SIGINT)
        return Step("Answer: 1", delay=1)

    first = threading.Lock()
    with Loopback(script) as server:
        process = start(server, tmp_path)
        process.communicate(timeout=60)
    assert 0 < len(rows(tmp_path)) == server.count < 20


def test_attempts_that_always_fail_do_not_hold_up_the_rest(tmp_path):
    blocked = set()

    def script(seen):
        if len(blocked) < ERRORS_IN_A_ROW:
            blocked.add(seen.prompt)
        return Failure(400) if seen.prompt in blocked else "Answer: 1"

    with Loopback(script) as server:
        ends = [run_model(server, tmp_path, edges(12), concurrency=1) for _ in range(2)]
    assert [ended.scored for ended in ends] == [0, 2]
