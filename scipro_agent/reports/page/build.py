"""Putting the page together: its tables here, its charts and attempts in the browser."""

import base64
import hashlib
from dataclasses import replace
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from scipro_agent.reports import tables
from scipro_agent.reports.page.archive import ROOM, archive_of, solver_name
from scipro_agent.reports.page.charts import cost_chart, line_chart
from scipro_agent.reports.report import Report, Summary, why_empty
from scipro_agent.reports.sections import Scope
from scipro_agent.terminal import printable
from scipro_agent.version import VERSION

_SCRIPTS = ("draw.js", "charts.js", "spectrum.js", "attempts.js")


def to_html(report: Report, room: int = ROOM) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["kind"] = lambda value: type(value).__name__
    environment.globals |= {"line_row": tables.line_row, "solver_name": solver_name}
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    resolutions = [found for found in report.by_resolution or () if len(found.groups) > 1]
    intensities = {summary.section.scope.intensity for summary in report.summaries} - {None}
    return environment.from_string(_asset("page.html")).render(
        version=VERSION,
        message=None if report.summaries else why_empty(report.records),
        sections=[_section(summary, len(intensities)) for summary in report.summaries],
        resolution_charts=[line_chart(found) for found in resolutions],
        resolution_tables=list(tables.breakdown_blocks("resolution", resolutions)),
        closing=list(tables.closing_blocks(report)),
        archive=archive_of(report, room),
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _section(summary: Summary, intensities: int) -> dict[str, Any]:
    by = summary.breakdowns
    in_tables = {name: by[name] for name in ("tier", "task") if by[name]}
    return {
        "title": tables.section_title(summary),
        "short_title": _short_title(summary.section.scope, intensities),
        "headline": list(tables.headline_blocks(summary)),
        "grid": by["type"][0],
        "noise_charts": [line_chart(found) for found in by["noise"] if len(found.groups) > 1],
        "noise_tables": list(tables.breakdown_blocks("noise", by["noise"])),
        "cost_chart": cost_chart(summary),
        "breakdowns": list(tables.grouped_blocks(replace(summary, breakdowns=in_tables))),
        "conduct": list(tables.conduct_blocks(summary)),
    }


def _short_title(scope: Scope, intensities: int) -> str:
    parts = [
        PurePath(scope.suite).name,
        scope.resolution,
        f"intensity {scope.intensity}" if scope.intensity and intensities > 1 else None,
        "superseded" if scope.superseded else None,
    ]
    return ", ".join(filter(None, parts))


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
