"""Faults that arrive as an ordinary reply."""

import json
import random

import pytest

from scipro_agent.providers.errors import ServerCap, SilentCut
from scipro_agent.providers.faults import breaks_off, find_slip, refuse_if_cut, server_cap
from scipro_agent.providers.protocol import Message, Model, Reply, ToolResult, Usage
from tests.support.asking import ask, converse, question
from tests.support.loopback import Step

CELLS = 25_000
TABLE = "\t".join(map(str, random.Random(0).choices(range(1000), k=CELLS)))
URL = "http://127.0.0.1:8000/v1"
OLLAMA, OTHER = Model("ollama/a"), Model("compatible/a", URL)


@pytest.mark.parametrize(
    "call",
    [
        'I will look.\n<tool_call>\n{"name": "run_python", "arguments": {"code": "1"}}',
        "<function=run_python>\n<parameter=code>1</parameter>",
        '[TOOL_CALLS]run_python[ARGS]{"code": "1"}',
        '```json\n{\n  "name": "run_python",\n  "parameters": {"code": "1"}\n}\n```',
        '{"code": "print(1)"}',
        '[run_python(code="1")]',
        "<|python_tag|>print(1)",
        "<\uff5ctool\u2581calls\u2581begin\uff5c>",
        "commentary to=functions.run_python json",
        '<invoke name="run_python">',
    ],
)
def test_a_call_in_the_text_or_the_reasoning_is_a_slip(call):
    assert find_slip(call, "", has_tool=True) == "call_as_text"
    assert find_slip("Let me see.", call, has_tool=True) == "call_as_text"
    assert find_slip("**Answer:** 7", call, has_tool=True) == ""
    assert find_slip(call, "", has_tool=False) == ""


@pytest.mark.parametrize(
    "text",
    [
        "I used run_python(code) to fit it.\nAnswer: 7",
        "```python\nprint(1)\n```\nAnswer: 7",
        'Answer: {"name": [1, 2]}',
        "I cannot tell.",
    ],
)
def test_an_ordinary_reply_is_no_slip(text):
    assert find_slip(text, "Answer: 9", has_tool=True) == ""


def test_a_text_that_breaks_off_is_told_from_a_short_one():
    whole = ["7.3 eV", "It is near 7.3 eV.", "So it seems\nAnswer: 7.3", "Answer: [1, 2]", "yes"]
    broken = ["", "It is near 7", "Done.\n**Answer:**", "Answer: [1, 2,", 'Answer: {"a": [1]']
    assert [text for text in whole + broken if breaks_off(text)] == broken


@pytest.mark.parametrize("step", [Step("Answer: 1.2"), Step(code="print(1)")])
def test_a_reply_as_long_as_the_cap_was_cut_whatever_the_server_says(server, prefix, step):
    server.script = step
    cut = ask(server.model(prefix, max_tokens=50))
    assert (cut.stop, cut.calls) == ("token_limit", ())
    assert ask(server.model(prefix, max_tokens=51)).stop != "token_limit"


def test_a_cap_below_the_one_asked_for_is_the_servers(server, prefix):
    server.script = Step("So", stop="token_limit", output_tokens=512)
    with pytest.raises(ServerCap, match="--max-tokens 512") as caught:
        ask(server.model(prefix, max_tokens=4000))
    assert caught.value.usage.output == 512


@pytest.mark.parametrize(
    ("model", "written", "is_servers"),
    [
        (OTHER, 4096, True),
        (OTHER, 128_000, True),
        (OTHER, None, True),
        (Model("openrouter/a"), 4096, True),
        (Model("openai/a", URL), 4096, True),
        (Model("anthropic/a", URL), 4096, True),
        (Model("openai/a", URL), 128_000, False),
        (Model("anthropic/a", URL), 64_000, False),
        (Model("deepseek/a"), 4096, False),
        (Model("gemini/a", max_tokens=10**6), 65_536, False),
        (Model("ollama/a", max_tokens=4096), 4095, False),
        (Model("ollama/a", max_tokens=4096), None, False),
        (Model("ollama/a", extra={"max_completion_tokens": 99}), 99, False),
    ],
)
def test_whose_cap_it_is(model, written, is_servers):
    message = server_cap(model, Reply("", stop="token_limit", usage=written and Usage(9, written)))
    assert ("--max-tokens" in message) if is_servers else (message is None)


