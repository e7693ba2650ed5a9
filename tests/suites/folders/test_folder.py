import contextlib
import os
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scipro_agent.datafiles.table import Table
from scipro_agent.errors import UsageError
from scipro_agent.reports.overlay import Overlay
from scipro_agent.reports.sections import design_of
from scipro_agent.suites.catalog import kinds
from scipro_agent.suites.folders import suite
from tests.support.folders import (
    bordered,
    check_all,
    descending,
    in_mev,
    mirrored,
    read_all,
    read_one,
    spectrum,
    transposed,
    write_folder,
)

TABLE = spectrum()
AROUND_ZERO = replace(TABLE, rows=(TABLE.rows - 32).round(4))
IN_NM = replace(TABLE, column_label="Momentum (nm^-1)", columns=(TABLE.columns * 10).round(3))
ANGLES = replace(TABLE, column_label="Angle (deg)")
ENERGIES = np.linspace(31.91, 31.99, 9).round(3).tolist()
SPEC = 'type = "A1"\nnoise = 0.2\n[test]\nfile = "data.csv"\nanswer = 32.0\n'


def own(form, unit="K"):
    return f'quantity = "onset"\nunit = "{unit}"\ngamma = 0.5\nform = "{form}"'


def truth(folder, settings, answer, table):
    return read_one(write_folder(folder, settings, answer, table.to_csv())).truth


def test_a_type_supplies_wording_and_width_but_no_claim_about_the_fermi_level(tmp_path):
    question = read_one(write_folder(tmp_path / "cut", 'type = "b1_vf"\nsource = "us"', -2))
    kind, label = kinds()["B1_vF"], question.label
    assert kind.conventions in question.problem.statement
    assert kind.fermi_level not in question.problem.statement
    assert (question.truth.gamma, question.truth.first.authors_gamma) == (0.04, 0.72)
    assert (label.id, label.type, label.tier, label.source) == ("cut", "B1_vF", 3, "us")
    assert label.suite == str(tmp_path.resolve() / "cut")


def test_ones_own_quantity_keeps_ones_own_axes(tmp_path):
    table = transposed(in_mev(TABLE))
    question = read_one(write_folder(tmp_path, own("set"), [3, 1], table.to_csv()))
    assert question.problem.datasets == {"A": table.to_csv()}
    assert (question.problem.type, question.truth.answer) == ("", [1, 3])
    assert question.truth.score([3.5, 1]) == question.truth.score([3.5, 1], "authors") == 0.75


@pytest.mark.parametrize(
    ("unit", "answer", "drawn_as"),
    [("K", 5, "row_positions"), ("cm⁻¹", 150, "column_positions"), ("V", 5, "none")],
)
def test_ones_own_number_is_plotted_on_the_axis_that_has_its_unit(unit, answer, drawn_as, tmp_path):
    data = "T (K) / Shift (1/cm),100,200\n4,1,2\n9,3,4\n"
    problem = read_one(write_folder(tmp_path, own("number", unit), answer, data)).problem
    assert Overlay.of(problem, Table.from_csv(data), answer).drawn_as == drawn_as


def test_each_answer_follows_its_own_table(tmp_path):
    example = f'[[examples]]\nfile = "other.csv"\nanswer = {list(range(12))}'
    write_folder(tmp_path, f"{own('per_row')}\n{example}", list(range(12)))
    (tmp_path / "other.csv").write_text(descending(TABLE).to_csv())
    question = read_one(tmp_path)
    assert question.problem.examples == {"A": list(range(12))[::-1]}
    assert question.truth.answer == list(range(12))


