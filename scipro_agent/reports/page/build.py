"""Putting the page together: its tables here, its charts and attempts in the browser."""

import base64
import hashlib
from dataclasses import replace
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from scipro_agent.reports import document
from scipro_agent.reports.page.archive import ROOM, Archive, archive_of
from scipro_agent.reports.page.charts import cost_chart, line_chart
from scipro_agent.reports.report import Report, Summary, why_empty
from scipro_agent.reports.sections import SectionKey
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
    environment.globals |= {"line_row": document.line_row}
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    resolutions = [
        found for found in report.by_resolution.get("resolution", []) if len(found.groups) > 1
    ]
    intensities = {summary.section.key.intensity for summary in report.summaries} - {None}
    return environment.from_string(_asset("page.html")).render(
        version=VERSION,
        message=None if report.summaries else why_empty(report.records),
        sections=[_section(summary, len(intensities)) for summary in report.summaries],
        resolution_charts=[line_chart(found) for found in resolutions],
        resolution_tables=list(document.breakdown_blocks("resolution", resolutions)),
        closing=list(document.closing_blocks(report)),
        archive=Archive() if report.records.commitment else archive_of(report, room),
        colours={printable(title): colour for title, colour in report.colours.items()},
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _section(summary: Summary, intensities: int) -> dict[str, Any]:
    by = summary.breakdowns
    charted = ("noise", "rung", "type")
    in_tables = {name: found for name, found in by.items() if found and name not in charted}
    return {
        "title": document.section_title(summary),
        "short_title": _short_title(summary.section.key, intensities),
        "headline": [*document.headline_blocks(summary), *document.difference_blocks(summary)],
        "grid": by["type"][0],
        "curves": [
            {
                "by": name,
                "charts": charts,
                "tables": list(document.breakdown_blocks(name, by[name])),
            }
            for name in ("noise", "rung")
            if (charts := [line_chart(found) for found in by[name] if len(found.groups) > 1])
        ],
        "losses": list(document.loss_blocks(summary)),
        "cost_chart": cost_chart(summary),
        "breakdowns": list(document.grouped_blocks(replace(summary, breakdowns=in_tables))),
        "conduct": list(document.conduct_blocks(summary)),
    }


def _short_title(key: SectionKey, intensities: int) -> str:
    parts = [
        PurePath(key.suite).name,
        key.resolution,
        f"intensity {key.intensity}" if key.intensity and intensities > 1 else None,
        "superseded" if key.superseded else None,
    ]
    return ", ".join(filter(None, parts))


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