def is_cut(model, conversation, tokens, **raw):
    try:
        refuse_if_cut(model, conversation, Reply("", usage=Usage(tokens, 1), raw=raw))
    except SilentCut as cut:
        return str(cut)
    return None


def test_a_cut_prompt_is_refused_and_billed(server, prefix):
    server.script = Step("Answer: 1", input_tokens=4096)
    with pytest.raises(SilentCut, match="read 4,096 tokens") as caught:
        ask(server.model(prefix), TABLE)
    assert caught.value.usage.input == 4096


def test_a_cut_later_in_the_conversation_is_caught(server, prefix):
    server.script = [Step(code="1"), Step("Answer: 1", input_tokens=4096)]
    with pytest.raises(SilentCut):
        converse(server.model(prefix), output=TABLE)


def test_a_cached_prompt_is_not_a_cut_one(server, prefix):
    server.script = Step("Answer: 1", input_tokens=50_000, cached_tokens=50_000 - 4096)
    assert ask(server.model(prefix), TABLE).usage.input == 50_000


@pytest.mark.parametrize("tokens", [512, 1026, 2048, 3000, 4095, 10_000, 32_768])
def test_counts_that_betray_a_cut(tokens):
    assert "OLLAMA_CONTEXT_LENGTH" in is_cut(OLLAMA, question(TABLE), tokens)
    assert "its context length" in is_cut(OTHER, question(TABLE), tokens)


def test_half_of_any_context_betrays_ollama():
    prompt = question(TABLE)
    usual = [*range(4000, len(TABLE), 9000), 40_960, 50_000, 64_000, 96_000]
    assert all(is_cut(OLLAMA, prompt, size // 2 + 2) for size in usual)
    # From another server, a count that a gateway's guess would give is let through.
    missed = [size for size in usual if not is_cut(OTHER, prompt, size // 2 + 2)]
    assert all(
        any(0 <= size / 2 * n - len(TABLE) < 1000 for n in (2, 3, 3.5, 4)) for size in missed
    )
    for size in (1500, 3000, 12_345, 45_678, 87_654):
        assert is_cut(OLLAMA, prompt, size // 2 + 2)
        assert is_cut(OTHER, prompt, size // 2 + 2, system_fingerprint="fp_ollama")


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        pytest.param(TABLE, len(TABLE), id="a token for each digit"),
        pytest.param(TABLE, 2 * CELLS, id="digits in threes"),
        pytest.param(TABLE, len(TABLE) // 4, id="a gateway's guess"),
        pytest.param(TABLE, len(json.dumps(TABLE)) // 4 + 30, id="a guess from the JSON"),
        pytest.param("0\t" * CELLS, CELLS // 2, id="a guess that is a round number"),
        pytest.param(TABLE, 100, id="a stub's constant"),
        pytest.param(TABLE, 1000, id="another"),
        pytest.param("123\t" * 2048, 4096, id="a prompt that happens to be a window long"),
        pytest.param("=" * 100_000, 2048, id="repetition"),
    ],
)
def test_counts_that_do_not(text, tokens):
    assert not is_cut(OTHER, question(text), tokens)


def test_a_maker_is_not_suspected():
    assert not is_cut(Model("gemini/a"), question(TABLE), 4096)


def loop(*counts, reasoning=0):
    """A tool loop whose earlier requests had these counts. Each cell prints 200 tokens."""
    conversation = question("A statement. " * 100, tool_description="Runs Python.")
    for count in counts:
        reply = Reply("", usage=Usage(count, 50 + reasoning, reasoning=reasoning))
        conversation.messages += [reply, ToolResult("id", ("123\t" * 100,))]
    return conversation


@pytest.mark.parametrize("model", [OLLAMA, OTHER])
def test_a_count_that_stops_growing_or_falls_betrays_dropped_messages(model):
    assert not is_cut(model, loop(3100, 3400), 3700)
    for tokens in (3400, 3410, 2900):
        assert "dropped messages" in is_cut(model, loop(3100, 3400), tokens)


def test_a_constant_count_is_a_stubs_unless_the_server_is_ollama():
    assert not is_cut(OTHER, loop(3100, 3100), 3100)
    assert is_cut(OLLAMA, loop(3100, 3100), 3100)


def test_a_template_may_drop_old_reasoning_when_the_user_speaks():
    conversation = loop(3100, 5400, reasoning=2000)
    assert is_cut(OLLAMA, conversation, 3700)
    conversation.messages.append(Message(("This is your last turn.",)))
    assert not is_cut(OLLAMA, conversation, 3700)
