import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scipro_agent.datafiles.findings import Unreadable
from tests.support.instruments import ANGLE, CUT, EDC, ENERGY, assert_is, lines, read

KINETIC = "Kinetic energy (eV)"
SPECS = "# Created by: SpecsLab Prodigy\n#   Energy Axis:  Kinetic Energy\n# Group: Au\n"
SPECS_CUT = KINETIC, "Non-energy ordinate"
SES_CUT = "Kinetic Energy [eV]", "Y-Scale [deg]"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.txt"


def specs_cycle(counts, cycle=0, parameter=""):
    curves = counts.reshape(len(ENERGY), -1).T
    return f"# Cycle: {cycle}\n" + "".join(
        f"\n# Cycle: {cycle}, Curve: {n}\n{parameter}# NonEnergyOrdinate: {ANGLE[n]}\n"
        f"# ColumnLabels: energy counts/s\n#\n{lines(ENERGY, curve, 0 * curve + 1)}"
        for n, curve in enumerate(curves)
    )


def specs_region(name, *cycles):
    return f"\n# Region: {name}\n# Values/Curve: 1\n" + "".join(cycles)


def ses_region(n, name, *blocks, opener="[Data {}]"):
    text = f"[Region {n}]\nRegion Name={name}\nDimension 1 name={SES_CUT[0]}\n"
    if blocks[0].ndim > 1:
        text += f"Dimension 2 name={SES_CUT[1]}\nDimension 2 scale=-2 0 2\n"
    if len(blocks) > 1:
        text += "Dimension 3 name=Tilt [deg]\nDimension 3 scale=5 6\n"
    text += f"\n[Info {n}]\nPass Energy=5\n\n"
    steps = [n] if len(blocks) == 1 else [f"{n}:1", f"{n}:2"]
    return text + "".join(
        f"{opener.format(step)}\n{lines(ENERGY, block)}\n"
        for step, block in zip(steps, blocks, strict=True)
    )


def mbs(*columns, more="", steps=5):
    return (
        f"Lines\t3\nNo. Steps\t{steps}\nStart K.E.\t16.6\nStep Size\t0.1\nNoS\t3\nXScaleMult\t2\n"
        f"XScaleMax\t2\nXScaleMin\t-2\nXScaleName\tY Angle(Degrees)\n{more}DATA:\t\n"
    ) + lines(*columns, gap="\t")


def jcamp(form, body, title="Edge"):
    return (
        f"##TITLE={title}\n##JCAMP-DX=4.24 $$ made up\n##$REF DATE=1 May\n##XUNITS=EV\n"
        "##YUNITS=COUNTS\n##XFACTOR=0.1\n##YFACTOR=0.5\n##FIRSTX=16.6\n##LASTX=17\n##NPOINTS=5\n"
        f"##XYDATA={form}\n{body}\n##END=\n"
    )


def itx(*blocks, commands=()):
    waves = "".join(f"WAVES{names}\nBEGIN\n{lines(*data)}END\n" for names, *data in blocks)
    return "IGOR\n" + waves + "".join(f"X {command}\n" for command in commands)


PLOTTED = 'SetScale/P x 0,1,"", e; SetScale y 0,0,"eV", e', "Display/W=(1,2,3,4) N vs e"
FILES = {
    "specs curve": (SPECS + specs_region("a", specs_cycle(EDC)), (KINETIC, "Counts/s"), EDC),
    "specs cut": (SPECS + specs_region("a", specs_cycle(CUT)), SPECS_CUT, CUT),
    "specslab2 binding": (
        "# Created by: SpecsLab2\n"
        + specs_region("a", "# values in binding energy\n", specs_cycle(EDC)),
        ("Binding energy (eV)", "Counts/s"),
        EDC,
    ),
    "ses": ("[Info]\n" + ses_region(1, "a", CUT), SES_CUT, CUT),
    "ses without [Data]": ("[Info]\n" + ses_region(1, "a", CUT, opener="inputA=2"), SES_CUT, CUT),
    "mbs": (mbs(ENERGY, CUT), (KINETIC, "Y Angle(Degrees)"), CUT),
    "mbs without energies": (mbs(CUT), (KINETIC, "Y Angle(Degrees)"), CUT),
    "jcamp pairs": (
        jcamp("(XY..XY)", lines(ENERGY * 10, EDC * 2, gap=", ")),
        ("EV", "COUNTS"),
        EDC,
    ),
    "jcamp packed": (
        jcamp("(X++(Y..Y))", "166 568+508 5.14E2\n169 264-12"),
        ("EV", "COUNTS"),
        EDC * [1, 1, 1, 1, -1],
    ),
    "jcamp compressed": (
        jcamp("(X++(Y..Y))", "166A0TK\n168A2Ka2"),
        ("EV", "COUNTS"),
        np.array([5, 5, 6, 7, -6.0]),
    ),
    "jcamp repeated differences": (
        jcamp("(X++(Y..Y))", "166B0kV\n170A2"),
        ("EV", "COUNTS"),
        np.array([10, 9, 8, 7, 6.0]),
    ),
    "itx y first": (itx(("/D N e", EDC, ENERGY), commands=PLOTTED), ("e (eV)", "N"), EDC),
    "itx two blocks": (itx((" N", EDC), (" e", ENERGY), commands=PLOTTED), ("e (eV)", "N"), EDC),
    "itx image with axis waves": (
        itx(
            ("/N=(5,3) cut", CUT),
            (" e", ENERGY),
            (" a", np.array([-3, -1, 1, 3])),
            commands=["AppendImage cut vs {e,a}"],
        ),
        ("e", "a"),
        CUT,
    ),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_instruments_file_gives_its_numbers_and_names(name, end, path):
    text, labels, values = FILES[name]
    assert_is(read(path, text.replace("\n", end)), labels, values)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (
            SPECS + specs_region("a", specs_cycle(CUT)) + specs_region("b", specs_cycle(EDC)),
            (KINETIC, "Counts/s"),
        ),
        ("[Info]\n" + ses_region(1, "a", CUT) + ses_region(2, "b", EDC), (SES_CUT[0], "Counts")),
        (
            jcamp("(XY..XY)", lines(ENERGY * 10, EDC), "a")
            + jcamp("(XY..XY)", lines(ENERGY * 10, EDC * 2), "b"),
            ("EV", "COUNTS"),
        ),
        (
            itx((" a b", 2 * EDC, EDC), commands=['SetScale/P x 16.6,0.1,"eV", a, b']),
            ("x (eV)", "b"),
        ),
    ],
    ids=["specs", "ses", "jcamp", "itx"],
)
def test_several_parts_are_listed_until_one_is_selected(text, labels, path):
    with pytest.raises(Unreadable, match=r'"a", "b"\. Choose one .* select = "a"'):
        read(path, text)
    with pytest.raises(Unreadable, match="None is 'c'"):
        read(path, parts=["c"])
    assert_is(read(path, parts=["b"]), labels, EDC)
    assert_is(read(path, parts=[2]), labels, EDC)


