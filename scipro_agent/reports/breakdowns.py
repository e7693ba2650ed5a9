"""Scores and gains within groups of questions: where the interpreter helps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean

import numpy as np

from scipro_agent.errors import UsageError
from scipro_agent.reports.entrants import Entrant
from scipro_agent.reports.sections import Mask, Result, Section, resolution_order
from scipro_agent.reports.standings import only
from scipro_agent.scoring.statistics import Estimate, mean_difference, mean_score
from scipro_agent.suites.question import Label

DIMENSIONS = ("tier", "task", "type", "noise", "resolution")
NO_TYPE = "no type"
_TASKS = ("regression", "structure", "categorization")
_TIERS = {1: "I", 2: "II", 3: "III"}

_Physics = tuple[str, int | None, float | None]


@dataclass(frozen=True)
class Line:
    solver: Entrant
    is_gain: bool
    values: list[Estimate | None]


@dataclass(frozen=True)
class Breakdown:
    by: str
    of: str
    """Which questions, where it is not all of the section's."""
    groups: list[str]
    questions: list[int]
    lines: list[Line]


@dataclass(frozen=True)
class NoiseDependence:
    """The score at a type's highest noise over that at its lowest."""

    solver: Entrant
    mean_of_ratios: float | None
    ratio_of_means: float | None
    types: int
    types_at_zero: int
    """Those that scored 0 at the lowest noise, and so have no ratio of their own."""


@dataclass(frozen=True, eq=False)
class _Group:
    name: str
    section: Section
    mask: Mask


def check_dimensions(by: Iterable[str]) -> None:
    if unknown := [name for name in by if name not in DIMENSIONS]:
        raise UsageError(f"--by takes any of {','.join(DIMENSIONS)}, not {unknown[0]!r}.")


def breakdowns(section: Section, by: str) -> list[Breakdown]:
    """Empty where the questions have no such label."""
    labels = section.labels
    if by == "noise":
        return _by_noise(section)
    if by == "tier":
        tiers = sorted({label.tier for label in labels if label.tier is not None})
        groups = [_where(section, _TIERS.get(t, str(t)), "tier", t) for t in tiers]
    elif by == "task":
        groups = [_Group(t, section, np.array([t in q.tags for q in labels])) for t in _TASKS]
    else:
        types = sorted({label.type for label in labels})
        groups = [_where(section, name or NO_TYPE, "type", name) for name in types]
    groups = [group for group in groups if group.mask.any()]
    return [_breakdown(by, "", groups)] if groups else []


def _where(section: Section, name: str, field: str, value: object) -> _Group:
    return _Group(name, section, np.array([getattr(q, field) == value for q in section.labels]))


def _levels_by_type(labels: list[Label]) -> dict[str, set[float]]:
    levels = defaultdict(set)
    for label in labels:
        if label.noise is not None:
            levels[label.type].add(label.noise)
    return levels


def _by_noise(section: Section) -> list[Breakdown]:
    """One for each ladder of levels, so that a row's columns differ in the noise alone."""
    ladders: dict[frozenset[float], list[str]] = defaultdict(list)
    for name, levels in sorted(_levels_by_type(section.labels).items(), key=lambda i: -len(i[1])):
        ladders[next((ladder for ladder in ladders if levels <= ladder), frozenset(levels))] += [
            name
        ]
    found = []
    for ladder, types in sorted(ladders.items(), key=lambda item: -len(item[1])):
        chosen = np.array([label.type in types for label in section.labels])
        groups = [_where(section, f"{level:g}", "noise", level) for level in sorted(ladder)]
        groups = [_Group(group.name, section, group.mask & chosen) for group in groups]
        found.append(_breakdown("noise", _type_names(types) if len(ladders) > 1 else "", groups))
    return found


def _type_names(types: list[str]) -> str:
    if len(types) <= 5:
        return ", ".join(sorted(name or NO_TYPE for name in types))
    return f"{len(types)} types of series " + ", ".join(sorted({name[:1] for name in types} - {""}))


