"""Questions as matplotlib draws them: the data with the truth over it, alone or on sheets."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import image, style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from scipro_agent.errors import UsageError
from scipro_agent.reports.overlay import (
    COLOUR_MAP,
    axis_labels,
    edges,
    numbers_of,
    picture_of,
    shade_limits,
)
from scipro_agent.reports.wording import shortened
from scipro_agent.scoring.truth import Answer
from scipro_agent.suites.question import Label, Problem, Question
from scipro_agent.suites.selection import is_secret
from scipro_agent.terminal import printable

PANELS_PER_SHEET = 135
_PANELS_ACROSS = 5
_TITLE_LENGTH = 40
# Neither colour occurs in the colour map.
TRUTH_LINE: dict[str, Any] = {"color": "#00c8f0"}
ANSWER_LINE: dict[str, Any] = {"color": "#6fe01f", "linestyle": "--"}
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


def draw_question(
    panels: Sequence[Axes], problem: Problem, truth: Answer, answers: Sequence[Sequence[Answer]]
) -> bool:
    """Draw the data and the truth in each panel, with its answers. False if they have no place."""
    table, overlay = picture_of(problem, truth)
    across, up = axis_labels(table)
    true_lines = overlay.lines(truth)
    width = 1.2 if len(true_lines) < 20 else 0.6
    for axes, own in zip(panels, answers, strict=True):
        if table.columns is None:
            axes.plot(table.rows, table.values, color="0.25", linewidth=0.8)
        else:
            low, high = shade_limits(table.values)
            borders = edges(table.columns), edges(table.rows)
            axes.pcolorfast(*borders, table.values, cmap=COLOUR_MAP, vmin=low, vmax=high)
            axes.ticklabel_format(useOffset=False)
        axes.set_xlabel(across, parse_math=False)
        axes.set_ylabel(up, parse_math=False)
        # Freeze the limits, so that a wild answer cannot shrink the data to a dot.
        axes.set_xlim(axes.get_xlim())
        axes.set_ylim(axes.get_ylim())
        given = [line for answer in own for line in overlay.lines(answer)]
        for lines, look in ((true_lines, TRUTH_LINE), (given, ANSWER_LINE)):
            segments = [np.column_stack(line) for line in lines]
            axes.add_collection(LineCollection(segments, linewidth=width, **look), autolim=False)
    return bool(true_lines)


def answer_picture(problem: Problem, truth: Answer, answer: Answer | None) -> bytes:
    """A PNG of a question's data, with the truth and an answer drawn over them."""
    with styled({"font.size": 9}):
        figure = Figure(figsize=(6.4, 5.6), dpi=100)
        axes = figure.add_axes((0.13, 0.09, 0.84, 0.85))
        answers = [] if answer is None else [answer]
        if draw_question([axes], problem, truth, [answers]):
            key = [Line2D([], [], **TRUTH_LINE), Line2D([], [], **ANSWER_LINE)][: 1 + len(answers)]
            figure.legend(
                key, ["truth", "answer"][: len(key)], loc="upper center", ncols=2, frameon=False
            )
        figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


@contextmanager
def styled(settings: Mapping[str, Any]) -> Iterator[None]:
    """Matplotlib's own defaults, whatever the user's are, and these on top."""
    with style.context(["default", dict(settings)]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _panel(question: Question) -> Pixels:
    with styled(_STYLE):
        figure = Figure(figsize=(2.8, 2.4), dpi=100)
        axes = figure.add_axes((0.2, 0.15, 0.76, 0.7))
        draw_question([axes], question.problem, question.truth.answer, [[]])
        title = f"{_name(question.label)}\n{_caption(question)}"
        axes.set_title(title, parse_math=False, pad=3, y=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4))
        canvas = FigureCanvasAgg(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())  # type: ignore[no-untyped-call]


def _name(label: Label) -> str:
    seed = "secret" if label.seed and is_secret(label.seed) else label.seed
    return _one_line(label.id + (f", seed {seed}" if seed else ""))


def _caption(question: Question) -> str:
    asked, true = question.problem.quantity, question.truth.first
    what = question.kind.quantity if question.kind else question.problem.asks_for
    if asked.form == "parts":
        return _one_line(f"{len(np.asarray(true.value)):,} {asked.name}")
    if asked.form not in ("number", "set"):
        return _one_line(what)
    numbers = ", ".join(f"{number:g}" for number in numbers_of(true.value))
    return _one_line(f"{numbers} {asked.unit}" if asked.unit else f"{what} {numbers}")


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
