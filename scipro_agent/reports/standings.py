"""A section's headline figures: each entrant's standing, and each model's gain."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean
from typing import get_args

import numpy as np

from scipro_agent.reports.entrants import CLASSIC, Entrant
from scipro_agent.reports.sections import Mask, Result, Section
from scipro_agent.runs.store.records import Spend
from scipro_agent.scoring.statistics import Estimate, Floats, mean_difference, mean_score
from scipro_agent.transcript import Status

STATUSES: tuple[Status, ...] = get_args(Status)
RANKED_SHARE = 0.9
"""An entrant that was scored on less of a section than this is listed apart."""


@dataclass(frozen=True)
class Standing:
    solver: Entrant
    ranked: bool
    score: Estimate | None
    noiseless: Estimate | None
    unscored_as_zero: Estimate | None
    references: dict[str, float | None]
    """Each baseline's score on the questions of `score`; None if it lacks any of them."""
    statuses: dict[Status, int]
    spend: Spend
    turns: float | None
    """This and the next two are means over the scored attempts."""
    ran_code: float | None
    seconds: float | None

    @property
    def questions(self) -> int:
        return self.score.questions if self.score else 0

    @property
    def unscored(self) -> int:
        return self.statuses["too_long"] + self.statuses["error"]


@dataclass(frozen=True)
class Gain:
    """All but `unscored_as_zero` are on the questions that were scored in both modes."""

    solver: Entrant
    text: float | None
    sandbox: float | None
    gain: Estimate | None
    unscored_as_zero: Estimate | None
    unscored: int
    references: dict[str, float | None]
    sandbox_over_classic: Estimate | None

    @property
    def questions(self) -> int:
        return self.gain.questions if self.gain else 0


def leaderboard(section: Section) -> list[Standing]:
    standings = [_standing(result, section) for result in section.results]
    return sorted(standings, key=lambda s: (not s.ranked, -s.score.mean if s.score else 1))


def _standing(result: Result, section: Section) -> Standing:
    covered = np.isfinite(result.scores)
    noiseless = np.array([label.noise == 0 for label in section.labels])
    counts = Counter(attempt.status for attempt in result.attempts)
    scored = [attempt for attempt in result.attempts if attempt.scored]
    return Standing(
        solver=result.entrant,
        ranked=bool(covered.mean() >= RANKED_SHARE),
        score=mean_score(result.scores, section.design),
        noiseless=mean_score(only(noiseless, result.scores), section.design),
        unscored_as_zero=mean_score(result.zeroed, section.design),
        references=_references(section, covered),
        statuses={status: counts[status] for status in STATUSES},
        spend=result.spend,
        turns=fmean([attempt.turns for attempt in scored]) if scored else None,
        ran_code=fmean([attempt.cells > 0 for attempt in scored]) if scored else None,
        seconds=fmean([attempt.seconds for attempt in scored]) if scored else None,
    )


def gains(section: Section) -> list[Gain]:
    found = [_gain(text, sandbox, section) for text, sandbox in section.pairs]
    return sorted(found, key=lambda gain: 1 if gain.sandbox is None else -gain.sandbox)


def _gain(text: Result, sandbox: Result, section: Section) -> Gain:
    paired = np.isfinite(text.scores - sandbox.scores)
    classic = section.references.get(CLASSIC)
    return Gain(
        solver=sandbox.entrant,
        text=_mean(text.scores[paired]),
        sandbox=_mean(sandbox.scores[paired]),
        gain=mean_difference(sandbox.scores, text.scores, section.design),
        unscored_as_zero=mean_difference(sandbox.zeroed, text.zeroed, section.design),
        unscored=text.attempt_scores.count(None) + sandbox.attempt_scores.count(None),
        references=_references(section, paired),
        sandbox_over_classic=(
            mean_difference(only(paired, sandbox.scores), classic.scores, section.design)
            if classic
            else None
        ),
    )


def headline_estimates(standings: list[Standing], gains: list[Gain]) -> list[Estimate]:
    estimates = [*(standing.score for standing in standings), *(gain.gain for gain in gains)]
    return [estimate for estimate in estimates if estimate]


def only(mask: Mask, scores: Floats) -> Floats:
    return np.where(mask, scores, np.nan)


def _references(section: Section, mask: Mask) -> dict[str, float | None]:
    return {name: _mean(result.scores[mask]) for name, result in section.references.items()}


def _mean(scores: Floats) -> float | None:
    return float(scores.mean()) if scores.size and np.isfinite(scores).all() else None
