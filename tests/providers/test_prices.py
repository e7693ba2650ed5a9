import pickle

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.providers.prices import context_window, expected_usage, price_of, unknown_price
from scipro_agent.providers.protocol import Model, Usage
from tests.support.asking import ask, converse

SONNET = Model("anthropic/claude-sonnet-4-5")


def test_a_list_price_knows_of_caches_batches_and_long_prompts():
    price = pickle.loads(pickle.dumps(price_of(SONNET, None)))
    usage = Usage(100_000, 10_000, cache_read=50_000, cache_write=20_000, reasoning=9_000)
    dollars = 0.03 * 3 + 0.05 * 0.3 + 0.02 * 3.75 + 0.01 * 15
    assert price.cost(usage) == pytest.approx(dollars)
    assert price.cost(usage, batch=True) == pytest.approx(dollars / 2)
    assert price.cost(Usage(300_000, 0)) > 3.1 * price.cost(Usage(100_000, 0))
    assert price.cost(Usage(10, 0, cache_read=99, cache_write=99)) > 0


def test_a_service_tier_in_extra_changes_the_price():
    flex, default = (
        price_of(Model("openai/gpt-6-sol", extra=extra), None).cost(Usage(1000, 1000))
        for extra in ({"service_tier": "flex"}, {})
    )
    assert flex == pytest.approx(default / 2)


@pytest.mark.parametrize(
    "spec",
    ["openai/o3", "gemini/gemini-2.5-pro", "deepseek/deepseek-chat", "openrouter/openai/gpt-5"],
)
def test_each_hosted_provider_has_prices(spec):
    assert 0.01 < price_of(Model(spec), None).cost(Usage(1_000_000, 0)) < 100


@pytest.mark.parametrize(
    "spec", ["openai/unheard-of", "compatible/gpt-5", "ollama/gpt-5", "gemini/gemma-3"]
)
def test_an_unknown_price_is_not_zero(spec):
    assert price_of(Model(spec), None) is None
    assert f"{spec}. Give one with --price IN,OUT" in unknown_price(Model(spec))


EPHEMERAL = {"cache_control": {"type": "ephemeral"}}
EXPLICIT = {"prompt_cache_options": {"mode": "explicit"}}


@pytest.mark.parametrize(
    ("spec", "once", "in_loop", "writes"),
    [
        ("anthropic/claude-sonnet-5-6", {}, EPHEMERAL, [0, 60]),
        ("openrouter/anthropic/claude-sonnet-5.5", {}, EPHEMERAL, [0, 60]),
        ("openai/gpt-5.6-sol", EXPLICIT, {}, [0, 60]),
        ("openai/gpt-6-luna", EXPLICIT, {}, [0, 60]),
        ("openai/gpt-5.5", {}, {}, [0, 0]),
        ("openrouter/openai/gpt-6-sol", {}, {}, [100, 60]),
        ("compatible/gpt-oss-120b", {}, {}, [0, 0]),
    ],
)
def test_only_a_loop_asks_for_the_cache_and_the_estimate_knows(server, spec, once, in_loop, writes):
    ask(model := server.model(*spec.split("/", 1)))
    converse(model)
    sent = [{n: v for n, v in seen.body.items() if "cache" in n} for seen in server.requests]
    assert sent == [once, in_loop]
    expected = [expected_usage(model, 100, 5), expected_usage(model, 100, 5, 40, in_loop=True)]
    assert [usage.cache_write for usage in expected] == writes


def test_a_given_price_wins():
    price = price_of(SONNET, (2, 10))
    assert price.cost(Usage(1_000_000, 100_000, cache_read=500_000)) == 3
    assert price.cost(Usage(1_000_000, 100_000), batch=True) == 1.5
    with pytest.raises(UsageError, match="--price"):
        price_of(SONNET, (-1, 1))


def test_context_windows():
    assert context_window(SONNET) == 200_000
    assert context_window(Model("compatible/gpt-5")) is None
