import errno
import math
import numbers
import os
from contextlib import closing

import numpy as np
import psutil
import pytest

import scipro_agent
from scipro_agent.errors import InfrastructureError
from scipro_agent.solvers.resources import Resources
from tests.support.runs import edges, only_row, rows


@pytest.mark.parametrize(
    ("value", "status", "reason"),
    [
        (np.float32(2), "answered", ""),
        (np.array([[2]]), "answered", ""),
        ([1, 2], "no_answer", "wrong length"),
        (math.nan, "no_answer", "no finite number"),
        (None, "no_answer", "returned None"),
        ({"edge": 2}, "no_answer", "no finite number"),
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


def test_a_baselines_process_that_dies_is_a_fault_and_is_replaced():
    with closing(Resources(1)) as resources:
        with pytest.raises(InfrastructureError):
            resources.in_process(os._exit, 1)
        pid = resources.in_process(os.getpid)
    assert pid != os.getpid() and not psutil.pid_exists(pid)


def test_a_function_runs_again_each_time_and_replaces_its_attempts(tmp_path):
    settings = {}
    for settings["width"] in (1, 2):
        scipro_agent.run(lambda *_: settings["width"], edges(), out=tmp_path, baselines=False)
        assert only_row(tmp_path)["answer"] == settings["width"]


def refuses(*_):
    raise NotImplementedError


def calls_a_library_that_refuses(*_):
    return numbers.Complex.conjugate(None)


@pytest.mark.parametrize(
    ("solve", "ends"), [(refuses, []), (calls_a_library_that_refuses, ["raised"])]
)
def test_only_a_functions_own_refusal_skips_a_question(tmp_path, solve, ends):
    scipro_agent.run(solve, edges(), out=tmp_path, baselines=False, quiet=True)
    assert [row["cause"] for row in rows(tmp_path)] == ends
