"""How many sandboxes live and compute at once, and that waiting costs a cell nothing."""

import dataclasses
import gc
import itertools
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes import pool as pools
from scipro_agent.sandboxes.backend import MachineCapacity
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.sandboxes.protocol import Limits, SandboxEvicted, SandboxFault, SandboxKilled
from scipro_agent.sandboxes.scheduler import BUDGET_VARIABLE, FRESH_MB, Scheduler
from tests.support.sandboxes import SMALL, FakeBridges, backend, eventually, opened, output_of, run


@pytest.fixture
def budget(monkeypatch):
    """States a budget that holds so many fresh sandboxes, beside what is held for one cell."""

    def state(sandboxes):
        held = min(SMALL.memory_mb, sandboxes * FRESH_MB)
        monkeypatch.setenv(BUDGET_VARIABLE, str(sandboxes * FRESH_MB + held))

    return state


def grow(sandbox, megabytes):
    return run(sandbox, f"use({megabytes}); done()")


@pytest.mark.parametrize(
    ("cores", "free_mb", "least_alive", "computing"),
    [(8, 12_500, 64, 5), (2, 64_000, 300, 2), (1, 100, 1, 1)],
)
def test_room_follows_memory_and_cores(cores, free_mb, least_alive, computing):
    room = Scheduler(FakeBridges(cores=cores, memory_mb=free_mb), Limits(), print).room()
    assert least_alive <= room[0] <= max(free_mb // FRESH_MB, 1)
    assert room[1] == computing


@pytest.mark.parametrize("text", ["8 GB", "0", "-1", "1e4", "9" * 5000])
def test_a_budget_that_is_no_number_of_megabytes_is_refused(monkeypatch, text):
    monkeypatch.setenv(BUDGET_VARIABLE, text)
    with pytest.raises(UsageError, match=BUDGET_VARIABLE):
        Pool(FakeBridges())


def test_no_more_sandboxes_live_than_memory_allows_and_the_run_is_told_once(budget):
    def attempt(_):
        with pool.lease({}) as sandbox:
            run(sandbox, "")
            eventually(lambda: said)

    budget(2)
    bridges, said = FakeBridges(), []
    with Pool(bridges, SMALL, say=said.append) as pool, ThreadPoolExecutor(6) as threads:
        list(threads.map(attempt, range(6)))
    assert (len(bridges.started), bridges.most_alive, bridges.alive()) == (6, 2, 0)
    assert len(said) == 1
    assert "hold 2 at once, fewer than asked" in said[0]


def test_growth_evicts_the_youngest_who_returns_only_when_its_size_fits(budget):
    budget(10)
    bridges = FakeBridges()
    with Pool(bridges, SMALL) as pool:
        oldest, middle, youngest = (pool.lease({}) for _ in range(3))
        for sandbox in (youngest, middle, oldest):
            grow(sandbox, 750)
        assert run(oldest, "").output == "fine"  # Its limit must be held for it, so one goes.
        with pytest.raises(SandboxEvicted):
            youngest.read("answer.json", 1)
        again, newcomer = pool.lease({}, since=youngest.since), pool.lease({})
        assert run(middle, "").output == "fine"
        assert len(bridges.started) == 3
        oldest.release()
        middle.release()
        assert [run(sandbox, "").output for sandbox in (again, newcomer)] == ["fine"] * 2


def test_the_oldest_is_never_evicted_though_it_outgrows_the_budget(budget):
    budget(3)
    with Pool(FakeBridges(), SMALL) as pool, pool.lease({}) as older, pool.lease({}) as younger:
        run(younger, "")
        grow(older, 5000)
        assert run(older, "").output == "fine"
        with pytest.raises(SandboxEvicted):
            run(younger, "")


def test_a_cell_waits_for_the_memory_that_is_held_for_another(budget, monkeypatch):
    monkeypatch.setattr(pools, "TURN_SECONDS", 0.02)
    budget(3)
    bridges = FakeBridges()
    with Pool(bridges, SMALL) as pool, ThreadPoolExecutor() as threads:
        sandboxes = [pool.lease({}) for _ in range(3)]
        for sandbox in sandboxes:
            sandbox.wait_for_start()
        code = "began = time.time(); time.sleep(0.1); print(sys.argv[2].replace('fine', %s))"
        code = f"{code % 'str([began, time.time()])'}; sys.stdout.flush()"
        spans = sorted(json.loads(c.output) for c in threads.map(lambda s: run(s, code), sandboxes))
    assert all(earlier[1] <= later[0] for earlier, later in itertools.pairwise(spans))


def test_real_sandboxes_under_a_small_budget_all_finish(monkeypatch):
    monkeypatch.setenv(BUDGET_VARIABLE, "600")
    hoard = "kept = b'x' * (250 << 20); open('/tmp/file', 'wb').write(bytes(4 << 20)); len(kept)"
    with Pool(backend("bubblewrap"), SMALL) as pool:
        older, younger = pool.lease({}), pool.lease({})
        run(younger, "kept = b'x' * (300 << 20)")
        assert output_of(older, hoard) == str(250 << 20)
        with pytest.raises(SandboxEvicted):
            run(younger, "1")
        with pool.lease({}, since=younger.since) as again:
            older.release()
            assert output_of(again, hoard) == str(250 << 20)


def test_a_lease_takes_a_warm_sandbox_and_another_is_started():
    bridges = FakeBridges()
    with Pool(bridges, SMALL, warm=1) as pool:
        eventually(lambda: bridges.started)
        with pool.lease({"A.csv": b"1"}) as sandbox:
            run(sandbox, "")
            assert {"do": "save", "files": {"A.csv": 1}} in bridges.started[0].requests
            eventually(lambda: len(bridges.started) == 2)
    assert bridges.alive() == 0


def test_a_warm_sandbox_makes_way_for_one_whose_files_need_higher_limits(budget):
    budget(1)
    bridges = FakeBridges()
    with Pool(bridges, SMALL, warm=1) as pool:
        eventually(lambda: bridges.started)
        run(pool.lease({"big": bytes(3 << 20)}), "")
    assert bridges.most_alive == 1
    assert bridges.started[1].requests[1] == {"do": "save", "files": {"big": 3 << 20}}


def test_a_dropped_lease_or_pool_leaves_nothing():
    bridges = FakeBridges()
    pool = Pool(bridges, SMALL, warm=1)
    run(pool.lease({}), "")
    with pytest.raises(SandboxKilled):
        run(pool.lease({}), "sys.exit()")
    eventually(lambda: (len(bridges.started), bridges.alive()) == (3, 1))
    del pool
    gc.collect()
    eventually(lambda: bridges.alive() == 0)


def test_the_host_keeps_no_hold_on_the_files_once_they_are_in_the_sandbox():
    content = bytes(range(256))
    holders = sys.getrefcount(content)
    with Pool(FakeBridges(), SMALL) as pool, pool.lease({"A.csv": content}) as sandbox:
        sandbox.wait_for_start()
        assert sys.getrefcount(content) == holders


def test_a_sandbox_loads_its_packages_while_the_model_thinks(monkeypatch):
    monkeypatch.setattr(pools, "LATE_SECONDS", 0)
    bridges, modules = FakeBridges(), [*pools.PRELOADS, *pools.LATE_PRELOADS]
    with opened(bridges):
        eventually(lambda: bridges.started and len(bridges.started[0].requests) > len(modules))
    assert [request["module"] for request in bridges.started[0].requests[1:]] == modules


def test_a_waiting_cell_goes_before_any_preload():
    bridges = FakeBridges(at_start="time.sleep(0.3)")
    with opened(bridges) as sandbox:
        run(sandbox, "")
    assert [request.get("do") for request in bridges.started[0].requests] == [None, "run"]


def test_a_lease_given_up_in_the_queue_never_starts(budget):
    budget(1)
    bridges = FakeBridges()
    with Pool(bridges, SMALL) as pool, pool.lease({}) as first:
        run(first, "")
        with pool.lease({}):
            pass
    assert len(bridges.started) == 1


def test_closing_ends_running_and_queued_cells_as_faults(budget):
    budget(1)
    bridges = FakeBridges()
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
    monkeypatch.setattr(pools, "TURN_SECONDS", 0.1)
    local = backend("local")
    monkeypatch.setattr(type(local), "capacity", lambda *_: MachineCapacity(1, 8000))
    with Pool(local, SMALL) as pool, pool.lease({}) as first, pool.lease({}) as second:
        for sandbox in (first, second):
            output_of(sandbox, "import time; ticks = []")
        spin = "while True: ticks.append(time.time()); time.sleep(0.005)"
        started = time.monotonic()
        with ThreadPoolExecutor() as threads:
            cells = list(threads.map(lambda sandbox: run(sandbox, spin, 0.5), (first, second)))
        elapsed = time.monotonic() - started
        spans = [output_of(box, "print(ticks[0], ticks[-1])").split() for box in (first, second)]
    assert [cell.outcome for cell in cells] == ["interrupted", "interrupted"]
    assert min(cell.seconds for cell in cells) >= 0.5
    assert elapsed > 0.8  # Side by side, both would have been done in half a second.
    starts, ends = ([float(moment) for moment in moments] for moments in zip(*spans, strict=True))
    assert max(starts) < min(ends)  # Neither had to wait for the other to end.


def test_the_files_take_nothing_from_the_room_that_cells_are_promised():
    limits = dataclasses.replace(SMALL, disk_mb=2)
    with opened(backend("bubblewrap"), {"big": bytes(4 << 20)}, limits) as sandbox:
        assert output_of(sandbox, "open('mine', 'wb').write(bytes(1 << 20))") == str(1 << 20)
