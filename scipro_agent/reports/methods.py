"""How a section's numbers came about: a paragraph for a paper, the settings, and the commands."""

import glob
import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from scipro_agent.errors import UsageError
from scipro_agent.reports import wording
from scipro_agent.reports.sections import Section, SectionKey, SolverScores
from scipro_agent.reports.solvers import (
    CLASSIC,
    GUESS,
    ReportedSolver,
    digest,
    flattened,
    value_text,
)
from scipro_agent.runs.store.records import SECRET, StoredQuestion, StoredRun, without_home
from scipro_agent.scoring.statistics import Mean
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.catalog import recipes, suite_settings
from scipro_agent.suites.question import Label
from scipro_agent.suites.selection import BUILT_IN_SUITES, Selection
from scipro_agent.transcript import Status

QUOTED_PACKAGES = ("numpy", "scipy", "pandas", "matplotlib")
UNEVEN_SPEEDS = 1.5
"""The fastest machine's speed over the slowest's, above which a report remarks on it."""

Flags = tuple[str, ...]


@dataclass(frozen=True)
class SettingRow:
    """One row of the table of settings."""

    setting: str
    value: str
    applies_to: str


@dataclass(frozen=True)
class Methods:
    versions: list[str]
    scoring: Scoring
    questions: int
    types: int
    seeds: list[int | str]
    resolutions: list[str]
    rungs: list[int]
    repeats: int
    backends: list[str]
    images: list[str]
    speeds: list[float]
    """Of the slowest and the fastest machine on which a solver's code met a time limit."""
    dates: list[str]
    """Of the first and the last attempt, in UTC."""
    statuses: dict[Status, int]
    unattempted: int
    """Pairs of a solver and a question that have no attempt."""
    unisolated: int
    """Attempts in which a model's code ran under `--sandbox local`."""
    resumed: int
    redone: int
    """Attempts that were forgotten and then made again."""
    intervals_vary: list[str]
    """Each `Mean.varies` among the headline figures."""
    solvers: list[ReportedSolver]
    settings: list[SettingRow]
    commands: list[Flags]
    commitment: str
    """In a public report, the hash that stands for the seeds."""

    @property
    def speeds_differ(self) -> bool:
        return bool(self.speeds) and self.speeds[-1] > UNEVEN_SPEEDS * self.speeds[0]


def methods_of(
    section: Section, scoring: Scoring, estimates: list[Mean], commitment: str
) -> Methods:
    attempts = [attempt for result in section.results for attempt in result.attempts]
    sandboxed = [attempt for attempt in attempts if attempt.solver.mode == "sandbox"]
    sandbox_runs = {attempt.run for attempt in sandboxed}
    counts = Counter(attempt.status for attempt in attempts)
    seeds = {q.label.seed: q.seed for q in section.questions if q.seed is not None}
    tries = [np.bincount(result.questions, minlength=1).max() for result in section.results]
    return Methods(
        versions=_distinct(run.version for run in {attempt.run for attempt in attempts}),
        scoring=scoring,
        questions=len(section.questions),
        types=len(_distinct(label.type or None for label in section.labels)),
        seeds=[seeds[seed] for seed in _distinct(seeds)],
        resolutions=_distinct(label.resolution for label in section.labels),
        rungs=_distinct(label.rung for label in section.labels),
        repeats=max(int(max(tries)), 1),
        backends=_distinct(run.details.get("sandbox") for run in sandbox_runs),
        images=_distinct(run.details.get("image") for run in sandbox_runs),
        speeds=_ends(attempt.speed or None for attempt in sandboxed if attempt.scored),
        dates=_ends(attempt.finished[:10] for attempt in attempts),
        statuses={status: counts[status] for status in get_args(Status)},
        unattempted=sum(int(np.isnan(result.zeroed).sum()) for result in section.results),
        unisolated=sum(
            attempt.cells > 0 and attempt.solver.unisolated
            for result in section.results
            if result.solver.is_model
            for attempt in result.attempts
        ),
        resumed=sum(bool(attempt.resumed) for attempt in attempts),
        redone=sum(attempt.redone for attempt in attempts),
        intervals_vary=_distinct(estimate.varies for estimate in estimates),
        solvers=[result.solver for result in section.results],
        settings=list(_settings(section)),
        commands=[] if commitment else _commands(section),
        commitment=commitment if seeds else "",
    )


