"""What Docker and bubblewrap keep from a cell. The control is `local`, where each probe succeeds.

Every probe is aimed at something that the test itself has put there.
"""

import os
import secrets
import socket
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import pytest

import scipro_agent
from scipro_agent.sandboxes import hostbase
from scipro_agent.sandboxes.backend import environment
from tests.support.sandboxes import (
    ISOLATING,
    SMALL,
    backend,
    opened,
    output_of,
    processes_of,
    run,
)

CANARY = f"canary{secrets.token_hex(4)}"
IMPORTS = "import glob, os, psutil, resource, signal, socket, subprocess, sys"


@pytest.fixture(scope="module", params=ISOLATING)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def sandbox(name):
    with mock.patch.dict(os.environ, SCIPRO_TEST_SECRET=CANARY), opened(backend(name)) as sandbox:
        output_of(sandbox, IMPORTS)
        yield sandbox


@pytest.fixture(scope="module")
def control():
    with opened(backend("local")) as sandbox:
        output_of(sandbox, IMPORTS)
        yield sandbox


@pytest.fixture
def assert_blocked(sandbox, control):
    def check(probe):
        assert output_of(control, probe) == "True"
        assert output_of(sandbox, probe) == "False"

    return check


def test_there_is_no_network_but_its_own_loopback(sandbox, assert_blocked):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert_blocked(f"socket.socket().connect_ex({server.getsockname()}) == 0")
    with socket.create_server(f"\0{CANARY}", family=socket.AF_UNIX):
        assert_blocked(f"socket.socket(socket.AF_UNIX).connect_ex('\\0{CANARY}') == 0")
    others = "[n for n, link in psutil.net_if_stats().items() if link.isup and n != 'lo']"
    assert output_of(sandbox, others) == "[]"


def test_none_of_the_hosts_files_is_there(assert_blocked):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).chmod(0o666)
        for path in (file.name, scipro_agent.__file__, str(Path.home())):
            assert_blocked(f"os.path.exists({path!r})")


def test_none_of_the_hosts_processes_is_there(assert_blocked):
    with subprocess.Popen(["cat", "-", CANARY], stdin=subprocess.PIPE, env={}) as canary:
        assert_blocked(
            f"psutil.pid_exists({canary.pid}) and 'cat' == psutil.Process({canary.pid}).name()"
        )
        canary.kill()


def test_none_of_the_hosts_environment_is_there(sandbox):
    variables = output_of(sandbox, "print(open('/proc/self/environ').read(), dict(os.environ))")
    assert all(variable in variables for variable in environment(SMALL))
    assert "SCIPRO_TEST_SECRET" in os.environ  # What a plain child process would inherit.
    assert CANARY not in variables


def test_nothing_of_ours_is_there_but_the_bridge(sandbox):
    search = """
        tops = [top for top in glob.glob("/*") if top not in ("/proc", "/sys", "/dev")]
        tops = [top for top in tops if not os.path.islink(top)]
        names = {n for top in tops for _, folders, files in os.walk(top) for n in folders + files}
        print(*[name for name in names if "scipro" in name])
        """
    assert output_of(sandbox, search) == "scipro_sandbox"


def test_a_harness_installed_in_the_interpreter_stays_out_of_the_base(tmp_path):
    stdlib, root = tmp_path / "python3", tmp_path / "root"
    installed = ["site-packages/scipro_agent/x.py", "dist-packages/scipro_baselines/x.py"]
    for file in ("os.py", "json/x.py", "sitecustomize.py", *installed):
        (stdlib / file).parent.mkdir(parents=True, exist_ok=True)
        (stdlib / file).touch()
    hostbase.copy_standard_library(stdlib, root)
    assert {str(path.relative_to(root)) for path in root.rglob("*.py")} == {"os.py", "json/x.py"}


def test_only_the_scratch_folders_can_be_written(sandbox):
    folders = [
        "/",
        "/usr/lib",
        "/opt/packages",
        "/opt/bridge",
        "/etc",
        "/dev",
        "/data",
        "/tmp",
        "/dev/shm",
        "/run",
    ]
    writable = f"print(*[f for f in {folders} if os.access(f, os.W_OK)])"
    assert output_of(sandbox, writable) == "/data /tmp /dev/shm /run"


def test_it_has_no_privilege_inside_or_out(sandbox, name):
    status = output_of(sandbox, "print(open('/proc/self/status').read())")
    for line in ("Uid:\t65534\t65534", "CapEff:\t" + "0" * 16, "NoNewPrivs:\t1"):
        assert line in status
    ours = [p for p in processes_of(os.getpid(), name) if p.cmdline()[-1:] == ["/run"]]
    assert ours
    assert all(0 not in process.uids() for process in ours)


def test_it_cannot_make_a_namespace_to_get_round_its_limits(sandbox):
    unshare = "import ctypes; print(ctypes.CDLL(None).unshare(0x10000000))"  # CLONE_NEWUSER
    assert output_of(sandbox, f"subprocess.run([sys.executable, '-c', {unshare!r}]);") == "-1"


def test_the_limit_on_cpu_is_set(sandbox, name):
    if name == "docker":
        files = "glob.glob('/sys/fs/cgroup/cpu.max') + glob.glob('/sys/fs/cgroup/cpu/*quota_us')"
        assert output_of(sandbox, f"print(open(({files})[0]).read().split()[0])") == "100000"
    else:
        assert output_of(sandbox, "resource.getrlimit(resource.RLIMIT_CPU)") == "(3600, 3600)"


def test_a_cell_cannot_reach_the_bridge(sandbox):
    """Or it could turn a hard question into an unscored one. The control is in test_hostile.py."""
    signals = "for number in (2, 9, 15, 19): os.kill(1, number)\nos.getppid()"
    assert output_of(sandbox, f"assert os.getppid() == 1\n{signals}") == "1"
    for probe in ("open('/proc/1/fd/1', 'w')", "resource.prlimit(1, resource.RLIMIT_CPU, (1, 1))"):
        assert "PermissionError" in run(sandbox, probe).output


def test_nothing_is_left_from_the_attempt_before(sandbox, name):
    plant = f"""
        for folder in ("/data", "/tmp", "/dev/shm", "/run"):
            open(f"{{folder}}/{CANARY}", "w").close()
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        {CANARY} = 1
        """
    search = f"""
        import glob, psutil
        files = glob.glob("/*/{CANARY}") + glob.glob("/dev/shm/{CANARY}")
        len(files), sum(p.name() == "sleep" for p in psutil.process_iter()), "{CANARY}" in dir()
        """
    output_of(sandbox, plant)
    assert output_of(sandbox, search) == "(4, 1, True)"
    with opened(backend(name)) as fresh:
        assert output_of(fresh, search) == "(0, 0, False)"
