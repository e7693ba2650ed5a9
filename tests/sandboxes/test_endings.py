"""However the harness ends, its sandboxes end with it."""

import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from scipro_agent.sandboxes.protocol import SandboxFault
from tests.support.cli import COMMAND
from tests.support.loopback import Loopback, Step
from tests.support.sandboxes import (
    EVERY,
    backend,
    containers_of,
    eventually,
    opened,
    output_of,
    processes_of,
    run,
    still_running,
)

STUCK = """
import subprocess
subprocess.Popen(["sleep", "600"], start_new_session=True)
sum(range(10**11))
"""


def has_sleeper(processes):
    try:
        return any(process.name() == "sleep" for process in processes)
    except psutil.Error:
        return False


@pytest.mark.parametrize("name", EVERY)
def test_nothing_outlives_a_killed_harness(tmp_path, name):
    assert_nothing_outlives(signal.SIGKILL, name, tmp_path)


@pytest.mark.docker
def test_nothing_outlives_ctrl_c(tmp_path):
    assert_nothing_outlives(signal.SIGINT, "docker", tmp_path)


def assert_nothing_outlives(stop, name, out):
    backend(name)
    flags = ["--questions", "A1", "--noise", "0", "--resolution", "20", "--no-baselines"]
    with Loopback(Step(code=STUCK)) as server:
        command = [*COMMAND, "run", *server.flags("compatible"), *flags, "--sandbox", name]
        with subprocess.Popen([*command, "--out", out]) as harness:
            try:
                eventually(lambda: has_sleeper(processes_of(harness.pid, name)))
                processes = processes_of(harness.pid, name)
            finally:
                harness.send_signal(stop)
    eventually(lambda: not still_running(processes))
    if name == "docker":
        eventually(lambda: not containers_of(harness.pid))


def test_a_jail_killed_from_outside_is_a_fault():
    with opened(backend("bubblewrap")) as sandbox:
        output_of(sandbox, "1")
        _, bridge, _ = sandbox._sandbox.process.family()
        bridge.kill()
        with pytest.raises(SandboxFault, match="from outside"):
            run(sandbox, "1")


def test_a_local_sandboxs_folder_goes_with_it():
    with opened(backend("local")) as sandbox:
        code = "import os; os.makedirs('locked/in'); os.chmod('locked', 0); print(os.getcwd())"
        folder = Path(output_of(sandbox, code))
        assert folder.exists()
    assert not folder.parent.exists()
