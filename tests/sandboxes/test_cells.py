"""The conformance suite: what a cell may do and what must come of it, on every back end.

The tests of a back end share one sandbox, so each also shows that it survived those before.
A test of a limit asks for twice that limit, and no more.
"""

import contextlib
import hashlib
import io
import math
import os
import re
import secrets
import signal
import subprocess
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import psutil
import pytest
from PIL import Image
from scipro_sandbox import wire

from scipro_agent.sandboxes import connection
from scipro_agent.sandboxes.packages import pinned_packages
from tests.support.sandboxes import (
    EVERY,
    PATIENCE,
    SMALL,
    backend,
    eventually,
    opened,
    output_of,
    run,
)

FILES = {"A.csv": b"1,2\n", "empty": b"", "sub/every byte é": bytes(range(256)) * 5000}
DEADLINE = 0.1
ROOM = SMALL.output_characters + 300


@pytest.fixture(scope="module", params=EVERY)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def shared(name):
    with mock.patch.object(connection, "GRACE_SECONDS", 0.4), opened(backend(name), FILES) as box:
        yield box


@pytest.fixture
def sandbox(shared):
    assert (
        output_of(shared, "import os, signal, subprocess, sys, time\nkept = 41") == "[No output.]"
    )
    return shared


def assert_intact(sandbox):
    """The next cell gets its own output and nothing else, and has its variables."""
    assert output_of(sandbox, "print('next'); kept + 1") == "next\n42"


def assert_restarted(sandbox, cell, cause):
    assert cell.outcome == "restarted"
    assert re.search(cause, cell.output)
    assert "variables and imports are gone" in cell.output
    assert output_of(sandbox, "'kept' in dir(), open('A.csv').read()") == "(False, '1,2\\n')"


def test_files_arrive_intact(sandbox):
    for file, content in FILES.items():
        code = f"import hashlib; print(hashlib.sha256(open({file!r}, 'rb').read()).hexdigest())"
        assert output_of(sandbox, code) == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x = 6\nx * 7", "42"),
        ("print('a'); print('b', file=sys.stderr); display('c'); 'd'", "a\nb\n'c'\n'd'"),
        ("import asyncio\nawait asyncio.sleep(0, 'awaited')", "'awaited'"),
        ("print('no newline', end='')", "no newline"),
        ("print('γ ≈ 1 Å⁻¹ 🙂')", "γ ≈ 1 Å⁻¹ 🙂"),
        ("", "[No output.]"),
        ("1 + 1;", "[No output.]"),
        ("print(' ')", "[No output.]"),
        ("""os.write(1, b'{"ready": true}\\n');""", '{"ready": true}'),
        ("os.write(2, b'a\\xffb\\0c\\xe2\\x82');", "a\ufffdb\ufffdc\ufffd"),
        ("os.system('ls A.csv');", "A.csv"),
        ("!ls A.csv", "A.csv"),
        ("%%bash\necho $((6 * 7))", "42"),
        ("subprocess.run([sys.executable, '-c', 'print(42)']);", "42"),
        ("import ctypes; ctypes.CDLL(None).printf(b'from C');", "from C"),
        ("print('\\x1b[1;31mred\\x1b[0m\\x1b]0;title\\x07\\r\\nnext')", "red\nnext"),
        ("print('\\ud800')", "\\ud800"),
        ("len('\ud800')", "1"),
        ("sys.stdin.read()", "''"),
        ("!cat", "[No output.]"),
        ("sys.stdout.close()", "[No output.]"),
        ("import io; sys.stdout = io.TextIOWrapper(sys.stdout.detach()); print('new')", "new"),
        ("sys.stdout.close(); 'value'", "'value'"),
        ("sys.stdout = None; os.close(1); os.close(2)", "[No output.]"),
        (  # From 3.12, Python warns of a fork beside threads.
            "import warnings\nwith warnings.catch_warnings(action='ignore'): pid = os.fork()\n"
            "if pid: os.waitpid(pid, 0); print('parent')",
            "parent",
        ),
    ],
)
def test_output_arrives_as_plain_text(sandbox, code, expected):
    assert output_of(sandbox, code) == expected
    assert_intact(sandbox)


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("print('before'); 1 / 0", r"^before\nTraceback.*<cell.*1 / 0.*ZeroDivisionError"),
        ("with open(os.devnull, 'w') as sys.stdout: 1 / 0", "ZeroDivisionError"),
        ("del sys.stdout; sys.stdout", "no attribute 'stdout'"),
        ("def broken(:", "SyntaxError"),
        ("input('Continue?')", "StdinNotImplementedError"),
        ("import getpass; getpass.getpass()", "StdinNotImplementedError"),
        ("breakpoint()", "no interactive input"),
        ("sys.exit(3)", "SystemExit: 3"),
        ("def deep(): deep()\ndeep()", "RecursionError"),
        ("raise ValueError('x' * 5_000_000 + 'end')", "ValueError: x.*characters cut.*xend$"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("%no_such_magic", "not found"),
    ],
)
def test_an_error_is_told_at_once(sandbox, code, told):
    cell = run(sandbox, code)
    assert cell.outcome == "raised"
    assert re.search(told, cell.output, re.DOTALL), cell.output
    assert len(cell.output) < ROOM
    assert cell.output.endswith(cell.traceback)
    assert not cell.timed_out
    assert_intact(sandbox)