@pytest.mark.parametrize(
    ("settings", "answer", "table", "expected"),
    [
        ('type = "B4"', ENERGIES[::-1], mirrored(TABLE), ENERGIES),
        ('type = "B4"', [0, *ENERGIES, 0], bordered(TABLE), ENERGIES),
        ('type = "B4"', [e * 1000 for e in ENERGIES], transposed(in_mev(TABLE)), ENERGIES),
        ('type = "A1"', 32.0, in_mev(TABLE), 32.0),
        ('type = "A1"', 32012.5, in_mev(TABLE), 32.0125),
        ('type = "A1"\nunit = "meV"', 32012.5, TABLE, 32.0125),
        ('type = "B5"\nunit = "meV"', -0.05, in_mev(AROUND_ZERO), -0.00005),
        ('type = "B6"', 30, in_mev(AROUND_ZERO), 0.03),
        ('type = "B6"', 0.03, in_mev(AROUND_ZERO), 0.03),
        ('type = "B1_vF"', -900, in_mev(TABLE), -0.9),
        ('type = "B1_vF"\nunit = "eV nm"', 0.09, IN_NM, 0.9),
        ('type = "B1"', [2.5] * 12, IN_NM, [0.25] * 12),
        ('type = "B1"\nunit = "deg"\ngamma = 0.1', [0.2] * 12, ANGLES, [0.2] * 12),
    ],
)
def test_an_answer_follows_a_flip_a_crop_or_a_conversion(
    settings, answer, table, expected, tmp_path
):
    assert truth(tmp_path, settings, answer, table).answer == expected


@pytest.mark.parametrize("answer", [32.01, 32010])
def test_a_type_takes_a_curve_in_mev(answer, tmp_path):
    folder = write_folder(tmp_path, answer=answer, data="E (meV),Counts\n32100,1\n31900,9\n")
    question = read_one(folder)
    assert question.problem.datasets == {"A": "E (eV),Counts\n31.9,9\n32.1,1\n"}
    assert question.truth.answer == 32.01


def test_gamma_is_in_the_unit_of_the_answer(tmp_path):
    assert truth(tmp_path, 'type = "A1"\nunit = "meV"\ngamma = 5', 32000, TABLE).gamma == 0.005


