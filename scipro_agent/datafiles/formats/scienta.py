"""Scienta's SES text export: each region's axes under [Region n], and one line for each energy."""

import re
from dataclasses import dataclass, field

import numpy as np

from scipro_agent.datafiles.delimited.cells import spaced_numbers
from scipro_agent.datafiles.files import DataFile, by_name, with_plain_line_ends
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.labels import label_of
from scipro_agent.datafiles.scan import Axis, Scan

_SECTION = re.compile(r"(?m)^[ \t]*\[([A-Za-z][A-Za-z ]*?) ?(\d*)(?::\d+)?\][ \t]*$")


@dataclass
class _SesRegion:
    keys: dict[str, tuple[str, int]] = field(default_factory=dict)
    """Each value with its line."""
    blocks: list[tuple[str, int]] = field(default_factory=list)
    """Each section of data with its first line. A scan has one for each step."""
    tail: tuple[str, int] = "", 0
    """What follows the last key, which in some versions is the data."""


def recognises(file: DataFile) -> bool:
    return "Dimension 1 name" in file.opening and bool(re.search(r"\[(Info|Region)", file.opening))


def read(file: DataFile) -> Scan:
    regions = _regions(with_plain_line_ends(file.text))
    names = [r.keys.get("Region Name", (f"Region {n}",))[0] for n, r in enumerate(regions, 1)]
    region = file.choose(by_name(list(zip(names, regions, strict=True))), "regions")
    blocks = [spaced_numbers(*b, file.options.decimal) for b in region.blocks or [region.tail]]
    (grid, lines), labels = blocks[0], [_label(region, n) for n in (1, 2, 3)]
    if any(not np.array_equal(other[:, 0], grid[:, 0]) for other, _ in blocks[1:]):
        raise Unreadable("its blocks of data do not share their energies.", int(lines[0]))
    size = region.keys.get("Dimension 1 size", ("",))[0]
    if size.isdigit() and size.lstrip("0") != str(len(grid)):
        file.found.warnings.append(f"it announces {size} energies, but holds {len(grid)}")
    energy = Axis(labels[0], grid[:, 0], lines)
    columns = _axis(region, 2, grid.shape[1] - 1, file)
    steps = _axis(region, 3, len(blocks), file)
    values = np.stack([block[:, 1:] for block, _ in blocks], axis=-1)
    return Scan((energy, columns, steps), values, "Counts")


def _regions(text: str) -> list[_SesRegion]:
    regions: dict[str, _SesRegion] = {}
    heads, line, position = list(_SECTION.finditer(text)), 1, 0
    for head, end in zip(heads, [*(h.start() for h in heads[1:]), len(text)], strict=False):
        line, position = line + text.count("\n", position, head.end()), head.end()
        region, body = regions.setdefault(head[2] or "1", _SesRegion()), text[position:end]
        if head[1] == "Data":
            region.blocks.append((body, line))
            continue
        last_key_ends = (body + "\n").find("\n", max(body.rfind("="), 0))
        keys = body[:last_key_ends].split("\n")
        for number, (key, _, value) in enumerate((k.partition("=") for k in keys), line):
            region.keys.setdefault(key.strip(), (value.strip(), number))
        if re.match(r"\s*[-+]?\d", body[last_key_ends:]):
            region.tail = body[last_key_ends:], line + len(keys) - 1
    return [region for region in regions.values() if region.blocks or region.tail[0]]


def _label(region: _SesRegion, dimension: int) -> str:
    return label_of(region.keys.get(f"Dimension {dimension} name", ("",))[0])


def _axis(region: _SesRegion, dimension: int, size: int, file: DataFile) -> Axis:
    scale, line = region.keys.get(f"Dimension {dimension} scale", ("", 0))
    if not scale or (size == 1 and (dimension == 3 or len(scale.split()) == 1)):
        return Axis(_label(region, dimension), None)
    (values,), _ = spaced_numbers(scale, line, file.options.decimal)
    if len(values) != size:
        raise Unreadable(f"it gives {len(values)} axis values, but the data have {size}.", line)
    return Axis(_label(region, dimension), values, np.full(size, line))
