"""Measurements of the frontier suite: `python -m benchmarks.frontier --help`."""

import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def folder_of(problem):
    """A temporary folder of the problem's files, as a script gets it."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in problem.files().items():
            Path(folder, name).write_bytes(content)
        yield Path(folder)
