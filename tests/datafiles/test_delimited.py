import numpy as np
import pytest

from scipro_agent.datafiles import delimited, files
from scipro_agent.datafiles.table import Table
from scipro_agent.errors import UsageError
from tests.support.folders import (
    CLEAN,
    CURVE,
    DESCENDING,
    OWN,
    SAME_ORDER,
    TABLE,
    clean_form,
    read_one,
    write_folder,
)

TRACE = np.linspace(-0.1, 0.2, len(TABLE.rows)).round(4).tolist()


@pytest.mark.parametrize("form", SAME_ORDER | DESCENDING)
def test_an_ordinary_file_is_the_same_question_as_the_clean_one(form, tmp_path):
    clean = read_one(write_folder(tmp_path, 'type = "B1"', TRACE))
    answer = TRACE[::-1] if form in DESCENDING else TRACE
    data = (SAME_ORDER | DESCENDING)[form](TABLE)
    assert read_one(write_folder(tmp_path, 'type = "B1"', answer, data)) == clean


@pytest.mark.parametrize(
    "data",
    [
        "T (K);R (Ohm)\n6;13\n4;1.200\n2;10,5\n",
        "T\tR\nK\tOhm\nrun 1\tsample b\n2\t10.5\n4\t1200\n6\t13\n8\t--\n",
        "# T (K) R (Ohm)\n2.0e0 1.05e1\n4.0e0 1.2e3\n6.0e0 1.3e1\n",
        "Sample,Nb\nField,0\n\nT (K),R (Ohm)\n2,10.5\n4,1200\n6,13\n3 rows\n",
        "T (K),R (Ohm),Std. dev.,Comment\n2,10.5,0.1,cold\n4,1200,0.1\n6,13,0.2,\n",
        "#T (K)\t\t#R (Ohm)\n6\t13\n4\t1200\n2\t10.5\n",
        "Power,2\nSample,Nb\nT (K),R (Ohm)\n2,10.5\n4,1200\n6,13\n",
        "T (K),2,4,6,8\nR (Ohm),10.5,1200,13,\n",
        '"","T (K)","R (Ohm)"\n"1",2,10.5\n"2",4,1200\n"3",6,13\n',
        "IGOR\rWAVES/D\t'T (K)'\t'R (Ohm)'\rBEGIN\r\t2\t10.5\r\t4\t1200\r\t6\t13\rEND\r",
        "IGOR\nWAVES 'R (Ohm)'\nBEGIN\n10.5\n1200\n13\nEND\nX SetScale/I x 2,6,\"T (K)\", w\n",
    ],
)
def test_curves(data, tmp_path):
    assert clean_form(tmp_path, data) == CURVE


@pytest.mark.parametrize(
    ("data", "points"),
    [
        ("0,1\n20,5\n21,6\n22,7\n", "20,5\n21,6\n22,7\n"),
        ("0,1\n1,5\n2,6\n3,7\n", "0,1\n1,5\n2,6\n3,7\n"),
        ("0,1\n2,5\n3,6\n4,7\n", "2,5\n3,6\n4,7\n"),
        ("0,1\n0.0,5\n0.5,6\n1.0,7\n", "0,5\n0.5,6\n1,7\n"),
        ("NPOINTS,3\nLASTX,3\nXYDATA\n1,5\n2,6\n3,7\n", "1,5\n2,6\n3,7\n"),
        ("# savetxt\n1 2 3 4\n5 6 7 8\n", "1,5\n2,6\n3,7\n4,8\n"),
    ],
)
def test_curves_without_names(data, points, tmp_path):
    assert clean_form(tmp_path, data) == "x,y\n" + points


@pytest.mark.parametrize(
    ("head", "encoding", "names"),
    [
        ("T (°C),R (Ω)", "utf-8", "T (°C),R (Ω)"),
        ("Länge (µm),T (°C)", "cp1252", "Länge (µm),T (°C)"),
        ("Shift\tI\ncm\\+(-1)\ta.u.", "ascii", "Shift (cm^-1),I (a.u.)"),
        ("Gate Conductance", "ascii", "Gate,Conductance"),
        ("温度,抵抗\n", "utf-8", "温度,抵抗"),
        ("Sample,Nb\nShift,Counts", "ascii", "Shift,Counts"),
    ],
)
def test_the_names_of_a_curve(head, encoding, names, tmp_path):
    data = f"{head}\n1,5\n2,6\n".encode(encoding)
    assert clean_form(tmp_path, data) == f"{names}\n1,5\n2,6\n"


def test_the_encoding_key_reads_what_cannot_be_detected(tmp_path):
    data = "T (°C),R (Ω)\n1,5\n2,6\n"
    assert clean_form(tmp_path, data.encode("mac-roman"), OWN + '\nencoding = "mac-roman"') == data
    with pytest.raises(UsageError, match="encoding must be the name of an encoding"):
        clean_form(tmp_path, data, OWN + '\nencoding = "zip"')


