"""How many sandboxes live and compute at once, and that waiting costs a cell nothing."""

import dataclasses
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scipro_agent.sandboxes import lease
from scipro_agent.sandboxes.backend import Capacity
from scipro_agent.sandboxes.pool import Pool, room
from scipro_agent.sandboxes.protocol import SandboxFault
from tests.support.sandboxes import SMALL, FakeBridges, backend, eventually, opened, output_of, run


@pytest.mark.parametrize(
    ("cores", "memory_mb", "expected"), [(8, 9000, (4, 8)), (2, 64_000, (31, 2)), (1, 500, (1, 1))]
)
def test_room_follows_memory_and_cores(cores, memory_mb, expected):
    assert room(Capacity(cores, memory_mb)) == expected


def test_no_more_sandboxes_live_than_memory_allows():
    def attempt(_):
        with pool.lease({}) as sandbox:
            run(sandbox, "")
            eventually(lambda: bridges.most_alive >= 2)

    bridges = FakeBridges(places=2)
    with Pool(bridges, SMALL) as pool, ThreadPoolExecutor(6) as threads:
        list(threads.map(attempt, range(6)))
    assert (len(bridges.started), bridges.most_alive, bridges.alive()) == (6, 2, 0)


def test_a_sandbox_loads_its_packages_while_the_model_thinks(monkeypatch):
    monkeypatch.setattr(lease, "LATE_SECONDS", 0)
    bridges, modules = FakeBridges(), [*lease.PRELOADS, *lease.LATE_PRELOADS]
    with opened(bridges):
        eventually(lambda: bridges.started and len(bridges.started[0].requests) > len(modules))
    assert [request["module"] for request in bridges.started[0].requests[1:]] == modules


def test_a_waiting_cell_goes_before_any_preload():
    bridges = FakeBridges(at_start="time.sleep(0.3)")
    with opened(bridges) as sandbox:
        run(sandbox, "")
    assert [request.get("do") for request in bridges.started[0].requests] == [None, "run"]


def test_a_lease_given_up_in_the_queue_never_starts():
    bridges = FakeBridges(places=1)
    with Pool(bridges, SMALL) as pool, pool.lease({}) as first:
        run(first, "")
        with pool.lease({}):
            pass
    assert len(bridges.started) == 1


def test_closing_ends_running_and_queued_cells_as_faults():
    bridges = FakeBridges(places=1)
    with ThreadPoolExecutor() as threads, Pool(bridges, SMALL) as pool, pool.lease({}) as first:
        run(first, "")
        with pool.lease({}) as second:
            cells = [
                threads.submit(run, sandbox, "sys.stdin.read()") for sandbox in (first, second)
            ]
            eventually(lambda: bridges.started[0].requests[-1]["code"])
            pool.close()
    assert [type(cell.exception()) for cell in cells] == [SandboxFault, SandboxFault]
    assert bridges.alive() == 0
    with pytest.raises(SandboxFault), pool.lease({}):
        pass


@pytest.mark.parametrize("name", ["/etc/x", "../x", "a/../../x", ""])
def test_a_file_outside_the_working_directory_is_refused(name):
    with pytest.raises(ValueError, match="working directory"), opened(FakeBridges(), {name: b""}):
        pass


def test_cells_take_turns_on_a_core_and_their_clocks_stop_between(monkeypatch):
    monkeypatch.setattr(lease, "TURN_SECONDS", 0.2)
    local = backend("local")
    monkeypatch.setattr(type(local), "capacity", lambda _: Capacity(1, 2 * SMALL.memory_mb))
    with Pool(local, SMALL) as pool, pool.lease({}) as first, pool.lease({}) as second:
        for sandbox in (first, second):
            output_of(sandbox, "import time; ticks = []")
        spin = "while True: ticks.append(time.time()); time.sleep(0.005)"
        started = time.monotonic()
        with ThreadPoolExecutor() as threads:
            cells = list(threads.map(lambda sandbox: run(sandbox, spin, 1), (first, second)))
        elapsed = time.monotonic() - started
        spans = [output_of(box, "print(ticks[0], ticks[-1])").split() for box in (first, second)]
    assert [cell.outcome for cell in cells] == ["interrupted", "interrupted"]
    assert min(cell.seconds for cell in cells) >= 1
    assert elapsed > 1.5  # Side by side, both would have been done in a second.
    starts, ends = ([float(moment) for moment in moments] for moments in zip(*spans, strict=True))
    assert max(starts) < min(ends)  # Neither had to wait for the other to end.


def test_the_files_take_nothing_from_the_room_that_cells_are_promised():
    limits = dataclasses.replace(SMALL, disk_mb=2)
    with opened(backend("bubblewrap"), {"big": bytes(4 << 20)}, limits) as sandbox:
        assert output_of(sandbox, "open('mine', 'wb').write(bytes(1 << 20))") == str(1 << 20)
