"""What is asked for, what is true, and the score of an answer.

A number scores γ² / ((x − x₀)² + γ²), from section 4.1 of the paper.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

Numbers = float | list[float]
Value = Numbers | list[list[float]]
Answer = Value | dict[str, Value]
"""A dict by name where the quantities have names, and otherwise the one value."""

Form = Literal["number", "per_row", "per_column", "set", "list", "parts"]
Scoring = Literal["standard", "authors"]

UNNAMED = ""
"""The name of a question's only quantity, where it is answered by bare numbers."""


@dataclass(frozen=True, slots=True)
class Quantity:
    """One thing that a question asks for. A solver may see it."""

    name: str
    form: Form
    """A "list" is in a stated order; a "set" and "parts" are in any."""
    unit: str
    length: int | None
    """How many numbers, or how many parts. None where finding that out is the task."""
    fields: tuple[str, ...] = ()
    """The numbers that make up each of the parts, such as ("kx", "ky", "radius")."""


@dataclass(frozen=True, slots=True)
class TrueValue:
    """One quantity's right value, and the error, in its unit, at which the score halves."""

    value: Value
    form: Form
    gamma: float
    authors_gamma: float
    period: float | None = None
    """Errors are taken round a cell of this size."""

    def width(self, scoring: Scoring) -> float:
        return self.authors_gamma if scoring == "authors" else self.gamma

    def score(self, given: Value, scoring: Scoring) -> float:
        if self.form == "parts":
            return paired_parts(given, self.value, self.width(scoring), self.period)
        return lorentzian(given, self.value, self.width(scoring), unordered=self.form == "set")


@dataclass(frozen=True, slots=True)
class Truth:
    """The right answer to a question, by quantity."""

    values: Mapping[str, TrueValue]

    @classmethod
    def of(cls, answer: Value, form: Form, gamma: float, authors_gamma: float) -> "Truth":
        """The truth of a question with one unnamed quantity."""
        return cls({UNNAMED: TrueValue(answer, form, gamma, authors_gamma)})

    @property
    def answer(self) -> Answer:
        """The answer that scores 1."""
        values = {name: true.value for name, true in self.values.items()}
        return values.get(UNNAMED, values)

    @property
    def first(self) -> TrueValue:
        return next(iter(self.values.values()))

    @property
    def gamma(self) -> float:
        """That of the first quantity. Most questions have no other."""
        return self.first.gamma

    def score(self, answer: Answer, scoring: Scoring = "standard") -> float:
        """The mean over the quantities. One that the answer lacks scores 0."""
        given = answer if isinstance(answer, dict) else {next(iter(self.values)): answer}
        answered = (name for name in self.values if name in given)
        total = sum(self.values[name].score(given[name], scoring) for name in answered)
        return total / len(self.values)


def paired_parts(answer: Value, truth: Value, gamma: float, period: float | None = None) -> float:
    """Σ 1/(1 + d²) under the best one-to-one pairing, over the larger of the two counts."""
    from scipy.optimize import linear_sum_assignment

    given, true = np.asarray(answer, dtype=float), np.asarray(truth, dtype=float)
    if given.ndim != 2 or given.shape[1] != true.shape[1]:
        return 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        errors = given[:, None] - true
        if period:
            errors = (errors + period / 2) % period - period / 2
        scores = np.nan_to_num(1 / (1 + ((errors / gamma) ** 2).sum(axis=2)))
    return float(scores[linear_sum_assignment(scores, maximize=True)].sum() / max(scores.shape))


def lorentzian(answer: Value, truth: Value, gamma: float, *, unordered: bool = False) -> float:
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
