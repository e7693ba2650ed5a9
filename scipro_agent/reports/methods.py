"""How a section's figures came about, in words that can go into a paper."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scipro_agent.reports import wording
from scipro_agent.reports.commands import Flags, repeat_commands
from scipro_agent.reports.entrants import CLASSIC, MODEL_SETTINGS, Entrant, flattened, setting_text
from scipro_agent.reports.sections import Scope, Section
from scipro_agent.reports.standings import STATUSES
from scipro_agent.scoring.statistics import Estimate
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.selection import BUILT_IN_SUITES
from scipro_agent.transcript import Status

QUOTED_PACKAGES = ("numpy", "scipy", "pandas", "matplotlib")
_OWN = (*MODEL_SETTINGS, "source")
_DOCKER_LIMITS = ("limits.cpus", "limits.processes")
_IMAGE_ID = len("sha256:") + 12
_WIDTHS = {
    "standard": "standard widths",
    "authors": "widths of the authors' released scorer",
}
_GENERALISES = {
    "within_strata": "how a figure would vary over fresh seeds of these same types",
    "clusters": "how a figure would vary over other question types like these",
}


@dataclass(frozen=True)
class Methods:
    versions: list[str]
    scoring: Scoring
    questions: int
    types: int
    seeds: list[int]
    resolutions: list[str]
    repeats: int
    backends: list[str]
    images: list[str]
    dates: list[str]
    """Of the first and the last attempt, in UTC."""
    statuses: dict[Status, int]
    unattempted: int
    """Pairs of a solver and a question that have no attempt."""
    unisolated: int
    """Attempts in which a model's code ran under `--sandbox local`."""
    intervals_vary: list[str]
    """Each `Estimate.varies` among the headline figures."""
    solvers: list[Entrant]
    commands: list[Flags]


def methods_of(section: Section, scoring: Scoring, estimates: list[Estimate]) -> Methods:
    attempts = [attempt for result in section.results for attempt in result.attempts]
    runs = {attempt.run for attempt in attempts}
    sandboxed = {attempt.run for attempt in attempts if attempt.solver.mode == "sandbox"}
    days = _distinct(attempt.finished[:10] for attempt in attempts)
    counts = Counter(attempt.status for attempt in attempts)
    return Methods(
        versions=_distinct(run.version for run in runs),
        scoring=scoring,
        questions=len(section.places),
        types=len(_distinct(label.type or None for label in section.labels)),
        seeds=_distinct(label.seed for label in section.labels),
        resolutions=_distinct(label.resolution for label in section.labels),
        repeats=1 + max((attempt.repeat for attempt in attempts), default=0),
        backends=_distinct(run.details.get("sandbox") for run in sandboxed),
        images=_distinct(run.details.get("image") for run in sandboxed),
        dates=_distinct(days[:1] + days[-1:]),
        statuses={status: counts[status] for status in STATUSES},
        unattempted=sum(int(np.isnan(result.zeroed).sum()) for result in section.results),
        unisolated=sum(
            attempt.cells > 0 and attempt.run.details.get("sandbox") == "local"
            for result in section.results
            if result.entrant.is_model
            for attempt in result.attempts
        ),
        intervals_vary=_distinct(estimate.varies for estimate in estimates),
        solvers=[result.entrant for result in section.results],
        commands=repeat_commands(section),
    )


def _distinct(values: Iterable[Any]) -> list[Any]:
    return sorted(set(values) - {None})


def scope_text(scope: Scope, methods: Methods) -> str:
    """Such as "paper suite, resolution small, seeds 0 and 1"."""
    parts = [f"{scope.suite} suite" if scope.suite in BUILT_IN_SUITES else f"folder {scope.suite}"]
    for noun, values in (("resolution", methods.resolutions), ("seed", methods.seeds)):
        if len(values) > 1:
            parts.append(f"{noun}s {wording.listed(values)} pooled")
        elif values:
            parts.append(f"{noun} {values[0]}")
    if scope.intensity is not None:
        parts.append(f"intensity {scope.intensity}")
    return ", ".join(parts)


