import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from scipro_agent.datafiles.table import Table

AXIS = np.array([-0.0, 0.5, 2.0])


@given(
    st.one_of(
        arrays(float, (3, 3), elements=elements)
        for elements in (
            st.integers(-2000, 2000),
            st.floats(1e-4, 1e14) | st.just(np.nan),
            st.floats(allow_infinity=False),
        )
    )
)
def test_numbers_are_spelled_as_repr_spells_them_and_read_back_exactly(values):
    text = Table("E", "k", AXIS, AXIS, values).to_csv()
    cells = [line.split(",")[1:] for line in text.splitlines()[1:]]
    assert cells == [[repr(v + 0.0).removesuffix(".0") for v in row] for row in values.tolist()]
    np.testing.assert_array_equal(Table.from_csv(text).values, values)


def test_a_table_longer_than_one_block_keeps_every_row():
    values = np.arange(60_000.0).reshape(-1, 3)
    values[-1, -1] = 0.5
    table = Table.from_csv(Table("E", "k", values[:, 0], AXIS, values).to_csv())
    np.testing.assert_array_equal(table.values, values)


def test_labels_with_commas_are_quoted():
    text = Table("T, K", "R, Ω", AXIS, None, AXIS).to_csv()
    assert text == '"T, K","R, Ω"\n0,0\n0.5,0.5\n2,2\n'
    assert Table.from_csv(text).column_label == "R, Ω"
