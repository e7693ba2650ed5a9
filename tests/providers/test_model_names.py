"""The manual, the examples and our messages name only models that their makers still serve."""

import re
from pathlib import Path
from typing import get_args

from anthropic._data.deprecated_models import DEPRECATED_MODELS
from anthropic.types import Model as ClaudeModel
from openai.types.shared import chat_model

from scipro_agent.providers.prices import price_of
from scipro_agent.providers.protocol import Model

ROOT = Path(__file__).parents[2]
PLACES = ("README.md", "docs/**/*.md", "examples/**/*.*", "scipro_agent/**/*.py")
# Not the tail of a path or a URL, and not a placeholder such as openai/NAME or openai/gpt-6*.
SPEC = re.compile(r"(?<![\w/.-])(?:openai|anthropic)/[a-z](?>[a-z0-9.-]*[a-z0-9])(?![.-]?[*…])")


def current_models():
    # OpenAI's SDK lists its deprecated names in a note that follows the type.
    _, heading, note = Path(chat_model.__file__).read_text().partition("Deprecated values:")
    assert heading
    openai = set(get_args(chat_model.ChatModel)) - set(re.findall(r'"([\w.-]+)"', note))
    claude = set(get_args(get_args(ClaudeModel)[0])) - set(DEPRECATED_MODELS)
    return {f"openai/{name}" for name in openai} | {f"anthropic/{name}" for name in claude}


def test_every_model_that_we_name_is_current_and_has_a_price():
    named = {
        (spec, str(path.relative_to(ROOT)))
        for place in PLACES
        for path in ROOT.glob(place)
        for spec in SPEC.findall(path.read_text("utf-8", "replace"))
    }
    good = {spec for spec, _ in named if spec in current_models() and price_of(Model(spec))}
    assert good
    assert sorted((spec, path) for spec, path in named if spec not in good) == []


def test_a_model_that_was_shut_down_would_be_noticed():
    (spec,) = SPEC.findall("Run `--model openai/gpt-5`, or openai/NAME.")
    assert spec not in current_models()
