"""Scores and gains within groups of questions or of attempts: the tables of `--by`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean
from typing import Any

import numpy as np

from scipro_agent.errors import UsageError
from scipro_agent.reports.sections import Mask, Section, SolverScores, resolution_order
from scipro_agent.reports.solvers import MODES, ReportedSolver
from scipro_agent.runs.store.records import StoredAttempt
from scipro_agent.scoring.statistics import Mean
from scipro_agent.suites.question import Label

DIMENSIONS = ("tier", "task", "type", "noise", "resolution", "rung", "seed")
"""Those of questions, any two of which make a pair such as "tier:noise"."""
EFFORTS = ("turns", "tokens")
"""Those of attempts."""
NO_TYPE = "no type"

_TASKS = ("regression", "structure", "categorization")
_TIERS = {1: "I", 2: "II", 3: "III"}
_EFFORT_BINS: dict[str, dict[str, float]] = {
    "turns": {"1": 0, "2–3": 2, "4–7": 4, "8–15": 8, "16+": 16},
    "tokens": {"<3k": 0, "3–10k": 3e3, "10–30k": 1e4, "30–100k": 3e4, "0.1–1M": 1e5, "1M+": 1e6},
}
"""Each bin's name and lower edge."""


@dataclass(frozen=True)
class BreakdownLine:
    solver: ReportedSolver
    gain_over: str | None
    """The mode whose scores are subtracted, in a line of gains."""
    values: list[Mean | None]


@dataclass(frozen=True)
class Breakdown:
    """One table: a line for each solver and gain, and a column for each group of questions."""

    by: str
    """A dimension, or a pair whose second dimension makes the columns."""
    within: str
    """For a pair, the group of its first dimension that this table covers."""
    of: str
    """Which questions, where it is not all of them."""
    groups: list[str]
    questions: list[int]
    lines: list[BreakdownLine]


@dataclass(frozen=True)
class EffortLine:
    solver: ReportedSolver
    scores: list[float | None]
    attempts: list[int]


@dataclass(frozen=True)
class EffortBreakdown:
    """The mean score of a model's attempts, by the turns or the tokens that they took."""

    by: str
    groups: list[str]
    lines: list[EffortLine]


@dataclass(frozen=True)
class NoiseDependence:
    """The score at a type's highest noise over that at its lowest."""

    solver: ReportedSolver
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

    def where(self, name: str, chosen: Iterable[bool]) -> "_Group":
        return _Group(name, self.section, self.mask & np.fromiter(chosen, bool))

    @property
    def labels(self) -> list[Label]:
        return list(compress(self.section.labels, self.mask))


def check_dimensions(by: Iterable[str]) -> None:
    for name in by:
        parts = name.split(":")
        if name not in EFFORTS and not (
            len(parts) == len({*parts} & {*DIMENSIONS}) and len(parts) <= 2
        ):
            raise UsageError(
                f"--by takes any of {','.join(DIMENSIONS + EFFORTS)}, not {name!r}. "
                f"Two of the first {len(DIMENSIONS)} make a pair, such as tier:noise."
            )


def spans_sections(by: str) -> bool:
    """Whether its columns are resolutions, each of which has a section of its own."""
    return by.rpartition(":")[2] == "resolution"


def breakdowns(section: Section, by: str) -> list[Breakdown]:
    """Empty where the questions have no such label."""
    outer, _, inner = by.rpartition(":")
    found = []
    for part in _parts(section, outer):
        for of, groups in _noise_ladders(part) if inner == "noise" else [("", _split(part, inner))]:
            found += [_breakdown(by, part.name, of, groups)] if groups else []
    return found


def _parts(section: Section, dimension: str) -> list[_Group]:
    whole = _Group("", section, section.everything)
    return _split(whole, dimension) if dimension else [whole]


def _split(whole: _Group, dimension: str) -> list[_Group]:
    labels = whole.section.labels
    if dimension == "task":
        groups = [whole.where(task, (task in label.tags for label in labels)) for task in _TASKS]
        return [group for group in groups if group.mask.any()]
    values = {getattr(label, dimension) for label in whole.labels} - {None}
    order: Callable[[Any], Any] | None = resolution_order if dimension == "resolution" else None
    return [
        whole.where(
            _group_name(whole.section, dimension, value),
            (getattr(label, dimension) == value for label in labels),
        )
        for value in sorted(values, key=order)
    ]


def _group_name(section: Section, dimension: str, value: Any) -> str:
    match dimension:
        case "tier":
            return _TIERS.get(value, str(value))
        case "noise":
            return f"{value:g}"
        case "seed":
            return next(str(q.seed) for q in section.questions if q.label.seed == value)
    return str(value) or NO_TYPE


def _levels_by_type(labels: list[Label]) -> dict[str, set[float]]:
    levels = defaultdict(set)
    for label in labels:
        if label.noise is not None:
            levels[label.type].add(label.noise)
    return levels


def _noise_ladders(whole: _Group) -> Iterator[tuple[str, list[_Group]]]:
    """A table for each set of levels, so that a row's columns differ in the noise alone."""
    ladders: dict[frozenset[float], list[str]] = defaultdict(list)
    for name, levels in sorted(_levels_by_type(whole.labels).items(), key=lambda i: -len(i[1])):
        ladder = next((ladder for ladder in ladders if levels <= ladder), frozenset(levels))
        ladders[ladder].append(name)
    for types in sorted(ladders.values(), key=lambda types: -len(types)):
        chosen = whole.where("", (label.type in types for label in whole.section.labels))
        yield _type_names(types) if len(ladders) > 1 else "", _split(chosen, "noise")