def by_resolution(sections: Sequence[Section]) -> list[Breakdown]:
    """For each suite, its resolutions side by side, on the same questions."""
    suites: dict[tuple[str, int | None], list[_Group]] = defaultdict(list)
    for section in sections:
        if not section.scope.superseded:
            names = {label.resolution for label in section.labels if label.resolution}
            suites[section.scope.suite, section.scope.intensity] += [
                _where(section, name, "resolution", name) for name in names
            ]
    found = []
    for (suite, intensity), groups in suites.items():
        groups.sort(key=lambda group: resolution_order(group.name))
        several = sum(name == suite for name, _ in suites) > 1
        of = f"{suite}, intensity {intensity}" if several else suite
        ladders = list(_resolution_ladders(groups))
        for types, ladder in ladders:
            which = f", {_type_names(types)}" if len(ladders) > 1 else ""
            found.append(_breakdown("resolution", of + which, ladder))
    return found


def _resolution_ladders(groups: list[_Group]) -> Iterator[tuple[list[str], list[_Group]]]:
    """Each set of resolutions that some questions have, on those questions, with their types."""

    def physics(group: _Group) -> list[_Physics]:
        return [(q.type or q.id, q.seed, q.noise) for q in group.section.labels]

    sizes: dict[_Physics, dict[_Group, None]] = defaultdict(dict)
    for group in groups:
        for question in compress(physics(group), group.mask):
            sizes[question][group] = None
    ladders: dict[tuple[_Group, ...], set[_Physics]] = defaultdict(set)
    for question, its_groups in sizes.items():
        if len(its_groups) > 1 or len(groups) == 1:
            ladders[tuple(its_groups)].add(question)
    for ladder, shared in ladders.items():
        yield (
            sorted({name for name, _, _ in shared}),
            [replace(g, mask=g.mask & [q in shared for q in physics(g)]) for g in ladder],
        )


def _breakdown(by: str, of: str, groups: list[_Group]) -> Breakdown:
    values: dict[tuple[Entrant, bool], list[Estimate | None]]
    values = defaultdict(lambda: [None] * len(groups))
    for column, group in enumerate(groups):
        design = group.section.design
        for result in group.section.results:
            score = mean_score(only(group.mask, result.scores), design)
            values[result.entrant, False][column] = score
        for text, sandbox in group.section.pairs:
            gain = mean_difference(only(group.mask, sandbox.scores), text.scores, design)
            values[sandbox.entrant, True][column] = gain
    lines = [Line(entrant, is_gain, row) for (entrant, is_gain), row in values.items()]
    lines.sort(key=lambda line: (*reading_order(line.solver), line.is_gain))
    sizes = [int(group.mask.sum()) for group in groups]
    return Breakdown(by, of, [group.name for group in groups], sizes, lines)


def reading_order(entrant: Entrant) -> tuple[object, ...]:
    """Baselines last, and a model's text row above its sandbox row."""
    return entrant.is_baseline, entrant.name, entrant.variant, entrant.mode != "text"


def noise_dependence(section: Section) -> list[NoiseDependence]:
    ends = [
        [
            np.array([(q.type, q.noise) == (name, level) for q in section.labels])
            for level in (min(levels), max(levels))
        ]
        for name, levels in _levels_by_type(section.labels).items()
        if len(levels) > 1
    ]
    results = sorted(section.results, key=lambda result: reading_order(result.entrant))
    return [_dependence(result, ends) for result in results] if ends else []


def _dependence(result: Result, ends: list[list[Mask]]) -> NoiseDependence:
    scored = np.isfinite(result.scores)
    means = [
        (float(result.scores[low & scored].mean()), float(result.scores[high & scored].mean()))
        for low, high in ends
        if (low & scored).any() and (high & scored).any()
    ]
    ratios = [high / low for low, high in means if low > 0]
    return NoiseDependence(
        result.entrant,
        fmean(ratios) if ratios else None,
        sum(high for _, high in means) / sum(low for low, _ in means) if ratios else None,
        len(means),
        len(means) - len(ratios),
    )
