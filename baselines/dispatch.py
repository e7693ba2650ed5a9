"""Finding a baseline's method for a frontier type: the module of that name in its `frontier`."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

NamedAnswer = dict[str, Any]


def frontier_method(baseline: str, question_type: str) -> Callable[[Path], NamedAnswer] | None:
    """The type's `solve(folder)`, or None if the baseline has none for it."""
    name = f"{baseline}.frontier.{question_type}"
    if not question_type.isidentifier() or not find_spec(name):
        return None
    return getattr(import_module(name), "solve", None)