def test_ipython_builds_no_slow_traceback_of_its_own(sandbox):
    """It can take longer than an interrupted cell is given to stop."""
    run(sandbox, "get_ipython().InteractiveTB.structured_traceback = lambda *_, **__: os._exit(1)")
    assert run(sandbox, "1 / 0").outcome == "raised"


def test_the_pinned_packages_are_there(sandbox):
    for package in ("numpy", "scipy", "pandas", "matplotlib"):
        version = output_of(sandbox, f"print(__import__({package!r}).__version__)")
        assert version == pinned_packages()[package]


@pytest.mark.parametrize("form", ["print(x)", "x", "x.tolist()", "pd.Series(x)", "pd.DataFrame(x)"])
def test_an_answer_of_350_elements_arrives_whole(sandbox, form):
    code = f"import numpy as np, pandas as pd\nx = np.arange(1000, 1350) + 1 / 3\n{form}"
    assert re.findall(r"(\d+)\.333", output_of(sandbox, code)) == list(map(str, range(1000, 1350)))


def test_plots_are_kept_within_every_providers_limits(sandbox):
    run(sandbox, "import matplotlib.pyplot as plt, matplotlib, numpy as np; matplotlib.use('Agg')")
    unshown = run(sandbox, "plt.plot([1, 2]);")
    assert (len(unshown.images), unshown.output) == (1, "[1 plot drawn.]")
    cell = run(
        sandbox,
        """
        from PIL import Image
        display(Image.new("L", (4000, 10)))
        display(Image.fromarray(np.random.default_rng(0).integers(0, 255, (800, 800), "uint8")))
        for _ in range(4): display(Image.new("L", (10, 10)))
        """,
    )
    assert cell.output == "[6 plots drawn; only the first 4 are kept.]"
    sizes = [Image.open(io.BytesIO(png)).size for png in cell.images]
    assert sizes == [(wire.IMAGE_PIXELS, 4), (600, 600), (10, 10), (10, 10)]
    assert max(map(len, cell.images)) <= wire.IMAGE_BYTES


def test_a_long_value_comes_back_as_data(sandbox):
    code = "display({'application/json': {'a': [float('nan')] + [0.5] * 50_000}}, raw=True)"
    first, *rest = run(sandbox, code).data["a"]
    assert math.isnan(first)
    assert rest == [0.5] * 50_000


