"""`axes` in question.toml: picking columns and naming them."""

import pytest

from scipro_agent.datafiles.delimited.picking import named_columns
from scipro_agent.datafiles.files import decode
from scipro_agent.errors import UsageError
from tests.support.folders import (
    CLEAN,
    CURVE,
    NAMELESS,
    OWN,
    SAME_ORDER,
    TABLE,
    check_all,
    clean_form,
    parse_table,
    write_folder,
)


@pytest.mark.parametrize("axes", [["Energy (eV)", "Momentum (1/Å)"], ["Energy", "Momentum"]])
def test_axes_that_repeat_the_names_of_a_file_change_nothing(axes):
    for form in sorted(SAME_ORDER.keys() - {"three columns, momentum first", "scienta"}):
        data = SAME_ORDER[form](TABLE)
        text = data if isinstance(data, str) else decode(data)
        expected = parse_table(text)
        table = parse_table(named_columns(text, axes))
        assert table.to_csv() == expected.to_csv(), form


@pytest.mark.parametrize("form", NAMELESS)
def test_a_file_without_names_keeps_its_numbers_and_can_be_named(form, tmp_path):
    data = NAMELESS[form](TABLE)
    assert clean_form(tmp_path, data) == CLEAN.replace("Energy (eV) / Momentum (1/Å)", "y / x")
    assert clean_form(tmp_path, data, OWN + '\naxes = ["Energy (eV)", "Momentum (1/Å)"]') == CLEAN


def test_two_columns_are_picked_from_many(tmp_path):
    data = "Note,R (Ohm),Error,T (K)\nstart,10.5,1,2\n,1200,1,4\nend,13,2,6\n"
    assert clean_form(tmp_path, data, OWN + '\naxes = ["T (K)", "R (Ohm)"]') == CURVE


@pytest.mark.parametrize(
    ("data", "axes"),
    [
        ("R\tX\tT\nOhm\tm\tK\n10.5\t1\t2\n1200\t1\t4\n13\t1\t6\n", ["T", "R"]),
        ("R,t,T\n10.5,1,2\n1200,2,4\n13,3,6\n", ["T (K)", "R (Ohm)"]),
        ("t,T (K),R (Ohm)\n0,2,10.5\n# 1,3,99\n2,4,1200\n3,6,13\n", ["T (K)", "R"]),
        ('X,T (K),R (Ohm)\n1,2,"10,5"\n1,4,1200\n1,6,13\n', ["T", "R"]),
    ],
)
def test_picked_columns_keep_their_units_and_lose_their_comments(data, axes, tmp_path):
    assert clean_form(tmp_path, data, f"{OWN}\naxes = {axes}") == CURVE


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("T,X,R\n1,3,5\n2,3,5,6\n3,3,7\n", "line 3: it has 4 cells under 3 headings"),
        ("T,X,R\n1,3,5\n2,6\n3,3,7\n", "line 3: it has 2 cells under 3 headings"),
        ("T R X\n1 5 3\n2 3\n3 7 3\n", "line 3: it has 2 cells under 3 headings"),
        ('"T" "R" "X"\n"1" 10 5 3\n"2" 20 6 1\n', "line 2: no column axis"),
        ("T;X;R\n1;3;2.153\n2;3;1.870\n", "line 2: the mark in '2.153' could be"),
        ("t,Temp,R,X\n1,3,5,1\n2,4,6,1\n", "line 2: no column axis"),
        ("R,1,2,3,4\nT,5,6,7,8\n", 'its axis is "R", which axes must list first'),
    ],
)
def test_picking_columns_spares_a_file_no_check(data, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        clean_form(tmp_path, data, OWN + '\naxes = ["T", "R"]')


def test_axes_orders_a_list_of_pixels_but_never_turns_a_table(tmp_path):
    settings = OWN + '\naxes = ["E (eV)", "k"]'
    pixels = "k,E,I\n" + "".join(f"{k},{e},{e * k}\n" for e in (1, 2) for k in (3, 4))
    assert clean_form(tmp_path, pixels, settings) == "E (eV) / k,3,4\n1,3,4\n2,6,8\n"
    table = "k / E,1,2\n3,3,6\n4,4,8\n"
    assert clean_form(tmp_path, table, settings) == table.replace("E", "E (eV)")


@pytest.mark.parametrize(
    ("data", "axes", "cause", "name"),
    [
        (CLEAN, ["E (meV)", "k"], 'renames "Energy (eV)" to "E (meV)"', "renamed_axis"),
        (CLEAN, ["Angle", "k"], 'renames "Energy (eV)" to "Angle"', "renamed_axis"),
        ("E (meV),I\n1,5\n2,6\n", ["Energy", "I"], 'renames "E (meV)"', "renamed_axis"),
        ("T,R\n1,5\n2,6\n3,7\nO4,8\n", ["T", "R"], "line 5, 'O4,8', looks like", "dropped_line"),
        ("1,1\n2,2\n9,3\n8,4\n7,5\n6,6\n", ["T", "R"], "second column looks", "swapped_columns"),
    ],
)
def test_a_reading_that_may_be_wrong_is_refused_until_accepted(data, axes, cause, name, tmp_path):
    write_folder(tmp_path / "refused", f"{OWN}\naxes = {axes}", data=data)
    write_folder(tmp_path / "accepted", f'{OWN}\naxes = {axes}\naccept = "{name}"', data=data)
    found = check_all(tmp_path)
    (fault,) = found["refused"].faults
    assert cause in fault
    assert f'accept = ["{name}"]' in fault
    assert found["accepted"].faults == []
    assert cause in found["accepted"].warnings[-1]


def test_a_first_point_that_could_be_a_header_is_warned_of(tmp_path):
    write_folder(tmp_path / "q", f"{OWN}\naxes = ['T', 'R']", data="0,1\n1,5\n2,6\n3,7\n")
    assert "line 1 was taken for data" in check_all(tmp_path)["q"].warnings[0]


def test_a_wide_table_is_refused_with_its_headings(tmp_path):
    data = "Time,Field,Moment,Gain\n" + "".join(f"{n}.5,{n},{n * n},inf\n" for n in range(5))
    with pytest.raises(UsageError, match=r'axes can pick are "Time", "Field", "Moment"'):
        clean_form(tmp_path, data)
    picked = clean_form(tmp_path, data, OWN + '\naxes = ["Field", "Moment"]')
    assert picked == "Field,Moment\n0,0\n1,1\n2,4\n3,9\n4,16\n"


def test_pixels_are_picked_from_many_columns(tmp_path):
    data = "Run,I,k,T,E\n" + "".join(f"a,{e * k},{k},20,{e}\n" for e in (1, 2) for k in (3, 4))
    expected = "E / k,3,4\n1,3,4\n2,6,8\n"
    assert clean_form(tmp_path, data, OWN + '\naxes = ["E", "k", "I"]') == expected
    with pytest.raises(UsageError, match="no line of it holds the three names"):
        clean_form(tmp_path, data, OWN + '\naxes = ["E", "k", "Counts"]')
