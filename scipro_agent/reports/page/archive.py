"""Every attempt with its spectrum and transcript, packed for the page to open one at a time."""

import base64
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

from scipro_agent.reports.attempts import (
    Match,
    Passage,
    clipped,
    output_title,
    passages,
    reasons_for,
)
from scipro_agent.reports.breakdowns import NO_TYPE
from scipro_agent.reports.live import counted
from scipro_agent.reports.overlay import Overlay, picture_of
from scipro_agent.reports.page.pictures import fitted_plots, marks_of, spectrum_of
from scipro_agent.reports.report import Report
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.question import Problem
from scipro_agent.terminal import printable
from scipro_agent.transcript import CellStep

ROOM = 23_000_000
"""Characters for all of it. Past that, spectra, then texts, then plots lose detail."""
_SPECTRA_SHARE, _TEXT_SHARE = 0.4, 0.65
_FEWEST_PIXELS, _MOST_PIXELS = 2500, 250_000
# The most lines and the longest line of a passage, tried in turn until the transcripts fit.
_CLIPS = ((2000, 6000), (120, 1500), (45, 400), (12, 160))
_SHARED_LENGTH = 1000

# Nothing that could load or lead anywhere. Backslashes stay, since they are mostly LaTeX.
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(
    ["backticks", "blockquote", "emphasis", "fence", "heading", "hr", "list", "newline", "table"]
)
_HAS_MARKUP = re.compile(r"[`*|]|^\s*(#|-|>|\d+\.)\s?", re.MULTILINE)
_LONGEST_MARKDOWN = 20_000


@dataclass
class _Parcels:
    """JSON values, each compressed by itself and kept once."""

    numbers: dict[str, int] = field(default_factory=dict)

    def add(self, value: object) -> int:
        packed = base64.b64encode(zlib.compress(json.dumps(value).encode())).decode()
        return self.numbers.setdefault(packed, len(self.numbers))

    @property
    def size(self) -> int:
        return sum(map(len, self.numbers))


@dataclass(frozen=True)
class Archive:
    index: list[dict[str, Any]] = field(default_factory=list)
    """A line for each attempt, with the numbers of its `spectrum` and its `detail`."""
    spectra: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    plots: list[str | None] = field(default_factory=list)


class _Drawn(NamedTuple):
    """What the attempts at one problem share."""

    number: int
    overlay: Overlay
    problem: Problem
    """Without its files."""


def archive_of(report: Report, room: int = ROOM) -> Archive:
    listed = list(_listed(report))
    matches = [match for match, _ in listed]
    with ExitStack() as stack:
        paths = {match.attempt.run.store for match in matches}
        stores = {path: stack.enter_context(StoreReader(path)) for path in paths}
        spectra, drawn = _spectra(matches, stores, int(room * _SPECTRA_SHARE))
        room -= spectra.size + sum(len(json.dumps(line)) + 40 for _, line in listed)
        for clip in _CLIPS:
            packer = _Packer(stores, drawn, report.scoring, clip)
            details = [packer.pack(m) for m in counted(matches, "Transcripts", len(matches))]
            if packer.parcels.size <= room * (_TEXT_SHARE if packer.plots else 1):
                break
    index = [
        line | {"spectrum": drawn[match.attempt.problem].number, "detail": detail}
        for (match, line), detail in zip(listed, details, strict=True)
    ]
    fitted = fitted_plots(list(packer.plots), packer.thumbnails, room - packer.parcels.size)
    plots = list(counted(fitted, "Plots", len(packer.plots)))
    return Archive(index, list(spectra.numbers), list(packer.parcels.numbers), plots)