def _distinct(values: Iterable[Any]) -> list[Any]:
    return sorted(set(values) - {None})


def _ends(values: Iterable[Any]) -> list[Any]:
    ordered = _distinct(values)
    return _distinct(ordered[:1] + ordered[-1:])


# The paragraph

_SCORED_WITH = {
    "standard": "a Lorentzian of its error, with the benchmark's standard half widths",
    "authors": "a Lorentzian of its error, with the half widths of the authors' released scorer",
    "gaussian": "a Gaussian of its error, with the same half widths as the standard Lorentzian",
}
_GENERALISES = {
    "within_strata": "over fresh seeds of these same types",
    "clusters": "over other question types like these",
    "repeats": "over repeats of these same questions",
}
_APPLIES_WHERE = {
    "within_strata": "",
    "clusters": ", for a row that has a type at one seed only",
    "repeats": ", for a row with too few questions for more",
}
_MODES = {
    "text": "in text mode, a model got the data as tables in its prompt",
    "image": "in image mode, a model got plots of the data",
    "sandbox": "in sandbox mode, a model got the data as files, and ran Python in a Jupyter kernel",
}


def section_text(key: SectionKey, methods: Methods) -> str:
    """Such as "paper suite, resolution small, seeds 0 and 1 pooled"."""
    parts = [f"{key.suite} suite" if key.suite in BUILT_IN_SUITES else f"folder {key.suite}"]
    parts += [wording.numbered("rung", methods.rungs)] if methods.rungs else []
    public = [seed for seed in methods.seeds if seed != SECRET]
    for noun, values in (("resolution", methods.resolutions), ("seed", public)):
        parts += [wording.numbered(noun, values) + " pooled" * (len(values) > 1)] if values else []
    if hidden := methods.seeds.count(SECRET):
        noun = "undisclosed seed" if methods.commitment else "secret seed"
        parts.append(wording.count(hidden, noun))
    parts += [] if key.intensity is None else [f"intensity {key.intensity}"]
    return ", ".join(parts)


def methods_text(key: SectionKey, methods: Methods) -> str:
    """A paragraph that could be pasted into a paper."""
    version = f" {wording.listed(methods.versions)}" if methods.versions else ""
    when = f" ({' to '.join(methods.dates)}, UTC)" if methods.dates else ""
    types = f" of {wording.count(methods.types, 'type')}" if methods.types else ""
    repeats = f"up to {methods.repeats} attempts" if methods.repeats > 1 else "one attempt"
    gaps = f" (except for {methods.unattempted:,} not attempted)" if methods.unattempted else ""
    sentences = [
        f"We ran scipro-agent{version}{when} on {wording.count(methods.questions, 'question')}"
        f"{types} ({section_text(key, methods)}), with {repeats} for each solver and "
        f"question{gaps}.",
        *_solver_sentences(methods),
        f"Each answer was scored from 0 to 1 by {_SCORED_WITH[methods.scoring]}. Scores were "
        "averaged over repeats and then over questions, and differences were paired by question.",
        _endings_sentence(methods.statuses),
    ]
    if methods.resumed:
        sentences.append(
            f"{wording.count(methods.resumed, 'attempt')} had been interrupted, and went on from "
            "the last saved step."
        )
    if methods.redone:
        sentences.append(
            f"We discarded the first result of {wording.count(methods.redone, 'attempt')}, and "
            "report the one that was redone."
        )
    if methods.rungs:
        sentences.append("Reach is a type's score summed over its rungs, averaged over types.")
    if methods.intervals_vary:
        sentences.append(intervals_text(methods))
        if not methods.rungs and methods.intervals_vary != ["repeats"]:
            sentences.append("They treat the noise levels of a type at one seed as one cluster.")
    if methods.speeds_differ:
        sentences.append(speeds_text(methods))
    if methods.unisolated:
        sentences.append(f"Note that {unisolated_text(methods)}")
    if methods.commitment:
        sentences.append(f"The salted SHA-256 hash of the seeds is {methods.commitment}.")
    return " ".join(sentences)


def _solver_sentences(methods: Methods) -> Iterator[str]:
    ours = [solver for solver in methods.solvers if solver.is_model and not solver.is_agent]
    if modes := [text for mode, text in _MODES.items() if any(s.mode == mode for s in ours)]:
        yield "I" + "; ".join(modes)[1:] + "."
    if agents := [solver.title for solver in methods.solvers if solver.is_agent]:
        yield f"{wording.listed(agents)} ran outside the benchmark's isolation."
    if any(solver.spec == CLASSIC for solver in methods.solvers):
        yield f"{CLASSIC} is " + (
            "each type's textbook method."
            if methods.rungs
            else "a reimplementation of the fitting method of the SciPro Arena paper."
        )