def _type_names(types: list[str]) -> str:
    if len(types) <= 5:
        return ", ".join(sorted(name or NO_TYPE for name in types))
    return f"{len(types)} types of series " + ", ".join(sorted({name[:1] for name in types} - {""}))


def by_resolution(sections: Sequence[Section], by: str = "resolution") -> list[Breakdown]:
    """For each suite, its resolutions side by side, on the same questions."""
    tables: dict[tuple[str, int | None, str], list[_Group]] = defaultdict(list)
    for section in sections:
        if not section.key.superseded:
            for part in _parts(section, by.rpartition(":")[0]):
                suite, _, intensity, _ = section.key
                tables[suite, intensity, part.name] += _split(part, "resolution")
    found = []
    for (suite, intensity, within), groups in tables.items():
        groups.sort(key=lambda group: resolution_order(group.name))
        several = len({other for name, other, _ in tables if name == suite}) > 1
        of = f"{suite}, intensity {intensity}" if several else suite
        ladders = list(_resolution_ladders(groups))
        for types, ladder in ladders:
            which = f", {_type_names(types)}" if len(ladders) > 1 else ""
            found.append(_breakdown(by, within, of + which, ladder))
    return found


def _resolution_ladders(groups: list[_Group]) -> Iterator[tuple[list[str], list[_Group]]]:
    """Each set of resolutions that some questions have, on those questions, with their types."""

    def physics(label: Label) -> tuple[str, int | None, float | None]:
        return label.type or label.id, label.seed, label.noise

    sizes: dict[Any, dict[_Group, None]] = defaultdict(dict)
    for group in groups:
        for label in group.labels:
            sizes[physics(label)][group] = None
    ladders: dict[tuple[_Group, ...], set[Any]] = defaultdict(set)
    for question, its_groups in sizes.items():
        if len(its_groups) > 1 or len(groups) == 1:
            ladders[tuple(its_groups)].add(question)
    for ladder, shared in ladders.items():
        yield (
            sorted({name for name, _, _ in shared}),
            [g.where(g.name, (physics(q) in shared for q in g.section.labels)) for g in ladder],
        )


def _breakdown(by: str, within: str, of: str, groups: list[_Group]) -> Breakdown:
    values: dict[tuple[ReportedSolver, str | None], list[Mean | None]]
    values = defaultdict(lambda: [None] * len(groups))
    for column, group in enumerate(groups):
        section = group.section
        for result in section.results:
            values[result.solver, None][column] = section.mean(result, group.mask)
        for before, after in section.pairs:
            gain = section.difference(after, before, group.mask)
            values[after.solver, before.solver.mode][column] = gain
    lines = [BreakdownLine(solver, over, row) for (solver, over), row in values.items()]
    lines.sort(key=lambda line: (line.solver.reading_order, (None, *MODES).index(line.gain_over)))
    sizes = [int(group.mask.sum()) for group in groups]
    return Breakdown(by, within, of, [group.name for group in groups], sizes, lines)


def by_effort(section: Section, by: str) -> EffortBreakdown:
    """Without the bins that are empty for every model."""
    names, edges = zip(*_EFFORT_BINS[by].items(), strict=True)
    lines = []
    for result in section.results:
        spent = np.array([_effort(attempt, by) for attempt in result.attempts], dtype=float)
        known = np.isfinite(spent + result.attempt_scores)
        if result.solver.is_model and known.any():
            bins = np.digitize(spent[known], edges) - 1
            counts = np.bincount(bins, minlength=len(edges)).tolist()
            totals = np.bincount(bins, result.attempt_scores[known], len(edges)).tolist()
            means = [total / n if n else None for total, n in zip(totals, counts, strict=True)]
            lines.append(EffortLine(result.solver, means, counts))
    used = [any(line.attempts[index] for line in lines) for index in range(len(names))]
    return EffortBreakdown(
        by,
        list(compress(names, used)),
        [
            replace(n, scores=[*compress(n.scores, used)], attempts=[*compress(n.attempts, used)])
            for n in lines
        ],
    )


def _effort(attempt: StoredAttempt, by: str) -> int | None:
    if by == "turns":
        return attempt.turns or None
    spend = attempt.spend
    return spend.input + spend.output if spend.requests and not spend.unmetered else None


def noise_dependence(section: Section) -> list[NoiseDependence]:
    ends = [
        [
            np.array([(q.type, q.noise) == (name, level) for q in section.labels])
            for level in (min(levels), max(levels))
        ]
        for name, levels in _levels_by_type(section.labels).items()
        if len(levels) > 1
    ]
    return [_dependence(result, ends) for result in section.results] if ends else []


def _dependence(result: SolverScores, ends: list[list[Mask]]) -> NoiseDependence:
    scored = np.isfinite(result.scores)
    means = [
        (float(result.scores[low & scored].mean()), float(result.scores[high & scored].mean()))
        for low, high in ends
        if (low & scored).any() and (high & scored).any()
    ]
    ratios = [high / low for low, high in means if low > 0]
    return NoiseDependence(
        result.solver,
        fmean(ratios) if ratios else None,
        sum(high for _, high in means) / sum(low for low, _ in means) if ratios else None,
        len(means),
        len(means) - len(ratios),
    )