def _listed(report: Report) -> Iterator[tuple[Match, dict[str, Any]]]:
    for number, summary in enumerate(report.summaries):
        results = {result.solver: result for result in summary.section.results}
        ranked = (standing.solver for standing in summary.leaderboard)
        # The page opens on the first, so those with a transcript to read go before the baselines.
        for solver in sorted(ranked, key=lambda solver: solver.is_baseline):
            result = results[solver]
            for index, attempt in enumerate(result.attempts):
                question = summary.section.questions[result.questions[index]]
                line = {
                    "section": number,
                    "solver": printable(solver.full_title),
                    "question": printable(question.label.id),
                    "type": question.label.type or NO_TYPE,
                    "seed": None if question.seed is None else str(question.seed),
                    "status": attempt.status,
                    "why": reasons_for(attempt, result.diagnoses[index]),
                    "score": round(result.attempt_scores[index], 3) if attempt.scored else None,
                }
                yield Match(attempt, question, solver), line


def _spectra(
    matches: list[Match], stores: dict[Path, StoreReader], room: int
) -> tuple[_Parcels, dict[str, _Drawn]]:
    one_each = {match.attempt.problem: match for match in matches}
    # A pixel takes about one character, and the axes as many as a thousand pixels.
    pixels = min(max(room // max(len(one_each), 1) - 1000, _FEWEST_PIXELS), _MOST_PIXELS)
    parcels, drawn = _Parcels(), {}
    for key, match in counted(one_each.items(), "Spectra", len(one_each)):
        problem = stores[match.attempt.run.store].problem(key)
        table, overlay = picture_of(problem, match.question.truth.answer)
        number = parcels.add(spectrum_of(table, pixels))
        drawn[key] = _Drawn(number, overlay, replace(problem, contents={}, verbatim_prompt=None))
    return parcels, drawn


@dataclass
class _Packer:
    stores: dict[Path, StoreReader]
    drawn: dict[str, _Drawn]
    scoring: Scoring
    clip: tuple[int, int]
    parcels: _Parcels = field(default_factory=_Parcels)
    plots: dict[bytes, int] = field(default_factory=dict)
    thumbnails: dict[bytes, bytes] = field(default_factory=dict)

    def pack(self, match: Match) -> int:
        attempt, truth = match.attempt, match.question.truth
        _, overlay, problem = self.drawn[attempt.problem]
        transcript = self.stores[attempt.run.store].transcript(attempt.key)
        for step in transcript.steps:
            if isinstance(step, CellStep):
                self.thumbnails.update(zip(step.cell.images, step.thumbnails, strict=False))
        facts = match.facts(problem, self.scoring)
        detail = {
            "title": printable(match.title),
            "whereabouts": printable(match.whereabouts),
            "facts": {name: printable(fact) for name, fact in facts.items()},
            "drawnAs": overlay.drawn_as,
            "truth": None if match.question.withheld else marks_of(overlay, truth.answer),
            "answer": marks_of(overlay, attempt.answer),
            "form": truth.first.form,
            "gamma": truth.first.width(self.scoring),
            "unit": printable(problem.quantity.unit),
            "steps": [part for passage in passages(transcript) for part in self._parts(passage)],
        }
        return self.parcels.add(detail)

    def _parts(self, passage: Passage) -> Iterator[dict[str, Any]]:
        text = self._text(passage.text)
        part: dict[str, Any] = {"kind": passage.kind, "title": printable(passage.title)}
        if passage.kind == "reply" and len(text) < _LONGEST_MARKDOWN and _HAS_MARKUP.search(text):
            yield part | {"markup": _MARKDOWN.render(text)}
        elif len(text) > _SHARED_LENGTH and passage.kind in ("prompt", "script"):
            # Many attempts have the same prompt or script, so such a text is a parcel of its own.
            yield part | {"text": self.parcels.add(text)}
        else:
            yield part | {"text": text}
        if cell := passage.cell:
            yield {
                "kind": "output" if cell.outcome == "ok" else "failure",
                "title": output_title(cell),
                "text": self._text(cell.output),
                "plots": [self.plots.setdefault(png, len(self.plots)) for png in cell.images],
            }

    def _text(self, text: str) -> str:
        return printable(clipped(text, *self.clip))