def _endings_sentence(statuses: Mapping[Status, int]) -> str:
    total = sum(statuses.values())
    if total == statuses["answered"]:
        return f"Every attempt ({total:,} in all) ended with an answer."
    endings = {
        "answered": "ended with an answer",
        "no_answer": "gave none and scored 0",
        "too_long": "did not fit the model's context and went unscored",
        "error": "met a fault of the infrastructure and went unscored",
    }
    parts = [f"{number:,} {endings[status]}" for status, number in statuses.items() if number]
    return f"Of {wording.count(total, 'attempt')}, {'; '.join(parts)}."


def intervals_text(methods: Methods) -> str:
    kinds = [kind for kind in _GENERALISES if kind in methods.intervals_vary]
    first, *others = kinds
    ways = [_GENERALISES[first], *(f"or {_GENERALISES[k]}{_APPLIES_WHERE[k]}" for k in others)]
    return f"95% intervals show how a figure would vary {'; '.join(ways)}."


def speeds_text(methods: Methods) -> str:
    return (
        "The machines' speeds differed by more than half: the fastest was "
        f"{methods.speeds[-1] / methods.speeds[0]:.1f} times as fast as the slowest, so the same "
        "time limit allowed more work in some attempts than in others."
    )


def unisolated_text(methods: Methods) -> str:
    return (
        f"in {wording.count(methods.unisolated, 'attempt')}, a model's code ran without isolation "
        "(--sandbox local), where it could read the answers."
    )


# The table of settings

_SETTING_WORDS = {
    "effort": ("Reasoning effort", "{}"),
    "max_tokens": ("Tokens in a reply", "at most {}"),
    "max_turns": ("Turns", "at most {}"),
    "cell_timeout": ("Time for a cell", "{} s"),
    "time_limit": ("Time for all cells", "{} s"),
    "images": ("Plots", "shown to the model"),
    "inline_tables": ("Tables", "also in the prompt"),
    "limits.memory_mb": ("Memory", "{} MB"),
    "limits.cpus": ("Cores", "{}"),
    "limits.processes": ("Processes", "at most {}"),
    "limits.disk_mb": ("Disk", "{} MB"),
    "limits.output_characters": ("Output of a cell", "{} characters"),
}
_ONLY_DOCKER_ENFORCES = ("limits.cpus", "limits.processes")
_IMAGE_ID = len("sha256:") + 12


def _settings(section: Section) -> Iterator[SettingRow]:
    having: dict[str, dict[str, list[ReportedSolver]]] = defaultdict(lambda: defaultdict(list))
    for result in section.results:
        for setting, value in _own_settings(result):
            having[setting][value].append(result.solver)
    solvers = [result.solver for result in section.results]
    models = [solver for solver in solvers if solver.is_model and not solver.is_agent]
    groups = {
        "every model": models,
        "every model in the sandbox": [solver for solver in models if solver.mode == "sandbox"],
        "every sandbox": [solver for solver in solvers if solver.mode == "sandbox"],
    }
    for setting, values in having.items():
        for value, owners in values.items():
            # A solver's mode is named only where its other modes lack the setting.
            lacking = {solver.title for solver in solvers if solver not in owners}
            names = dict.fromkeys(s.full_title if s.title in lacking else s.title for s in owners)
            whole = [name for name, group in groups.items() if group == owners and len(group) > 1]
            yield SettingRow(setting, value, whole[-1] if whole else "; ".join(names))


