"""The table readers on generated input."""

import contextlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from scipro_agent.datafiles.files import decode
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.table import Table
from scipro_agent.errors import UsageError
from tests.support.folders import SAME_ORDER, clean_form, parse_table, spectrum

PIECES = [*'\n\n\r,,,;\t "#-.e01', "1.5", "2,5", "nan", "1e308", "E / k", "meV", "IGOR\n", "Total"]


@settings(max_examples=200)
@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(data):
    with contextlib.suppress(Unreadable):
        table = parse_table(decode(data))
        assert len(table.values) == len(table.rows)
        assert np.isfinite(table.rows).all()


@settings(max_examples=100)
@given(
    form=st.sampled_from(["crlf", "thousands points", "three columns", "savetxt", "origin matrix"]),
    edits=st.lists(st.tuples(st.integers(0, 400), st.integers(0, 9), st.sampled_from(PIECES))),
)
def test_a_damaged_file_gives_a_clean_table_or_a_message(form, edits, tmp_path_factory):
    text = SAME_ORDER[form](spectrum(4, 4))
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    with contextlib.suppress(UsageError):
        clean = clean_form(tmp_path_factory.getbasetemp() / "damaged", text, 'type = "A1"')
        table = Table.from_csv(clean)
        assert table.to_csv() == clean
        assert (np.diff(table.rows) >= 0).all()


def test_numbers_are_read_to_the_last_digit():
    bits = np.random.default_rng(0).integers(0, 2**62, 3000)
    cells = [f"{v:{form}}" for v in bits.view(np.float64) for form in ("", ".18e")]
    cells += map(str, bits)
    table = parse_table("".join(f"{n + 2},{cell}\n" for n, cell in enumerate(cells)))
    assert table.values.tolist() == list(map(float, cells))
