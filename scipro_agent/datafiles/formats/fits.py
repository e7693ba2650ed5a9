"""FITS, through Astropy: images, and the binary tables that the ALS's beamlines write."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scipro_agent.datafiles.arrays import pick
from scipro_agent.datafiles.files import DataFile, by_name, refuse_too_many_cells
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.labels import label_of
from scipro_agent.datafiles.scan import Axis, Scan, even_axis

NAME = "a FITS file"


@dataclass(frozen=True)
class _FitsImage:
    """Loads the part for which it is indexed."""

    unit: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.unit.shape)

    def __getitem__(self, index: Any) -> Any:
        return self.unit.section[index]


def recognises(file: DataFile) -> bool:
    return file.head.startswith(b"SIMPLE  =")


def read(file: DataFile) -> Scan:
    from astropy.io import fits

    stream = file.resources.enter_context(file.path.open("rb"))
    arrays: list[tuple[str, Scan]] = []
    for number, unit in enumerate(file.resources.enter_context(fits.open(stream))):
        if unit.is_image and unit.shape:
            refuse_too_many_cells(unit.shape)
            name = unit.name or f"image {number}"
            # FITS counts its axes from NumPy's last.
            sizes = zip(range(len(unit.shape), 0, -1), unit.shape, strict=True)
            axes = tuple(_image_axis(unit.header, n, size) for n, size in sizes)
            label = label_of(unit.header.get("BUNIT") or unit.header.get("EXTNAME"))
            arrays.append((name, Scan(axes, _FitsImage(unit), label)))
        elif hasattr(unit, "columns"):
            refuse_too_many_cells([unit.header["NAXIS2"]])
            arrays += _columns(unit)
    return pick(by_name(arrays), file)


def _image_axis(header: Any, n: int, size: int) -> Axis:
    name = str(header.get(f"CTYPE{n}", ""))
    label = label_of(name, header.get(f"CUNIT{n}"))
    step = header.get(f"CD{n}_{n}", header.get(f"CDELT{n}"))
    if step is None and f"CRVAL{n}" not in header:
        return Axis(label, None)
    is_mixed = any(header.get(f"{key}{n}_{m}") for key in ("CD", "PC") for m in {1, 2, 3} - {n})
    if is_mixed or re.fullmatch(r".{4}-[A-Z0-9]{3}", name):
        raise Unreadable(f"its axis {n} is rotated or not linear. Save it on a plain grid.")
    step = (1 if step is None else step) * header.get(f"PC{n}_{n}", 1)
    # Programs that leave out the reference pixel mean the first.
    first = header.get(f"CRVAL{n}", 0) + (1 - header.get(f"CRPIX{n}", 1)) * step
    return Axis(label, even_axis(first, step, size))


def _columns(table: Any) -> Iterator[tuple[str, Scan]]:
    """Each column is an array, whose first axis runs over the table's rows."""
    for n, column in enumerate(table.columns, 1):
        values = table.data.field(n - 1)
        if values.dtype.kind not in "iuf":
            continue
        names, units, firsts, steps, pixels = (
            _listed(table.header.get(f"{key}{n}"), values.ndim - 1)
            for key in ("TDESC", "TUNIT", "TRVAL", "TDELT", "TRPIX")
        )
        axes = [Axis("row" if values.ndim > 1 else "", None)]
        for m, size in enumerate(values.shape[1:]):
            label = label_of(names[m], units[m] if values.ndim > 2 else None)
            if firsts[m] and steps[m]:
                first = float(firsts[m]) - float(pixels[m] or 0) * float(steps[m])
                axes.append(Axis(label, even_axis(first, float(steps[m]), size)))
            else:
                axes.append(Axis(label, None))
        label = label_of(column.name, column.unit if values.ndim == 1 else None)
        yield column.name, Scan(tuple(axes), values, label)


def _listed(value: object, count: int) -> list[str]:
    """The entries of a value such as "(pixel,eV)", in NumPy's order, or none if they do not fit."""
    entries = [] if value is None else str(value).strip("() ").split(",")
    return [entry.strip() for entry in entries[::-1]] if len(entries) == count else [""] * count