def _own_settings(result: SolverScores) -> Iterator[tuple[str, str]]:
    solver = result.solver
    settings = dict(solver.settings)
    if settings.pop("label", None):
        yield "Model", solver.spec
    if servers := solver.stored[0].servers:
        yield "Server", ", ".join(servers)
    if solver.is_model and not solver.is_agent and "effort" not in settings:
        yield _SETTING_WORDS["effort"][0], "the provider's default"
    if system := settings.pop("system", None):
        yield "System prompt", f"{digest(system)}: {wording.shortened(system, 200)}"
    if source := settings.pop("source", None):
        yield "Digest of the code", str(source)[:8]
    runs = {attempt.run for attempt in result.attempts if attempt.solver.mode == "sandbox"}
    backends = _distinct(run.details.get("sandbox") for run in runs)
    images = [f"image {i[:_IMAGE_ID]}" for i in _distinct(run.details.get("image") for run in runs)]
    if backends and solver.mode == "sandbox":
        yield "Sandbox", ", ".join(backends + images)
    pins = settings.pop("packages", {})
    if packages := [f"{name} {pins[name]}" for name in QUOTED_PACKAGES if name in pins]:
        yield "Packages", ", ".join(packages)
    if extra := settings.pop("extra_packages", None):
        yield "Extra packages", ", ".join(_requirements(extra))
    settings.pop("isolated", None)
    for name, value in flattened(settings).items():
        if name not in _ONLY_DOCKER_ENFORCES or not set(backends) - {"docker"}:
            setting, form = _SETTING_WORDS.get(name, (name, "{}"))
            yield setting, form.format(value_text(value))


def _requirements(packages: Mapping[str, str] | Sequence[str]) -> list[str]:
    if isinstance(packages, Mapping):
        return [f"{name}=={version}" for name, version in packages.items()]
    return list(packages)


# The commands that repeat the attempts

_MODEL_FLAGS = ("label", "effort", "max_tokens", "extra")
_SANDBOX_FLAGS = ("max_turns", "cell_timeout", "time_limit", "images", "inline_tables")


class _Invocation(NamedTuple):
    modes: tuple[str, ...]
    setup: Flags
    """The flags that a model's modes share."""
    provider: str
    """Set under --base-url, which reaches one provider's models only."""
    sandbox: Flags = ()


def _commands(section: Section) -> list[Flags]:
    """As few as will do. Functions and MCP clients have none, nor have data that were edited."""
    if section.key.superseded:
        return []
    results = [
        result
        for result in section.results
        if result.attempts and not result.solver.spec.startswith(("function/", "mcp/"))
    ]
    # Any run brings these two along.
    named = [result for result in results if result.solver.spec not in (CLASSIC, GUESS)]
    named = named or [result for result in results if result.solver.spec == CLASSIC] or results
    ways = {result: _invocation(result, section) for result in named}
    for before, after in section.pairs:
        if before in ways and after in ways and ways[before].setup == ways[after].setup:
            ways[after] = ways[after]._replace(modes=ways.pop(before).modes + ways[after].modes)
    models: dict[_Invocation, list[str]] = defaultdict(list)
    for result, way in ways.items():
        models[way].append(_flag("model", result.solver.spec))
    brought = section.references.keys() - {result.solver.spec for result in named}
    alone = () if brought else ("--no-baselines",)
    return [
        (
            "scipro-agent run",
            *dict.fromkeys(names),
            _flag("mode", "both" if way.modes == ("text", "sandbox") else ",".join(way.modes)),
            *way.setup,
            *way.sandbox,
            *alone,
        )
        for way, names in models.items()
    ]


def gap_commands(section: Section) -> list[Flags]:
    """For each solver that lacks a score on some question, the command that asks it the rest."""
    commands = []
    for result in [] if section.key.superseded else section.results:
        lacking = list(compress(section.questions, np.isnan(result.scores)))
        solver = result.solver
        if lacking and result.attempts and (solver.is_model or solver.spec.startswith("baseline/")):
            if solver.spec.startswith("mcp/") or (solver.is_baseline and lacking[0].seed is None):
                continue
            way = _invocation(result, section, lacking)
            store = shown_path(result.attempts[-1].run.store.parent)
            flags = (
                _flag("model", solver.spec),
                _flag("mode", way.modes[0]),
                *way.setup,
                *way.sandbox,
            )
            commands.append(("scipro-agent run", *flags, _flag("out", store)))
    return commands


def shown_path(path: Path) -> str:
    """From the working folder where it lies within that, and never with the home's name."""
    path, here = Path(os.path.abspath(path)), Path.cwd()  # noqa: PTH100 (it asks no disk)
    return str(path.relative_to(here)) if path.is_relative_to(here) else without_home(str(path))


