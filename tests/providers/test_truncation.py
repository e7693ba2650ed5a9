import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scipro_agent.providers.errors import ContextOverflow
from scipro_agent.providers.protocol import Model, Usage
from scipro_agent.providers.tokens import estimate_tokens
from scipro_agent.providers.truncation import refuse_if_cut
from tests.support.asking import ask, converse
from tests.support.loopback import Step

CELLS = 25_000
TABLE = "\t".join(map(str, random.Random(0).choices(range(1000), k=CELLS)))


def judge(text, tokens):
    refuse_if_cut(Model("ollama/a"), {"messages": [{"content": text}]}, Usage(tokens, 1))


def test_a_cut_prompt_overflows_and_is_billed(server, prefix):
    server.script = Step("Answer: 1", input_tokens=4096)
    with pytest.raises(ContextOverflow, match="read 4,096 tokens") as caught:
        ask(server.model(prefix), TABLE)
    assert caught.value.usage.input == 4096


def test_a_cut_later_in_the_conversation_is_caught(server, prefix):
    server.script = [Step(code="1"), Step("Answer: 1", input_tokens=4096)]
    with pytest.raises(ContextOverflow):
        converse(server.model(prefix), output=TABLE)


def test_a_cached_prompt_is_not_a_cut_one(server, prefix):
    server.script = Step("Answer: 1", input_tokens=50_000, cached_tokens=50_000 - 4096)
    assert ask(server.model(prefix), TABLE).usage.input == 50_000


@pytest.mark.parametrize("tokens", [512, 1026, 2048, 3000, 4095, 10_000, 32_768, 40_960])
def test_counts_that_betray_a_cut(tokens):
    with pytest.raises(ContextOverflow, match="OLLAMA_CONTEXT_LENGTH"):
        judge(TABLE, tokens)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        pytest.param(TABLE, len(TABLE), id="a token for each digit"),
        pytest.param(TABLE, 2 * CELLS, id="digits in threes"),
        pytest.param(TABLE, len(TABLE) // 4, id="a gateway's guess"),
        pytest.param("0\t" * CELLS, CELLS // 2, id="the same for a sparse table"),
        pytest.param(TABLE, 100, id="a stub's constant"),
        pytest.param("123\t" * 2048, 4096, id="a prompt that happens to be a window long"),
        pytest.param("=" * 100_000, 2048, id="repetition"),
    ],
)
def test_counts_that_do_not(text, tokens):
    assert judge(text, tokens) is None


def test_the_estimate_spans_both_ways_of_reading_digits():
    assert estimate_tokens(TABLE) == pytest.approx((2 * CELLS, len(TABLE)), abs=1)
    assert estimate_tokens("1000\t24.9875\n") == (8, 13)
    low, high = estimate_tokens("The quick brown fox jumps over the lazy dog.")
    assert 9 <= low <= 10 <= high <= 15


@given(st.text(st.characters() | st.sampled_from("01 \t.a")))
def test_the_estimate_is_a_range(text):
    low, high = estimate_tokens(text)
    assert 0 <= low <= high
