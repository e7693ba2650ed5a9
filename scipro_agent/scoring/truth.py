"""What is asked for, what is true, and the score of an answer.

A number scores γ² / ((x − x₀)² + γ²), from section 4.1 of the paper.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Any, Literal

import numpy as np

Numbers = float | list[float]
Value = Numbers | list[list[float]]
Answer = Value | dict[str, Value]
"""A dict by name where the quantities have names, and otherwise the one value."""

Form = Literal["number", "per_row", "per_column", "set", "list", "parts"]
Scoring = Literal["standard", "authors", "gaussian"]

UNNAMED = ""
"""The name of a question's only quantity, where it is answered by bare numbers."""

_WORST_ERROR = 1e6
"""In units of γ. The log error counts anything worse, or missing, as this."""

_Curve = Callable[[Any], Any]
"""What an element earns, from its squared error in units of γ: a float or an array of them."""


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
        curve = _gaussian if scoring == "gaussian" else _lorentzian
        return self._mean(curve, given, self.width(scoring))

    def log_error(self, given: Value) -> float:
        return self._mean(_log_lorentzian, given, self.gamma)

    def _mean(self, curve: _Curve, given: Value, gamma: float) -> float:
        if self.form == "parts":
            return _mean_over_parts(curve, given, self.value, gamma, self.period)
        return _mean_over_elements(curve, given, self.value, gamma, unordered=self.form == "set")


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
        given = self._by_name(answer)
        total = sum(true.score(given.get(name, []), scoring) for name, true in self.values.items())
        return total / len(self.values)

    def log_error(self, answer: Answer | None) -> float:
        """A reward for training that still tells far answers apart: the mean of −ln(1 + d²).

        d is an element's error in units of γ, so an exact answer gets 0. What is missing counts
        as d = 10⁶, and so does anything worse: no answer gets −27.6, and none gets less.
        """
        given = {} if answer is None else self._by_name(answer)
        total = sum(true.log_error(given.get(name, [])) for name, true in self.values.items())
        return total / len(self.values)

    def agrees_with(self, other: "Truth") -> bool:
        """Whether the two are the same, but for rounding."""

        def numbers(true: TrueValue) -> np.ndarray:
            return np.append(true.value, [true.gamma, true.authors_gamma, true.period or 0])

        def layout(truth: Truth) -> list[object]:
            return [(name, t.form, np.shape(t.value)) for name, t in truth.values.items()]

        return layout(self) == layout(other) and all(
            np.allclose(numbers(true), numbers(other.values[name]), 1e-9, 0, equal_nan=True)
            for name, true in self.values.items()
        )

    def _by_name(self, answer: Answer) -> Mapping[str, Value]:
        return answer if isinstance(answer, dict) else {next(iter(self.values)): answer}


def paired_parts(answer: Value, truth: Value, gamma: float, period: float | None = None) -> float:
    """Σ 1/(1 + d²) under the best one-to-one pairing, over the larger of the two counts."""
    return _mean_over_parts(_lorentzian, answer, truth, gamma, period)


def lorentzian(answer: Value, truth: Value, gamma: float, *, unordered: bool = False) -> float:
    """The mean score over the elements; if `unordered`, under their best pairing.

    A wrong length scores 0, as does a non-finite element. Where the truth is NaN, the element
    is left out.
    """
    return _mean_over_elements(_lorentzian, answer, truth, gamma, unordered=unordered)


def _lorentzian(squared: Any) -> Any:
    return 1 / (1 + squared)


def _gaussian(squared: Any) -> Any:
    return 0.5**squared


def _log_lorentzian(squared: Any) -> Any:
    return 0.0 - np.log1p(np.minimum(squared, _WORST_ERROR**2))


def _mean_over_elements(
    curve: _Curve, answer: Value, truth: Value, gamma: float, *, unordered: bool
) -> float:
    # A report scores every attempt afresh, and NumPy is slow on one ordinary number.
    if isinstance(answer, float) and isinstance(truth, float) and abs(answer - truth) < 1e50:
        error = (answer - truth) / gamma
        return float(curve(error * error))
    given = np.asarray(answer, dtype=float).reshape(-1)
    true = np.asarray(truth, dtype=float).reshape(-1)
    if given.size != true.size:
        return float(curve(math.inf))
    known = ~np.isnan(true)
    with np.errstate(over="ignore", invalid="ignore"):
        errors = given[:, None] - true[known] if unordered else (given - true)[known]
        earned = _earned(curve, (errors / gamma) ** 2)
    return _best_pairing(earned) / earned.shape[1] if unordered else float(earned.mean())


def _mean_over_parts(
    curve: _Curve, answer: Value, truth: Value, gamma: float, period: float | None
) -> float:
    given, true = np.asarray(answer, dtype=float), np.asarray(truth, dtype=float)
    unpaired = float(curve(math.inf))
    if given.ndim != 2 or given.shape[1] != true.shape[1]:
        return unpaired
    squared = np.zeros((len(given), len(true)))
    with np.errstate(over="ignore", invalid="ignore"):
        for given_field, true_field in zip(given.T, true.T, strict=True):
            errors = given_field[:, None] - true_field
            if period:
                errors = (errors + period / 2) % period - period / 2
            squared += (errors / gamma) ** 2
    total = _best_pairing(_earned(curve, squared)) + unpaired * abs(len(given) - len(true))
    return total / max(len(given), len(true))


def _earned(curve: _Curve, squared: np.ndarray) -> np.ndarray:
    squared[np.isnan(squared)] = math.inf
    return np.asarray(curve(squared))


def _best_pairing(earned: np.ndarray) -> float:
    """The largest sum that takes each row and each column at most once."""
    given, true = earned.shape
    # Importing scipy.optimize takes longer than trying every pairing of a few elements.
    if true <= given <= 4:
        rows = earned.tolist()
        pairings = permutations(range(given), true)
        return float(max(sum(rows[i][j] for j, i in enumerate(p)) for p in pairings))
    from scipy.optimize import linear_sum_assignment

    return float(earned[linear_sum_assignment(earned, maximize=True)].sum())
