"""What --effort and --max-tokens become for Claude, whose generations ask for them differently.

The older models are a closed set, so their names decide. A request then depends on the model's
settings alone, never on whether a look-up happened to succeed; the preflight checks the result.
"""

import re

from scipro_agent.errors import UsageError
from scipro_agent.providers.protocol import Json, Model
from scipro_agent.providers.services import name_of

_TAKES_A_BUDGET = re.compile(r"claude-(3|(opus|sonnet|haiku)-4([-.][015]\b)?(?![-.]\d{1,2}\b))")
_WRITES_32K = re.compile(r"claude-opus-4([-.][01]\b)?(?![-.]\d{1,2}\b)")
_FROM_5_5 = r"(5[-.][5-9]|[6-9])\b"
_ALWAYS_THINKS = re.compile(rf"claude-(fable|mythos|opus-{_FROM_5_5})")
_THINKS_BETWEEN_TOOLS = re.compile(rf"claude-sonnet-{_FROM_5_5}")
_LEAST_BUDGET = 1024
_BUDGETS = {
    "minimal": _LEAST_BUDGET,
    "low": 4_000,
    "medium": 12_000,
    "high": 24_000,
    "xhigh": 36_000,
    "max": 48_000,
}


def output_cap(model: Model) -> int:
    """The Messages API has no default of its own."""
    return model.max_tokens or (32_000 if _WRITES_32K.search(name_of(model)) else 64_000)


def thinking_fields(model: Model) -> Json:
    """The request's fields on thinking. Raises a UsageError if the model cannot take the effort."""
    name = name_of(model)
    if model.effort == "none":
        return _no_thinking(model)
    if _TAKES_A_BUDGET.search(name):
        return _budget(model, model.effort) if model.effort else {}
    if model.effort == "minimal":
        raise UsageError(f"{model.spec} does not take --effort minimal. Use low.")
    # Left unsaid, thinking is off for some of these models and on for others.
    adaptive = {"thinking": {"type": "adaptive", "display": "summarized"}}
    if model.effort:
        return adaptive | {"output_config": {"effort": model.effort}}
    return adaptive if "claude" in name else {}


def _no_thinking(model: Model) -> Json:
    name = name_of(model)
    if _ALWAYS_THINKS.search(name) and "thinking" not in model.extra:
        raise UsageError(f"{model.spec} cannot turn thinking off. Its lowest is --effort low.")
    kind = "between_tools" if _THINKS_BETWEEN_TOOLS.search(name) else "disabled"
    return {"thinking": {"type": kind}}


def _budget(model: Model, effort: str) -> Json:
    cap = output_cap(model)
    if cap <= _LEAST_BUDGET:
        raise UsageError(
            f"{model.spec} thinks for at least {_LEAST_BUDGET} tokens. "
            "Raise --max-tokens above that, or leave out --effort."
        )
    tokens = max(_LEAST_BUDGET, min(_BUDGETS[effort], cap * 3 // 4))
    return {"thinking": {"type": "enabled", "budget_tokens": tokens}}