def test_a_repeat_of_a_specs_region_is_selected_after_the_region(path):
    repeated = specs_region("a", specs_cycle(2 * CUT), specs_cycle(CUT, 1))
    with pytest.raises(Unreadable, match=r'select = \["a", "Cycle 0"\]'):
        read(path, SPECS + repeated + specs_region("b", specs_cycle(EDC)), parts=["a"])
    assert_is(read(path, parts=["a", "Cycle 1"]), SPECS_CUT)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (
            SPECS
            + specs_region(
                "a",
                specs_cycle(2 * CUT, 0, '# Parameter: "Tilt [deg]" = 5\n'),
                specs_cycle(CUT, 1, '# Parameter: "Tilt [deg]" = 6\n'),
            ),
            SPECS_CUT,
        ),
        ("[Info]\n" + ses_region(1, "a", 2 * CUT, CUT), SES_CUT),
        (
            itx(
                ("/N=(5,3,2) w", np.vstack([2 * CUT, CUT])),
                commands=[
                    'SetScale/P x 16.6,0.1,"eV", w; SetScale/I y -2,2,"deg", w',
                    'SetScale/P z 5,1,"Tilt [deg]", w',
                ],
            ),
            ("x (eV)", "y (deg)"),
        ),
    ],
    ids=["specs", "ses", "itx"],
)
def test_a_scan_needs_a_slice(text, labels, path):
    with pytest.raises(Unreadable, match=r'scan of 3 axes.*select = \{ "Tilt \[deg\]" = 6 \}'):
        read(path, text)
    with pytest.raises(Unreadable, match="select asks for 9"):
        read(path, slices={"tilt": 9})
    assert_is(read(path, slices={"tilt": 5.9}), labels)


def test_an_mbs_map_at_one_energy_is_given_no_energy_axis(path):
    deflector = "YScaleMult\t1\nYScaleMax\t2\nYScaleMin\t-2\nYScaleName\tX Angle(Degrees)\n"
    table = read(path, mbs(CUT, more=deflector))
    assert (table.row_label, table.rows.tolist()) == ("X Angle(Degrees)", [-2, -1, 0, 1, 2])


def test_the_errors_of_an_xye_file_are_left_out(tmp_path):
    assert_is(read(tmp_path / "a.xye", lines(ENERGY, EDC, EDC / 7)), ("", ""), EDC)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (mbs(CUT[:-1]), "4 lines of data, but No. Steps is 5"),
        (FILES["specs cut"][0].rpartition("17 ")[0], "does not have the energies"),
        (jcamp("(X++(Y..Y))", "166 1 2 3"), "3 points follow, but NPOINTS is 5"),
        (jcamp("(X++(Y..Y))", "166A0TK\n168A3Ka2"), "value on which the last ended"),
        (jcamp("(X++(Y..Y))", "166As99999999999"), "more points than NPOINTS"),
        (itx((" a b c", ENERGY, EDC, EDC)), "does not say which is the axis"),
    ],
)
def test_a_file_that_is_cut_short_or_unclear_is_refused(text, message, path):
    with pytest.raises(Unreadable, match=message):
        read(path, text)


@settings(max_examples=200, deadline=None)
@given(
    name=st.sampled_from(list(FILES)),
    start=st.integers(0, 500),
    length=st.integers(0, 60),
    piece=st.sampled_from(["", "\n", "#", "=", "x", "0", "-", "1e999", "nan", "\t", '"', "9" * 30]),
)
def test_a_damaged_file_gives_a_table_or_a_message(name, start, length, piece, tmp_path_factory):
    text = FILES[name][0]
    start %= len(text)
    with contextlib.suppress(Unreadable):
        table = read(
            tmp_path_factory.getbasetemp() / "damaged.txt",
            text[:start] + piece + text[start + length :],
        )
        assert len(table.values) == len(table.rows)
