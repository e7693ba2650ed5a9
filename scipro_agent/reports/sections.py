"""Scores laid out by question, in sets that may be pooled, and the intervals of their means."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scipro_agent.reports.diagnosis import assess
from scipro_agent.reports.solvers import MODES, ReportedSolver, reported_solvers
from scipro_agent.runs.store.records import (
    Records,
    Spend,
    StoredAttempt,
    StoredQuestion,
    StoredSolver,
)
from scipro_agent.scoring.statistics import (
    MIN_CLUSTERS,
    Design,
    Floats,
    Indices,
    Mean,
    mean_difference,
    mean_score,
    question_means,
)
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.question import Label
from scipro_agent.suites.selection import BUILT_IN_SUITES

Mask = NDArray[np.bool_]


class SectionKey(NamedTuple):
    """What the questions of a section share. A folder is one section, whatever it holds."""

    suite: str
    resolution: str | None
    intensity: int | None
    superseded: bool


@dataclass(frozen=True, eq=False)
class SolverScores:
    """One solver's work in a section. NaN stands for no score."""

    solver: ReportedSolver
    attempts: list[StoredAttempt]
    questions: Indices
    """For each attempt, its question's place in the section."""
    attempt_scores: Floats
    diagnoses: list[str | None]
    scores: Floats
    """For each question, the mean over its scored repeats."""
    zeroed: Floats
    """For each question, the mean over all its repeats, with an unscored one as 0."""
    spend: Spend

    @cached_property
    def repeats(self) -> Indices:
        """For each question, how many of its attempts have a score."""
        scored = self.questions[np.isfinite(self.attempt_scores)]
        return np.bincount(scored, minlength=self.scores.size)


@dataclass(frozen=True, eq=False)
class Section:
    """One suite at one resolution: the questions that anyone has attempted, and the scores."""

    key: SectionKey
    questions: list[StoredQuestion]
    untried: int
    results: list[SolverScores]

    @cached_property
    def labels(self) -> list[Label]:
        return [question.label for question in self.questions]

    @cached_property
    def design(self) -> Design:
        return design_of(self.labels)

    @cached_property
    def everything(self) -> Mask:
        return np.ones(len(self.questions), dtype=bool)

    @cached_property
    def pairs(self) -> list[tuple[SolverScores, SolverScores]]:
        """Each model's results in two modes, in the order text, image, sandbox."""
        return [
            (before, after)
            for after in self.results
            for before in self.results
            if before.solver.model == after.solver.model and after.solver.is_model
            if MODES.index(before.solver.mode) < MODES.index(after.solver.mode)
        ]

    @cached_property
    def references(self) -> dict[str, SolverScores]:
        """The baselines by name. Of two versions of one, that with more scores, then the newer."""
        baselines = [result for result in self.results if result.solver.is_baseline]
        baselines.sort(
            key=lambda result: (
                int(np.isfinite(result.scores).sum()),
                max((attempt.finished for attempt in result.attempts), default=""),
            )
        )
        return {result.solver.spec: result for result in baselines}

    def mean(self, result: SolverScores, mask: Mask | None = None) -> Mean | None:
        """A solver's mean score, on all questions or on those of the mask."""
        scores = _only(mask, result.scores)
        return _or_over_repeats(mean_score(scores, self.design), np.isfinite(scores), [result])

    def difference(
        self, first: SolverScores, second: SolverScores, mask: Mask | None = None
    ) -> Mean | None:
        """`first` minus `second`, paired on the questions that both have."""
        scores = _only(mask, first.scores)
        estimate = mean_difference(scores, second.scores, self.design)
        return _or_over_repeats(estimate, np.isfinite(scores - second.scores), [first, second])

    def reach(self, result: SolverScores) -> Mean | None:
        """A type's score summed over its rungs, averaged over types. None if any rung lacks one."""
        if any(label.rung is None for label in self.labels):
            return None
        known = np.isfinite(result.scores)
        cells = Design.of(((label.type, label.rung) for label in self.labels), ()).clusters
        seeds = np.bincount(cells, known)
        if not seeds.all():
            return None
        # Each rung of each type weighs the same, however many seeds it has.
        weights = known.sum() / (seeds.size * seeds[cells])
        mean = float(np.nanmean(weights * result.scores))
        estimate = mean_score(mean + weights * (result.scores - mean), self.design)
        if (seeds == seeds[0]).all():
            estimate = _or_over_repeats(estimate, known, [result])
        assert estimate
        rungs = seeds.size / len({label.type for label in self.labels})
        low, high = (end and end * rungs for end in (estimate.low, estimate.high))
        return replace(estimate, mean=estimate.mean * rungs, low=low, high=high)


