"""Every number of a report, worked out once for whichever format shows it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, cycle
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

import numpy as np

from scipro_agent.errors import UsageError
from scipro_agent.reports import breakdowns, wording
from scipro_agent.reports.breakdowns import EFFORTS, Breakdown, EffortBreakdown, NoiseDependence
from scipro_agent.reports.diagnosis import DIAGNOSES, EVENTS
from scipro_agent.reports.methods import Flags, Methods, gap_commands, methods_of
from scipro_agent.reports.sections import Mask, Section, SolverScores, sections_of
from scipro_agent.reports.solvers import (
    CLASSIC,
    COLOURS,
    ReportedSolver,
    only_solvers,
    solvers_called,
)
from scipro_agent.runs.secret_seeds import stand_in
from scipro_agent.runs.store.records import (
    NamedStore,
    Records,
    Spend,
    StoredQuestion,
    read_records,
    without_home,
)
from scipro_agent.scoring.statistics import Floats, Mean, mean_difference, mean_score
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.selection import Selection
from scipro_agent.transcript import SCORED, Status

RANKED_SHARE = 0.9
"""A solver that was scored on less of a section than this is listed apart."""


@dataclass(frozen=True)
class Standing:
    """One solver's row of the leaderboard, and all else that is said of it alone."""

    solver: ReportedSolver
    ranked: bool
    score: Mean | None
    noiseless: Mean | None
    reach: Mean | None
    unscored_as_zero: Mean | None
    references: dict[str, float | None]
    """Each baseline's score on the questions of `score`; None if it lacks any of them."""
    statuses: dict[Status, int]
    diagnoses: dict[str, int]
    """The scored attempts, by `DIAGNOSES`."""
    cells: int
    events: dict[str, int]
    """Totals over all attempts, by `EVENTS`."""
    revisions: list[int]
    """Of our prompts and loop, among a model's scored attempts."""
    spend: Spend
    turns: float | None
    """This and the next two are means over the scored attempts."""
    ran_code: float | None
    seconds: float | None

    @property
    def questions(self) -> int:
        return self.score.questions if self.score else 0

    @property
    def scored(self) -> int:
        return sum(self.statuses[status] for status in SCORED)

    @property
    def unscored(self) -> int:
        return sum(self.statuses.values()) - self.scored

    @property
    def cost_of_attempt(self) -> float | None:
        """All that was spent, over the scored attempts."""
        return None if self.spend.unpriced or not self.scored else self.spend.cost / self.scored


@dataclass(frozen=True)
class Gain:
    """One model in two modes. All but `unscored_as_zero` are on the questions scored in both."""

    solver: ReportedSolver
    modes: tuple[str, str]
    before: float | None
    after: float | None
    gain: Mean | None
    unscored_as_zero: Mean | None
    unscored: int
    references: dict[str, float | None]
    over_classic: Mean | None

    @property
    def questions(self) -> int:
        return self.gain.questions if self.gain else 0


@dataclass(frozen=True)
class Difference:
    """One solver's score minus another's, on the questions that both were scored on."""

    solver: ReportedSolver
    versus: ReportedSolver
    difference: Mean | None


@dataclass(frozen=True)
class Failure:
    """How many attempts have no answer for one reason."""

    status: Status
    reason: str
    attempts: int


@dataclass(frozen=True)
class Summary:
    """The numbers of one section."""

    section: Section
    gains: list[Gain]
    leaderboard: list[Standing]
    differences: list[Difference]
    """Each other solver's from the one that --versus names, or else from the leading model."""
    breakdowns: dict[str, list[Breakdown]]
    efforts: list[EffortBreakdown]
    noise_dependence: list[NoiseDependence]
    failures: list[Failure]
    """The unscored first, and of those the commonest."""
    methods: Methods
    gaps: list[Flags]
    """The commands that would give every solver the questions that it lacks."""
    not_shared: int
    """How many questions --common left out."""

    def every_difference(self) -> list[Difference]:
        """Each pair of solvers once: the higher on the leaderboard minus the lower."""
        results = {result.solver: result for result in self.section.results}
        ranked = [results[standing.solver] for standing in self.leaderboard]
        return [
            Difference(first.solver, second.solver, self.section.difference(first, second))
            for place, first in enumerate(ranked)
            for second in ranked[place + 1 :]
        ]


