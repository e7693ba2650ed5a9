"""Question folders for tests, and a table in the many forms in which people save one."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from scipro_agent.datafiles.files import ReadOptions
from scipro_agent.datafiles.findings import Findings
from scipro_agent.datafiles.reader import read_delimited
from scipro_agent.datafiles.table import Table
from scipro_agent.suites.folders import check_suite, read_suite
from scipro_agent.suites.selection import Selection


def spectrum(rows=12, columns=9):
    counts = np.random.default_rng(0).uniform(0, 9000, (rows, columns)).round(2)
    energies = (31.9 + 0.0125 * np.arange(rows)).round(4)
    momenta = (-0.25 + 0.075 * np.arange(columns)).round(3)
    return Table("Energy (eV)", "Momentum (1/Å)", energies, momenta, counts)


TABLE = spectrum()
CLEAN = TABLE.to_csv()
OWN = 'quantity = "onset"\nunit = "Pa"\ngamma = 1\nform = "number"'
CURVE = "T (K),R (Ohm)\n2,10.5\n4,1200\n6,13\n"


def write_folder(folder, settings='type = "A1"', answer=32.0, data=None):
    """A question with no examples, whose test is the text or bytes `data`."""
    folder.mkdir(parents=True, exist_ok=True)
    data = spectrum().to_csv() if data is None else data
    (folder / "data.csv").write_bytes(data.encode() if isinstance(data, str) else data)
    spec = f'{settings}\n[test]\nfile = "data.csv"\nanswer = {answer}\n'
    (folder / "question.toml").write_text(spec, encoding="utf-8")
    return folder


def parse_table(text):
    return read_delimited(text, ReadOptions(), Findings())


def read_all(folder, **selected):
    return list(read_suite(Selection(str(folder), **selected)))


def read_one(folder):
    (question,) = read_all(folder)
    return question


def clean_form(folder, data, settings=OWN):
    return read_one(write_folder(folder, settings, data=data)).problem.datasets["A"]


def check_all(folder):
    return {checked.id: checked.found for checked in check_suite(Selection(str(folder)))}


def descending(table):
    return replace(table, rows=table.rows[::-1], values=table.values[::-1])


def mirrored(table):
    return replace(table, columns=table.columns[::-1], values=table.values[:, ::-1])


def transposed(table):
    return Table(table.column_label, table.row_label, table.columns, table.rows, table.values.T)


def in_mev(table):
    label = table.row_label.replace("(eV)", "(meV)")
    return replace(table, row_label=label, rows=(table.rows * 1000).round(6))


def bordered(table):
    """With one more row and column of NaN on each side."""
    rows, columns = (
        np.pad(axis, 1, "reflect", reflect_type="odd") for axis in (table.rows, table.columns)
    )
    values = np.pad(table.values, 1, constant_values=np.nan)
    return replace(table, rows=rows, columns=columns, values=values)


def _corner(table):
    return f"{table.row_label} / {table.column_label}"


def _cells(table, separator=",", number=repr, corner=None, end="\n"):
    """The corner, then every number as `number` spells it."""
    lines = [[_corner(table) if corner is None else corner, *map(number, table.columns.tolist())]]
    lines += [map(number, row) for row in np.column_stack([table.rows, table.values]).tolist()]
    return "".join(separator.join(line) + end for line in lines)


def _comma(value):
    return repr(value).replace(".", ",")


def _german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def _frame(table):
    index = pd.Index(table.rows, name=_corner(table))
    return pd.DataFrame(table.values, index=index, columns=table.columns)


def _pixels(table):
    rows, columns = np.meshgrid(table.rows, table.columns, indexing="ij")
    names = table.row_label, table.column_label, "Counts"
    return pd.DataFrame(dict(zip(names, map(np.ravel, (rows, columns, table.values)), strict=True)))


def _savetxt(array, **options):
    text = io.StringIO()
    np.savetxt(text, array, **options)
    return text.getvalue()


def _framed(table, corner):
    return np.block([[corner, table.columns], [table.rows[:, None], table.values]])


def _with_lines(text, at, *extra):
    lines = text.splitlines()
    return "\n".join([*lines[:at], *extra, *lines[at:]]) + "\n"


def _origin_matrix(table):
    """Long names, units, and the column axis in the row of comments."""
    name, unit = in_mev(table).row_label.removesuffix(")").rsplit(" (", 1)
    width = len(table.columns)
    head = f"{name}" + f"\t{table.column_label}" * width + f"\n{unit}" + "\t" * width + "\n"
    return head + _cells(in_mev(table), "\t", corner="")


def _origin_xyz(table):
    names = [
        label.removesuffix(")").rsplit(" (", 1) for label in _pixels(in_mev(table)).columns[:2]
    ]
    head = "".join(f"{x}\t{y}\t{z}\r\n" for x, y, z in zip(*names, ["Z", "counts"], strict=True))
    return head + "\t\t\r\n" + _pixels(in_mev(table)).to_csv(sep="\t", header=False, index=False)


def _scienta(table):
    head = ["[Info]", "Number of Regions=1", "", "[Region 1]"]
    for number, name, axis in (
        (1, table.row_label, table.rows),
        (2, table.column_label, table.columns),
    ):
        scale = " ".join(map(repr, axis.tolist()))
        head += [f"Dimension {number} name={name}", f"Dimension {number} scale={scale}"]
    data = ["  " + line for line in _cells(table, "  ").splitlines()[1:]]
    return "\r\n".join([*head, "", "[Info 1]", "Pass Energy=10", "", "[Data 1]", *data, ""])


def _with_units_over_the_columns(table):
    name, unit = table.column_label.removesuffix(")").rsplit(" (", 1)
    frame = _frame(table).rename_axis(table.row_label)
    return frame.rename(columns=lambda value: f"{name} = {value} {unit}").to_csv()


# Each form of a table reads back as that table.
SAME_ORDER = {
    "crlf": lambda t: _cells(t, end="\r\n"),
    "bare cr": lambda t: _cells(t, end="\r"),
    "cr cr lf": lambda t: _cells(t, end="\r\r\n"),
    "bom": lambda t: _cells(t).encode("utf-8-sig"),
    "utf-16 tabs": lambda t: _cells(t, "\t", end="\r\n").encode("utf-16"),
    "utf-16 big-endian without a mark": lambda t: _cells(t).encode("utf-16-be"),
    "utf-32": lambda t: _cells(t).encode("utf-32"),
    "windows-1252": lambda t: _cells(t).encode("cp1252"),
    "ctrl-z": lambda t: _cells(t) + "\x1a",
    "semicolons": lambda t: _cells(t, ";"),
    "semicolons and decimal commas": lambda t: _cells(t, ";", _comma),
    "tabs and decimal commas": lambda t: _cells(t, "\t", _comma),
    "spaces and decimal commas": lambda t: _cells(t, " ", _comma),
    "quoted decimal commas": lambda t: _cells(t, ",", lambda v: f'"{_comma(v)}"'),
    "decimal commas under a header with points": lambda t: _with_lines(
        _cells(t, ";", _comma).partition("\n")[2], 0, _cells(t, ";").partition("\n")[0]
    ),
    "decimal commas beside an axis with points": lambda t: (
        _frame(t).rename(index=repr).to_csv(sep=";", decimal=",")
    ),
    "thousands points": lambda t: _cells(t, ";", _german),
    "thousands commas": lambda t: _cells(t, ",", lambda v: f'"{v:,}"'),
    "thousands apostrophes": lambda t: _cells(t, ";", lambda v: f"{v:,}".replace(",", "'")),
    "thousands gaps between spaces": lambda t: _cells(
        t, " ", lambda v: _german(v).replace(".", "\u00a0")
    ),
    "thousands gaps in windows-1252": lambda t: _cells(
        t, ";", lambda v: _german(v).replace(".", "\u00a0")
    ).encode("cp1252"),
    "bars": lambda t: _cells(t, " | "),
    "comma and space": lambda t: _cells(t, ", "),
    "aligned columns": lambda t: _cells(t, "", lambda v: f"{v!r:>24}"),
    "fortran exponents": lambda t: _cells(t, " ", lambda v: f"{v:.16e}".replace("e", "D")),
    "typographic minus": lambda t: _cells(t, ",", lambda v: repr(v).replace("-", "−")),
    "numbers kept as text": lambda t: _cells(t, ",", lambda v: f'="{v}"'),
    "trailing separators": lambda t: _cells(t, end=",,\n"),
    "blank lines between rows": lambda t: _cells(t, end="\n\n"),
    "a sheet's empty rows": lambda t: _cells(t) + ",,\r\n" * 30_000,
    "title": lambda t: "Graphene, 25 K, 2024-05-01\n\n" + _cells(t),
    "title that is a number": lambda t: "2024\n" + _cells(t),
    "title padded by a spreadsheet": lambda t: "Scan 7" + "," * len(t.columns) + "\n" + _cells(t),
    "metadata": lambda t: "Sample,Cu(111)\nTemperature,20\nRange,31,33\n" + _cells(t),
    "sep line": lambda t: "sep=;\n" + _cells(t, ";", _comma),
    "comments": lambda t: _with_lines("# beamline 4\n" + _cells(t), 5, "# refill"),
    "footnote": lambda t: _cells(t) + "\nExported on 1 May 2024\n",
    "totals": lambda t: _cells(t) + "Total" + ",1" * len(t.columns) + "\n",
    "pivot table with margins": lambda t: (
        _frame(t).assign(All=t.values.sum(axis=1)).to_csv() + "All" + ",1" * (len(t.columns) + 1)
    ),
    "a column of notes": lambda t: (
        _frame(t).assign(Remark=["beam lost, 2.5 s"] + [""] * (len(t.rows) - 1)).to_csv()
    ),
    "units over the columns": _with_units_over_the_columns,
    "no leading zeros": lambda t: re.sub(r"(?<!\d)0\.", ".", _cells(t)),
    "arrows in the corner": lambda t: _cells(t, corner=f"{t.column_label} → / {t.row_label} ↓"),
    "columns named first": lambda t: _cells(
        t, "\t", corner=f"columns: {t.column_label}, rows: {t.row_label}"
    ),
    "scienta": _scienta,
    "header repeated": lambda t: _with_lines(_cells(t), 6, _cells(t).partition("\n")[0]),
    "table from cell C3": lambda t: (
        ",,\n,,\n" + "".join(f",,{x}\n" for x in _cells(t).splitlines())
    ),
    "nan border": lambda t: _cells(bordered(t)),
    "empty border": lambda t: _cells(bordered(t)).replace("nan", ""),
    "origin's dashes as a border": lambda t: _cells(bordered(t), "\t").replace("nan", "--"),
    "excel's #N/A as a border": lambda t: _cells(bordered(t)).replace("nan", "#N/A"),
    "nan border without axis values": lambda t: _with_lines(
        _cells(t, end=",NaN\n") + "NaN," * len(t.columns) + "NaN,NaN\n",
        1,
        "NaN," * len(t.columns) + "NaN,NaN",
    ),
    "descending momentum": lambda t: _cells(mirrored(t)),
    "energy along the columns": lambda t: _cells(transposed(t)),
    "mev": lambda t: _cells(in_mev(t)),
    "mev along the columns": lambda t: _cells(transposed(in_mev(t)), ";", _comma),
    "backslash in the corner": lambda t: _cells(t, corner=_corner(t).replace(" / ", "\\")),
    "tight slash in the corner": lambda t: _cells(t, corner=_corner(t).replace(" / ", "/")),
    "wrapped corner": lambda t: _cells(t, corner='"' + _corner(t).replace(" / ", " /\n") + '"'),
    "origin matrix": _origin_matrix,
    "origin xyz": _origin_xyz,
    "pandas": lambda t: _frame(t).to_csv(),
    "pandas with its index": lambda t: _frame(t).reset_index().to_csv(),
    "pandas in german": lambda t: _frame(t).to_csv(sep=";", decimal=","),
    "pandas as printed": lambda t: (
        _frame(in_mev(t)).rename_axis(index=in_mev(t).row_label, columns=t.column_label).to_string()
    ),
    "pivot table": lambda t: _with_lines(
        _cells(t, corner=t.column_label), 1, t.row_label + "," * len(t.columns)
    ),
    "three columns": lambda t: _pixels(t).to_csv(index=False),
    "three columns with an index": lambda t: _pixels(t).to_csv(),
    "three columns, momentum first": lambda t: _pixels(transposed(t)).to_csv(index=False),
    "three columns, counts first": lambda t: _pixels(t).iloc[:, [2, 0, 1]].to_csv(index=False),
    "three columns in mev": lambda t: _pixels(in_mev(t)).to_csv(index=False, sep=";", decimal=","),
    "three columns, errors and a name": lambda t: (
        _pixels(t).assign(Error=1.5, Sample="Gr").to_csv(index=False)
    ),
    "three columns, shuffled": lambda t: (
        _pixels(t).sample(frac=1, random_state=0).to_csv(index=False)
    ),
    "savetxt": lambda t: _savetxt(_framed(t, np.nan), header=_corner(t)),
    "savetxt with a zero corner": lambda t: _savetxt(
        _framed(t, 0), header=_corner(t), delimiter=","
    ),
    "savetxt with the axis as header": lambda t: "# " + _cells(t, " "),
    "savetxt in three columns": lambda t: _savetxt(_pixels(t), header=" ".join(_pixels(t).columns)),
}

# These turn the energies round, and with them an answer that has one number for each energy.
DESCENDING = {
    "descending energy": lambda t: _cells(descending(t)),
    "both descending, in mev": lambda t: _cells(in_mev(mirrored(descending(t)))),
    "descending along the columns": lambda t: _cells(transposed(descending(t))),
    "descending inside a border": lambda t: _cells(bordered(descending(t))),
    "three columns, descending": lambda t: _pixels(descending(t)).to_csv(index=False),
    "three columns, descending fastest": lambda t: _pixels(transposed(descending(t))).to_csv(),
}

# These lose the axes' names, and nothing else.
NAMELESS = {
    "empty corner": lambda t: _cells(t, corner=""),
    "no corner cell": lambda t: _cells(t, corner="").removeprefix(","),
    "igor delimited text": lambda t: "wave0\r" + _cells(t, "\t", corner="", end="\r"),
    "gnuplot matrix": lambda t: _savetxt(_framed(t, len(t.columns))),
    "savetxt without a header": lambda t: _savetxt(_framed(t, 0)),
    "three bare columns": lambda t: _savetxt(_pixels(t)),
    "pandas without names": lambda t: _frame(t).rename_axis(None).to_csv(),
}


def write_authors_prompt(tree, name, answers, truth, corner="Energy (eV) / Momentum:"):
    """A _Q file and its _S file, in the layout of the authors' generator. Returns the prompt."""
    their_type = name.partition("_r")[0]
    letters = "ABCD"[: len(answers) + 1]
    statement = " ".join(
        [
            f"There are {len(letters)} spectra: "
            + ", ".join(f'"Dataset {x}"' for x in letters)
            + ".",
            *(
                f'Study "Dataset {letter}". For "Dataset {letter}" the value is {answer}.'
                for letter, answer in zip(letters, answers, strict=False)
            ),
            f'Give the value for "Dataset {letters[-1]}", with no words.',
        ]
    )
    # Steps of 0.7 meV, rounded to three decimals, make some energies equal.
    table = replace(spectrum(4, 3), rows=(2.5 + 0.0007 * np.arange(4)).round(3))
    blocks = [f"Dataset {x}\n{_cells(table, chr(9), corner=corner)}" for x in letters]
    prompt = statement + "\n\n" + "\n ".join(blocks)
    folder = tree / their_type.partition("_")[0]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}_Q.txt").write_bytes(prompt.encode())
    (folder / f"{their_type.partition('_L')[0]}_S.txt").write_text(truth)
    (folder / "placeholder.txt").touch()
    return prompt