def test_200_mb_of_output_is_cut_and_memory_stays_flat(sandbox):
    peaks = """
        import re
        statuses = [open(f"/proc/{pid}/status").read() for pid in (os.getpid(), os.getppid())]
        sum(int(re.search(r"VmHWM:\\s*(\\d+)", status)[1]) for status in statuses) // 1000
        """
    before = int(output_of(sandbox, peaks))
    tracemalloc.start()
    code = "print('head')\nfor _ in range(2000): print('x' * 99_999)\nprint('tail')\n'value'"
    output = output_of(sandbox, code)
    _, on_host = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    head, cut, tail = re.split(r"\n\[([\d,]+) characters cut\]\n", output)
    assert head.startswith("head\nxxx")
    assert tail.endswith("xxx\ntail\n'value'")
    assert len(head) + int(cut.replace(",", "")) + len(tail) == 200_000_010 + len("'value'")
    assert len(output) < ROOM
    assert int(output_of(sandbox, peaks)) - before < 30
    assert on_host < 5e6


def test_a_flood_of_messages_loses_nothing(sandbox):
    code = "for n in range(2500): display({'application/json': {'n': n}}, raw=True)\n'done'"
    cell = run(sandbox, code)
    assert (cell.output, cell.data) == ("'done'", {"n": 2499})


def test_a_printing_thread_pushes_no_value_out(sandbox):
    start = """
        import threading
        stop = threading.Event()
        def chatter():
            while not stop.wait(0.001): print("x" * 20_000)
        (thread := threading.Thread(target=chatter)).start()
        """
    output_of(sandbox, start)
    assert output_of(sandbox, "time.sleep(0.05); 'value'").endswith("\n'value'")
    output_of(sandbox, "stop.set(); thread.join()")
    assert_intact(sandbox)


@pytest.mark.parametrize(
    ("before", "printed"),
    [("", "late and whole"), ("sys.stdout = open(os.devnull, 'w')", "[No output.]")],
)
def test_a_print_may_outlast_its_cell(sandbox, before, printed):
    start = f"""
        import threading
        begun, go = threading.Event(), threading.Event()
        class Late:
            def __str__(self):
                begun.set(); go.wait()
                return "late"
        {before}
        (thread := threading.Thread(target=print, args=(Late(), "and", "whole"))).start()
        begun.wait();
        """
    output_of(sandbox, start)
    assert output_of(sandbox, "go.set(); thread.join()") == printed
    assert_intact(sandbox)


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "while True: print('x' * 100)",
        "os.system('sleep 600')",
        "try: time.sleep(600)\nexcept KeyboardInterrupt: print('caught')",
    ],
)
def test_a_long_cell_is_interrupted_and_variables_survive(sandbox, code):
    cell = run(sandbox, code, DEADLINE)
    assert cell.outcome == "interrupted"
    assert cell.output.endswith("[Interrupted at the time limit of 0.1 s. Variables are kept.]")
    assert cell.seconds >= DEADLINE
    assert cell.timed_out
    assert_intact(sandbox)


@pytest.mark.parametrize(
    "code",
    [
        "signal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: pass",
        "sum(range(10**12))",
        "import asyncio; await asyncio.sleep(600)",
    ],
)
def test_a_cell_that_cannot_be_interrupted_costs_the_kernel(sandbox, code):
    cell = run(sandbox, code, DEADLINE)
    assert cell.timed_out
    assert_restarted(sandbox, cell, "not interruptible")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("os._exit(1)", "exited with status 1"),
        ("exit()", "exited with status 0"),
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
        ("os.killpg(0, signal.SIGKILL)", "Killed"),
    ],
)
def test_a_death_is_seen_and_named(sandbox, code, cause):
    cell = run(sandbox, f"print('last words')\n{code}")
    assert cell.seconds < PATIENCE / 2  # It was not the deadline that brought the news.
    assert_restarted(sandbox, cell, f"^last words\n.*{cause}")