@dataclass(frozen=True)
class Report:
    records: Records
    scoring: Scoring
    summaries: list[Summary]
    by_resolution: dict[str, list[Breakdown]]
    """The breakdowns that span sections, by their names in --by."""

    @property
    def colours(self) -> dict[str, str]:
        """Each model's, by its title."""
        solvers = [s.solver for summary in self.summaries for s in summary.leaderboard]
        titles = dict.fromkeys(solver.title for solver in solvers if not solver.is_baseline)
        return dict(zip(titles, cycle(COLOURS), strict=False))


def select_records(
    stores: Sequence[Path | NamedStore],
    selection: Selection,
    models: Sequence[str] = (),
    truth_from: str | None = None,
) -> Records:
    """What a user's filters select. Raises UsageError for one that names what no store has."""
    records = read_records(stores, selection, truth_from)
    if held := [*records.questions, *records.unselected]:
        for flag, narrowed in _single_filters(selection):
            if not any(narrowed.matches(question.label) for question in held):
                raise UsageError(f"No stored question fits {flag}; there are: {_contents(held)}.")
        if not records.questions:
            raise UsageError(why_empty(records))
    return only_solvers(records, models)


def _single_filters(selection: Selection) -> Iterable[tuple[str, Selection]]:
    """Each value of each filter by itself."""
    everything = Selection()
    lists = {"patterns": "questions", "noise": "noise", "seeds": "seed", "rungs": "rung"}
    for field, flag in lists.items():
        for value in getattr(selection, field):
            wanted: dict[str, Any] = {field: (stand_in(value) if field == "seeds" else value,)}
            yield f"--{flag} {value}", replace(everything, **wanted)
    if selection.secret:
        yield "--seed secret", Selection(secret=True)
    for field in ("suite", "resolution", "intensity"):
        if (value := getattr(selection, field)) is not None:
            yield f"--{field} {value}", replace(everything, **{field: value})


def why_empty(records: Records) -> str:
    """What to tell a user whose selection holds no attempt."""
    if records.questions or not records.unselected:
        return "No attempt has finished yet. `scipro-agent run` makes them."
    held = _contents(records.unselected)
    return f"No stored question fits all of the filters. Loosen them; there are: {held}."


def _contents(questions: list[StoredQuestion]) -> str:
    held = []
    for field in ("suite", "type", "noise", "rung", "seed", "resolution", "intensity"):
        owners = questions if field in ("suite", "seed") else [q.label for q in questions]
        values = {getattr(owner, field) for owner in owners} - {None, ""}
        if ordered := sorted(values, key=lambda value: (isinstance(value, str), value)):
            held.append(f"{field} {wording.shortened(', '.join(map(str, ordered)), 200)}")
    return "; ".join(held)


def build_report(
    records: Records,
    scoring: Scoring,
    by: Sequence[str] = (),
    versus: str | None = None,
    *,
    common: bool = False,
) -> Report:
    """With `common`, each section keeps only the questions that all its solvers have scores on."""
    breakdowns.check_dimensions(by)
    sections = sections_of(records, scoring)
    whole = {section.key: section for section in sections}
    if common:
        sections = sections_of(records := _shared(records, sections), scoring)
    everyone = [result.solver for section in sections for result in section.results]
    rivals = solvers_called(versus, everyone, "--versus") if versus else None
    # A title names its solver alone, although it also begins the titles of that solver's variants.
    if rivals and (exact := [s for s in rivals if versus in (s.title, s.full_title)]):
        rivals = exact
    spanning = [name for name in by if breakdowns.spans_sections(name)]
    own = [name for name in by if name not in spanning]
    return Report(
        records,
        scoring,
        [_summary(s, whole[s.key], records, scoring, own, rivals) for s in sections],
        {name: breakdowns.by_resolution(sections, name) for name in spanning},
    )


def _shared(records: Records, sections: list[Section]) -> Records:
    kept: list[StoredQuestion] = []
    for section in sections:
        results = [r for r in section.results if not r.solver.is_baseline] or section.results
        kept += compress(
            section.questions, np.isfinite(np.sum([r.scores for r in results], axis=0))
        )
    if sections and not kept:
        raise UsageError("No question has a score from every solver. Name fewer with --model.")
    problems = {question.problem for question in kept}
    return replace(
        records,
        questions=kept,
        attempts=[attempt for attempt in records.attempts if attempt.problem in problems],
        unfinished=[attempt for attempt in records.unfinished if attempt.problem in problems],
    )


