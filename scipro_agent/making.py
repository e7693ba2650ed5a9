"""`make_question`: a question from data in memory or in a file, as a notebook has them."""

import hashlib
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from scipro_agent.datafiles.findings import Findings, Unreadable, blaming
from scipro_agent.datafiles.reader import read_file, read_object
from scipro_agent.errors import UsageError
from scipro_agent.suites.folders.building import DataSource, build_question, settle_doubts
from scipro_agent.suites.folders.export import save_question
from scipro_agent.suites.folders.spec import spec_of
from scipro_agent.suites.question import Label, Question
from scipro_agent.terminal import printable

SUITE = "python"
"""What labels name as the suite of such questions."""

_PLACE = "make_question"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OwnQuestion(Question):
    """A question of your own data. `run` takes it, and Jupyter shows it as a plot."""

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write it as a question folder, which `--suite` reads back to the same question."""
        save_question(self, path := Path(folder).expanduser())
        return path

    def _repr_png_(self) -> bytes:
        from scipro_agent.reports.sheet import answer_picture

        return answer_picture(self.problem, self.truth.answer, None)


def make_question(
    data: object,
    *,
    answer: object,
    id: str | None = None,
    examples: Iterable[tuple[object, object]] = (),
    **keys: object,
) -> OwnQuestion:
    """A question of an xarray.DataArray, a pandas DataFrame or Series, or the path of a file.

    The keywords are the keys of question.toml: `make_question(cut, type="A1", answer=16.9)`.
    `examples` are pairs of data and answer. The id defaults to the type and a digest of the data.
    Raises UsageError where a folder would be refused.
    """
    pairs = [*_pairs(examples), (data, answer)]
    if any(known is None for _, known in pairs):
        raise UsageError(f"{_PLACE}: an answer is a number or a list of numbers, not None.")
    names = [*(f"example {n}" for n in range(1, len(pairs))), "data"]
    *known, test = (
        {"file": n, "answer": _plain(a)} for n, (_, a) in zip(names, pairs, strict=True)
    )
    given = {key: _plain(value) for key, value in (keys | {"id": id}).items() if value is not None}
    found = Findings()
    with blaming(_PLACE):
        if for_folders := given.keys() & {"test", "file", "verbatim", "quantities"}:
            raise Unreadable(f"{min(for_folders)} has a meaning only in a folder.")
        spec = spec_of(given | {"examples": known, "test": test}, partial(found.blame, _PLACE))
    sources = [_source(name, one) for name, (one, _) in zip(names, pairs, strict=True)]
    question = build_question(spec, sources, Label(SUITE, "", ""), _PLACE, found)
    settle_doubts(spec.settings.accept or (), _PLACE, found)
    if found.faults or question is None:
        raise UsageError("\n".join(found.faults).replace(" in question.toml", ""))
    for warning in found.warnings:
        _log.warning(printable(f"Warning: {warning}.".replace(" in question.toml", "")))
    # Without the digest, two questions of one type would pass for two versions of one.
    problem = question.problem
    digest = hashlib.sha256(problem.key.encode()).hexdigest()[:8]
    name = printable(spec.settings.id or f"{problem.type or 'question'}_{digest}")
    problem, label = replace(problem, id=name), replace(question.label, id=name)
    return OwnQuestion(problem, question.truth, label, question.kind, question.has_fixed_statement)


def _pairs(examples: Any) -> list[tuple[object, object]]:
    pairs = list(examples) if isinstance(examples, Iterable) else [examples]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise UsageError(f"{_PLACE}: examples takes a list of pairs, each (data, answer).")
    return pairs


def _source(name: str, data: object) -> DataSource:
    if not isinstance(data, str | os.PathLike):
        return DataSource(name, f"{_PLACE}: {name}", partial(read_object, data))
    # The caller names the file, so it may lie anywhere.
    path = Path(os.path.realpath(Path(data).expanduser()))
    return DataSource(Path(data).name, Path(data), partial(read_file, path, path.parent))


def _plain(value: Any) -> Any:
    """As TOML would hold it: NumPy's numbers as Python's, and a slice as its two ends."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, slice):
        value = value.start, value.stop
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    value = value.to_numpy() if hasattr(value, "to_numpy") else value
    return value.tolist() if hasattr(value, "tolist") else value
