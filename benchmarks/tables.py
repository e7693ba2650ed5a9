"""How long a user's table takes to become a question, beside pandas reading the same file.

    python benchmarks/tables.py

Ours is all of `--suite DIR`: finding the form, parsing, sorting and writing the clean CSV. pandas
is told the form and only parses. Times are CPU seconds, the best of three.
"""

import io
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from scipro_agent.datafiles import files
from scipro_agent.datafiles.table import Table
from scipro_agent.errors import UsageError
from scipro_agent.suites.folders import read_suite
from scipro_agent.suites.selection import Selection

SPEC = 'type = "A1"\n[test]\nfile = "data.csv"\nanswer = 32\n'
SECONDS_FOR_A_MILLION = 1
GROWTH_FOR_TEN_TIMES = 12
SECONDS_TO_REFUSE = 1


def spectrum(side, decimals):
    counts = np.random.default_rng(0).uniform(0, 5000, (side, side))
    axes = np.linspace(31.5, 32.5, side).round(6), np.linspace(-1, 1, side).round(6)
    counts = counts if decimals is None else counts.round(decimals)
    return Table("Energy (eV)", "Momentum (1/Å)", *axes, counts)


def with_gaps(side):
    table = spectrum(side, 2)
    table.values[:, :3] = np.nan
    return table.to_csv().replace("nan", "")


def as_savetxt(side):
    table, text = spectrum(side, 0), io.StringIO()
    framed = np.block([[np.nan, table.columns], [table.rows[:, None], table.values]])
    np.savetxt(text, framed, fmt="%.6e", header=f"{table.row_label} / {table.column_label}")
    return text.getvalue()


def three_columns(side):
    table = spectrum(side, 0)
    index = pd.MultiIndex.from_product([table.rows, table.columns], names=["Energy (eV)", "k"])
    return pd.Series(table.values.ravel(), index, name="Counts").to_csv()


FORMS = {
    "whole counts": (lambda side: spectrum(side, 0).to_csv(), {}),
    "two decimals": (lambda side: spectrum(side, 2).to_csv(), {}),
    "all 17 digits": (lambda side: spectrum(side, None).to_csv(), {}),
    "decimal commas": (
        lambda side: spectrum(side, 2).to_csv().replace(",", ";").replace(".", ","),
        {"sep": ";", "decimal": ","},
    ),
    "empty border": (with_gaps, {}),
    "savetxt": (as_savetxt, {"sep": " ", "comment": "#"}),
    "three columns": (three_columns, {}),
}


def seconds(action):
    times = []
    for _ in range(3):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def load(folder):
    return list(read_suite(Selection(str(folder))))


def time_form(folder, name):
    make, options = FORMS[name]
    path = folder / "data.csv"
    path.write_text(make(1000), encoding="utf-8")
    million = seconds(lambda: load(folder))
    peer = seconds(lambda: pd.read_csv(path, index_col=0, **options))
    # A list of ten million pixels is past the limit on cells, so that form is scaled down.
    is_list = name == "three columns"
    path.write_text(make(316 if is_list else 3162), encoding="utf-8")
    other = seconds(lambda: load(folder))
    growth = million / other if is_list else other / million
    print(f"{name:16}{million:12.2f} s{peer:9.2f} s{growth:14.1f}×")
    return million < SECONDS_FOR_A_MILLION and growth <= GROWTH_FOR_TEN_TIMES


def time_refusal(folder):
    """The slowest refusal: a file within the limit on bytes, and only just past that on cells."""
    with (folder / "data.csv").open("w") as file:
        for _ in range(files.MAX_CELLS // 5000 + 1):
            file.write(" 1234.56789012" * 5000 + "\n")
    start = time.process_time()
    with suppress(UsageError):
        load(folder)
        return False
    took = time.process_time() - start
    print(f"Refusing a table past the limit on cells: {took:.2f} s (target {SECONDS_TO_REFUSE} s)")
    return took < SECONDS_TO_REFUSE


def main():
    print(f"{'':16}{'1,000 × 1,000':>14}{'pandas':>11}{'10× the cells':>15}")
    print(f"{'target':16}{SECONDS_FOR_A_MILLION:12.2f} s{'':11}{GROWTH_FOR_TEN_TIMES:14.1f}×")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "question.toml").write_text(SPEC)
        met = [*(time_form(folder, form) for form in FORMS), time_refusal(folder)]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