def _summary(
    section: Section,
    whole: Section,
    records: Records,
    scoring: Scoring,
    by: Sequence[str],
    rivals: list[ReportedSolver] | None,
) -> Summary:
    standings = [_standing(result, section) for result in section.results]
    standings.sort(key=lambda s: (not s.ranked, -s.score.mean if s.score else 1))
    gains = [_gain(before, after, section) for before, after in section.pairs]
    gains.sort(key=lambda gain: 1 if gain.after is None else -gain.after)
    differences = _differences(section, standings, rivals)
    if any(label.rung for label in section.labels):  # A ladder's one score says little.
        by = list(dict.fromkeys(["rung", "type", *by]))
    failures = Counter(
        (attempt.status, without_home(attempt.reason))
        for result in section.results
        for attempt in result.attempts
        if attempt.status != "answered"
    )
    estimates = [*(standing.score for standing in standings), *(gain.gain for gain in gains)]
    return Summary(
        section,
        gains,
        standings,
        differences,
        {name: breakdowns.breakdowns(section, name) for name in by if name not in EFFORTS},
        [breakdowns.by_effort(section, name) for name in by if name in EFFORTS],
        breakdowns.noise_dependence(section) if "task" in by else [],
        sorted(
            (Failure(*cause, count) for cause, count in failures.most_common()),
            key=lambda failure: failure.status in SCORED,
        ),
        methods_of(section, scoring, list(filter(None, estimates)), records.commitment),
        [] if records.commitment else gap_commands(whole),
        len(whole.questions) - len(section.questions),
    )


def _standing(result: SolverScores, section: Section) -> Standing:
    covered = np.isfinite(result.scores)
    attempts = result.attempts
    statuses, diagnoses = Counter(attempt.status for attempt in attempts), Counter(result.diagnoses)
    scored = [attempt for attempt in attempts if attempt.scored]
    return Standing(
        solver=result.solver,
        ranked=bool(covered.mean() >= RANKED_SHARE),
        score=section.mean(result),
        noiseless=section.mean(result, np.array([label.noise == 0 for label in section.labels])),
        reach=section.reach(result),
        unscored_as_zero=mean_score(result.zeroed, section.design),
        references=_references(section, covered),
        statuses={status: statuses[status] for status in get_args(Status)},
        diagnoses={name: diagnoses[name] for name in DIAGNOSES},
        cells=sum(attempt.cells for attempt in attempts),
        events={name: sum(map(count, attempts)) for name, count in EVENTS.items()},
        revisions=sorted({attempt.revision for attempt in scored if result.solver.is_model}),
        spend=result.spend,
        turns=fmean([attempt.turns for attempt in scored]) if scored else None,
        ran_code=fmean([attempt.cells > 0 for attempt in scored]) if scored else None,
        seconds=fmean([attempt.seconds for attempt in scored]) if scored else None,
    )


def _gain(before: SolverScores, after: SolverScores, section: Section) -> Gain:
    paired = np.isfinite(before.scores - after.scores)
    classic = section.references.get(CLASSIC)
    return Gain(
        solver=after.solver,
        modes=(before.solver.mode, after.solver.mode),
        before=_mean(before.scores[paired]),
        after=_mean(after.scores[paired]),
        gain=section.difference(after, before),
        unscored_as_zero=mean_difference(after.zeroed, before.zeroed, section.design),
        unscored=before.diagnoses.count(None) + after.diagnoses.count(None),
        references=_references(section, paired),
        over_classic=section.difference(after, classic, paired) if classic else None,
    )


def _differences(
    section: Section, standings: list[Standing], rivals: list[ReportedSolver] | None
) -> list[Difference]:
    ranked = [standing.solver for standing in standings if standing.score]
    if rivals is None:
        # One model has its gain, and its place beside the baselines, on the first screen.
        several = len({solver.model for solver in ranked if not solver.is_baseline}) > 1
        rivals = [solver for solver in ranked if several and not solver.is_baseline]
    if not (versus := next((solver for solver in ranked if solver in rivals), None)):
        return []
    results = {result.solver: result for result in section.results}
    return [
        Difference(solver, versus, section.difference(results[solver], results[versus]))
        for solver in ranked
        if solver is not versus
    ]


def _references(section: Section, mask: Mask) -> dict[str, float | None]:
    return {name: _mean(result.scores[mask]) for name, result in section.references.items()}


def _mean(scores: Floats) -> float | None:
    return float(scores.mean()) if scores.size and np.isfinite(scores).all() else None
