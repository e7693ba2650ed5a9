"""Questions as matplotlib draws them: the data with the truth over it, alone or on sheets."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

import numpy as np
from matplotlib import image, style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from scipro_agent.errors import UsageError
from scipro_agent.reports import frontier
from scipro_agent.reports.overlay import Overlay, axis_labels, edges, numbers_of, shade_limits
from scipro_agent.reports.wording import shortened
from scipro_agent.scoring.truth import Answer
from scipro_agent.suites.question import Label, Problem, Question
from scipro_agent.suites.selection import is_secret
from scipro_agent.suites.table import Table
from scipro_agent.terminal import printable

PANELS_PER_SHEET = 135
_PANELS_ACROSS = 5
_TITLE_LENGTH = 40
_COLOUR_MAP = "inferno"
_TRUTH_COLOUR, _ANSWER_COLOUR = "#00c8f0", "#6fe01f"  # Neither occurs in the colour map.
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


def draw_question(axes: Axes, problem: Problem, truth: Answer, answer: Answer | None = None) -> None:
    """Draw a question's data, with its truth and an answer wherever they have a place there."""
    if frontier.can_draw(problem):
        frontier.draw(axes, problem, truth, answer)
        return
    table = Table.from_csv(problem.datasets[problem.test])
    if table.columns is None:
        axes.plot(table.rows, table.values, color="0.25", linewidth=0.8)
    else:
        low, high = shade_limits(table.values)
        borders = edges(table.columns), edges(table.rows)
        axes.pcolorfast(*borders, table.values, cmap=_COLOUR_MAP, vmin=low, vmax=high)
        axes.ticklabel_format(useOffset=False)
    across, up = axis_labels(table)
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(up, parse_math=False)
    # Freeze the limits, so that a wild answer cannot shrink the data to a dot.
    axes.set_xlim(axes.get_xlim())
    axes.set_ylim(axes.get_ylim())
    overlay = Overlay.of(problem, table, truth)
    for x, y in overlay.lines(truth):
        axes.plot(x, y, color=_TRUTH_COLOUR, linewidth=1.2)
    for x, y in [] if answer is None else overlay.lines(answer):
        axes.plot(x, y, "--", color=_ANSWER_COLOUR, linewidth=1.2)


def answer_picture(problem: Problem, truth: Answer, answer: Answer | None) -> bytes:
    """A PNG of a question's data, with the truth and an answer drawn over them."""
    is_frontier = frontier.can_draw(problem)
    key = {
        "truth": frontier.TRUTH_COLOUR if is_frontier else _TRUTH_COLOUR,
        "no answer" if answer is None else "answer": (
            frontier.ANSWER_COLOUR if is_frontier else _ANSWER_COLOUR
        ),
    }
    with _styled({"font.size": 9}):
        figure = Figure(figsize=(6.4, 5.6), dpi=100)
        draw_question(figure.add_axes((0.13, 0.09, 0.84, 0.85)), problem, truth, answer)
        for place, (name, colour) in enumerate(key.items()):
            figure.text(0.13 + 0.12 * place, 0.96, f"■ {name}", color=colour, weight="bold")
        figure.savefig(file := io.BytesIO(), format="png", pil_kwargs={"compress_level": 1})
    return file.getvalue()


@contextmanager
def _styled(settings: dict[str, float]) -> Iterator[None]:
    """Matplotlib's own defaults, whatever the user's are, and these on top."""
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _panel(question: Question) -> Pixels:
    with _styled(_STYLE):
        figure = Figure(figsize=(2.8, 2.4), dpi=100)
        axes = figure.add_axes((0.2, 0.15, 0.76, 0.7))
        draw_question(axes, question.problem, question.truth.answer)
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
