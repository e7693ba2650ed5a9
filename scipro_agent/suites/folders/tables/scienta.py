"""Scienta's SES text export: the axes under [Region 1], and one line an energy under [Data 1]."""

import re

from scipro_agent.suites.folders.files import Unreadable, split_lines


def is_scienta_text(text: str) -> bool:
    return text.startswith("[Info]") and "Dimension 1 name" in text


def as_plain_table(text: str) -> str:
    """The data under an ordinary header, on the same line numbers."""
    lines = split_lines(text)
    starts = [index for index, line in enumerate(lines) if line.startswith("[Data")]
    if len(starts) != 1:
        raise Unreadable(f"it holds {len(starts)} blocks of data. Export one region, as one cut.")
    (start,) = starts
    keys = dict(re.findall(r"(?m)^Dimension (\d \w+)=(.*)", "\n".join(lines[:start])))
    rows = keys.get("1 name", "")
    if len(scale := keys.get("2 scale", "").split()) > 1:
        header = [f"{rows} / {keys.get('2 name', '')}", *scale]
    else:
        header = [rows, "Counts"]
    body = ("\t".join(line.split()) for line in lines[start + 1 :])
    return "\n" * start + "\n".join(["\t".join(header), *body])
