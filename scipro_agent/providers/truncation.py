"""Catching a server that cut the prompt to fit and said nothing, as Ollama does.

The only trace is a low count of input tokens, and honest servers report low counts too: some
gateways divide the characters by four, and some stubs send a small constant. So a count is taken
for a cut only when it could be a context's size and nothing innocent explains it.
"""

from collections.abc import Iterator
from typing import Any

from scipro_agent.providers.errors import SilentCut
from scipro_agent.providers.protocol import Json, Model, Usage
from scipro_agent.providers.services import prefix_of
from scipro_agent.providers.tokens import estimate_tokens

_USUAL_WINDOWS = (*(2**power for power in range(9, 21)), 40_960)
_WINDOW_SLACK = 4
_SMALLEST_OTHER_WINDOW = 2000
_MOST_CHARACTERS_PER_TOKEN = 6
_TEXT_FIELDS = ("content", "text", "output", "arguments", "code")


def refuse_if_cut(model: Model, request: Json, usage: Usage) -> None:
    texts = list(_texts(request.get("messages") or request.get("input")))
    if any(abs(usage.input - window) <= _WINDOW_SLACK for window in _USUAL_WINDOWS):
        share = 0.9
    elif _SMALLEST_OTHER_WINDOW <= usage.input < sum(map(len, texts)) / _MOST_CHARACTERS_PER_TOKEN:
        share = 0.5
    else:
        return
    least = sum(estimate_tokens(text)[0] for text in texts)
    if usage.input < share * least:
        setting = "OLLAMA_CONTEXT_LENGTH" if prefix_of(model) == "ollama" else "its context length"
        raise SilentCut(
            f"{model.spec}: the server read {usage.input:,} tokens of about {least:,} or more, so "
            f"it cut the prompt silently. Raise {setting}, or lower --resolution.",
            usage=usage,
        )


def _texts(value: Any, field: str = "") -> Iterator[str]:
    """What the model must have read. Images and old reasoning count in ways that we cannot know."""
    if isinstance(value, str) and field in _TEXT_FIELDS:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, field)
    elif isinstance(value, dict) and not str(value.get("type")).startswith(("reasoning", "think")):
        for name, item in value.items():
            # Chat templates drop old reasoning, even where it stood inside the content.
            if name != "content" or value.get("role") != "assistant":
                yield from _texts(item, name)