def test_a_death_between_cells_is_told_with_the_next(sandbox, name):
    kernel = kernel_of(sandbox)
    kernel.kill()
    eventually(lambda: not kernel.is_running())
    cell = run(sandbox, "print('ran')")
    assert (cell.restarted_before, cell.output) == (True, f"ran\n{cell.notes}")
    assert_restarted(sandbox, cell, "Killed")


def kernel_of(sandbox):
    """The kernel, as the host sees it."""
    mark = f"k{secrets.token_hex(6)}"
    output_of(sandbox, f"import os; os.write(os.open('/proc/self/comm', 1), b'{mark}');")
    return next(p for p in psutil.process_iter(["name"]) if p.info["name"] == mark)


def test_between_cells_threads_and_processes_stand_still(sandbox, name):
    start = """
        import threading
        stop = threading.Event()
        def spin():
            while not stop.is_set(): pass
        (thread := threading.Thread(target=spin)).start()
        child = subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
        """
    kernel = kernel_of(sandbox)
    output_of(sandbox, start)
    family = [kernel, *kernel.children()]
    eventually(lambda: all(process.status() == psutil.STATUS_STOPPED for process in family))
    before = [process.cpu_times() for process in family]
    time.sleep(0.1)
    assert [process.cpu_times() for process in family] == before
    assert len(family) == 2
    output_of(sandbox, "stop.set(); thread.join(); child.terminate(); child.wait()")


def test_a_sandbox_that_is_frozen_in_a_cell_loses_none_of_its_time(sandbox, name):
    kernel = kernel_of(sandbox)
    output_of(sandbox, "signal.signal(signal.SIGUSR1, lambda *_: woken.append(1)); woken = []")
    code = "while not woken: time.sleep(0.001)\n'done'"
    with ThreadPoolExecutor() as threads:
        cell = threads.submit(run, sandbox, code, 1)
        eventually(lambda: kernel.status() != psutil.STATUS_STOPPED)
        for process in (bridge := kernel.parent(), kernel):
            process.suspend()
        time.sleep(1.2)
        kernel.send_signal(signal.SIGUSR1)
        for process in (kernel, bridge):
            process.resume()
    assert (cell.result().output, cell.result().timed_out) == ("'done'", False)
    assert cell.result().seconds < 1


def test_a_cell_that_other_jobs_starve_gets_its_due(sandbox, name):
    kernel, core = kernel_of(sandbox), min(os.sched_getaffinity(0))
    spin = "until = time.process_time() + 0.1\nwhile time.process_time() < until: pass"
    with contextlib.ExitStack() as stack:
        kernel.cpu_affinity([core])
        stack.callback(kernel.cpu_affinity, [])
        for _ in range(7):  # Each in a session of its own, as Linux may share a core by session.
            hog = subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
            stack.enter_context(hog)
            stack.callback(hog.kill)
            os.sched_setaffinity(hog.pid, [core])
        cell = run(sandbox, spin, 0.4)
    assert cell.outcome == "ok"
    assert 0.08 <= cell.seconds < 0.4


def test_a_file_is_read_without_a_cell_and_only_if_it_is_regular(sandbox):
    code = """
        os.mkfifo("fifo"); os.symlink("A.csv", "link"); os.symlink("/dev/zero", "device")
        os.symlink("sub", "linked"); os.chdir("sub"); os._exit(0)
        """
    run(sandbox, code)
    for file, content in FILES.items():
        assert sandbox.read(file, len(content)) == content
    assert sandbox.read("A.csv", 2) == b"1,2"
    for file in ("absent", "fifo", "link", "device", "sub", "linked/every byte é", "A.csv/x"):
        assert sandbox.read(file, 100) is None


def test_a_redrawn_line_keeps_its_last_state(sandbox):
    code = "print('a')\nfor n in range(3000): print(f'\\rstep {n} of 3000', end='', file=sys.%s)"
    for stream in ("stdout", "stderr"):
        assert output_of(sandbox, code % stream) == "a\nstep 2999 of 3000"


