"""A question, in three parts: what a solver sees, the truth, and where reports file it."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from scipro_agent.scoring.lorentzian import Answer, Form, Truth
from scipro_agent.suites.kind import Kind


@dataclass(frozen=True)
class Problem:
    """The public part of a question: all that a solver ever receives."""

    id: str
    type: str
    """A built-in type such as "B1_vF", or "" where there is none."""
    statement: str
    datasets: Mapping[str, str]
    """Clean CSV text by name ("A", "B", …). The last is the test."""
    examples: Mapping[str, Answer]
    form: Form
    length: int
    unit: str
    verbatim_prompt: str | None = None
    """A text prompt written elsewhere, which text mode sends unchanged."""

    @property
    def test(self) -> str:
        """The name of the dataset that is asked about."""
        return [*self.datasets][-1]

    @cached_property
    def key(self) -> str:
        """A digest of the id, the words and the data."""
        words = [self.id, self.statement]
        if self.verbatim_prompt is not None:
            words.append(self.verbatim_prompt)
        digest = hashlib.sha256(json.dumps(words).encode())
        for name, content in self.files().items():
            digest.update(f"{name}:{len(content)}:".encode() + content)
        return digest.hexdigest()[:32]

    def files(self) -> dict[str, bytes]:
        """The whole of a solver's working directory."""
        examples = {name: nan_to_null(answer) for name, answer in self.examples.items()}
        tables = {f"{name}.csv": text.encode() for name, text in self.datasets.items()}
        return tables | {"examples.json": json.dumps(examples).encode()}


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


@dataclass(frozen=True)
class Question:
    problem: Problem
    truth: Truth
    label: Label
    kind: Kind | None = field(default=None, compare=False)
    """What it was posed from, which an export writes out. A store does not keep it."""
    has_fixed_statement: bool = field(default=False, compare=False)
    """The statement was written elsewhere, and does not follow from the kind."""


def nan_to_null(answer: Answer) -> float | list[float | None] | None:
    """An answer as strict JSON can hold it."""
    if isinstance(answer, list):
        return [value if math.isfinite(value) else None for value in answer]
    return answer if math.isfinite(answer) else None