@pytest.mark.parametrize(
    "title", ["Gold reference\n\n", "# Cycle: 0, Curve: 0\n", "Raman signal\n"]
)
def test_a_title_names_no_axis(title, tmp_path):
    assert clean_form(tmp_path, title + "1\t5\n2\t6\n") == "x,y\n1,5\n2,6\n"


@pytest.mark.parametrize("offset", [0, 0.5])
def test_the_sweeps_of_a_loop_are_never_sorted_into_one(offset, tmp_path):
    points = [(x, x * x) for x in range(6)] + [(x + offset, -x) for x in range(4, -1, -1)]
    data = "H,M\n" + "".join(f"{x},{y}\n" for x, y in points)
    with pytest.raises(UsageError, match=r'line 7: it holds 2 sweeps.*"rising", "falling"'):
        clean_form(tmp_path, data)
    rising = "H,M\n0,0\n1,1\n2,4\n3,9\n4,16\n5,25\n"
    assert clean_form(tmp_path, data, OWN + '\nselect = "rising"') == rising
    assert clean_form(tmp_path, data, OWN + "\nselect = 1") == rising
    assert clean_form(tmp_path, data, OWN + '\naccept = "sweeps"').count("\n") == 12


def test_a_lone_name_of_an_angle_puts_the_energy_along_the_columns(tmp_path):
    data = "alpha,31.9,32.1\n-1,1,2\n1,3,4\n"
    assert (
        clean_form(tmp_path, data, 'type = "A1"')
        == "Energy (eV) / alpha,-1,1\n31.9,1,3\n32.1,2,4\n"
    )


def test_a_built_in_type_asks_which_axis_is_the_energy(tmp_path):
    with pytest.raises(UsageError, match=r"which axis is the energy.* axes = "):
        clean_form(tmp_path, ",31.9,32.1\n31.8,1,2\n32.2,3,4\n", 'type = "A1"')


def test_curves_side_by_side_make_a_table(tmp_path):
    data = "Shift (1/cm),300K,4K\n100,1,2\n200,3,4\n"
    assert clean_form(tmp_path, data) == "Shift (1/cm) / x (K),4,300\n100,2,1\n200,4,3\n"


def test_igor_text_with_energy_along_the_columns(tmp_path):
    data = (
        "IGOR\rWAVES/D/N=(2,3) cut\rBEGIN\r\t1\t2\t3\r\t4\tNaN\t6\rEND\r"
        'X SetScale/P x -1,0.1,"deg", cut; SetScale/P y 32100,-100,"meV", cut\r'
    )
    expected = "y (eV) / x (deg),-1,-0.9\n31.9,3,6\n32,2,nan\n32.1,1,4\n"
    assert clean_form(tmp_path, data, 'type = "A1"') == expected


@pytest.mark.parametrize(
    ("corner", "names"),
    [
        ("E / meV \\ k / Å-1", "E (eV) / k (Å-1)"),
        ("energy_meV/theta", "energy_eV / theta"),
        ("Angle [deg] vs Energy [meV]", "Energy [eV] / Angle [deg]"),
        ("Energy, meV / Angle, deg", '"Energy, eV / Angle, deg"'),
    ],
)
def test_a_unit_is_found_however_the_corner_is_written(corner, names, tmp_path):
    data = f"{corner},31900,32100\n31900,1,2\n32100,2,1\n"
    assert clean_form(tmp_path, data, 'type = "A1"').startswith(names + ",")