@pytest.mark.parametrize(
    ("settings", "answer", "table", "message"),
    [
        ('type = "B5"', -0.05, in_mev(AROUND_ZERO), "could be in the file's units or in eV"),
        ('type = "A1"\ngamma = 3', 32000, in_mev(TABLE), "could be in the file's units"),
        ('type = "B1"', [0.2] * 12, ANGLES, r"'Angle \(deg\)' does not convert"),
        ('type = "A1"', 32, replace(TABLE, row_label="Energy (Ry)"), "does not convert"),
        ('type = "A1"', 32, replace(in_mev(TABLE), row_label="Energy"), "only if .* in meV"),
        ('type = "A1"', 32, replace(transposed(TABLE), row_label="y", column_label="x"), "swapped"),
        ('type = "A1"', 32, replace(TABLE, row_label="k", column_label="E (eV)"), "swapped"),
        ('type = "A1"', 32, replace(TABLE, row_label="ky"), "no energy axis"),
        ('type = "B1"', [0.2] * 9, TABLE, "12 rows of data, but its answer .* has 9 numbers"),
        ('type = "D2"', [32, 32, 32], TABLE, "3 numbers, where D2 takes 2"),
        ('type = "A1"', "nan", TABLE, "could never be scored"),
        ('type = "B1_vF"', 0, TABLE, "relative to the answer"),
        ('type = "A1"\nunit = "K"', 32, TABLE, "Give gamma in your unit"),
        ('type = "A1"\nform = "set"', 32, TABLE, 'the form of A1 is "number"'),
        ('type = "B1vF"', 1, TABLE, "Did you mean B1_vF"),
        ('type = "A1"\ngama = 1', 32, TABLE, "line 2: there is no key 'gama'. Did you mean gamma"),
        ('type = "A1"\ngamma = 0', 32, TABLE, "line 2: gamma must be a number above 0"),
        ('type = "A1"', "32\ngamma = 1", TABLE, "line 5: gamma belongs at the top"),
        ('type = "A1"', "32,01", TABLE, "line 4: it is not valid TOML"),
        ('type = "A1"', "true", TABLE, "line 4: answer must be a number"),
        ('type = "A1"', "inf", TABLE, "line 4: answer must be a number"),
        ('quantity = "onset"\nunit = "K"', 1, TABLE, "it lacks gamma, form"),
    ],
)
def test_what_could_be_misread_is_refused(settings, answer, table, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        truth(tmp_path, settings, answer, table)


@pytest.mark.parametrize(
    "spec",
    [
        SPEC.replace("\n", "\r\n").encode("utf-8-sig"),
        SPEC.replace("\n", "\r").encode("utf-16"),
        SPEC.replace('"A1"', "“A1”").replace(" =", "\u00a0=").encode(),
        SPEC.replace("type", "Type").replace("[test]", "[[Test]]").encode(),
        SPEC.replace("32.0", '"32.0"').replace("0.2", '"0.2"').encode(),
        SPEC.replace("32.0", "[32]").encode(),
        SPEC.replace("32.0", "32.").replace("0.2", ".2").encode(),
        SPEC.replace("data.csv", r".\new\..\Data.CSV").encode(),
        f"```toml\n{SPEC}```".encode(),
    ],
)
def test_question_toml_as_people_type_it(spec, tmp_path):
    clean = read_one(write_folder(tmp_path, 'type = "A1"\nnoise = 0.2'))
    (tmp_path / "new").mkdir()
    (tmp_path / "question.toml").unlink()
    (tmp_path / "Question.toml.txt").write_bytes(spec)
    assert read_one(tmp_path) == clean


def test_an_array_pasted_from_matlab_or_numpy_leaves_the_text_alone(tmp_path):
    settings = 'quantity = "NaN at .5 # 1."\nunit = ""\ngamma = 1\nform = "per_row"'
    question = read_one(write_folder(tmp_path, settings, "[NaN, 1.e-1]", "x,y\n1,2\n2,3\n"))
    np.testing.assert_array_equal(question.truth.answer, [np.nan, 0.1])
    assert "NaN at .5 # 1." in question.problem.statement


VALUES = ["1", "-1", "nan", "true", '""', '"A1"', '"D2"', '"set"', '"meV"', "[]", "[1, 2]", "{}"]
VALUES += ['"data.csv"', '"\\u0000"', f'"{"x" * 300}/y"', "9" * 400, "2024-05-01", "[[1]]", '"."']
KEYS = "type quantity unit gamma form noise axes statement verbatim examples file answer test"


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(st.integers(0, 5), st.sampled_from(KEYS.split()), st.sampled_from(VALUES)),
        max_size=3,
    )
)
def test_any_question_toml_gives_a_question_or_a_message(tmp_path_factory, edits):
    lines = SPEC.splitlines()
    for place, key, value in edits:
        lines = [line for line in lines if not line.startswith(key)]
        lines.insert(len(lines) if key in ("file", "answer") else place % 2, f"{key} = {value}")
    folder = write_folder(tmp_path_factory.getbasetemp() / "typed")
    (folder / "question.toml").write_text("\n".join(lines))
    with contextlib.suppress(UsageError):
        scored = read_one(folder).truth
        assert scored.score(scored.answer) == 1


@pytest.mark.parametrize("route", ["parent", "absolute", "link", "linked folder", "linked toml"])
def test_nothing_outside_the_suite_is_read(route, tmp_path):
    private, folder = write_folder(tmp_path / "private"), write_folder(tmp_path / "suite" / "q")
    names = {"parent": "../../private/data.csv", "absolute": private / "data.csv"}
    if route in names:
        (folder / "question.toml").write_text(SPEC.replace("data.csv", str(names[route])))
    elif route == "linked folder":
        (tmp_path / "suite" / "r").symlink_to(private)
    else:
        name = "data.csv" if route == "link" else "question.toml"
        (folder / name).unlink()
        (folder / name).symlink_to(private / name)
    with pytest.raises(UsageError, match="outside the suite's folder"):
        read_all(tmp_path / "suite")


