"""What `run` is asked to do, from its flags and perhaps an experiment file with the same keys."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, product
from math import prod
from pathlib import Path
from typing import Any

from scipro_agent.cli import options
from scipro_agent.errors import UsageError
from scipro_agent.runs.configs import SolverConfig, build_solvers, is_agent, with_references
from scipro_agent.runs.secret_seeds import select_secretly, store_seeds
from scipro_agent.runs.settings import Settings, unknown_setting, validate
from scipro_agent.suites.catalog import shared_time_limit
from scipro_agent.suites.question import Question
from scipro_agent.suites.selection import Selection
from scipro_agent.tomlfile import read_toml

MOST_BYTES = 100_000
MOST_COMBINATIONS = 200

_QUESTION_KEYS = ("suite", "questions", "noise", "seed", "resolution", "intensity", "rung")
_RUN_KEYS = ("out", "max_cost", "concurrency", "baselines", "no_baselines", "batch", "sandbox")
_WHOLE_RUN_KEYS = (*_QUESTION_KEYS, *_RUN_KEYS, "scheduler", "no_tls", "models")
_KEYS = tuple(dict.fromkeys(("model", *Settings.model_fields, *_WHOLE_RUN_KEYS)))
_SOLVER_GRID = (
    *("effort", "max_tokens", "extra", "system"),
    *("max_turns", "cell_timeout", "time_limit", "images", "inline_tables"),
)
_QUESTION_GRID = ("suite", "resolution", "intensity")

Keys = dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    """Those of the whole run."""
    configs: list[SolverConfig]
    selections: list[Selection]

    def questions(self) -> Iterator[Question]:
        """Every selection is checked at the call, and drawn when it is reached."""
        seeds = store_seeds(self.settings.folder) if any(s.secret for s in self.selections) else []
        return chain(*(select_secretly(selection, lambda: seeds) for selection in self.selections))


def read_experiment(path: Path | None, flags: Keys) -> Experiment:
    """`flags` holds those that were given. They take the place of the file's keys."""
    shared, entries = _read_file(path) if path else ({}, [])
    if entries and "model" in flags:
        raise UsageError(f"{path} names its models, so --model cannot be given too.")
    shared |= flags
    asked = {key: shared.pop(key) for key in _QUESTION_KEYS if key in shared}
    selections = [_selection(keys) for keys in _grid(asked, _QUESTION_GRID)]
    time_limit = shared_time_limit(selection.suite for selection in selections)
    configs: list[SolverConfig] = []
    every = [keys for own in entries or [{}] for keys in _grid(shared | own | flags, _SOLVER_GRID)]
    for keys in every:
        specs = _texts("model", keys.get("model")) or []
        if any(map(is_agent, specs)):
            selections = [_secret_by_default(selection) for selection in selections]
        configs += build_solvers(specs, _settings(keys | {"batch": None}), time_limit)
    whole = {key: value for key, value in every[0].items() if key in (*_WHOLE_RUN_KEYS, "repeats")}
    has_text = any(config.solver.rules is None for config in configs if config.pays)
    settings = _settings(whole | {"mode": "text" if has_text else "sandbox"})
    return Experiment(settings, with_references(configs, wanted=settings.baselines), selections)


def _secret_by_default(selection: Selection) -> Selection:
    return (
        replace(selection, secret=True)
        if selection.has_seeds and not selection.seeds
        else selection
    )


def _read_file(path: Path) -> tuple[Keys, list[Keys]]:
    shared = _known_keys(read_toml(path, MOST_BYTES), path)
    if isinstance(shared.get("model"), list) and any(isinstance(m, dict) for m in shared["model"]):
        raise UsageError(f"{path}: write [[models]], not [[model]].")
    tables = shared.pop("models", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise UsageError(f"{path}: give each model a table of its own, under [[models]].")
    if tables and "model" in shared:
        raise UsageError(f"{path} has both `model` and [[models]]. Use one of the two.")
    entries = [_known_keys(table, path) for table in tables]
    for number, entry in enumerate(entries, 1):
        if misplaced := [key for key in entry if key in _WHOLE_RUN_KEYS]:
            raise UsageError(
                f"{path}: {misplaced[0]!r} holds for the whole run. Move it above [[models]]."
            )
        if not entry.get("model"):
            raise UsageError(f"{path}: number {number} of [[models]] has no `model`.")
    return shared, entries


def _known_keys(table: Keys, path: Path) -> Keys:
    keys = {name.replace("-", "_"): value for name, value in table.items()}
    for name in keys:
        if name not in _KEYS:
            raise UsageError(f"{path}: {unknown_setting(name, _KEYS)}")
    for name in keys.keys() & {"system", "suite"}:
        given = keys[name]
        beside = [_beside(each, path) for each in (given if isinstance(given, list) else [given])]
        keys[name] = beside if isinstance(given, list) else beside[0]
    return keys


def _beside(name: object, file: Path) -> object:
    """A file that an experiment reads may lie beside it, wherever it is run from."""
    is_path = isinstance(name, str) and name not in ("paper", "lab", "frontier")
    return str(file.parent / str(name)) if is_path and (file.parent / str(name)).exists() else name


def _grid(keys: Keys, axes: tuple[str, ...]) -> Iterator[Keys]:
    lists = {name: keys[name] for name in axes if isinstance(keys.get(name), list)}
    if empty := [name for name, values in lists.items() if not values]:
        raise UsageError(f"{empty[0]!r} is an empty list.")
    if prod(map(len, lists.values())) > MOST_COMBINATIONS:
        raise UsageError(f"A grid may have at most {MOST_COMBINATIONS} combinations.")
    return (keys | dict(zip(lists, values, strict=True)) for values in product(*lists.values()))


def _texts(name: str, given: object) -> list[str] | None:
    """A key's value as its flag would have it."""
    values = given if isinstance(given, list) else [given]
    if given is not None and not all(type(value) in (str, int, float) for value in values):
        raise UsageError(f"{name!r} cannot be {repr(given)[:80]}.")
    return None if given is None else list(map(str, values))


def _selection(keys: Keys) -> Selection:
    suite, questions, noise, seed, resolution, intensity, rung = (
        _texts(name, keys.get(name)) for name in _QUESTION_KEYS
    )
    brightest = list(options.comma_list("--intensity", intensity, int, "a whole number"))
    return options.selection(suite, questions, noise, seed, resolution, brightest, rung)


def _settings(keys: Keys) -> Settings:
    given = {name: value for name, value in keys.items() if name not in ("model", *_QUESTION_KEYS)}
    if given.pop("no_baselines", False):
        given["baselines"] = False
    if isinstance(given.get("extra"), str):
        given["extra"] = _json_object(given["extra"])
    if isinstance(given.get("price"), str):
        given["price"] = _price(given["price"])
    return validate(given)


def _json_object(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--extra is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise UsageError("--extra takes a JSON object, such as '{\"temperature\": 0}'.")
    return fields


def _price(text: str) -> tuple[float, float]:
    try:
        tokens_in, tokens_out = map(options.finite, text.split(","))
    except ValueError:
        raise UsageError(
            f"--price takes US dollars per million input and output tokens, such as 1.25,10, "
            f"not {text!r}."
        ) from None
    return tokens_in, tokens_out