@pytest.mark.parametrize("warn", ["print(text, file=sys.stderr)", "os.write(2, text.encode())"])
def test_warnings_push_no_result_out(sandbox, warn):
    code = f"""
        for n in range(600):
            text = f"warning {{n}}: " + "w" * 100
            {warn}
            if n == 300: print("r" * 15_900)
        'value'
        """
    output = output_of(sandbox, code)
    assert re.fullmatch(r"(?s)warning 0:.*cut.*warning 599: w*\nr{15900}\n'value'", output)


def test_python_counts_the_sandboxs_cores_and_not_the_hosts(sandbox):
    count = "import multiprocessing as m, os; print(m.cpu_count(), len(os.sched_getaffinity(0)))"
    child = f"subprocess.run([sys.executable, '-c', {count!r}]);"
    assert output_of(sandbox, f"{count}; {child}") == "1 1\n1 1"


def test_too_much_memory_is_named(sandbox, name):
    cell = run(sandbox, f"len(b'x' * {2 * SMALL.memory_mb << 20})")
    if name == "docker":
        assert_restarted(sandbox, cell, "ran out of memory")
    else:
        assert cell.output.endswith("MemoryError")
        assert_intact(sandbox)


def test_memory_filled_little_by_little_costs_only_the_kernel(sandbox):
    code = f"""
        hoard = []
        try:
            for _ in range({2 * SMALL.memory_mb // 16}): hoard.append(b"x" * (16 << 20))
        except MemoryError:
            for _ in range(500_000): hoard.append(bytes(70))
        """
    assert_restarted(sandbox, run(sandbox, code), "out of memory|OUT OF MEMORY")


def test_a_kernel_that_starves_before_the_bridge_looks_is_named_too():
    code = """
        import contextlib, mmap, os, signal, subprocess
        wake = f"until grep -q zombie /proc/{os.getpid()}/status; do sleep 0.05; done"
        subprocess.Popen(["sh", "-c", f"{wake}; kill -CONT {os.getppid()}"])
        os.kill(os.getppid(), signal.SIGSTOP)
        hoard = []
        with contextlib.suppress(OSError):
            for _ in range(2048): hoard.append(mmap.mmap(-1, 1 << 20))
        del hoard[-4:]
        get_ipython().kernel.io_loop.stop()
        """
    with opened(backend("local"), FILES) as sandbox:
        assert_restarted(sandbox, run(sandbox, code), "ran out of memory")


def test_a_kernel_that_garbles_its_messages_is_replaced(sandbox):
    code = "get_ipython().kernel.iopub_socket.send_multipart([b'garbled']); time.sleep(600)"
    assert_restarted(sandbox, run(sandbox, code), "malformed message")


def test_many_processes_meet_the_limit_and_go_with_the_kernel(sandbox, name):
    code = f"""
        for _ in range({2 * SMALL.processes}):
            subprocess.Popen(["sleep", "600"], start_new_session=True)
        """
    assert ("BlockingIOError" in run(sandbox, code).output) == (name != "local")
    assert_restarted(sandbox, run(sandbox, "os._exit(1)"), "status 1")
    family = "import psutil; len(psutil.Process().parent().children(recursive=True))"
    assert output_of(sandbox, family) == "1"


@pytest.mark.parametrize("folder", ["os.getcwd()", "os.environ['TMPDIR']"])
def test_a_full_folder_spoils_no_restart(sandbox, folder):
    cell = run(sandbox, f"open({folder} + '/full', 'wb').write(bytes({2 * SMALL.disk_mb << 20}))")
    assert re.search("No space left|File too large", cell.output)
    assert_restarted(sandbox, run(sandbox, "os._exit(1)"), "status 1")
    output_of(sandbox, f"import os; os.remove({folder} + '/full')")
