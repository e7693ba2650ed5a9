"""Calling a `solve()` and saying in JSON what came of it.

A sandbox gets this file's source, so it imports nothing of the harness.
"""

import dis
import errno
import importlib
import json
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

Solve = Callable[[Path, str], Any]
Verdict = dict[str, Any]

_LONGEST_RESULT = 500_000
_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EIO)
_NETWORK_LIBRARIES = ("aiohttp", "anthropic", "httpx", "httpx2", "openai", "requests", "urllib")


def invoke_module(module: str, folder: Path, question_type: str) -> Verdict:
    try:
        solve = importlib.import_module(module).solve
    except (Exception, SystemExit) as error:
        return {"unimportable": _describe(error)}
    return invoke(solve, folder, question_type)


def invoke(solve: Solve, folder: Path, question_type: str) -> Verdict:
    try:
        result = solve(folder, question_type)
    except (Exception, SystemExit) as error:
        return {"declined": True} if _is_own_refusal(error) else failure(error)
    try:
        written = json.dumps(result, default=lambda array: array.tolist())
    except (AttributeError, TypeError, ValueError, RecursionError):
        written = "null"
    if written == "null" or isinstance(result, str) or len(written) > _LONGEST_RESULT:
        return {"unreadable": f"it returned {repr(result)[:80]}, not a number or a list of numbers"}
    return {"returned": written}


def failure(error: BaseException) -> Verdict:
    """An exception in the user's code, and whether the machine or a server is to blame for it."""
    trace = "".join(traceback.format_exception(error))[-4000:]
    return {"failed": _describe(error), "traceback": trace, "is_fault": _is_fault(error)}


def _is_fault(error: BaseException) -> bool:
    return (
        isinstance(error, MemoryError | ConnectionError | TimeoutError)
        or getattr(error, "errno", None) in _SHORTAGES
        or hasattr(error, "status_code")
        or type(error).__module__.partition(".")[0] in _NETWORK_LIBRARIES
        or any(map(_is_fault, getattr(error, "exceptions", ())))
        or (error.__cause__ not in (None, error) and _is_fault(error.__cause__ or error))
    )


def _is_own_refusal(error: BaseException) -> bool:
    """Whether a `raise NotImplementedError` stands in the solver's own code, not in a library."""
    if not isinstance(error, NotImplementedError) or error.__traceback__ is None:
        return False
    first = last = error.__traceback__.tb_next
    if first is None or last is None:
        return False
    while last.tb_next:
        last = last.tb_next
    own, raiser = (str(tb.tb_frame.f_globals.get("__name__")).split(".")[0] for tb in (first, last))
    # A compiled library has no frame, and would seem to raise from the line that called it.
    instruction = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]
    return own == raiser and instruction == "RAISE_VARARGS"


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:500]
