import pytest
from hypothesis import given
from hypothesis import strategies as st

from scipro_agent.providers.tokens import estimate_tokens

CELLS = 1000
TABLE = "\t".join(str(n * 7 % 1000) for n in range(CELLS))


def test_the_estimate_spans_both_ways_of_reading_digits():
    assert estimate_tokens(TABLE) == pytest.approx((2 * CELLS, len(TABLE)), abs=1)
    assert estimate_tokens("1000\t24.9875\n") == (8, 13)
    low, high = estimate_tokens("The quick brown fox jumps over the lazy dog.")
    assert 9 <= low <= 10 <= high <= 15


@given(st.text(st.characters() | st.sampled_from("01 \t.a")))
def test_the_estimate_is_a_range(text):
    low, high = estimate_tokens(text)
    assert 0 <= low <= high
