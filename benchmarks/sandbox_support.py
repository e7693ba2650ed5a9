"""What the sandbox benchmarks share: a harness to run and watch, and a scripted model."""

import argparse
import contextlib
import csv
import io
import subprocess
import sys
from pathlib import Path

import psutil

from scipro_agent.sandboxes import engine
from scipro_agent.sandboxes.backends import choose_backend
from scipro_agent.sandboxes.leftovers import OWNER_LABEL
from scipro_agent.sandboxes.owners import owner

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support.cli import COMMAND
from tests.support.loopback import Loopback, Step

__all__ = ["Loopback", "Step"]


def parser(docstring, *, any_backend=True):
    parser = argparse.ArgumentParser(
        description=docstring, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if any_backend:
        parser.add_argument(
            "--sandbox", default="docker", choices=["docker", "bubblewrap", "local"]
        )
    return parser


def backend(name):
    """Built here, so that no benchmark times the build."""
    return choose_backend(name, trusted=False, say=lambda line: print(line, file=sys.stderr))


def start_harness(server, out, *flags):
    """`scipro-agent run` against the scripted model. Its progress goes to a file beside `out`."""
    command = [*COMMAND, "run", *server.flags("compatible"), "--no-baselines", "--out", out, *flags]
    with Path(f"{out}.log").open("w") as log:
        return subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=log)


def rows(out):
    report = [*COMMAND, "report", str(out), "--format", "csv"]
    return list(csv.DictReader(io.StringIO(subprocess.check_output(report, text=True))))


def containers_of(pid):
    """Only that process's containers: others may be using the engine."""
    mark = f"{owner().partition('-')[0]}-{pid}"
    with engine.client() as api:
        return api.containers(all=True, filters={"label": f"{OWNER_LABEL}={mark}"})


def processes_of(pid, sandbox):
    """The processes, as the host sees them, of a harness's sandboxes."""
    roots = [pid]
    if sandbox == "docker":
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


def conclude(targets):
    """Print each target with its verdict, and exit with 1 if any is missed."""
    for target, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'}  {target}")
    sys.exit(not all(targets.values()))
