import numpy as np
import pandas as pd
import pytest
import xarray as xr

import scipro_agent
from scipro_agent import UsageError, make_question
from tests.support.folders import CLEAN, CURVE, TABLE, read_one, write_folder

NAMES = TABLE.row_label, TABLE.column_label
FRAME = pd.DataFrame(
    TABLE.values, pd.Index(TABLE.rows, name=NAMES[0]), pd.Index(TABLE.columns, name=NAMES[1])
)
ARRAY = xr.DataArray(TABLE.values.T, {"kx": TABLE.columns, "eV": TABLE.rows}, ["kx", "eV"])
POINTS = pd.DataFrame({"T (K)": [2, 4, 6], "R (Ohm)": [10.5, 1200, 13]})
OWN = {"quantity": "onset", "unit": "K", "gamma": 1, "form": "number", "answer": 4}


@pytest.mark.parametrize(
    "data",
    [FRAME, FRAME.T, FRAME.stack(), FRAME.stack().rename("I").reset_index(), xr.DataArray(FRAME)],
)
def test_a_table_in_any_form_is_the_question_of_its_folder(data, tmp_path):
    made = make_question(data, type="A1", answer=np.float64(32), id="edge")
    read = read_one(write_folder(tmp_path / "edge"))
    assert (made.problem, made.truth) == (read.problem, read.truth)


@pytest.mark.parametrize(
    "data",
    [POINTS, POINTS[::-1], POINTS.set_index("T (K)"), POINTS.set_index("T (K)")["R (Ohm)"]],
)
def test_a_curve_in_any_form(data):
    assert make_question(data, **OWN).problem.datasets == {"A": CURVE}


def test_a_scan_as_erlab_holds_it_is_sliced_and_cropped():
    scan = xr.concat([ARRAY * 0, ARRAY], pd.Index([0.0, 2.5], name="beta"))
    keys = {"select": {"beta": 2.5}, "crop": {"eV": slice(31.9, 32.1)}}
    question = make_question(scan, type="A1", answer=32, examples=[(scan, 31.95)], **keys)
    assert question.problem.datasets["B"] == CLEAN.replace(" / ".join(NAMES), "eV / kx")
    assert question.problem.examples == {"A": 31.95}


def test_a_question_of_a_path_is_saved_plotted_and_run(tmp_path):
    (tmp_path / "cut.csv").write_text(CLEAN, encoding="utf-8")
    question = make_question(tmp_path / "cut.csv", type="A1", answer=32, seed=4, noise=0.1)
    other = make_question(FRAME * 2, type="A1", answer=32)
    assert question.label.id != other.label.id
    assert question._repr_png_().startswith(b"\x89PNG")
    for _ in range(2):
        read = read_one(question.save(tmp_path / "saved"))
    assert (read.problem.key, read.truth) == (question.problem.key, question.truth)
    assert (read.label.seed, read.label.noise) == (4, 0.1)
    with pytest.raises(UsageError, match="holds other files"):
        question.save(tmp_path)
    options = {"out": tmp_path / "runs", "baselines": False, "quiet": True}
    run = scipro_agent.run(lambda folder, question_type: 32, [question, other], **options)
    assert run.results()["score"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        (ARRAY, {"type": "A1", "answer": 99}, "outside the axis"),
        (ARRAY, {"type": "A1", "answer": 32, "gama": 1}, "Did you mean gamma"),
        (ARRAY, {"type": "A1", "answer": None}, "answer"),
        (ARRAY, {"type": "A1", "answer": 32, "examples": [ARRAY]}, "pairs"),
        (ARRAY.drop_vars("kx"), OWN, 'no values for its axis "kx"'),
        (ARRAY.astype(complex), OWN, "no real numbers"),
        (pd.DataFrame(TABLE.values), OWN, "no values for its axes"),
        (POINTS["R (Ohm)"], OWN, "no values for its axes"),
        ("absent.csv", OWN, "absent.csv: there is no such file"),
        (3, OWN, "of the type int"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, keys, message):
    with pytest.raises(UsageError, match=message):
        make_question(data, **keys)