def test_questions_can_share_a_file_inside_the_suite(tmp_path):
    (write_folder(tmp_path / "tables") / "question.toml").unlink()
    (tmp_path / "q").mkdir()
    (tmp_path / "q" / "question.toml").write_text(SPEC.replace("data.csv", "../tables/data.csv"))
    assert read_one(tmp_path).problem.datasets == {"A": TABLE.to_csv()}


def test_a_pipe_is_not_waited_for(tmp_path):
    (write_folder(tmp_path) / "data.csv").unlink()
    os.mkfifo(tmp_path / "data.csv")
    with pytest.raises(UsageError, match="not a file"):
        read_one(tmp_path)


def test_only_the_selected_questions_are_read(tmp_path):
    write_folder(tmp_path / "quiet", 'type = "A1"\nnoise = 0')
    write_folder(tmp_path / "loud", 'type = "A1"\nnoise = 0.4', data="broken")
    write_folder(tmp_path / "cone", 'type = "B5"')
    assert [q.label.id for q in read_all(tmp_path, noise=(0,))] == ["quiet"]
    assert [q.label.id for q in read_all(tmp_path, patterns=("B*", "q*"))] == ["cone", "quiet"]


def test_a_folder_that_might_have_been_selected_is_never_skipped_in_silence(tmp_path):
    write_folder(tmp_path / "good")
    write_folder(tmp_path / "typo", "type = A1")
    (write_folder(tmp_path / "unfinished") / "question.toml").unlink()
    assert len(read_all(tmp_path, patterns=("good",))) == 1
    with pytest.raises(UsageError, match="not valid TOML"):
        read_all(tmp_path, patterns=("A1",))
    with pytest.raises(UsageError, match=r"data but no question\.toml"):
        read_all(tmp_path, patterns=("good", "unfinished"))


@pytest.mark.parametrize(
    ("selected", "message"),
    [
        ({"seeds": (0,)}, "--seed draws a built-in suite"),
        ({"resolution": "small"}, "--resolution draws"),
        ({"intensity": 10}, "--intensity draws"),
        ({"patterns": ("B1",)}, r"No question .* \(edge\)"),
        ({"patterns": ("edge", "egde2")}, "No question .* matches 'egde2'"),
    ],
)
def test_a_selection_that_cannot_apply_is_refused(selected, message, tmp_path):
    write_folder(tmp_path / "edge")
    with pytest.raises(UsageError, match=message):
        read_all(tmp_path, **selected)


def test_no_suite_and_too_large_a_suite_are_refused(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="is not a folder"):
        read_all(tmp_path / "absent")
    with pytest.raises(UsageError, match="holds no questions"):
        read_all(tmp_path)
    monkeypatch.setattr(suite, "MAX_QUESTIONS", 2)
    for name in "abc":
        write_folder(tmp_path / name)
    with pytest.raises(UsageError, match="past the limit of 2 questions"):
        read_all(tmp_path)


def test_a_check_finds_every_fault_in_one_pass(tmp_path):
    examples = '[[examples]]\nfile = "absent.csv"\nanswer = 1\n[[examples]]\nfile = "data.csv"'
    write_folder(tmp_path / "bad", f'type = "Z9"\nnoise = -1\n{examples}', data="x,y\n1,2\n2,b\n")
    write_folder(tmp_path / "good")
    found = check_all(tmp_path)
    causes = ["noise must be", "example 2 needs its answer", "no type", "no such file", "line 3"]
    assert all(cause in fault for cause, fault in zip(causes, found["bad"].faults, strict=True))
    assert found["good"].faults == found["good"].warnings == []


