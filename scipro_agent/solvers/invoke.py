"""Calling a `solve()` and saying in JSON what came of it.

A sandbox gets this file's source, so it imports nothing of the harness.
"""

import errno
import importlib
import math
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

Solve = Callable[[Path, str], Any]
Verdict = dict[str, Any]
_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EIO)


def invoke_module(module: str, folder: Path, question_type: str) -> Verdict:
    try:
        solve = importlib.import_module(module).solve
    except (Exception, SystemExit) as error:
        return {"unimportable": _describe(error)}
    return invoke(solve, folder, question_type)


def invoke(solve: Solve, folder: Path, question_type: str) -> Verdict:
    try:
        result = solve(folder, question_type)
    except NotImplementedError:
        return {"not_my_kind": True}
    except (Exception, SystemExit) as error:
        starved = isinstance(error, MemoryError) or getattr(error, "errno", None) in _SHORTAGES
        trace = traceback.format_exc()[-4000:]
        return {"failed": _describe(error), "traceback": trace, "starved": starved}
    return as_numbers(result)


def as_numbers(result: Any) -> Verdict:
    import numpy as np

    try:
        numbers = np.asarray(result, dtype=float).squeeze()
    except (TypeError, ValueError, OverflowError):
        numbers = None
    if numbers is None or result is None or numbers.ndim > 1 or numbers.size > 20_000:
        return {"failed": f"it returned {repr(result)[:80]}, not a number or a list of numbers"}
    return {"numbers": [x if math.isfinite(x) else None for x in numbers.reshape(-1).tolist()]}


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:500]
