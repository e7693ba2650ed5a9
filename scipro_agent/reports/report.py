"""Every figure of a report, worked out once for whichever format shows it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from scipro_agent.reports import breakdowns, wording
from scipro_agent.reports.breakdowns import Breakdown, NoiseDependence
from scipro_agent.reports.methods import Methods, methods_of
from scipro_agent.reports.sections import Section, sections_of
from scipro_agent.reports.standings import Gain, Standing, gains, headline_estimates, leaderboard
from scipro_agent.runs.store.records import Records, Spend
from scipro_agent.scoring.truth import Scoring
from scipro_agent.transcript import SCORED, Status


@dataclass(frozen=True)
class Failure:
    status: Status
    reason: str
    attempts: int


@dataclass(frozen=True)
class Summary:
    section: Section
    gains: list[Gain]
    leaderboard: list[Standing]
    breakdowns: dict[str, list[Breakdown]]
    noise_dependence: list[NoiseDependence]
    failures: list[Failure]
    """Why attempts have no answer: the unscored first, and of those the commonest."""
    methods: Methods


@dataclass(frozen=True)
class Report:
    records: Records
    scoring: Scoring
    summaries: list[Summary]
    by_resolution: list[Breakdown] | None
    """None where it was not asked for."""

    @property
    def spend(self) -> Spend:
        return Spend.total(self.records.spend.values())


def build_report(records: Records, scoring: Scoring, by: Sequence[str] = ()) -> Report:
    breakdowns.check_dimensions(by)
    sections = sections_of(records, scoring)
    summaries = [_summary(section, scoring, by) for section in sections]
    resolutions = breakdowns.by_resolution(sections) if "resolution" in by else None
    return Report(records, scoring, summaries, resolutions)


def _summary(section: Section, scoring: Scoring, by: Sequence[str]) -> Summary:
    failures = Counter(
        (attempt.status, attempt.reason)
        for result in section.results
        for attempt in result.attempts
        if attempt.status != "answered"
    )
    standings, found_gains = leaderboard(section), gains(section)
    return Summary(
        section,
        found_gains,
        standings,
        {name: breakdowns.breakdowns(section, name) for name in by if name != "resolution"},
        breakdowns.noise_dependence(section) if "task" in by else [],
        sorted(
            (Failure(*cause, count) for cause, count in failures.most_common()),
            key=lambda failure: failure.status in SCORED,
        ),
        methods_of(section, scoring, headline_estimates(standings, found_gains)),
    )


def why_empty(records: Records) -> str:
    """What to tell a user whose selection holds no attempt."""
    if records.places or not records.unselected:
        return "No attempt has finished yet. `scipro-agent run` makes them."
    held = []
    for field in ("suite", "type", "noise", "seed", "resolution", "intensity"):
        if values := sorted({getattr(label, field) for label in records.unselected} - {None, ""}):
            held.append(f"{field} {wording.shortened(', '.join(map(str, values)), 200)}")
    return f"No stored question matches. Loosen the filters; there are: {'; '.join(held)}."