def _only(mask: Mask | None, scores: Floats) -> Floats:
    return scores if mask is None else np.where(mask, scores, np.nan)


def _or_over_repeats(
    estimate: Mean | None, mask: Mask, terms: Sequence[SolverScores]
) -> Mean | None:
    """Where the questions are too few for an interval, that over repeats of those same questions.

    `terms` is one solver for its mean, or two for their difference. Each repeated question is a
    stratum. Only a model's answers vary, so only a model has to have repeats.
    """
    if estimate is None or estimate.clusters >= MIN_CLUSTERS:
        return estimate
    repeated = [(result.repeats[mask] > 1).all() for result in terms]
    if not any(repeated) or any(
        result.solver.is_model and not done for result, done in zip(terms, repeated, strict=True)
    ):
        return estimate
    deviations, strata = [], []
    for side, result in enumerate(terms):
        if repeated[side]:
            chosen = mask[result.questions] & np.isfinite(result.attempt_scores)
            own = result.questions[chosen]
            spread = result.attempt_scores[chosen] - result.scores[own]
            deviations.append(spread / (result.repeats[own] * estimate.questions))
            strata.append(own + side * mask.size)
    parts = np.concatenate(deviations)
    values, design = estimate.mean + parts.size * parts, np.concatenate(strata)
    attempts = Design(np.arange(parts.size), design)
    if len(terms) == 1:
        found = mean_score(values, attempts)
    else:
        found = mean_difference(values, np.zeros_like(values), attempts)
    if found is None or found.low is None:
        return estimate
    return replace(estimate, low=found.low, high=found.high, varies="repeats")


def design_of(labels: Sequence[Label]) -> Design:
    """A type's noise levels at one seed are a cluster, and its seeds a stratum."""
    if labels and all(label.rung is not None for label in labels):
        return _ladder_design(labels)

    def cluster(label: Label) -> Hashable:
        if label.seed is not None or (label.type and label.noise is not None):
            return label.seed, label.type
        return label.seed, label.id

    strata = [cluster(label) if label.seed is None else label.type for label in labels]
    return Design.of(map(cluster, labels), strata)


