"""The command line, run as a user runs it."""

import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "scipro_agent"]


def cli(*arguments, env=None, cwd=None, status=0):
    """Run `scipro-agent`, and check its exit status and that it showed no traceback."""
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
