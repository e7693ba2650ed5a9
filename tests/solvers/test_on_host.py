import errno
import math

import numpy as np
import psutil
import pytest
from scipro_agent.solvers.fingerprint import fingerprint

import scipro_agent
from scipro_agent.errors import InfrastructureError
from scipro_agent.solvers.resources import Resources
from tests.support.runs import edges, only_row


@pytest.mark.parametrize(
    ("value", "status", "reason"),
    [
        (np.float32(2), "answered", ""),
        (np.array([[2]]), "answered", ""),
        ([1, 2], "no_answer", "wrong length"),
        (math.nan, "no_answer", "no finite number"),
        (None, "no_answer", "returned None"),
        ({"edge": 2}, "no_answer", "not a number"),
    ],
)
def test_what_a_function_may_return(tmp_path, value, status, reason):
    scipro_agent.run(lambda *_: value, edges(), out=tmp_path, baselines=False, quiet=True)
    row = only_row(tmp_path)
    assert row["status"] == status
    assert reason in row["reason"]


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (MemoryError(), "error"),
        (OSError(errno.ENOSPC, "No space left"), "error"),
        (OSError(errno.ENOENT, "No such file"), "no_answer"),
    ],
)
def test_a_host_that_runs_short_is_not_the_functions_doing(tmp_path, error, status):
    def solve(*_):
        raise error

    scipro_agent.run(solve, edges(), out=tmp_path, baselines=False, quiet=True)
    assert only_row(tmp_path)["status"] == status


def test_a_killed_fitter_is_a_fault_and_is_replaced(tmp_path):
    for name, content in edges()[0].problem.files().items():
        (tmp_path / name).write_bytes(content)
    before = set(psutil.Process().children())
    bench = Resources()
    with pytest.raises(InfrastructureError), bench.fitter() as fitter:
        (child,) = set(psutil.Process().children()) - before
        child.kill()
        fitter.fit("scipro_baselines.guess", tmp_path, "A1")
    with bench.fitter() as fitter:
        assert "numbers" in fitter.fit("scipro_baselines.guess", tmp_path, "A1")
    bench.close()
    assert set(psutil.Process().children()) <= before


def defined(source):
    namespace = {"__name__": "notebook", "np": np}
    exec(f"import dataclasses, functools, types\n{source}", namespace)
    return fingerprint(namespace["solve"])


@pytest.mark.parametrize(
    "source",
    [
        "def solve(f, t): return VALUE",
        "def solve(f, t, width=VALUE): return width",
        "WIDTH = VALUE\ndef solve(f, t): return [WIDTH for _ in t]",
        "WIDTHS = np.array([VALUE])\ndef solve(f, t): return WIDTHS",
        "def helper(): return VALUE\ndef solve(f, t): return helper()",
        "solve = (lambda width: lambda f, t: width)(VALUE)",
        "solve = functools.partial(lambda f, t, width: width, width=VALUE)",
        "solve = functools.partial(max, settings=types.SimpleNamespace(width=VALUE))",
        "C = dataclasses.make_dataclass('C', ['w'])(VALUE)\ndef solve(f, t): return C.w",
        "solve = (lambda mean: lambda f, t: mean(t))(np.mean if VALUE < 2 else np.median)",
        "class Fit:\n def __call__(self, f, t): return self.w\nsolve = Fit()\nsolve.w = VALUE",
    ],
)
def test_an_edit_changes_a_function_s_digest_and_a_new_definition_does_not(source):
    one, two = source.replace("VALUE", "1.5"), source.replace("VALUE", "2.5")
    assert defined(one) == defined("\n\n" + one) != defined(two)
