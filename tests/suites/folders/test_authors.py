"""The files here are built from a description of the authors' layout, not by their generator."""

import json
import re

import numpy as np
import pytest

from scipro_agent.datafiles.table import Table
from scipro_agent.errors import UsageError
from scipro_agent.suites.prompts import sandbox_prompt, text_prompt
from tests.support.folders import check_all, read_all, read_one, write_authors_prompt


def test_text_mode_sends_their_prompt_and_sandbox_mode_replaces_only_the_tables(tmp_path):
    prompt = write_authors_prompt(
        tmp_path / "Prompts_small", "B1_vF_r100_n20", [-1.5, 2, 3e-5], "0.5\n"
    )
    question = read_one(tmp_path)
    problem, label = question.problem, question.label
    assert text_prompt(problem).text == prompt
    assert text_prompt(problem).words == problem.statement == prompt.partition("\n")[0]
    assert sandbox_prompt(problem).text.startswith(problem.statement + "\n\nThe data are")
    assert "\t" not in sandbox_prompt(problem).text
    assert problem.datasets["D"].startswith("Energy (eV) / Momentum,-0.25,-0.175,-0.1\n2.5,")
    assert json.loads(problem.files()["examples.json"]) == {"A": -1.5, "B": 2, "C": 3e-5}
    assert (label.id, label.type, label.noise) == ("B1_vF_r100_n20", "B1_vF", 0.2)
    assert (question.truth.gamma, question.truth.first.authors_gamma) == (0.01, 0.18)


def test_windows_line_ends_are_sent_unchanged(tmp_path):
    prompt = write_authors_prompt(tmp_path, "A1_r75_n0", [1, 2, 3], "2.5").replace("\n", "\r\n")
    (tmp_path / "A1" / "A1_r75_n0_Q.txt").write_bytes(prompt.encode())
    assert text_prompt(read_one(tmp_path).problem).text == prompt


def test_arrays_with_nan_and_sets_on_a_map(tmp_path):
    write_authors_prompt(tmp_path, "B4_r3_n0", ["[nan,2.5,2.501]"] * 3, "[   nan 2.5\n 2.5e+00]")
    corner = "Momentum (y) / Momentum (x):"
    write_authors_prompt(tmp_path, "E2_r3_n5", ["[0.3,-0.1]"], "[ 0.2 -0.4]", corner)
    band, surface = read_all(tmp_path)
    np.testing.assert_array_equal(band.truth.answer, [np.nan, 2.5, 2.5])
    assert json.loads(band.problem.files()["examples.json"])["C"] == [None, 2.5, 2.501]
    assert surface.problem.examples == {"A": [0.3, -0.1]}
    assert surface.problem.datasets["B"].startswith("Momentum (y) / Momentum (x),")
    assert surface.truth.score([-0.4, 0.2]) == 1


def test_the_couplings_of_d1_share_one_answer_and_can_be_selected(tmp_path):
    for name in "D1_L05_r100_n0", "D1_L075_r100_n10", "D1_L5_r200_n10":
        write_authors_prompt(tmp_path, name, [1, 2, 3], "2.501")

    def types(**selected):
        return [question.label.type for question in read_all(tmp_path, **selected)]

    assert types() == ["D1_L0.5", "D1_L0.75", "D1_L5"]
    assert (
        types(resolution="100", noise=(0.1,)) == types(patterns=("D1_L0.75_n10",)) == ["D1_L0.75"]
    )
    with pytest.raises(UsageError, match="a number of columns: 100, 200"):
        types(resolution="small")


def test_a_missing_answer_is_not_taken_from_a_neighbour(tmp_path):
    write_authors_prompt(tmp_path, "B4_r3_n0", ["[1,2,3]"] * 3, "[1 2 3]")
    write_authors_prompt(tmp_path, "B4_bbE_r3_n0", [1, 2, 3], "2.5")
    (tmp_path / "B4" / "B4_bbE_S.txt").unlink()
    with pytest.raises(UsageError, match=r"B4_bbE_S\.txt: there is no such file"):
        read_all(tmp_path)


def test_a_fault_is_given_with_its_line_in_the_whole_file(tmp_path):
    lines = write_authors_prompt(tmp_path, "A1_r3_n0", [1], "[1 ... 2]").split("\n")
    lines[12] += "x"
    (tmp_path / "A1" / "A1_r3_n0_Q.txt").write_text("\n".join(lines))
    answer, table = check_all(tmp_path)["A1_r3_n0"].faults
    assert "A1_S.txt: '...' in an answer is not a number" in answer
    assert "_Q.txt, line 13: in Dataset B, cell 4" in table


OPEN_POINTS = {
    "no last line end": str.rstrip,
    "trailing tabs": lambda text: re.sub(r"(\d)\n", "\\1\t\n", text),
    "blank lines under a head": lambda text: re.sub(r"(Dataset .)\n", "\\1\n\n", text),
    "no blank line before a head": lambda text: text.replace("\n\n ", "\n "),
    "a head on the last line of a table": lambda text: text.replace("\n\n ", "\t "),
    "a head before its corner": lambda text: re.sub(r"(Dataset .)\n", "\\1: ", text),
    "a space after the corner": lambda text: text.replace("Momentum:\t", "Momentum: "),
    "spaces for tabs": lambda text: text.replace("\t", " "),
    "a name ends the statement": lambda text: text.replace(", with no words.", ""),
    "curly quotes": lambda text: re.sub('"(Dataset .)"', "“\\1”", text),
    "a count before the list": lambda text: text.replace("value is", "2 bands of Sr2RuO4 have"),
    "a later mention": lambda text: text.replace("Give", 'Follow "Dataset A". Give'),
    "numpy's reprs": lambda text: text.replace("[3,1]", "[np.float64(3.0), np.float64(1.)]"),
}


@pytest.mark.parametrize("point", OPEN_POINTS)
def test_what_the_description_leaves_open_makes_no_difference(point, tmp_path):
    prompt = write_authors_prompt(tmp_path, "D2_r3_n0", ["[3,1]", "[2,4]"], "[5.e+00 6.]")
    expected = read_one(tmp_path).problem.files()
    changed = OPEN_POINTS[point](prompt)
    assert changed != prompt
    (tmp_path / "D2" / "D2_r3_n0_Q.txt").write_bytes(changed.encode())
    problem = read_one(tmp_path).problem
    assert problem.files() == expected
    assert text_prompt(problem).text == changed


def test_an_example_never_takes_the_answer_of_the_next(tmp_path):
    write_authors_prompt(tmp_path, "A1_r3_n0", ["unknown", 2], "2.5")
    with pytest.raises(UsageError, match='no answer after "Dataset A"'):
        read_one(tmp_path)


def test_their_files_decide_the_form_of_an_answer_and_the_order_of_its_rows(tmp_path):
    write_authors_prompt(tmp_path, "C1_r3_n0", [0.1], "0.2")
    prompt = write_authors_prompt(tmp_path, "B1_r3_n0", ["[1,2,3,4]"], "[5 6 7 8]")
    (tmp_path / "B1" / "B1_r3_n0_Q.txt").write_text(prompt.replace("\n2.5", "\n-2.5"))
    band, width = read_all(tmp_path)
    assert (width.problem.quantity.form, width.truth.answer) == ("number", 0.2)
    assert band.truth.answer == [5, 6, 7, 8]
    assert Table.from_csv(band.problem.datasets["B"]).rows[[0, -1]].tolist() == [-2.5, -2.502]
