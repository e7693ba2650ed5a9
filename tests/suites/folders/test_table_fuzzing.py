"""The table readers on generated input."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scipro_agent.errors import UsageError
from scipro_agent.suites.folders.files import Unreadable, decode
from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.tables import bare, opening, parse_table
from scipro_agent.suites.folders.tables.cells import Dialect
from scipro_agent.suites.folders.tables.sheet import parse_sheet
from scipro_agent.suites.table import Table
from tests.support.folders import (
    SAME_ORDER,
    clean_form,
    spectrum,
)

PIECES = [*'\n\n\r,,,;\t "#-.e01', "1.5", "2,5", "nan", "1e308", "E / k", "meV", "IGOR\n", "Total"]


@settings(max_examples=200)
@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(data):
    with contextlib.suppress(Unreadable):
        table = parse_table(decode(data), Findings())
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


def test_bare_numbers_are_read_to_the_last_digit():
    bits = np.random.default_rng(0).integers(0, 2**62, 3000)
    cells = [f"{v:{form}}" for v in bits.view(np.float64) for form in ("", ".18e")]
    cells += map(str, bits)
    grid = bare.parse_bare("\n".join(cells), Dialect(","), 1)
    assert grid.ravel().tolist() == list(map(float, cells))


@settings(max_examples=100)
@given(
    form=st.sampled_from(["three columns", "three columns in mev", "savetxt in three columns"]),
    edits=st.lists(
        st.tuples(st.integers(0, 900), st.integers(0, 9), st.sampled_from(PIECES)), max_size=2
    ),
)
def test_the_shortcut_for_long_files_changes_nothing(form, edits):
    table = spectrum(8, 6)
    table.values[-1, -2:] = np.nan
    text = SAME_ORDER[form](table)
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(opening, "_CHARACTERS", len(text) // 2)
        patch.setattr(opening, "_FEWEST_LINES", 10)
        patch.setattr(bare, "_CHARACTERS_AT_A_TIME", 100)
        quick = opening.parse_by_its_opening(text, None, quick_found := Findings())
    assert quick or edits
    if quick:
        slow = parse_sheet(text, None, slow_found := Findings())
        np.testing.assert_equal(vars(quick), vars(slow))
        assert quick_found == slow_found