def _ladder_design(labels: Sequence[Label]) -> Design:
    """Each frontier question is drawn by itself, and the seeds of a type's rung are a stratum.

    One seed cannot show how seeds differ, so neighbouring rungs then share a stratum. Their real
    difference widens the interval, which errs on the safe side.
    """
    seeds: dict[str, dict[int | None, int]] = defaultdict(lambda: defaultdict(int))
    for label in sorted(labels, key=lambda label: label.rung or 0):
        seeds[label.type][label.rung] += 1

    def stratum(label: Label) -> Hashable:
        rungs = seeds[label.type]
        if min(rungs.values()) > 1:
            return label.type, label.rung
        return label.type, min(list(rungs).index(label.rung) // 2, len(rungs) // 2 - 1)

    return Design.of(range(len(labels)), map(stratum, labels))


def sections_of(records: Records, scoring: Scoring, *, pooled: bool = False) -> list[Section]:
    """Those with a model in two modes first, and those of superseded questions last.

    `pooled` makes one section of them all.
    """
    solvers = reported_solvers(records.solvers)
    attempts: dict[str, list[StoredAttempt]] = defaultdict(list)
    for attempt in _baselines_once(records.attempts, solvers):
        attempts[attempt.problem].append(attempt)
    unfinished: dict[str, list[tuple[ReportedSolver, Spend]]] = defaultdict(list)
    for solver, problem, spend in records.unfinished:
        unfinished[problem].append((solvers[solver], spend))

    sections = []
    groups = _by_section(records.questions)
    if pooled:
        groups = {SectionKey("", None, None, False): [q for each in groups.values() for q in each]}
    for key, stored in groups.items():
        tried = [q for q in stored if q.problem in attempts or q.problem in unfinished]
        done: dict[ReportedSolver, list[_Assessed]] = defaultdict(list)
        bills: dict[ReportedSolver, list[Spend]] = defaultdict(list)
        for index, question in enumerate(tried):
            here = attempts.get(question.problem, [])
            for attempt, found in zip(here, assess(question.truth, here, scoring), strict=True):
                done[solvers[attempt.solver]].append((attempt, index, *found))
            for reported, spend in unfinished.get(question.problem, ()):
                bills[reported].append(spend)
        results = [_scores(each, done[each], bills[each], len(tried)) for each in {*done, *bills}]
        results.sort(key=lambda result: result.solver.reading_order)
        if tried:
            sections.append(Section(key, tried, len(stored) - len(tried), results))
    return sorted(sections, key=lambda section: (section.key.superseded, not section.pairs))


_Assessed = tuple[StoredAttempt, int, float | None, str | None]
"""An attempt, with its question's place in the section, its score and its diagnosis."""


def _scores(
    solver: ReportedSolver, done: list[_Assessed], unfinished: list[Spend], count: int
) -> SolverScores:
    attempts = [each[0] for each in done]
    questions = np.array([each[1] for each in done], dtype=np.intp)
    scores = np.array([each[2] for each in done], dtype=float)
    return SolverScores(
        solver,
        attempts,
        questions,
        scores,
        [each[3] for each in done],
        question_means(questions, scores, count),
        question_means(questions, np.nan_to_num(scores), count),
        Spend.total([*(attempt.spend for attempt in attempts), *unfinished]),
    )


def _baselines_once(
    attempts: list[StoredAttempt], solvers: dict[StoredSolver, ReportedSolver]
) -> Iterable[StoredAttempt]:
    """Of a baseline's attempts at one question, a scored one, and by preference the host's."""
    twice: dict[tuple[ReportedSolver, str, int], list[StoredAttempt]] = defaultdict(list)
    for attempt in attempts:
        if len((solver := solvers[attempt.solver]).stored) == 1:
            yield attempt
        else:
            twice[solver, attempt.problem, attempt.repeat].append(attempt)
    for rivals in twice.values():
        yield min(rivals, key=lambda a: (not a.scored, a.solver.mode, a.finished))


def _by_section(questions: list[StoredQuestion]) -> dict[SectionKey, list[StoredQuestion]]:
    """The questions by section, without a section that only repeats another, as an export does."""
    found: dict[SectionKey, dict[str, StoredQuestion]] = defaultdict(dict)
    for question in questions:
        label = question.label
        is_built_in = label.suite in BUILT_IN_SUITES
        grid = (label.resolution, label.intensity) if is_built_in else (None, None)
        key = SectionKey(question.suite, *grid, question.superseded)
        found[key].setdefault(question.problem, question)
    kept: list[SectionKey] = []
    for key in sorted(found, key=lambda key: -len(found[key])):
        if not any(_is_within(found[key], found[other]) for other in kept):
            kept.append(key)
    return {
        key: sorted(found[key].values(), key=lambda question: question_order(question.label))
        for key in sorted(kept, key=_section_order)
    }


def _is_within(some: dict[str, StoredQuestion], others: dict[str, StoredQuestion]) -> bool:
    # By repr, because a truth may hold NaN.
    return some.keys() <= others.keys() and all(
        repr(question.truth) == repr(others[problem].truth) for problem, question in some.items()
    )


def _section_order(key: SectionKey) -> tuple[object, ...]:
    suites = (*BUILT_IN_SUITES, key.suite)
    grid = resolution_order(key.resolution), key.intensity or 0
    return key.superseded, suites.index(key.suite), key.suite, grid


def question_order(label: Label) -> tuple[object, ...]:
    where = label.suite, label.resolution or "", label.seed or 0
    return *where, label.type, label.noise or 0, label.rung or 0, label.id


def resolution_order(resolution: str | None) -> tuple[int, str]:
    """By the number of columns of a band's spectrum."""
    name = resolution or ""
    columns = {"small": 100, "medium": 200, "large": 300}
    return int(name) if name.isdecimal() else columns.get(name, 0), name
