"""The command line, run as a user runs it."""

import contextlib
import os
import signal
import subprocess
import sys
from unittest import mock

from typer.testing import CliRunner

from scipro_agent.cli.app import main

COMMAND = [sys.executable, "-m", "scipro_agent"]


def cli(*arguments, env=None, cwd=None, status=0):
    """Run `scipro-agent` in this process, which spares its imports, and check its exit status."""
    argv, handler = ["scipro-agent", *map(str, arguments)], signal.getsignal(signal.SIGTERM)
    with (
        CliRunner().isolation(env={"COLUMNS": "80"} | (env or {})) as (out, err, _),
        contextlib.chdir(cwd or "."),
        mock.patch.object(sys, "argv", argv),
    ):
        try:
            main()
        except SystemExit as end:
            sys.stdout.flush()
            sys.stderr.flush()
            printed = out.getvalue().decode(), err.getvalue().decode()
            result = subprocess.CompletedProcess(argv, end.code or 0, *printed)
        finally:
            signal.signal(signal.SIGTERM, handler)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def cli_process(*arguments, env=None, cwd=None, status=0):
    """The same in a process of its own, which must show no traceback."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | {"COLUMNS": "80"} | (env or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback (most recent call last)" not in result.stderr, result.stderr
    return result
