import io

import numpy as np
import pytest
from matplotlib import image
from matplotlib.figure import Figure

from scipro_agent.errors import UsageError
from scipro_agent.reports import sheet
from scipro_agent.reports.spectrum import draw_spectrum
from scipro_agent.suites.drawing import draw_suite
from scipro_agent.suites.kind import Kind
from scipro_agent.suites.question import Label
from scipro_agent.suites.selection import Selection
from scipro_agent.suites.statement import pose
from scipro_agent.suites.table import Table

ENERGY, MOMENTUM = np.linspace(-0.2, 0.2, 41), np.linspace(1, 2, 101)
BAND = 1.5 + ENERGY
SPECTRUM = Table("E", "k", ENERGY, MOMENTUM, 1 / (1 + ((MOMENTUM - BAND[:, None]) / 0.03) ** 2))
CURVE = Table("E", "counts", ENERGY, None, ENERGY**2)
NOT_MATH = "$\\frac{$ 試"


def drawn(table, *arguments):
    axes = Figure().add_subplot()
    draw_spectrum(axes, table, *arguments)
    return axes


def lines(table, *arguments):
    return [line.get_xydata().T for line in drawn(table, *arguments).lines]


@pytest.mark.parametrize(
    ("drawn_as", "truth", "axis", "places"),
    [
        ("row_positions", [-0.1, 0.05], 1, [-0.1, 0.05]),
        ("column_positions", 1.2, 0, [1.2]),
        ("gap", 0.03, 1, [0.03, -0.03]),
    ],
)
def test_positions_are_straight_lines(drawn_as, truth, axis, places):
    found = [set(line[axis]) for line in lines(SPECTRUM, drawn_as, truth)]
    assert found == [{place} for place in places]


@pytest.mark.parametrize("drawn_as", ["trace", "none"])
def test_a_trace_runs_along_the_axis_that_it_belongs_to(drawn_as):
    square = Table("E", "k", ENERGY, MOMENTUM[:41], SPECTRUM.values[:, :41])
    ((x, y),) = lines(square, drawn_as, [1.2] * 41)
    assert (set(x), y.tolist()) == ({1.2}, ENERGY.tolist())
    ((x, y),) = lines(square, drawn_as, [0.1] * 41)
    assert (x.tolist(), set(y)) == (MOMENTUM[:41].tolist(), {0.1})


def test_widths_and_slopes_are_laid_on_the_band():
    (left, _), (right, _) = lines(SPECTRUM, "width", [0.03] * 41)
    assert left == pytest.approx(BAND - 0.03, abs=0.01)
    assert right - left == pytest.approx(0.06)
    ((k, energy),) = lines(SPECTRUM, "slope", 1.0)
    assert k == pytest.approx(1.5 + energy, abs=0.01)


def test_truth_and_answer_are_each_labelled_once():
    axes = drawn(SPECTRUM, "row_positions", [0, 0.1], [0.01, 0.12])
    assert axes.get_legend_handles_labels()[1] == ["truth", "answer"]


def test_a_users_own_number_is_not_mistaken_for_a_position():
    assert lines(SPECTRUM, "none", 0.1) == []


def test_a_curve_shows_an_energy_as_an_upright_line():
    (_, counts), (x, _) = lines(CURVE, "row_positions", 0.1)
    assert (counts.tolist(), set(x)) == (CURVE.values.tolist(), {0.1})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("drawn_as", ["row_positions", "trace", "width", "slope"])
def test_a_wild_answer_neither_fails_nor_moves_the_axes(drawn_as):
    for answer in (0.0, float("nan"), [], [1e308, float("inf"), *[1e30] * 39]):
        axes = drawn(SPECTRUM, drawn_as, [1.5] * 41, answer)
        assert axes.get_xlim() + axes.get_ylim() == pytest.approx((0.995, 2.005, -0.205, 0.205))
    axes.figure.savefig(io.BytesIO(), dpi=30)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0.0, np.nan])
def test_an_empty_spectrum_with_uneven_axes_is_drawn(value):
    table = Table("E", "k", np.array([0, 1.0, 5]), np.array([0, 3.0, 4]), np.full((3, 3), value))
    axes = drawn(table, "width", [1.0, 1.0, 1.0])
    axes.figure.savefig(io.BytesIO(), dpi=30)
    assert len(axes.lines) == 2


@pytest.mark.filterwarnings("error")
def test_a_users_words_stay_text_on_a_sheet(tmp_path):
    kind = Kind("", NOT_MATH, NOT_MATH, "number", 1, 1)
    tables = [
        Table(NOT_MATH, NOT_MATH, ENERGY, MOMENTUM, SPECTRUM.values),
        Table(NOT_MATH, NOT_MATH, ENERGY, None, CURVE.values),
    ]
    label = Label("folder", NOT_MATH + "\x1b\udc80" * 40, "")
    questions = [pose(kind, label, [], (table, 1.0)) for table in tables]
    (path,) = sheet.write_sheets(questions, tmp_path / "a.png")
    assert image.imread(path).shape[:2] == (240, 560)


def test_a_long_selection_goes_on_to_further_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "PANELS_PER_SHEET", 3)
    questions = draw_suite(Selection(patterns=("A1",), resolution="10"))
    paths = list(sheet.write_sheets(questions, tmp_path / "new" / "a.png"))
    assert {path.name: image.imread(path).shape[1] for path in paths} == {
        "a.png": 840,
        "a-2.png": 560,
    }


@pytest.mark.parametrize("name", ["sheet.pdf", "folder.png", "file/sheet.png"])
def test_a_bad_destination_is_refused_before_any_question_is_drawn(name, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder.png").mkdir()
    with pytest.raises(UsageError, match="--out"):
        next(sheet.write_sheets([None], tmp_path / name))
