"""Why an answer lost: fixed rules that sort attempts by how their answers differ from the truth."""

from collections.abc import Callable, Sequence

import numpy as np

from scipro_agent.runs.store.records import StoredAttempt
from scipro_agent.scoring.statistics import Floats
from scipro_agent.scoring.truth import Answer, Scoring, TrueValue, Truth

DIAGNOSES = ("exact", "near", "far", "sign", "factor_2", "factor_1000", "reversed", "no_answer")
EVENTS: dict[str, Callable[[StoredAttempt], int]] = {
    "raised": lambda attempt: attempt.cells_raised,
    "timed_out": lambda attempt: attempt.cells_timed_out,
    "slips": lambda attempt: attempt.slips,
    "resumed": lambda attempt: bool(attempt.resumed),
}
"""What may have happened on the way to an answer, and how often it did in one attempt."""

EXACT, NEAR = 0.9, 0.1
"""The least scores: for one number, errors of γ/3 and of 3γ."""
MENDED_BY = 0.5
"""A mistake explains an answer if undoing it raises the score by this much."""

_MISTAKES = ("sign", "factor_2", "factor_2", "factor_1000", "factor_1000", "reversed")
_UNDOING_FACTORS = np.array([-1, 2, 1 / 2, 1000, 1 / 1000])


def assess(
    truth: Truth, attempts: Sequence[StoredAttempt], scoring: Scoring
) -> list[tuple[float | None, str | None]]:
    """The score and the diagnosis of each attempt at one question. An unscored one has neither."""
    found: list[tuple[float | None, str | None]]
    found = [(0.0, "no_answer") if attempt.scored else (None, None) for attempt in attempts]
    answers = {
        index: answer
        for index, attempt in enumerate(attempts)
        if attempt.status == "answered" and (answer := attempt.answer) is not None
    }
    mistakes = _mistakes(truth, answers)
    for index, answer in answers.items():
        standard = truth.score(answer)
        distance = "exact" if standard >= EXACT else "near" if standard >= NEAR else "far"
        score = standard if scoring == "standard" else truth.score(answer, scoring)
        found[index] = score, mistakes.get(index, distance)
    return found


def _mistakes(truth: Truth, answers: dict[int, Answer]) -> dict[int, str]:
    """The answers that one mistake explains. Only a lone number or list is searched for them."""
    if len(truth.values) > 1 or truth.first.form == "parts":
        return {}
    ((name, true),) = truth.values.items()
    length, rows = np.size(true.value), {}
    for index, answer in answers.items():
        given = answer.get(name, []) if isinstance(answer, dict) else answer
        row = given if isinstance(given, list) else [given]
        if len(row) == length and not isinstance(row[0], list):
            rows[index] = row
    if not rows:
        return {}
    stack = np.array(list(rows.values()), dtype=float)
    with np.errstate(over="ignore", invalid="ignore"):
        # All at once, since a report does this for every attempt.
        scaled = _UNDOING_FACTORS[:, None, None] * stack
        *mended, as_given, zero = _scores(
            np.concatenate([scaled, [stack[:, ::-1], stack, np.zeros_like(stack)]]), true
        )
    # Dividing by 1,000 brings any answer near a truth that is itself near 0.
    gains = np.array(mended) - as_given
    gains[4] = mended[4] - np.maximum(as_given, zero)
    return {
        index: _MISTAKES[best]
        for index, best, gain in zip(rows, gains.argmax(axis=0), gains.max(axis=0), strict=True)
        if gain >= MENDED_BY
    }


def _scores(answers: Floats, true: TrueValue) -> Floats:
    """The Lorentzian's mean along the last axis. A set is paired in ascending order."""
    values = np.ravel(true.value).astype(float)
    if true.form == "set":
        answers, values = np.sort(answers), np.sort(values)
    scores = 1 / (1 + ((answers - values) / true.gamma) ** 2)
    return np.asarray(np.fmax(scores, 0).sum(axis=-1) / np.isfinite(values).sum())
