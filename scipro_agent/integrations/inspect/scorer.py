"""Our score for a sample, from what its log holds, so that `inspect score` can do it again."""

import json
from typing import Any

from inspect_ai.scorer import Score, Target
from inspect_ai.solver import TaskState

from scipro_agent.scoring.truth import Answer, Scoring, Truth
from scipro_agent.transcript import SCORED, Status

_ENDING = "scipro_agent/ending"
_TRUTH = ("form", "gamma", "authors_gamma")
_NOT_ENDED = {"status": "error", "reason": "the sample was stopped before its attempt ended"}


def truth_fields(truth: Truth) -> tuple[str, dict[str, Any]]:
    """A sample's target, and the rest of the truth for its metadata."""
    return json.dumps(truth.answer), {name: getattr(truth.first, name) for name in _TRUTH}


def keep_ending(
    state: TaskState, status: Status, reason: str, answer: Answer | None = None
) -> None:
    # As text, since a log would turn NaN into null.
    written = None if answer is None else json.dumps(answer)
    state.store.set(_ENDING, {"status": status, "reason": reason, "answer": written})


def score_of(state: TaskState, target: Target, scoring: Scoring) -> Score:
    ending = state.store.get(_ENDING, _NOT_ENDED)
    status, reason = ending["status"], ending["reason"] or None
    if status not in SCORED:
        return Score.unscored(reason=status, explanation=reason, metadata={"status": status})
    truth = Truth.of(json.loads(target.text), **{name: state.metadata[name] for name in _TRUTH})
    answer = ending["answer"]
    points = 0.0 if answer is None else truth.score(json.loads(answer), scoring)
    return Score(value=points, answer=answer, explanation=reason, metadata={"status": status})
