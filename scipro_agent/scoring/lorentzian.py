"""The score of an answer: γ² / ((x − x₀)² + γ²), from section 4.1 of the paper."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Answer = float | list[float]
Form = Literal["number", "per_row", "per_column", "set"]
Scoring = Literal["standard", "authors"]


@dataclass(frozen=True, slots=True)
class Truth:
    """The right answer and the error, in its unit, at which the score halves."""

    answer: Answer
    form: Form
    gamma: float
    authors_gamma: float

    def score(self, answer: Answer, scoring: Scoring = "standard") -> float:
        gamma = self.gamma if scoring == "standard" else self.authors_gamma
        return lorentzian(answer, self.answer, gamma, unordered=self.form == "set")


def lorentzian(answer: Answer, truth: Answer, gamma: float, *, unordered: bool = False) -> float:
    """The mean score over the elements; if `unordered`, under their best pairing.

    A wrong length scores 0, as does a non-finite element. Where the truth is NaN, the element
    is left out.
    """
    # A report scores every attempt afresh, and NumPy is slow on one ordinary number.
    if isinstance(answer, float) and isinstance(truth, float) and abs(answer - truth) < 1e50:
        error = (answer - truth) / gamma
        return 1 / (1 + error * error)
    given = np.asarray(answer, dtype=float).reshape(-1)
    true = np.asarray(truth, dtype=float).reshape(-1)
    if given.size != true.size:
        return 0.0
    known = ~np.isnan(true)
    errors = given[:, None] - true[known] if unordered else (given - true)[known]
    with np.errstate(over="ignore", invalid="ignore"):
        scores = 1 / (1 + (errors / gamma) ** 2)
    scores[np.isnan(scores)] = 0
    return float(_best_pairing(scores) if unordered else scores.mean())


def _best_pairing(scores: np.ndarray) -> float:
    # Importing scipy.optimize takes longer than trying every pairing of a few elements.
    given, true = scores.shape
    if given <= 4:
        from itertools import permutations

        rows = scores.tolist()
        pairings = permutations(range(given), true)
        return float(max(sum(rows[i][j] for j, i in enumerate(p)) for p in pairings) / true)
    from scipy.optimize import linear_sum_assignment

    return float(scores[linear_sum_assignment(scores, maximize=True)].mean())
