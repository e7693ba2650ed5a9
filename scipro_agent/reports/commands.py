"""The commands that repeat a section's runs, rebuilt from what the store keeps."""

import glob
import json
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from scipro_agent.errors import UsageError
from scipro_agent.reports.entrants import CLASSIC, GUESS, MODEL_SETTINGS
from scipro_agent.reports.sections import Result, Scope, Section
from scipro_agent.runs.store.records import Run
from scipro_agent.suites.catalog import recipes, suite_settings
from scipro_agent.suites.question import Label
from scipro_agent.suites.selection import BUILT_IN_SUITES, Selection

Flags = tuple[str, ...]

_SANDBOX_FLAGS = ("max_turns", "cell_timeout", "time_limit", "images", "inline_tables")


class _Invocation(NamedTuple):
    mode: str
    setup: Flags
    provider: str
    """Set under --base-url, which reaches one provider's models only."""
    sandbox: Flags = ()


def repeat_commands(section: Section) -> list[Flags]:
    """As few as will do. A function has none, nor have data that have since been edited."""
    if section.scope.superseded:
        return []
    results = [r for r in section.results if r.attempts and r.entrant.can_be_named]
    # Any run brings these two along.
    named = [result for result in results if result.entrant.name not in (CLASSIC, GUESS)]
    named = named or [result for result in results if result.entrant.name == CLASSIC] or results
    ways = {result: _invocation(result, section) for result in named}
    for text, sandbox in section.pairs:
        if text in ways and sandbox in ways and ways[text].setup == ways[sandbox].setup:
            del ways[text]
            ways[sandbox] = ways[sandbox]._replace(mode="both")
    models: dict[_Invocation, list[str]] = defaultdict(list)
    for result, way in ways.items():
        models[way].append(_flag("model", result.entrant.name))
    brought = section.references.keys() - {result.entrant.name for result in named}
    alone = () if brought else ("--no-baselines",)
    return [
        ("scipro-agent run", *names, _flag("mode", way.mode), *way.setup, *way.sandbox, *alone)
        for way, names in models.items()
    ]


def _invocation(result: Result, section: Section) -> _Invocation:
    solver = result.entrant.solvers[-1]
    provider = solver.name.partition("/")[0] if _base_url(result) else ""
    if solver.mode != "sandbox":
        return _Invocation("text", _setup(result, section), provider)
    # Running code without isolation is for each user to ask for, so it is never handed on.
    backend = _latest_run(result).details.get("sandbox")
    flags = [_flag("sandbox", backend)] if backend in ("docker", "bubblewrap") else []
    flags += _setting_flags(solver.settings, _SANDBOX_FLAGS)
    return _Invocation("sandbox", _setup(result, section), provider, tuple(flags))


def _latest_run(result: Result) -> Run:
    return max({attempt.run for attempt in result.attempts}, key=lambda run: run.started)


def _base_url(result: Result) -> str | None:
    urls: Mapping[str, str] = _latest_run(result).details.get("base_urls") or {}
    return urls.get(result.entrant.name)


def _setup(result: Result, section: Section) -> Flags:
    """The flags that a model's two modes share."""
    details = _latest_run(result).details
    url = _base_url(result)
    repeats = 1 + max(attempt.repeat for attempt in result.attempts)
    price = details.get("price") if result.entrant.is_model else None
    tried = {attempt.problem for attempt in result.attempts}
    labels = [place.label for place in section.places if place.problem in tried]
    return (
        *_question_flags(labels, section.scope),
        *([_flag("base_url", url)] if url else []),
        *_setting_flags(result.entrant.settings, MODEL_SETTINGS),
        *([_flag("price", _numbers(price))] if price else []),
        *([_flag("repeats", repeats)] if repeats > 1 else []),
    )


def _setting_flags(settings: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    return [_flag(name, settings[name]) for name in names if name in settings]


def _flag(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    if value is True:
        return flag
    text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
    return f"{flag} {shlex.quote(text)}"


def _numbers(numbers: Sequence[float]) -> str:
    return ",".join(str(number).removesuffix(".0") for number in numbers)


def _question_flags(labels: list[Label], scope: Scope) -> list[str]:
    if scope.suite not in BUILT_IN_SUITES:
        return _folder_flags(scope.suite, [label.id for label in labels])
    flags = [_flag("suite", scope.suite), *_drawing_flags(scope.suite, labels)]
    flags.append(_flag("seed", _numbers(sorted({label.seed or 0 for label in labels}))))
    flags.append(_flag("resolution", scope.resolution or "small"))
    if scope.intensity not in (None, suite_settings()["paper"]["intensity"]):
        flags.append(_flag("intensity", scope.intensity))
    return flags


def _folder_flags(folder: str, ids: list[str]) -> list[str]:
    """The store cannot tell whether a run took all of a folder, so the folder is asked."""
    from scipro_agent.suites.folders.suite import selected_sources

    with suppress(UsageError):
        if {source.id for source in selected_sources(Selection(suite=folder))} == set(ids):
            return [_flag("suite", folder)]
    patterns = (glob.escape(name).replace(",", "?") for name in ids)
    return [_flag("suite", folder), _flag("questions", ",".join(patterns))]


def _drawing_flags(suite: str, labels: list[Label]) -> list[str]:
    """The shorter of two ways to name the questions: at the usual levels, or under --noise."""
    ids: dict[str, dict[float, str]] = defaultdict(dict)
    for label in labels:
        ids[label.type][label.noise or 0] = label.id
    levels = sorted({level for by_level in ids.values() for level in by_level})
    ways = [[*_patterns(ids, dict.fromkeys(recipes(), levels)), _flag("noise", _numbers(levels))]]
    usual = {
        name: suite_settings()["lab"]["noise"] if suite == "lab" else recipe.noise
        for name, recipe in recipes().items()
    }
    if all(by_level.keys() <= set(usual.get(name, ())) for name, by_level in ids.items()):
        ways.append(_patterns(ids, usual))
    return min(ways, key=lambda flags: len("".join(flags)))


def _patterns(ids: dict[str, dict[float, str]], drawn: Mapping[str, Sequence[float]]) -> list[str]:
    names: list[str] = []
    for name, by_level in ids.items():
        names += [name] if by_level.keys() == set(drawn.get(name, ())) else by_level.values()
    return [] if set(names) == drawn.keys() else [_flag("questions", ",".join(names))]