def methods_text(scope: Scope, methods: Methods) -> str:
    version = f" {wording.listed(methods.versions)}" if methods.versions else ""
    when = f" ({' to '.join(methods.dates)}, UTC)" if methods.dates else ""
    types = f" of {wording.count(methods.types, 'type')}" if methods.types else ""
    repeats = f"up to {methods.repeats} repeats" if methods.repeats > 1 else "one attempt"
    statuses = ", ".join(f"{number:,} {status}" for status, number in methods.statuses.items())
    gaps = f" (except for {methods.unattempted:,} not attempted)" if methods.unattempted else ""
    sentences = [
        f"We ran scipro-agent{version}{when} on {wording.count(methods.questions, 'question')}"
        f"{types} ({scope_text(scope, methods)}), "
        f"with {repeats} for each solver and question{gaps}.",
        *_settings_sentences(methods),
        f"Answers were scored with a Lorentzian at the {_WIDTHS[methods.scoring]}, and averaged "
        "over repeats, then over questions.",
        f"The attempts ended as {statuses}; no_answer scores 0, and the last two are left out.",
        "Differences are paired by question.",
    ]
    if methods.intervals_vary:
        sentences.append(f"A type's noise levels are one cluster. {intervals_text(methods)}")
    if methods.unisolated:
        sentences.append(f"Note that {unisolated_text(methods)}")
    if any(entrant.name == CLASSIC for entrant in methods.solvers):
        sentences.append(f"{CLASSIC} is a reimplementation of the paper's fitting method.")
    return " ".join(sentences)


def intervals_text(methods: Methods) -> str:
    if len(methods.intervals_vary) == 1:
        return f"95% intervals show {_GENERALISES[methods.intervals_vary[0]]}."
    return (
        f"95% intervals show {_GENERALISES['within_strata']}; for a row that has a type at "
        f"one seed only, {_GENERALISES['clusters']}."
    )


def unisolated_text(methods: Methods) -> str:
    return (
        f"in {wording.count(methods.unisolated, 'attempt')}, a model's code ran without isolation "
        "(--sandbox local), where it could read the answers."
    )


def _settings_sentences(methods: Methods) -> list[str]:
    """What every sandbox had, and then each other set of settings with the solvers that had it."""
    quoted = {entrant: _quoted_settings(entrant, methods.backends) for entrant in methods.solvers}
    sandboxed = [settings for entrant, settings in quoted.items() if entrant.mode == "sandbox"]
    shared = [
        setting
        for setting in (sandboxed[0] if sandboxed else ())
        if all(setting in others for others in sandboxed) and not setting.startswith(_OWN)
    ]
    owners: dict[str, list[str]] = defaultdict(list)
    for entrant in sorted(quoted, key=lambda entrant: not entrant.is_model):
        own = ", ".join(setting for setting in quoted[entrant] if setting not in shared)
        owners[own or "the provider's defaults"].append(entrant.name)
    sentences = ["Settings: " + "; ".join(_whose(*item) for item in owners.items()) + "."]
    images = [f"image {image[:_IMAGE_ID]}" for image in methods.images]
    if sandbox := [*methods.backends, *images, *shared]:
        sentences.append(f"Sandbox: {', '.join(sandbox)}.")
    return sentences


def _quoted_settings(entrant: Entrant, backends: list[str]) -> list[str]:
    unenforced = _DOCKER_LIMITS if set(backends) - {"docker"} else ()
    return [
        setting_text(key, value)
        for key, value in flattened(entrant.settings).items()
        if key not in unenforced
        if not key.startswith("packages.") or key.partition(".")[2] in QUOTED_PACKAGES
    ]


def _whose(settings: str, names: list[str]) -> str:
    return f"{settings} for {wording.listed(dict.fromkeys(names))}"
