"""SPECS .xy, from SpecsLab: curves under comments that nest as group, region, cycle and curve."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from scipro_agent.datafiles.delimited.cells import spaced_numbers
from scipro_agent.datafiles.files import DataFile, by_name, split_lines
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.labels import label_of
from scipro_agent.datafiles.scan import Axis, Scan

_COUNTER = re.compile(r"(?:^|, *)(Cycle|Curve|Scan|Channel): *(\d+)")
_PARAMETER = re.compile(r'"([^"]*)"\s*=\s*(\S+)')


@dataclass(frozen=True)
class _SpecsCurve:
    region: tuple[int, str]
    """The line on which its region begins, and that region's name."""
    keys: dict[str, str]
    """The comments that hold for it."""
    text: str
    line: int

    def number(self, key: str) -> float:
        return float(spaced_numbers(self.keys[key], self.line - 1, None)[0][0, 0])


def recognises(file: DataFile) -> bool:
    opening = file.opening
    is_signed = re.search(r"#\s*Created by:\s*SpecsLab", opening)
    return bool(is_signed) or ("# Region:" in opening and "# ColumnLabels:" in opening)


def read(file: DataFile) -> Scan:
    regions = groupby(_curves(split_lines(file.text)), lambda curve: curve.region)
    curves = file.choose(by_name([(name, list(of)) for (_, name), of in regions]), "regions")
    steps: dict[str, list[_SpecsCurve]] = defaultdict(list)
    for curve in curves:
        steps[curve.keys.get("step", "")].append(curve)
    chosen = [_one_repeat(step, file, is_first=not n) for n, step in enumerate(steps.values())]
    first = chosen[0][0]
    grids = [[spaced_numbers(c.text, c.line, file.options.decimal) for c in s] for s in chosen]
    grid, lines = grids[0][0]
    for other, its_lines in (pair for step in grids for pair in step):
        if other.shape[1] < 2 or not np.array_equal(other[:, 0], grid[:, 0]):
            cause = f"this curve does not have the energies of that on line {lines[0]}, and counts."
            raise Unreadable(cause, int(its_lines[0]))
    if len(set(map(len, chosen))) > 1:
        raise Unreadable("its steps differ in their number of curves, as if it were cut short.")
    if grid.shape[1] > 2:
        file.found.notes.append("left out the columns after the counts")
    values = np.array([[other[:, 1] for other, _ in step] for step in grids]).T
    x_label, y_label = _labels(first.keys)
    axes = (
        Axis(x_label, grid[:, 0], lines),
        _axis("Non-energy ordinate", "NonEnergyOrdinate", chosen[0]),
        _axis(first.keys.get("parameter", ""), "step", [step[0] for step in chosen]),
    )
    return Scan(axes, values, y_label)


def _curves(lines: Sequence[str]) -> Iterator[_SpecsCurve]:
    keys: dict[str, str] = {}
    region, is_external, block = (0, "Region"), False, list[str]()
    for number, line in enumerate([*lines, "#"], 1):
        if not (line := line.strip()).startswith("#"):
            block += [line] if block or (line and keys) else []
            continue
        if block and not is_external:
            yield _SpecsCurve(region, dict(keys), "\n".join(block), number - len(block))
        block, comment = [], line.lstrip("# \t")
        key, _, value = (part.strip() for part in comment.partition(":"))
        if key == "Region":
            region, is_external = (number, value), False
            keys = {name: keys[name] for name in ("Energy Axis", "Created by") if name in keys}
        elif key.startswith("External Channel") and "Cycle" in comment:
            is_external = True  # such as the ring current
        elif counters := _COUNTER.findall(comment):
            keys |= dict(counters)
            is_external = False
        elif key == "Parameter" and (parameter := _PARAMETER.match(value)):
            keys["parameter"], keys["step"] = parameter.groups()
        elif stated := re.match(r"(?i)values in (\w+ energy)", comment):
            keys["Energy Axis"] = stated[1]
        elif value:
            keys[key] = value


def _one_repeat(curves: list[_SpecsCurve], file: DataFile, *, is_first: bool) -> list[_SpecsCurve]:
    """The curves of the cycle, scan or channel that the user selects, where there are several."""
    counters = [k for k in ("Cycle", "Scan", "Channel") if len({c.keys.get(k) for c in curves}) > 1]
    repeats: dict[str, list[_SpecsCurve]] = defaultdict(list)
    for curve in curves:
        repeats[", ".join(f"{key} {curve.keys.get(key)}" for key in counters)].append(curve)
    if counters and not is_first and file.selected[-1:] and file.selected[-1] in repeats:
        curves = repeats[file.selected[-1]]
    elif counters:
        curves = file.choose(repeats, "repeats of the region")
    if len({curve.keys.get("NonEnergyOrdinate") for curve in curves}) < len(curves):
        named = [(f"Curve {curve.keys.get('Curve', n)}", curve) for n, curve in enumerate(curves)]
        return [file.choose(by_name(named), "curves")]
    return curves


def _axis(label: str, key: str, curves: Sequence[_SpecsCurve]) -> Axis:
    if len(curves) == 1 or any(key not in curve.keys for curve in curves):
        return Axis(label_of(label), None)
    return Axis(label_of(label), np.array([curve.number(key) for curve in curves]))


def _labels(keys: dict[str, str]) -> tuple[str, str]:
    x, y, *_ = *keys.get("ColumnLabels", "energy").split(), "counts", "counts"
    if x.lower() == "energy":
        # Where the photon energy is swept, the export's setting does not describe the axis.
        is_swept = keys.get("Scan Mode", "").startswith("Constant")
        x = f"{'energy' if is_swept else keys.get('Energy Axis', 'energy').lower()} (eV)"
    return label_of(x[0].upper() + x[1:]), label_of(y[0].upper() + y[1:])
