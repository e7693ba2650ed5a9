"""Spectra, what is drawn over them, and solvers' plots, made small enough for a page."""

import base64
import io
import math
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image

from scipro_agent.datafiles.table import Table
from scipro_agent.reports.overlay import COLOUR_MAP, Overlay, axis_labels, numbers_of, shade_limits
from scipro_agent.runs.store.thumbnails import thumbnail
from scipro_agent.scoring.statistics import Floats
from scipro_agent.scoring.truth import Answer

_SHADES = 64
_MOST_POINTS = 2000


def spectrum_of(table: Table, most_pixels: int) -> dict[str, Any]:
    """A dataset as the page's script draws it: x runs across and y upwards."""
    if table.columns is None:
        step = math.ceil(table.rows.size / _MOST_POINTS)
        x, y, image = table.rows[::step], table.values[::step], None
    else:
        x, y = table.columns, table.rows
        image = _image(table.rows, table.columns, table.values, most_pixels)
    return {"x": finite(x), "y": finite(y), "labels": axis_labels(table), "image": image}


def marks_of(overlay: Overlay, answer: Answer | None) -> list[Any] | None:
    """An answer's lines in the picture or, for a kind that has no place there, its numbers."""
    if answer is None:
        return None
    if overlay.drawn_as == "none":
        return finite(numbers_of(answer))
    axes = (overlay.span, overlay.rows)[:: -1 if overlay.columns is None else 1]
    return [
        [finite(_rounded(values, axis)) for values, axis in zip(line, axes, strict=True)]
        for line in overlay.lines(answer)
    ]


def _rounded(values: Floats, axis: Floats) -> Floats:
    """To a small part of a screen's pixel."""
    extent = float(axis[-1] - axis[0])
    return values.round(4 - math.floor(math.log10(extent))) if 1e-100 < extent < 1e100 else values


def finite(numbers: Any) -> list[float | None]:
    return [x if math.isfinite(x) else None for x in np.ravel(numbers).astype(float).tolist()]


def _image(rows: Floats, columns: Floats, values: Floats, most_pixels: int) -> str:
    even = values[_evenly(rows)[::-1]][:, _evenly(columns)]
    low, high = shade_limits(even)
    shades = np.nan_to_num((even - low) / (high - low)).clip(0, 1) * (_SHADES - 1)
    picture = Image.fromarray(shades.round().astype(np.uint8))
    if (scale := math.sqrt(most_pixels / shades.size)) < 1:
        width, height = (max(1, round(side * scale)) for side in picture.size)
        picture = picture.resize((width, height), Image.Resampling.BOX)
    picture.putpalette(_palette())
    picture.save(file := io.BytesIO(), "PNG")
    return _address(file.getvalue(), "png")


def _evenly(axis: Floats) -> Any:
    """The nearest sample to each of as many evenly spaced points."""
    even = np.linspace(axis[0], axis[-1], axis.size)
    return np.interp(even, axis, np.arange(axis.size)).round().astype(int)


@cache
def _palette() -> bytes:
    return bytes(colormaps[COLOUR_MAP](np.linspace(0, 1, _SHADES), bytes=True)[:, :3].ravel())


def fitted_plots(
    plots: list[bytes], thumbnails: Mapping[bytes, bytes], room: int
) -> Iterator[str | None]:
    """Each plot within an equal share of `room` characters, or None where it cannot be."""
    share = _share(sorted(map(len, plots)), room * 3 // 4)
    for png in plots:
        if len(png) <= share:
            yield _address(png, "png")
            continue
        small = thumbnails.get(png, png)
        small = small if len(small) <= share else thumbnail(small, share)
        yield _address(small, "webp") if 0 < len(small) <= share else None


def _share(ascending_sizes: list[int], room: int) -> int:
    """The most bytes for one plot, where the small ones leave what they do not need to the rest."""
    for done, size in enumerate(ascending_sizes):
        if size > (share := room // (len(ascending_sizes) - done)):
            return share
        room -= size
    return max(ascending_sizes, default=0)


def _address(content: bytes, form: str) -> str:
    return f"data:image/{form};base64,{base64.b64encode(content).decode()}"
