"""Spectra and plots, made small enough that a page can hold thousands."""

import base64
import io
import math
from functools import cache
from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image

from scipro_agent.reports.ridge import ridge
from scipro_agent.scoring.lorentzian import Truth
from scipro_agent.scoring.statistics import Floats
from scipro_agent.suites.catalog import kinds
from scipro_agent.suites.question import Problem
from scipro_agent.suites.table import Table

_SHADES = 64
_MOST_POINTS = 2000
_PLOT_STEPS = ((800, 70), (560, 50), (420, 35), (300, 30), (200, 20))
"""The longer side and the WebP quality, from the best to the smallest."""


def spectrum_of(problem: Problem, truth: Truth, most_pixels: int) -> dict[str, Any]:
    """The test dataset as the page's script draws it: x runs across and y upwards."""
    table = Table.from_csv(list(problem.datasets.values())[-1])
    drawn_as = _drawn_as(problem, table, truth)
    if table.columns is None:
        step = math.ceil(table.rows.size / _MOST_POINTS)
        curve = {"x": finite(table.rows[::step]), "y": finite(table.values[::step])}
        return curve | {"labels": [table.row_label, table.column_label], "drawnAs": drawn_as}
    placed = drawn_as in ("width", "slope")
    return {
        "x": finite(table.columns),
        "y": finite(table.rows),
        "labels": [table.column_label, table.row_label],
        "drawnAs": drawn_as,
        "ridge": finite(ridge(table.columns, table.values).round(4)) if placed else None,
        "image": _image(table.rows, table.columns, table.values, most_pixels),
    }


def finite(numbers: Any) -> list[float | None]:
    return [x if math.isfinite(x) else None for x in np.ravel(numbers).astype(float).tolist()]


def _drawn_as(problem: Problem, table: Table, truth: Truth) -> str:
    kind = kinds().get(problem.type)
    if kind and kind.drawn_as != "trace":
        return kind.drawn_as
    if table.columns is None or problem.form not in ("per_row", "per_column"):
        return "none"
    # An array is a trace if its values lie on the other axis.
    other = table.columns if problem.form == "per_row" else table.rows
    return problem.form if other[0] <= np.nanmedian(truth.answer) <= other[-1] else "none"


def _image(rows: Floats, columns: Floats, values: Floats, most_pixels: int) -> str:
    even = values[_evenly(rows)[::-1]][:, _evenly(columns)]
    known = even[np.isfinite(even)]
    # A few hot pixels must not darken all the rest.
    low, high = np.percentile(known, [0.2, 99.8]) if known.size else (0, 1)
    shades = np.nan_to_num((even - low) / ((high - low) or 1)).clip(0, 1) * (_SHADES - 1)
    picture = Image.fromarray(shades.round().astype(np.uint8))
    if (scale := math.sqrt(most_pixels / shades.size)) < 1:
        width, height = (max(1, round(side * scale)) for side in picture.size)
        picture = picture.resize((width, height), Image.Resampling.BOX)
    picture.putpalette(_palette())
    return _address(_encoded(picture, "PNG"), "png")


def _evenly(axis: Floats) -> Any:
    """The nearest sample to each of as many evenly spaced points."""
    even = np.linspace(axis[0], axis[-1], axis.size)
    return np.interp(even, axis, np.arange(axis.size)).round().astype(int)


@cache
def _palette() -> bytes:
    return bytes(colormaps["inferno"](np.linspace(0, 1, _SHADES), bytes=True)[:, :3].ravel())


def fitted_plots(plots: list[bytes], room: int) -> list[str | None]:
    """Each plot at its best within an equal share of `room` characters, or None if at none."""
    fitted: list[str | None] = [None] * len(plots)
    step = 0
    # The smallest go first, and leave what they do not need to the rest.
    for done, index in enumerate(sorted(range(len(plots)), key=lambda i: len(plots[i]))):
        share = room * 3 // 4 // (len(plots) - done)
        if len(plots[index]) <= share:
            fitted[index] = _address(plots[index], "png")
        else:
            # Plots of a like size need a like step, so the search starts near the last one's.
            fitted[index], step = _shrunk(plots[index], share, max(step - 1, 0))
        room -= len(fitted[index] or "")
    return fitted


def _shrunk(png: bytes, size: int, first_step: int) -> tuple[str | None, int]:
    try:
        drawn = Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None, first_step
    picture = Image.new("RGB", drawn.size, "white")
    picture.paste(drawn, mask=drawn)
    for step, (side, quality) in list(enumerate(_PLOT_STEPS))[first_step:]:
        picture.thumbnail((side, side), Image.Resampling.HAMMING)
        if len(webp := _encoded(picture, "WEBP", quality=quality, method=1)) <= size:
            return _address(webp, "webp"), step
    return None, len(_PLOT_STEPS)


def _encoded(picture: Image.Image, form: str, **options: int) -> bytes:
    picture.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def _address(content: bytes, form: str) -> str:
    return f"data:image/{form};base64,{base64.b64encode(content).decode()}"
