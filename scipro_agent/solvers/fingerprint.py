"""A digest of a Python function, so that an edit in a notebook makes it a new solver."""

import dataclasses
import functools
import hashlib
import inspect
import pickle
from collections.abc import Iterator
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

import numpy as np

_PLAIN = (bool, int, float, complex, str, bytes, type(None))


def fingerprint(function: object) -> str:
    """Covers its code, its defaults, and the values and helpers of its own module that it names.

    Other objects that it merely names stay out: lists and dicts are as often logs and caches.
    """
    return hashlib.sha256(repr(list(_parts(function, set()))).encode()).hexdigest()[:16]


def _parts(value: Any, seen: set[int]) -> Iterator[object]:
    if isinstance(value, _PLAIN):
        yield value
    elif isinstance(value, np.ndarray | np.generic):
        yield hashlib.sha256(pickle.dumps(value, protocol=4)).hexdigest()
    elif isinstance(value, frozenset | set):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple | list | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _parts(item, seen)
    elif id(value) not in seen:
        seen.add(id(value))
        yield from _parts(_contents(value), seen)


def _contents(value: Any) -> object:
    match value:
        case CodeType():
            return value.co_code, value.co_names, value.co_consts
        case FunctionType():
            return value.__code__, value.__defaults__, value.__kwdefaults__, _named_by(value)
        case functools.partial():
            return value.func, value.args, value.keywords
        case type():
            return value.__qualname__
        case _ if inspect.ismethod(value):
            return value.__func__, getattr(value.__self__, "__dict__", None)
        case _ if callable(value) and inspect.ismethod(value.__call__):
            return value.__call__.__func__, getattr(value, "__dict__", None)
        case _ if callable(value):
            return getattr(value, "__module__", None), getattr(value, "__name__", None)
        case _:
            return _state(value)


def _state(value: object) -> object:
    """Any other object, such as a dataclass of settings, a path or a data frame."""
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    try:
        return pickle.dumps(value, protocol=4)
    except Exception:  # A lock, a connection, or an instance of a local class.
        return type(value).__qualname__


def _named_by(function: FunctionType) -> list[object]:
    values = [function.__globals__.get(name) for name in _names(function.__code__)]
    values += inspect.getclosurevars(function).nonlocals.values()
    return [
        _by_name_if_foreign(value, function.__module__)
        for value in values
        if isinstance(value, (*_PLAIN, tuple, PurePath, np.ndarray, np.generic))
        or inspect.isroutine(value)
        or isinstance(value, np.ufunc | functools.partial)
        or dataclasses.is_dataclass(value)
    ]


def _by_name_if_foreign(value: object, module: str) -> object:
    if isinstance(value, FunctionType) and value.__module__ != module:
        return value.__module__, value.__qualname__
    return value


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
