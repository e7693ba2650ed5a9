"""What tokens cost, by the list in genai-prices or the user's word, and when a cache pays."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from scipro_agent.errors import UsageError
from scipro_agent.providers.protocol import Json, Model, Usage
from scipro_agent.providers.services import name_of, prefix_of, service_of

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_BATCH_SHARE = 0.5
_FIELDS_THAT_SET_A_RATE = ("service_tier", "speed")
_GPT_VERSION = re.compile(r"(?:^|/)gpt-(\d)(?:\.(\d{1,2}))?(?![\d.])")


@dataclass(frozen=True)
class GivenPrice:
    """USD per million tokens. It knows of no discount, so cached tokens cost the same as others."""

    input: float
    output: float

    def cost(self, usage: Usage, *, batch: bool = False) -> float:
        full = (usage.input * self.input + usage.output * self.output) / 1e6
        return full * _BATCH_SHARE if batch else full


@dataclass(frozen=True)
class ListPrice:
    """Looked up for each request: a rate can depend on the prompt's length and the time of day."""

    provider: str
    name: str
    tier: tuple[tuple[str, str], ...] = ()

    def cost(self, usage: Usage, *, batch: bool = False) -> float:
        if not batch:
            return float(self.calculate(usage, dict(self.tier)).total_price)
        listed = self.calculate(usage, {"processing": "batch"}).total_price
        full = self.calculate(usage, {}).total_price
        return float(listed) if listed < full else float(full) * _BATCH_SHARE

    def calculate(self, usage: Usage, context: Mapping[str, str]) -> "PriceCalculation":
        """Raises a LookupError for a model that is not listed."""
        import genai_prices

        # The library refuses parts that exceed their whole, which a faulty server may report.
        read = min(usage.cache_read, usage.input)
        tokens = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=read,
            cache_write_tokens=min(usage.cache_write, usage.input - read),
        )
        return genai_prices.calc_price(
            tokens, self.name, provider_id=self.provider, price_context=dict(context)
        )


Price = GivenPrice | ListPrice


def price_of(model: Model, override: tuple[float, float] | None = None) -> Price | None:
    """None where the price is unknown. Only an override can make a model free."""
    if override is not None:
        if not all(math.isfinite(rate) and rate >= 0 for rate in override):
            raise UsageError("--price takes USD per million input and output tokens, such as 3,15.")
        return GivenPrice(*override)
    price = _listed(model)
    return price if price and price.cost(Usage(1, 0)) and price.cost(Usage(0, 1)) else None


def unknown_price(model: Model) -> str:
    """What to tell the user where `price_of` gives None."""
    message = (
        f"No price is known for {model.spec}. Give one with --price IN,OUT, in US dollars per "
        "million input and output tokens"
    )
    listable = service_of(model).priced_as
    return message + (", or upgrade the package genai-prices." if listable else ".")


def cache_fields(model: Model, *, in_loop: bool) -> Json:
    """The request's fields on the prompt cache.

    A write costs a quarter more than plain input, which only a conversation that goes on wins back.
    """
    if in_loop and _caches_on_request(model):
        return {"cache_control": {"type": "ephemeral"}}
    if not in_loop and prefix_of(model) == "openai" and _caches_unasked(model):
        return {"prompt_cache_options": {"mode": "explicit"}}
    return {}


def expected_usage(
    model: Model, input: int, output: int, earlier: int = 0, *, in_loop: bool = False
) -> Usage:
    """A request's usage for an estimate, where its first `earlier` tokens are still cached."""
    ours = cache_fields(model, in_loop=in_loop)
    stays_off = "prompt_cache_options" in ours and "prompt_cache_options" not in model.extra
    asked = model.extra.get("cache_control", ours.get("cache_control"))
    writes = asked or (_caches_unasked(model) and not stays_off)
    return Usage(input, output, cache_read=earlier, cache_write=input - earlier if writes else 0)


def _caches_on_request(model: Model) -> bool:
    prefix = prefix_of(model)
    return prefix == "anthropic" or (prefix == "openrouter" and "anthropic/" in name_of(model))


def _caches_unasked(model: Model) -> bool:
    """Whether it writes every prompt to the cache at a charge, as OpenAI's do from gpt-5.6 on."""
    version = _GPT_VERSION.search(name_of(model))
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def context_window(model: Model) -> int | None:
    price = _listed(model)
    return price.calculate(Usage(0, 0), {}).model.context_window if price else None


def _listed(model: Model) -> ListPrice | None:
    provider = service_of(model).priced_as
    if provider is None:
        return None
    tier = [
        (name, str(model.extra[name])) for name in _FIELDS_THAT_SET_A_RATE if name in model.extra
    ]
    price = ListPrice(provider, name_of(model), tuple(tier))
    try:
        price.calculate(Usage(0, 0), {})
    except LookupError:
        return None
    return price
