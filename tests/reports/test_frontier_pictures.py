import io
from functools import cache

import numpy as np
import pytest
from matplotlib import image

from scipro_agent.reports.frontier import picture
from scipro_agent.reports.sheet import answer_picture
from tests.support.cli import cli
from tests.support.frontier import TYPES, question


@cache
def drawn(name):
    return picture(question(name, 1).problem)


@pytest.mark.parametrize("name", TYPES)
def test_the_truth_lies_on_an_image_of_the_data(name):
    table, trace = drawn(name)
    assert table.values.shape == (table.rows.size, table.columns.size)
    assert (np.diff(table.rows) > 0).all() and (np.diff(table.columns) > 0).all()
    x, y = np.hstack(trace(question(name, 1).truth.answer))
    is_across = (table.columns[0] <= x) & (x <= table.columns[-1])
    assert np.mean(is_across & (table.rows[0] <= y) & (y <= table.rows[-1])) > 0.8


@pytest.mark.parametrize("name", ["bands", "pockets"])
def test_the_lines_follow_the_ridges(name):
    table, trace = drawn(name)
    x, y = np.hstack(trace(question(name, 1).truth.answer))
    rows, columns = (
        np.abs(axis[:, None] - at).argmin(axis=0)
        for axis, at in ((table.rows, y), (table.columns, x))
    )
    assert np.median(table.values[rows, columns]) > 1.5 * np.median(table.values)


@pytest.mark.parametrize("name", TYPES)
def test_a_malformed_answer_has_no_lines(name):
    asked, (_, trace) = question(name, 1).problem.quantity, drawn(name)
    shape = np.shape(question(name, 1).truth.first.value)
    misshapen = [None, [], 1.0, "text", [[1.0], [1.0, 2.0]], [[[0.1] * 3]], [[0.1] * 5], [10**400]]
    for value in [*misshapen, *(np.full(shape, bad).tolist() for bad in (np.nan, np.inf, 1e300))]:
        assert trace({asked.name: value}) == trace(value) == []
    assert trace({"other": [[0.1] * 3]}) == []


def test_the_sound_parts_of_an_answer_are_drawn_up_to_a_limit():
    _, trace = drawn("pockets")
    assert len(trace({"pockets": [[0, 0, 0.1], [0, np.nan, 0.1]]})) == 1
    assert len(trace({"pockets": [[0, 0, 0.1]] * 5000})) == 2000


def test_an_answer_is_drawn_over_the_data():
    one = question("pockets", 1)
    plain, answered = (
        image.imread(io.BytesIO(answer_picture(one.problem, one.truth.answer, answer)))
        for answer in ({"pockets": []}, {"pockets": [[0, 0, 0.2]]})
    )
    assert 200 < (plain != answered).any(axis=2).sum() < 5000


def test_list_gives_each_rungs_size():
    output = cli("questions", "list", "--suite", "frontier", "--rung", "1,8").stdout
    (row,) = (line for line in output.splitlines() if "atoms_r1" in line)
    assert row.split()[-2:] == ["100", "atoms"]
    assert "12 questions." in output


def test_plot_gives_a_panel_for_each_type(tmp_path):
    cli("questions", "plot", "--suite", "frontier", "--rung", "1", cwd=tmp_path)
    sheet = image.imread(tmp_path / "spectra.png")
    panels = sheet.reshape(2, 240, 5, 280, -1).std(axis=(1, 3, 4))
    assert (panels > 0).sum() == 6
