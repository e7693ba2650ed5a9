"""A question, in three parts: what a solver sees, the truth, and where reports file it."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from scipro_agent.scoring.truth import UNNAMED, Answer, Form, Numbers, Quantity, Truth
from scipro_agent.suites.catalog import QuestionType

EXAMPLES_FILE = "examples.json"


@dataclass(frozen=True)
class Problem:
    """The public part of a question: all that a solver ever receives."""

    id: str
    type: str
    """A type such as "B1_vF", or "" where there is none."""
    statement: str
    contents: Mapping[str, bytes] = field(repr=False)
    """The files of a solver's working directory, by name."""
    quantities: tuple[Quantity, ...]
    verbatim_prompt: str | None = None
    """A text prompt written elsewhere, which text mode sends unchanged."""
    asks_for: str = field(default="", compare=False)
    """What a lettered problem's statement calls its quantity, such as "Fermi level"."""

    @classmethod
    def lettered(
        cls,
        id: str,
        type: str,
        statement: str,
        datasets: Mapping[str, str],
        examples: Mapping[str, Numbers],
        form: Form,
        length: int,
        unit: str,
        verbatim_prompt: str | None = None,
        asks_for: str = "",
    ) -> "Problem":
        """A problem as the paper poses it: tables A, B, …, and one quantity of the last."""
        known = {name: nan_to_null(answer) for name, answer in examples.items()}
        contents = {f"{name}.csv": text.encode() for name, text in datasets.items()}
        contents[EXAMPLES_FILE] = json.dumps(known).encode()
        asked = Quantity(UNNAMED, form, unit, length)
        return cls(id, type, statement, contents, (asked,), verbatim_prompt, asks_for)

    def files(self) -> dict[str, bytes]:
        return dict(self.contents)

    @property
    def datasets(self) -> dict[str, str]:
        """The text of each CSV file, by its name without the suffix."""
        return {name: self.contents[f"{name}.csv"].decode() for name in self._dataset_names}

    @property
    def examples(self) -> dict[str, Numbers]:
        """The answers that are given away, by dataset."""
        known = json.loads(self.contents.get(EXAMPLES_FILE, b"{}"))
        return {name: null_to_nan(answer) for name, answer in known.items()}

    @property
    def test(self) -> str:
        """The name of the dataset that a lettered problem asks about."""
        return self._dataset_names[-1]

    @property
    def _dataset_names(self) -> list[str]:
        return [name.removesuffix(".csv") for name in self.contents if name.endswith(".csv")]

    @property
    def is_named(self) -> bool:
        """Whether its answer is a JSON object by quantity, rather than bare numbers."""
        return self.quantities[0].name != UNNAMED

    @property
    def quantity(self) -> Quantity:
        """The first quantity: the only one, unless they are named."""
        return self.quantities[0]

    @cached_property
    def key(self) -> str:
        """A digest of the id, the words, the data and what is asked for."""
        words = [self.id, self.statement]
        if self.verbatim_prompt is not None:
            words.append(self.verbatim_prompt)
        digest = hashlib.sha256(json.dumps(words).encode())
        for name, content in self.contents.items():
            digest.update(f"{name}:{len(content)}:".encode())
            digest.update(content)
        return problem_key(digest.hexdigest()[:32], self.quantities)


def problem_key(content_digest: str, quantities: Sequence[Quantity]) -> str:
    asked = [(q.name, q.form, q.unit, q.length, q.fields) for q in quantities]
    return hashlib.sha256(json.dumps([content_digest, asked]).encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Label:
    """Where a question stands in a report. It holds the seed, so no solver sees it."""

    suite: str
    """"paper", "lab", or a folder's absolute path."""
    id: str
    type: str
    noise: float | None = None
    seed: int | None = None
    resolution: str | None = None
    intensity: int | None = None
    tier: int | None = None
    tags: tuple[str, ...] = ()
    """Of "regression", "structure" and "categorization"."""
    source: str | None = None
    uncertainty: float | None = None
    rung: int | None = None
    """A frontier question's step on its type's ladder, from 1."""


@dataclass(frozen=True)
class Question:
    problem: Problem
    truth: Truth
    label: Label
    kind: QuestionType | None = field(default=None, compare=False)
    """What it was posed from, which an export writes out. A store does not keep it."""
    has_fixed_statement: bool = field(default=False, compare=False)
    """The statement was written elsewhere, and does not follow from the kind."""


def nan_to_null(answer: Answer) -> Any:
    """An answer as strict JSON can hold it."""
    if isinstance(answer, dict):
        return {name: nan_to_null(value) for name, value in answer.items()}
    if isinstance(answer, list):
        return [nan_to_null(value) for value in answer]
    return answer if math.isfinite(answer) else None


def null_to_nan(answer: Any) -> Any:
    """The reverse of `nan_to_null`."""
    if isinstance(answer, dict):
        return {name: null_to_nan(value) for name, value in answer.items()}
    if isinstance(answer, list):
        return [null_to_nan(value) for value in answer]
    return math.nan if answer is None else answer
