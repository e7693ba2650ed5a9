"""A sandbox that runs trusted test code in this process, so that logic is tested in milliseconds.

Besides plain Python, a cell has `files` (the working directory, as a dict), `spend(seconds)`,
`plot()`, and the sandbox's three exceptions to raise.
"""

import ast
import io
from contextlib import contextmanager
from types import SimpleNamespace

from PIL import Image

from scipro_agent.sandboxes.protocol import Cell, SandboxEvicted, SandboxFault, SandboxKilled


def png():
    Image.new("RGB", (8, 8), "red").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class FakeSandboxes:
    backend = SimpleNamespace(name="fake", image="none")

    def __init__(self):
        self.ran = []
        """The code of every cell, in any sandbox."""
        self.open = 0
        self.shared = {}
        """A cell's way to remember something across sandboxes."""

    @contextmanager
    def lease(self, files, since):
        self.open += 1
        try:
            yield _FakeSandbox(self, files)
        finally:
            self.open -= 1


class _FakeSandbox:
    def __init__(self, source, files):
        self._source, self._files = source, dict(files)
        self._names = {"files": self._files, "shared": source.shared}
        self._names |= {e.__name__: e for e in (SandboxEvicted, SandboxFault, SandboxKilled)}

    def run(self, code, timeout):
        self._source.ran.append(code)
        spent, plots, outcome = [], [], "ok"
        self._names |= {"spend": spent.append, "plot": lambda: plots.append(png())}
        try:
            *first, last = ast.parse(code).body
            is_value = isinstance(last, ast.Expr)
            exec(ast.unparse(ast.Module(first + [last] * (not is_value), [])), self._names)
            value = eval(ast.unparse(last), self._names) if is_value else None
            output = "[No output.]" if value is None else repr(value)
        except (SandboxFault, SandboxKilled):
            raise
        except Exception as error:
            output, outcome = f"{type(error).__name__}: {error}", "raised"
        if sum(spent) >= timeout:
            return Cell(code, "[Interrupted.]", "interrupted", timeout, timed_out=True)
        return Cell(code, output, outcome, float(sum(spent)), tuple(plots))

    def read(self, name, limit):
        content = self._files.get(name)
        return (
            content and (content if isinstance(content, bytes) else content.encode())[: limit + 1]
        )