def test_answers_off_their_axis_and_examples_worth_copying_are_refused(tmp_path):
    copy = '[[examples]]\nfile = "data.csv"\nanswer = 32.001'
    write_folder(tmp_path / "off", answer=99)
    write_folder(tmp_path / "transposed", answer=0.1)
    write_folder(tmp_path / "own", own("number"), 90, "T (K),R\n1,5\n2,6\n")
    write_folder(tmp_path / "copy", f'type = "A1"\n{copy}')
    write_folder(tmp_path / "other name", f'type = "A1"\naccept = ["outside_axis"]\n{copy}')
    write_folder(tmp_path / "accepted", f'type = "A1"\naccept = ["giveaway"]\n{copy}')
    faults = {name: "".join(found.faults) for name, found in check_all(tmp_path).items()}
    assert "named the axes the other way round" in faults["transposed"]
    assert 'lies outside the axis "Energy (eV)", from 31.9 to 32.0375' in faults["off"]
    assert 'lies outside the axis "T (K)", from 1 to 2' in faults["own"]
    assert "copying the answer of example A would score 0.90" in faults["copy"]
    assert 'accept = ["giveaway"]' in faults["other name"]
    assert faults["accepted"] == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a." * 2000 + "a = 1", "dotted parts"),
        ("a." * 40_000 + "a = 1", "dotted parts"),
        ("a．" * 40_000 + "a = 1", "dotted parts"),
        ("".join(f"key{n} = 1\n" for n in range(8000)), "8,001 keys"),
        ('source = "' + '\\"' * 20_000, "not valid TOML"),
        ("source = " + "1" * 100_000 + "x", "not valid TOML"),
    ],
    ids=["dots", "more dots", "wide dots", "keys", "unclosed string", "digits"],
)
def test_an_absurd_question_toml_is_refused_at_once(text, message, tmp_path):
    write_folder(tmp_path, text)
    start = time.process_time()
    with pytest.raises(UsageError, match=message):
        read_one(tmp_path)
    assert time.process_time() - start < 1


def test_a_type_and_a_seed_of_ones_own_select_questions_and_cluster_them(tmp_path):
    for seed, noise in (1, 0.1), (1, 0.2), (2, 0.1):
        keys = f'{own("number")}\ntype = "onset"\nseed = {seed}\nnoise = {noise}'
        write_folder(tmp_path / f"s{seed}n{noise}", keys, data=transposed(TABLE).to_csv())
    first, *_ = questions = read_all(tmp_path, patterns=("onset",))
    assert (first.problem.type, first.label.type, first.label.seed) == ("onset", "onset", 1)
    assert first.problem.datasets == {"A": transposed(TABLE).to_csv()}
    assert design_of([question.label for question in questions]).clusters.tolist() == [0, 0, 1]
    untyped = [replace(question.label, type="") for question in questions]
    assert len(set(design_of(untyped).clusters.tolist())) == 2
    assert [question.label.id for question in read_all(tmp_path, seeds=(2,))] == ["s2n0.1"]
    with pytest.raises(UsageError, match="states the seed 3"):
        read_all(tmp_path, seeds=(2, 3))


@pytest.mark.parametrize("name", ["atoms", "../up"])
def test_a_type_of_ones_own_needs_a_plain_and_unused_name(name, tmp_path):
    with pytest.raises(UsageError, match="cannot be called"):
        read_one(write_folder(tmp_path, f'{own("number")}\ntype = "{name}"'))


def test_whoever_reads_a_suite_hears_of_its_first_warnings(tmp_path, caplog):
    for number in range(7):
        write_folder(tmp_path / f"q{number}", 'type = "A1"\naccept = "outside_axis"', 99)
    assert len(read_all(tmp_path)) == 7
    *first, last = caplog.messages
    assert len(first) == 5
    assert first[0].startswith("Warning: q0: data.csv: the answer lies outside")
    assert last.endswith("lists all 7 warnings.")


@pytest.mark.parametrize("name", ["cut.csv", "cooldown.DAT", "wave.itx"])
def test_data_without_a_question_toml_are_a_fault_unless_set_aside(name, tmp_path):
    write_folder(tmp_path / "asked")
    (tmp_path / "forgotten").mkdir()
    (tmp_path / "forgotten" / name).touch()
    with pytest.raises(UsageError, match="forgotten: it holds data but no question"):
        read_all(tmp_path)
    (tmp_path / "forgotten").rename(tmp_path / "_forgotten")
    assert len(read_all(tmp_path)) == 1
