"""The best answer that can be given without the test's intensities.

It is the benchmark's floor and its leak detector: it knows the published ranges, and chooses the
answer with the highest expected score given the axes and the examples' answers.
"""

from pathlib import Path

import numpy as np

from ..datafolder import Array
from ..dispatch import NamedAnswer, frontier_method
from .clues import Clues, read_clues
from .decision import best_array, best_set, unlike_examples
from .priors import PRIORS, UniformSampler


def solve(folder: Path, question_type: str) -> float | list[float] | NamedAnswer:
    if method := frontier_method(__name__, question_type):
        return method(folder)
    if not (folder / "examples.json").exists():
        raise NotImplementedError("a guess needs a built-in type or an example")
    clues = read_clues(folder)
    prior = PRIORS.get(question_type.partition("_L")[0])
    if prior is None:
        answer = _typical_example(clues)
    else:
        truths = prior.sample(clues.test, UniformSampler())
        gamma = prior.gamma * (np.abs(truths) if prior.relative else np.ones_like(truths))
        possible = unlike_examples(truths, gamma, [answer for _, answer in clues.examples])
        if prior.is_array:
            answer = best_array(truths[possible], prior.gamma)
        else:
            answer = best_set(truths[possible], gamma[possible])
    numbers: list[float] = answer.round(6).tolist()
    return numbers[0] if len(numbers) == 1 else numbers


def _typical_example(clues: Clues) -> Array:
    """For a user's own quantity: the median of the examples' answers, at the test's length."""
    examples = [(axes, answer) for axes, answer in clues.examples if np.isfinite(answer).any()]
    if not examples:
        raise NotImplementedError("a guess needs a built-in type or an example")
    length = examples[0][1].size
    for axis in (0, 1):
        if length > 1 and all(answer.size == axes[axis].size for axes, answer in examples):
            length = clues.test[axis].size
            break
    return np.asarray(np.median([_stretched(answer, length) for _, answer in examples], axis=0))


def _stretched(answer: Array, length: int) -> Array:
    known = np.isfinite(answer)
    places = np.linspace(0, 1, answer.size)
    return np.interp(np.linspace(0, 1, length), places[known], answer[known])
