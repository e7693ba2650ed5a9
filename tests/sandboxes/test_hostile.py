"""A bridge that breaks the protocol ends its own attempt, in bounded time and memory."""

import tracemalloc

import pytest

from scipro_agent.sandboxes import child, connection, pool
from scipro_agent.sandboxes.connection import longest_line
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.sandboxes.protocol import SandboxFault, SandboxKilled
from tests.support.sandboxes import PATIENCE, SMALL, FakeBridges, backend, opened, run

LONGEST = longest_line(SMALL)
ENDLESS_LINE = f"for _ in range({2 * LONGEST >> 16}): say(bytes(1 << 16))"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(pool, "SILENCE_SECONDS", 0.1)
    monkeypatch.setattr(pool, "TURN_SECONDS", 0.05)
    monkeypatch.setattr(child, "_LEAVING_SECONDS", 0.05)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("code", "timeout", "reason"),
    [
        (r"say(b'\xff\x1b[2J garbage\n')", PATIENCE, "something other than JSON"),
        ("print(flush=True)", PATIENCE, "an empty line"),
        ("print('{}', flush=True)", PATIENCE, "a malformed reply"),
        (ENDLESS_LINE, PATIENCE, "a line of over"),
        ("say(b'{\"output\": '); sys.exit()", PATIENCE, "ended the sandbox"),
        ("time.sleep(600)", 0.1, "stopped answering"),
        ("while True: say(b' '); time.sleep(0.01)", 0.1, "stopped answering"),
    ],
)
def test_a_broken_stream_ends_that_attempt_alone(code, timeout, reason):
    bridges = FakeBridges()
    with Pool(bridges, SMALL) as many, many.lease({}) as bystander, many.lease({}) as sandbox:
        tracemalloc.start()
        with pytest.raises(SandboxKilled, match=reason) as caught:
            sandbox.run(code, timeout)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < 1.5 * LONGEST
        assert str(caught.value).isprintable()
        with pytest.raises(SandboxKilled, match=reason):
            run(sandbox, "")
        assert run(bystander, "").output == "fine"
    assert bridges.alive() == 0


@pytest.mark.usefixtures("impatient")
def test_a_bridge_that_stops_reading_blocks_nobody(monkeypatch):
    with opened(FakeBridges()) as sandbox:
        run(sandbox, "done(); time.sleep(600)")
        monkeypatch.setattr(connection, "SEND_SECONDS", 0.1)
        with pytest.raises(SandboxKilled, match="stopped answering"):
            run(sandbox, "#" * 10_000_000)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("at_start", "seconds", "reason"),
    [
        ("sys.exit('no such library')", PATIENCE, "no such library"),
        (ENDLESS_LINE, PATIENCE, "did not start"),
        ("time.sleep(600)", 0.2, "did not start in 0.2 s"),
        ("while True: print('chatter')", 0.2, "did not start in 0.2 s"),
    ],
)
def test_a_failure_before_the_first_cell_is_never_the_models(
    monkeypatch, at_start, seconds, reason
):
    monkeypatch.setattr(connection, "START_SECONDS", seconds)
    bridges = FakeBridges(at_start=at_start)
    with opened(bridges) as sandbox, pytest.raises(SandboxFault, match=reason):
        run(sandbox, "")
    assert bridges.alive() == 0


def test_a_cell_that_kills_its_unguarded_bridge_is_to_blame():
    with opened(backend("local")) as sandbox, pytest.raises(SandboxKilled):
        run(sandbox, "import os, time; os.kill(os.getppid(), 9); time.sleep(600)")


@pytest.mark.usefixtures("impatient")
def test_a_cell_that_never_gets_its_due_is_a_fault(monkeypatch):
    monkeypatch.setattr(pool, "SILENCE_SECONDS", PATIENCE)
    monkeypatch.setattr(pool, "STARVED_SECONDS", 0.1)
    with opened(FakeBridges()) as sandbox, pytest.raises(SandboxFault, match="too little of"):
        run(sandbox, "while True: use(1); time.sleep(0.01)", 0.001)


@pytest.mark.parametrize("content", ['"!"', '"QUFBQQ=="', "1"])
def test_a_malformed_or_overlong_file_is_refused(content):
    with pytest.raises(connection.BrokenStream):
        connection.read_content(f'{{"content": {content}}}'.encode(), 3)