def with_line(number, change):
    lines = CLEAN.splitlines()
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (with_line(5, lambda line: line + "x"), r"line 5: cell 10, '.*x', is not a number"),
        (with_line(2, lambda line: "x" + line), "line 2: both this line and line 1 could be"),
        (with_line(13, lambda line: "x" + line), "line 13: cell 1"),
        (
            with_line(13, lambda line: line[:30]),
            r"line 13: it has \d cells where other lines have 10",
        ),
        (
            with_line(7, lambda line: line + ",5"),
            "line 7: it has 11 cells where other lines have 10",
        ),
        (with_line(4, lambda line: line[line.index(",") :]), "line 4: .* no axis value"),
        (
            with_line(4, lambda line: "31.9" + line[line.index(",") :]),
            "line 4: line 2 has the axis",
        ),
        (
            with_line(1, lambda line: line.replace(",0.05", "")),
            "line 1: it gives 8 axis values for 9",
        ),
        (with_line(1, lambda line: line.replace(",0.05", ",0.2")), "line 1: two columns have"),
        (with_line(3, lambda line: line.rpartition(",")[0] + ",1e999"), "line 3: .* infinite"),
        (CLEAN.partition("\n")[2], "line 1: no column axis"),
        (CLEAN + CLEAN, "line 13: it holds 2 sweeps"),
        (",0,1,2\n0,5,3,8\n1,2,9,4\n", "line 1: these look like the columns' numbers"),
        ("x\ty\n1\t2,153\n2\t870\n", "line 2: the mark in '2,153' could be"),
        ("x;y\n1;2.153\n2;870\n", "line 2: the mark in '2.153' could be"),
        ("x\ty\n1\t998\n2\t1.204\n", "line 3: the mark in '1.204' could be"),
        ("x;y\n16.6;998\n16.7;1.204\n", "line 3: the mark in '1.204' could be"),
        ("x\ty\n16.6\t998\n16.7\t1.204\n", "line 3: the mark in '1.204' could be"),
        ("Resistance,Temperature\n1,4\n3,5\n9,7\n", "second column looks like the axis"),
        ("x;y\n31.601;2,5\n31.602;8,7\n", "line 2: the mark in '31.601' could be"),
        ("E / k;0,5;1,5\n0.5;2.153;870\n0.6;2.168;9\n", "line 2: the mark in '2.153' could be"),
        ("E / k\t0,5\t1,5\n31.601\t2\t8\n31.602\t2\t9\n", "line 2: the mark in '31.601' could be"),
        ("Nb, film, run 2\nx,y\n1,5\n2,6,5\n3,7\n4,8\n5,9\n", "line 4: it has 3 cells"),
        ("0,0.5,0.7\n1,7,0.1\n2,8,0.2\n", "line 1: .* no two of them form a grid"),
        ("t,a,b,c\n0,5,6,7\n1,7,9,2\n2,8,3,4\n", "line 2: no column axis"),
        ("0,1,2,3,4,5,6,7\n1,2,3,4,5,6,7,8\n2,9,3,4,5,6,7,8\n", "line 1: no column axis"),
        ("1,2,3,4,5\n5,6,x,8,9\n", "in column 3, cell 2, 'x', is not a number"),
        ("\n".join(CLEAN.splitlines()[:2]), "at least two lines of data"),
        ("x;y\n0.5;2,153\n0.6;1,870\n", "line 2: the mark in '2,153' could be"),
        ("E / k,1,2,3,Total\n1,1,1,1,3\n2,2,2,9,2,6\n3,1,1,1,3\n", "line 3: it has 6 cells"),
        ("x;y\n1;2,5\n2;8.7\n", "line 3: cell 2, '8.7', is not a number with ','"),
        ("x,y\n1..0,5\n2,6\n3,7\n", "line 2: '1..0' is not an axis value"),
        ("x,y,z\n1,5,0.1\n2,6,0.2\n3,7,0.3\n", "line 2: .* no two of them form a grid"),
        ("E,k,I\n1,1,5\n1,2,6\n2,1,7\n2,2,8\n2,2,9\n", "line 6: it gives the same pixel as line 5"),
        ("E,k\n" + "1,2\n3,4\n" * 5, "only 2 values of x"),
        ("", "no table"),
        (b"PK\x03\x04" + bytes(50), "workbook"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line_and_the_cause(data, message, tmp_path):
    with pytest.raises(UsageError, match=f"data.csv.*{message}"):
        clean_form(tmp_path, data)


@pytest.mark.parametrize(("decimal", "value"), [(",", "2.153"), (".", "2153")])
def test_the_decimal_key_settles_a_doubtful_number(decimal, value, tmp_path):
    settings = f'{OWN}\ndecimal = "{decimal}"'
    assert clean_form(tmp_path, "x\ty\n1\t2,153\n2\t870\n", settings) == f"x,y\n1,{value}\n2,870\n"


def test_a_gap_inside_a_table_is_kept_and_the_statement_says_so(tmp_path):
    data = with_line(4, lambda line: line.rpartition(",")[0] + ",")
    problem = read_one(write_folder(tmp_path, data=data)).problem
    assert np.argwhere(np.isnan(Table.from_csv(problem.datasets["A"]).values)).tolist() == [[2, 8]]
    assert "nan" in problem.statement


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (write_folder(tmp_path) / "data.csv").open("wb") as sparse:
        sparse.truncate(files.MAX_BYTES + 1)
    with pytest.raises(UsageError, match="past the limit of 320 MB"):
        read_one(tmp_path)


@pytest.mark.parametrize("form", ["crlf", "bare cr", "aligned columns", "utf-16 tabs"])
def test_cells_are_counted_before_they_are_parsed(form, tmp_path, monkeypatch):
    folder = write_folder(tmp_path, data=SAME_ORDER[form](TABLE))
    monkeypatch.setattr(files, "MAX_CELLS", 150)
    assert read_one(folder).problem.datasets["A"] == CLEAN
    monkeypatch.setattr(files, "MAX_CELLS", 120)
    monkeypatch.delattr(delimited, "find_block")
    with pytest.raises(UsageError, match=r"past the limit of .* cells"):
        read_one(folder)
