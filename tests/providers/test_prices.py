import pickle

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.providers.prices import context_window, price_of
from scipro_agent.providers.protocol import Model, Usage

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
        price_of(Model("openai/gpt-5", extra=extra), None).cost(Usage(1000, 1000))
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


def test_a_given_price_wins():
    price = price_of(SONNET, (2, 10))
    assert price.cost(Usage(1_000_000, 100_000, cache_read=500_000)) == 3
    assert price.cost(Usage(1_000_000, 100_000), batch=True) == 1.5
    with pytest.raises(UsageError, match="--price"):
        price_of(SONNET, (-1, 1))


def test_context_windows():
    assert context_window(SONNET) == 200_000
    assert context_window(Model("compatible/gpt-5")) is None
