"""Sheets of spectra: each question's test dataset, with its truth drawn over it."""

import os
import warnings
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np
from matplotlib import image, style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from scipro_agent.errors import UsageError
from scipro_agent.reports.spectrum import draw_spectrum
from scipro_agent.reports.wording import shortened
from scipro_agent.scoring.truth import Answer
from scipro_agent.suites.question import Label, Question
from scipro_agent.suites.question_type import QuestionType
from scipro_agent.terminal import printable

PANELS_PER_SHEET = 135
_PANELS_ACROSS = 5
_TITLE_LENGTH = 40
_STYLE = {"font.size": 7, "axes.titlesize": 8, "axes.linewidth": 0.5, "axes.labelpad": 2}

Pixels = NDArray[np.uint8]


def write_sheets(questions: Iterable[Question], out: Path) -> Iterator[Path]:
    """Write `out`, then `out-2.png` and so on if one sheet is not enough. Yields each in turn.

    Panels are rendered one at a time, so memory does not grow with the selection.
    """
    _check_destination(out)
    panels = map(_panel, questions)
    for number in count(1):
        if not (sheet := list(islice(panels, PANELS_PER_SHEET))):
            return
        path = out if number == 1 else out.with_stem(f"{out.stem}-{number}")
        image.imsave(path, _tiled(sheet), format="png")
        yield path


def _check_destination(out: Path) -> None:
    if out.suffix.lower() != ".png" or out.is_dir():
        raise UsageError(f"--out takes the name of a PNG file, such as spectra.png, not '{out}'.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot make the folder '{out.parent}': {error.strerror}. Choose another --out."
        ) from error
    if not os.access(out if out.exists() else out.parent, os.W_OK):
        raise UsageError(f"Cannot write '{out}': permission denied. Choose another --out.")


def _panel(question: Question) -> Pixels:
    kind, truth = question.kind, question.truth.answer
    assert kind, "only a store's questions lack their kind"
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(2.8, 2.4), dpi=100)
        axes = figure.add_axes((0.2, 0.15, 0.76, 0.7))
        draw_spectrum(axes, question.problem, truth)
        axes.set_title(
            f"{_name(question.label)}\n{_caption(kind, truth)}", parse_math=False, pad=3, y=1
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4))
        canvas = FigureCanvasAgg(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())  # type: ignore[no-untyped-call]


def _name(label: Label) -> str:
    return _one_line(label.id + (f", seed {label.seed}" if label.seed else ""))


def _caption(kind: QuestionType, truth: Answer) -> str:
    if kind.form not in ("number", "set"):
        return _one_line(kind.quantity)
    numbers = ", ".join(f"{number:g}" for number in np.ravel(truth))
    return _one_line(f"{numbers} {kind.unit}" if kind.unit else f"{kind.quantity} {numbers}")


def _one_line(text: str) -> str:
    return shortened(" ".join(printable(text).split()), _TITLE_LENGTH)


def _tiled(panels: list[Pixels]) -> Pixels:
    across = min(len(panels), _PANELS_ACROSS)
    height, width, channels = panels[0].shape
    sheet = np.full((-(-len(panels) // across) * height, across * width, channels), 255, np.uint8)
    for index, panel in enumerate(panels):
        top, left = index // across * height, index % across * width
        sheet[top : top + height, left : left + width] = panel
    return sheet
