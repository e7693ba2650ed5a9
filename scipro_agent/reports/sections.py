"""Scores laid out by question, in sets that may be pooled: one suite at one resolution."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scipro_agent.reports.entrants import Entrant, entrants_by_solver
from scipro_agent.reports.rows import question_order
from scipro_agent.runs.store.records import Attempt, Place, Records, Spend
from scipro_agent.scoring.statistics import Design, Floats, question_means
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.question import Label
from scipro_agent.suites.selection import BUILT_IN_SUITES

Mask = NDArray[np.bool_]


class Scope(NamedTuple):
    """What the questions of a section share. A folder is one section, whatever it holds."""

    suite: str
    resolution: str | None
    intensity: int | None
    superseded: bool


@dataclass(frozen=True, eq=False)
class Result:
    """One entrant's work in a section. The arrays run over its questions, with NaN for none."""

    entrant: Entrant
    attempts: list[Attempt]
    attempt_scores: list[float | None]
    scores: Floats
    """Means over the scored repeats."""
    zeroed: Floats
    """Means over all repeats, with an unscored one as 0."""
    spend: Spend


@dataclass(frozen=True, eq=False)
class Section:
    scope: Scope
    places: list[Place]
    """The questions that anyone has attempted."""
    untried: int
    results: list[Result]

    @cached_property
    def labels(self) -> list[Label]:
        return [place.label for place in self.places]

    @cached_property
    def design(self) -> Design:
        return design_of(self.labels)

    @cached_property
    def pairs(self) -> list[tuple[Result, Result]]:
        """Each model's text result, with each sandbox result that it is the control for."""
        return [
            (text, sandbox)
            for sandbox in self.results
            for text in self.results
            if text.entrant.is_control_for(sandbox.entrant)
        ]

    @cached_property
    def references(self) -> dict[str, Result]:
        """The baselines by name. Of two versions of one, that with more scores, then the newer."""
        baselines = [result for result in self.results if result.entrant.is_baseline]
        baselines.sort(
            key=lambda result: (
                int(np.isfinite(result.scores).sum()),
                max((attempt.finished for attempt in result.attempts), default=""),
            )
        )
        return {result.entrant.name: result for result in baselines}


def design_of(labels: list[Label]) -> Design:
    """A type's noise levels at one seed are a cluster, and its seeds a stratum."""

    def cluster(label: Label) -> Hashable:
        return (label.seed, label.type) if label.type and label.noise is not None else label.id

    strata = [cluster(label) if label.seed is None else label.type for label in labels]
    return Design.of(map(cluster, labels), strata)


def sections_of(records: Records, scoring: Scoring) -> list[Section]:
    active = {attempt.solver.key for attempt in records.attempts}
    active |= {key.solver for key in records.spend}
    entrants = entrants_by_solver(s for key, s in records.solvers.items() if key in active)
    attempts: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in _baselines_once(records.attempts, entrants):
        attempts[attempt.problem].append(attempt)
    spend: dict[str, list[tuple[str, Spend]]] = defaultdict(list)
    for key, bill in records.spend.items():
        spend[key.problem].append((key.solver, bill))

    sections = []
    for scope, stored in _distinct_scopes(records.places).items():
        places = [place for place in stored if place.problem in attempts or place.problem in spend]
        work: dict[Entrant, tuple[list[tuple[int, Attempt]], list[Spend]]]
        work = defaultdict(lambda: ([], []))
        for index, place in enumerate(places):
            for attempt in attempts.get(place.problem, ()):
                work[entrants[attempt.solver.key]][0].append((index, attempt))
            for solver, bill in spend.get(place.problem, ()):
                work[entrants[solver]][1].append(bill)
        results = [_result(entrant, *done, places, scoring) for entrant, done in work.items()]
        results.sort(key=lambda result: (result.entrant.title, result.entrant.mode))
        if places:
            sections.append(Section(scope, places, len(stored) - len(places), results))
    # What the report is for comes first: a model in both modes.
    return sorted(sections, key=lambda section: (section.scope.superseded, not section.pairs))


def _baselines_once(attempts: list[Attempt], entrants: dict[str, Entrant]) -> Iterable[Attempt]:
    """Of a baseline's attempts at one question, a scored one, and by preference the host's."""
    twice: dict[tuple[Entrant, str, int], list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        if len((entrant := entrants[attempt.solver.key]).solvers) == 1:
            yield attempt
        else:
            twice[entrant, attempt.problem, attempt.repeat].append(attempt)
    for rivals in twice.values():
        yield min(rivals, key=lambda a: (not a.scored, a.solver.mode, a.finished))


def _distinct_scopes(places: list[Place]) -> dict[Scope, list[Place]]:
    """The places by scope, without a scope that only repeats another, as an export does."""
    scopes: dict[Scope, dict[str, Place]] = defaultdict(dict)
    for place in places:
        label = place.label
        grid = (
            (label.resolution, label.intensity) if label.suite in BUILT_IN_SUITES else (None,) * 2
        )
        scopes[Scope(label.suite, *grid, place.superseded)].setdefault(place.problem, place)
    kept: list[Scope] = []
    for scope in sorted(scopes, key=lambda scope: -len(scopes[scope])):
        if not any(_repeats(scopes[scope], scopes[other]) for other in kept):
            kept.append(scope)
    return {
        scope: sorted(scopes[scope].values(), key=lambda place: question_order(place.label))
        for scope in sorted(kept, key=_scope_order)
    }


def _repeats(places: dict[str, Place], others: dict[str, Place]) -> bool:
    # By repr, because a truth may hold NaN.
    return places.keys() <= others.keys() and all(
        repr(place.truth) == repr(others[problem].truth) for problem, place in places.items()
    )


def _scope_order(scope: Scope) -> tuple[object, ...]:
    suites = (*BUILT_IN_SUITES, scope.suite)
    grid = resolution_order(scope.resolution), scope.intensity or 0
    return scope.superseded, suites.index(scope.suite), scope.suite, grid


def resolution_order(resolution: str | None) -> tuple[int, str]:
    """By the number of columns of a band's spectrum."""
    name = resolution or ""
    columns = {"small": 100, "medium": 200, "large": 300}
    return int(name) if name.isdecimal() else columns.get(name, 0), name


def _result(
    entrant: Entrant,
    attempts: list[tuple[int, Attempt]],
    bills: list[Spend],
    places: list[Place],
    scoring: Scoring,
) -> Result:
    questions = np.array([index for index, _ in attempts], dtype=np.intp)
    each = [attempt.score(places[index].truth, scoring) for index, attempt in attempts]
    scores = np.array(each, dtype=float)
    return Result(
        entrant,
        [attempt for _, attempt in attempts],
        each,
        question_means(questions, scores, len(places)),
        question_means(questions, np.nan_to_num(scores), len(places)),
        Spend.total(bills),
    )
