import json

import numpy as np
import pytest
from matplotlib import image
from matplotlib.figure import Figure

from scipro_agent.datafiles.table import Table
from scipro_agent.errors import UsageError
from scipro_agent.reports import sheet
from scipro_agent.reports.overlay import Overlay
from scipro_agent.reports.page.pictures import marks_of, spectrum_of
from scipro_agent.suites.catalog import QuestionType, kinds
from scipro_agent.suites.drawing import draw_suite
from scipro_agent.suites.question import Label
from scipro_agent.suites.selection import Selection
from scipro_agent.suites.statement import pose

ENERGY, MOMENTUM = np.linspace(-0.2, 0.2, 41), np.linspace(1, 2, 101)
BAND = 1.5 + ENERGY
SPECTRUM = Table(
    "E (eV)", "k (1/Å)", ENERGY, MOMENTUM, 1 / (1 + ((MOMENTUM - BAND[:, None]) / 0.03) ** 2)
)
CURVE = Table("E", "counts", ENERGY, None, ENERGY**2)
NOT_MATH = "$\\frac{$ 試"


def asked(table, truth, kind):
    return pose(kind, Label("folder", "q", kind.name), [], (table, truth)).problem


def own(unit, form="number", quantity="position"):
    return QuestionType("", quantity, unit, form, 1, 1)


def lines(table, kind, truth):
    """The lines on a sheet. The page gets its own from the same Overlay."""
    axes = Figure().add_subplot()
    sheet.draw_question([axes], asked(table, truth, kinds().get(kind, kind)), truth, [[]])
    drawn = [*(line.get_xydata() for line in axes.lines), *axes.collections[-2].get_segments()]
    return [points.T for points in drawn]


@pytest.mark.parametrize(
    ("kind", "truth", "axis", "places"),
    [
        ("D2", [-0.1, 0.05], 1, [-0.1, 0.05]),
        ("B6", 0.03, 1, [0.03, -0.03]),
        (own("eV"), 0.1, 1, [0.1]),
        (own("1/Å"), 1.2, 0, [1.2]),
    ],
)
def test_positions_are_straight_lines(kind, truth, axis, places):
    found = [set(line[axis]) for line in lines(SPECTRUM, kind, truth)]
    assert found == [{place} for place in places]


@pytest.mark.parametrize("labels", [("E", "k"), ("E (eV)", "k (1/Å)")])
def test_a_trace_runs_along_the_axis_that_it_belongs_to(labels):
    square = Table(*labels, ENERGY, MOMENTUM[:41], SPECTRUM.values[:, :41])
    ((x, y),) = lines(square, own("1/Å", "per_row"), [1.2] * 41)
    assert (set(x), y.tolist()) == ({1.2}, ENERGY.tolist())
    ((x, y),) = lines(square, own("eV", "per_column"), [0.1] * 41)
    assert (x.tolist(), set(y)) == (MOMENTUM[:41].tolist(), {0.1})


def test_widths_and_slopes_are_laid_on_the_band():
    (left, _), (right, _) = lines(SPECTRUM, "C1", [0.03] * 41)
    assert left == pytest.approx(BAND - 0.03, abs=0.01)
    assert right - left == pytest.approx(0.06)
    ((k, energy),) = lines(SPECTRUM, "B1_vF", 1.0)
    assert k == pytest.approx(1.5 + energy, abs=0.01)


@pytest.mark.parametrize(
    ("kind", "truth"),
    [
        (own("K"), 0.1),
        (own("eV", quantity="gap"), 0.1),
        (own("counts", "per_row"), [1.5] * 41),
        (own("1/Å", "per_row", "width"), [1.5] * 41),
    ],
)
def test_what_only_happens_to_lie_on_an_axis_is_not_mistaken_for_a_position(kind, truth):
    assert lines(SPECTRUM, kind, truth) == []


def test_a_curve_shows_an_energy_as_an_upright_line():
    (_, counts), (x, _) = lines(CURVE, "A1", 0.1)
    assert (counts.tolist(), set(x)) == (CURVE.values.tolist(), {0.1})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["A1", "B1", "B1_vF", "C1", "E1"])
def test_a_wild_answer_neither_fails_nor_moves_the_axes(name):
    problem = asked(SPECTRUM, 1.5, kinds()[name])
    for answer in (0.0, float("nan"), [], [1e308, float("inf"), *[1e30] * 39]):
        sheet.draw_question([axes := Figure().add_subplot()], problem, 1.5, [[answer]])
        assert axes.get_xlim() + axes.get_ylim() == pytest.approx((0.995, 2.005, -0.205, 0.205))
        json.dumps(marks_of(Overlay.of(problem, SPECTRUM, 1.5), answer), allow_nan=False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0.0, np.nan])
def test_an_empty_spectrum_with_uneven_axes_is_drawn(value):
    table = Table("E", "k", np.array([0, 1.0, 5]), np.array([0, 3.0, 4]), np.full((3, 3), value))
    assert len(lines(table, "C1", [1.0, 1.0, 1.0])) == 2
    assert spectrum_of(table, 100)["image"].startswith("data:image/png")


@pytest.mark.filterwarnings("error")
def test_a_users_words_stay_text_on_a_sheet(tmp_path):
    kind = QuestionType("", NOT_MATH, NOT_MATH, "number", 1, 1)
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
