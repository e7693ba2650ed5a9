"""Every attempt with its spectrum and transcript, packed for the page to open one at a time."""

import base64
import json
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from scipro_agent.reports.breakdowns import NO_TYPE
from scipro_agent.reports.entrants import Entrant
from scipro_agent.reports.live import counted
from scipro_agent.reports.matches import Match
from scipro_agent.reports.overlay import Overlay
from scipro_agent.reports.page.pictures import marks_of, spectrum_of
from scipro_agent.reports.page.plots import fitted_plots
from scipro_agent.reports.report import Report
from scipro_agent.reports.rows import gamma_of
from scipro_agent.reports.steps import Step, clipped, output_title, steps_of
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.runs.store.records import Spend
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.table import Table
from scipro_agent.terminal import printable

ROOM = 23_000_000
"""Characters for all of it. Past that, spectra, then texts, then plots lose detail."""
_SPECTRA_SHARE, _TEXT_SHARE = 0.4, 0.65
_FEWEST_PIXELS, _MOST_PIXELS = 2500, 250_000
# The most lines and the longest line of a step, tried in turn until the transcripts fit.
_CLIPS = ((2000, 6000), (120, 1500), (45, 400), (12, 160))
_SHARED_LENGTH = 1000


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
    index: list[dict[str, Any]]
    """A line for each attempt, with the numbers of its `spectrum` and its `detail`."""
    spectra: list[str]
    details: list[str]
    plots: list[str | None]


class _Drawn(NamedTuple):
    """What the attempts at one problem share."""

    number: int
    overlay: Overlay
    unit: str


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
            details = [
                packer.pack(match) for match in counted(matches, "Transcripts", len(matches))
            ]
            if packer.parcels.size <= room * (_TEXT_SHARE if packer.plots else 1):
                break
    index = [
        line | {"spectrum": drawn[match.attempt.problem].number, "detail": detail}
        for (match, line), detail in zip(listed, details, strict=True)
    ]
    fitted = fitted_plots(list(packer.plots), room - packer.parcels.size)
    plots = list(counted(fitted, "Plots", len(packer.plots)))
    return Archive(index, list(spectra.numbers), list(packer.parcels.numbers), plots)


def _listed(report: Report) -> Iterator[tuple[Match, dict[str, Any]]]:
    for number, summary in enumerate(report.summaries):
        places = {place.problem: place for place in summary.section.places}
        results = {result.entrant: result for result in summary.section.results}
        ranked = (standing.solver for standing in summary.leaderboard)
        # The page opens on the first, so those with a transcript to read go before the baselines.
        for entrant in sorted(ranked, key=lambda entrant: entrant.is_baseline):
            result = results[entrant]
            for attempt, score in zip(result.attempts, result.attempt_scores, strict=True):
                place, spend = places[attempt.problem], report.records.spend.get(attempt.key)
                line = {
                    "section": number,
                    "solver": solver_name(entrant),
                    "question": printable(place.label.id),
                    "type": place.label.type or NO_TYPE,
                    "seed": None if place.label.seed is None else str(place.label.seed),
                    "status": attempt.status,
                    "score": None if score is None else round(score, 3),
                }
                yield Match(attempt, place, entrant, spend or Spend()), line


def solver_name(entrant: Entrant) -> str:
    return printable(entrant.title if entrant.is_baseline else f"{entrant.title}, {entrant.mode}")


def _spectra(
    matches: list[Match], stores: dict[Path, StoreReader], room: int
) -> tuple[_Parcels, dict[str, _Drawn]]:
    one_each = {match.attempt.problem: match for match in matches}
    # A pixel takes about one character, and the axes as many as a thousand pixels.
    pixels = min(max(room // max(len(one_each), 1) - 1000, _FEWEST_PIXELS), _MOST_PIXELS)
    parcels, drawn = _Parcels(), {}
    for key, match in counted(one_each.items(), "Spectra", len(one_each)):
        problem = stores[match.attempt.run.store].problem(key)
        table = Table.from_csv(problem.datasets[problem.test])
        overlay = Overlay.of(problem, table, match.place.truth.answer)
        drawn[key] = _Drawn(parcels.add(spectrum_of(table, pixels)), overlay, problem.quantity.unit)
    return parcels, drawn


@dataclass
class _Packer:
    stores: dict[Path, StoreReader]
    drawn: dict[str, _Drawn]
    scoring: Scoring
    clip: tuple[int, int]
    parcels: _Parcels = field(default_factory=_Parcels)
    plots: dict[bytes, int] = field(default_factory=dict)

    def pack(self, match: Match) -> int:
        attempt, truth = match.attempt, match.place.truth
        _, overlay, unit = self.drawn[attempt.problem]
        transcript = self.stores[attempt.run.store].transcript(attempt.key)
        facts = match.facts(unit, self.scoring)
        detail = {
            "title": printable(match.title),
            "whereabouts": printable(match.whereabouts),
            "facts": {name: printable(fact) for name, fact in facts.items()},
            "drawnAs": overlay.drawn_as,
            "truth": marks_of(overlay, truth.answer),
            "answer": marks_of(overlay, attempt.answer),
            "form": truth.first.form,
            "gamma": gamma_of(truth, self.scoring),
            "unit": printable(unit),
            "steps": [part for step in steps_of(transcript) for part in self._parts(step)],
        }
        return self.parcels.add(detail)

    def _parts(self, step: Step) -> Iterator[dict[str, Any]]:
        text: str | int = self._text(step.text)
        # Many attempts have the same prompt or script, so such a text is a parcel of its own.
        if len(step.text) > _SHARED_LENGTH and step.kind in ("prompt", "script"):
            text = self.parcels.add(text)
        yield {"kind": step.kind, "title": step.title, "text": text}
        if cell := step.cell:
            yield {
                "kind": "output" if cell.outcome == "ok" else "failure",
                "title": output_title(cell),
                "text": self._text(cell.output),
                "plots": [self.plots.setdefault(png, len(self.plots)) for png in cell.images],
            }

    def _text(self, text: str) -> str:
        return printable(clipped(text, *self.clip))
