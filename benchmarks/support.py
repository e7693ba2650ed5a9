"""What the benchmarks share: a harness to run and watch, and a scripted model."""

import argparse
import csv
import io
import subprocess
import sys
from pathlib import Path

from scipro_agent.sandboxes.backends import choose_backend

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support.cli import COMMAND
from tests.support.loopback import Loopback, Step
from tests.support.sandboxes import containers_of, processes_of, still_running

__all__ = ["COMMAND", "Loopback", "Step", "containers_of", "processes_of", "still_running"]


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


def conclude(targets):
    """Print each target with its verdict, and exit with 1 if any is missed."""
    for target, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'}  {target}")
    sys.exit(not all(targets.values()))