def _invocation(
    result: SolverScores, section: Section, asked: list[StoredQuestion] | None = None
) -> _Invocation:
    asked = asked or [section.questions[index] for index in np.unique(result.questions)]
    stored = result.solver.stored[-1]
    run = max({attempt.run for attempt in result.attempts}, key=lambda run: run.started)
    url = _base_url(result, run)
    price = run.details.get("price") if result.solver.is_model else None
    repeats = 1 + max(attempt.repeat for attempt in result.attempts)
    system = stored.settings.get("system")
    setup = (
        *_question_flags(asked, section.key),
        *([_flag("base_url", url)] if url else []),
        *_setting_flags(stored.settings, _MODEL_FLAGS),
        *([_flag("system", f"system-{digest(system)}.txt")] if system else []),
        *([_flag("price", _joined(price))] if price else []),
        *([_flag("repeats", repeats)] if repeats > 1 else []),
    )
    provider = stored.name.partition("/")[0] if url else ""
    if stored.mode != "sandbox":
        return _Invocation(("text" if stored.mode == "baseline" else stored.mode,), setup, provider)
    # Running code without isolation is for each user to ask for, so it is never handed on.
    backend = run.details.get("sandbox")
    flags = [_flag("sandbox", backend)] if backend in ("docker", "bubblewrap") else []
    flags += _setting_flags(stored.settings, _SANDBOX_FLAGS)
    if packages := stored.settings.get("extra_packages"):
        flags.append(_flag("packages", ",".join(_requirements(packages))))
    return _Invocation(("sandbox",), setup, provider, tuple(flags))


def _base_url(result: SolverScores, run: StoredRun) -> str | None:
    urls: Mapping[str, str] = run.details.get("base_urls") or {}
    return urls.get(result.solver.spec)


def _setting_flags(settings: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    return [_flag(name, settings[name]) for name in names if name in settings]


def _flag(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    return flag if value is True else f"{flag} {shlex.quote(value_text(value))}"


def _joined(values: Iterable[object]) -> str:
    return ",".join(map(value_text, values))


def _question_flags(questions: list[StoredQuestion], key: SectionKey) -> list[str]:
    labels = [question.label for question in questions]
    seeds = dict.fromkeys(q.seed for q in questions if q.seed is not None)
    seed_flags = [_flag("seed", _joined(seeds))] if seeds else []
    if labels[0].suite not in BUILT_IN_SUITES:
        return _folder_flags(labels, seed_flags)
    if labels[0].rung is not None:
        return [_flag("suite", key.suite), *_ladder_flags(labels), *seed_flags]
    flags = [_flag("suite", key.suite), *_drawing_flags(key.suite, labels), *seed_flags]
    flags.append(_flag("resolution", key.resolution or "small"))
    if key.intensity not in (None, suite_settings()["paper"]["intensity"]):
        flags.append(_flag("intensity", key.intensity))
    return flags


def _folder_flags(labels: list[Label], seed_flags: list[str]) -> list[str]:
    """The store cannot tell whether a run took all of a folder, so the folder is asked."""
    from scipro_agent.suites.folders.suite import selected_sources

    folder = Path(labels[0].suite)
    path = shown_path(folder)
    suite = _flag("suite", path if path.startswith(("~", "/")) else f"./{path}")
    ids = list(dict.fromkeys(label.id for label in labels))
    if folder.suffix == ".py":
        levels = _distinct(label.noise for label in labels)
        return [suite, *([_flag("noise", _joined(levels))] if levels else []), *seed_flags]
    with suppress(UsageError):
        if {source.id for source in selected_sources(Selection(suite=str(folder)))} == set(ids):
            return [suite]
    return [suite, _flag("questions", ",".join(glob.escape(n).replace(",", "?") for n in ids))]


def _ladder_flags(labels: list[Label]) -> list[str]:
    types, rungs = (_distinct(getattr(q, field) for q in labels) for field in ("type", "rung"))
    ids = _distinct(label.id for label in labels)
    if len(ids) < len(types) * len(rungs):
        return [_flag("questions", ",".join(ids))]
    return [_flag("questions", ",".join(types)), _flag("rung", _joined(rungs))]


def _drawing_flags(suite: str, labels: list[Label]) -> list[str]:
    """The shorter of two ways to name the questions: at the usual levels, or under --noise."""
    ids: dict[str, dict[float, str]] = defaultdict(dict)
    for label in labels:
        ids[label.type][label.noise or 0] = label.id
    levels = sorted({level for by_level in ids.values() for level in by_level})
    ways = [[*_patterns(ids, dict.fromkeys(recipes(), levels)), _flag("noise", _joined(levels))]]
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
