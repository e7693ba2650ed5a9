"""Real back ends with small limits, and a fake one whose bridge does as a test tells it."""

import contextlib
import functools
import json
import os
import sys
import textwrap
import time

import psutil
import pytest
from scipro_sandbox.cell import CellRecord

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes import engine
from scipro_agent.sandboxes.backend import MachineCapacity
from scipro_agent.sandboxes.backends import choose_backend
from scipro_agent.sandboxes.bubblewrap import find_bubblewrap
from scipro_agent.sandboxes.child import Child
from scipro_agent.sandboxes.leftovers import OWNER_LABEL
from scipro_agent.sandboxes.owners import owner
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.sandboxes.protocol import Limits

ISOLATING = [pytest.param("docker", marks=pytest.mark.docker), "bubblewrap"]
EVERY = [*ISOLATING, "local"]
SMALL = Limits(memory_mb=1024, processes=32, disk_mb=8)
PATIENCE = 120
"""Seconds for what takes a moment, however loaded the machine is."""


def need_bubblewrap():
    try:
        find_bubblewrap()
    except UsageError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@functools.cache
def backend(name):
    if name == "bubblewrap":
        need_bubblewrap()
    return choose_backend(name, trusted=False, say=print)


@contextlib.contextmanager
def opened(backend, files=None, limits=SMALL):
    with Pool(backend, limits) as pool, pool.lease(files or {}) as sandbox:
        yield sandbox


def run(sandbox, code, timeout=PATIENCE):
    return sandbox.run(textwrap.dedent(code), timeout)


def output_of(sandbox, code):
    cell = run(sandbox, code)
    assert cell.outcome == "ok", cell.output
    return cell.output


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def mark_of(pid):
    return f"{owner().partition('-')[0]}-{pid}"


def containers_of(pid):
    """Only that process's containers: others may be using the engine."""
    with engine.client() as api:
        return api.containers(all=True, filters={"label": f"{OWNER_LABEL}={mark_of(pid)}"})


def processes_of(pid, name):
    """The processes, as the host sees them, of a harness's sandboxes."""
    roots = [pid]
    if name == "docker":
        with engine.client() as api:
            for container in containers_of(pid):
                with contextlib.suppress(*engine.ENGINE_ERRORS):
                    roots.append(api.inspect_container(container["Id"])["State"]["Pid"])
    found = set()
    for root in filter(None, roots):
        with contextlib.suppress(psutil.Error):
            found |= {psutil.Process(root), *psutil.Process(root).children(recursive=True)}
    return {process for process in found if process.pid != pid}


def still_running(processes):
    def running(process):
        with contextlib.suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if running(process)]


def reply(**changes):
    """A line that an intact bridge could send, but for the changes."""
    fields = CellRecord("", 100).reply() | {"printed": "fine"}
    return json.dumps(fields | changes).encode()


_FAKE_BRIDGE = """
import json, os, sys, time
def say(data):
    sys.stdout.buffer.write(data)
    sys.stdout.flush()
def use(megabytes):
    print(json.dumps({"memory_mb": megabytes}), flush=True)
def done():
    print(sys.argv[2], flush=True)
exec(sys.argv[1])
for line in sys.stdin.buffer:
    request = json.loads(line)
    if request.get("do") == "run":
        exec(request["code"] or "done()")
    elif request.get("do") not in ("pause", "resume"):
        sys.stdin.buffer.read(sum(request.get("files", {}).values()))
        print('{"ready": true}', flush=True)
"""


class FakeBridges:
    """A back end whose bridge runs each cell itself, so a cell can `say` any bytes to the host.

    It reports its memory with `use`, and replies properly with `done`, as the empty cell does.
    """

    name = image = "fake"
    isolated = False

    def __init__(self, *, at_start="", cores=8, memory_mb=64_000):
        self.started = []
        self.most_alive = 0
        self._at_start = at_start
        self._capacity = MachineCapacity(cores, memory_mb)

    def capacity(self, in_use_mb=0):
        return self._capacity

    def start(self, limits):
        command = [sys.executable, "-IS", "-c", _FAKE_BRIDGE, self._at_start, reply().decode()]
        self.started.append(bridge := _FakeBridge(command, {}))
        self.most_alive = max(self.most_alive, self.alive())
        return bridge

    def alive(self):
        return sum(bridge.process.returncode is None for bridge in self.started)


class _FakeBridge(Child):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.requests = []

    def send(self, data, timeout):
        if data.startswith(b"{"):
            self.requests.append(json.loads(data))
        super().send(data, timeout)

    def outside_cause(self, *, ended):
        return None
