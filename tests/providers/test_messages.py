import pytest

from scipro_agent.providers.errors import Transient
from scipro_agent.providers.protocol import Model, Usage
from scipro_agent.providers.thinking import output_cap, thinking_fields
from tests.support.asking import ask, converse, stream, verbatim
from tests.support.loopback import Step


@pytest.mark.parametrize(
    ("name", "kind", "cap"),
    [
        ("claude-3-7-sonnet-latest", "enabled", 64_000),
        ("claude-opus-4-20250514", "enabled", 32_000),
        ("claude-opus-4-1", "enabled", 32_000),
        ("claude-opus-4-5-20251101", "enabled", 64_000),
        ("claude-haiku-4-5", "enabled", 64_000),
        ("claude-sonnet-4-6", "adaptive", 64_000),
        ("claude-opus-4-8", "adaptive", 64_000),
        ("claude-opus-4-10", "adaptive", 64_000),
        ("claude-fable-5-1", "adaptive", 64_000),
    ],
)
def test_each_generation_gets_its_own_form_of_thinking(name, kind, cap):
    model = Model(f"anthropic/{name}", effort="max")
    assert (thinking_fields(model)["thinking"]["type"], output_cap(model)) == (kind, cap)


@pytest.mark.parametrize("cap", [None, 1025, 5000])
def test_a_budget_stays_within_the_cap(server, cap):
    ask(server.model("anthropic", "claude-haiku-4-5", effort="max", max_tokens=cap))
    assert server.requests[0].body["thinking"]["type"] == "enabled"


def test_thinking_is_set_even_without_an_effort_and_extra_can_replace_it(server):
    ask(server.model("anthropic", "claude-opus-4-8"))
    ask(server.model("anthropic", "claude-opus-4-8", extra={"thinking": {"type": "disabled"}}))
    assert [seen.body["thinking"] for seen in server.requests] == [
        {"type": "adaptive", "display": "summarized"},
        {"type": "disabled"},
    ]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("claude-haiku-4-5", "disabled"),
        ("claude-opus-5", "disabled"),
        ("claude-sonnet-5-5", "between_tools"),
    ],
)
def test_effort_none_in_the_form_that_the_model_takes(server, name, kind):
    ask(server.model("anthropic", name, effort="none"))
    assert server.requests[0].body["thinking"] == {"type": kind}


def test_a_stream_that_never_counts_its_output_has_unknown_usage(server):
    server.script = stream(
        {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text"}},
        {"type": "content_block_delta", "index": 0, "delta": {"text": "Answer: 1"}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    )
    assert ask(server.model("anthropic")).usage is None


def test_a_call_that_is_announced_and_missing_is_the_servers_fault(server):
    content = [{"type": "text", "text": "Let me look."}]
    server.script = verbatim({"content": content, "stop_reason": "tool_use"})
    with pytest.raises(Transient, match="sent none"):
        ask(server.model("anthropic"))


def test_a_paused_reply_goes_back_as_it_is(server):
    server.script = [Step("So far", stop="paused"), Step("More", stop="context_full")]
    first, last = converse(server.model("anthropic"))
    assert server.requests[1].body["messages"][-1]["content"] == first.raw["content"]
    assert last.stop == "context_full"


def test_both_cache_counts_lie_inside_the_input(server):
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    server.script = verbatim({"content": [], "stop_reason": "end_turn", "usage": usage})
    assert ask(server.model("anthropic")).usage == Usage(321, 0, cache_read=20, cache_write=300)


@pytest.mark.parametrize("reason", [None, "schema_enforcement_failed"])
def test_a_reply_without_a_sound_stop_is_discarded(server, reason):
    content = [{"type": "text", "text": "Answer: 1"}]
    server.script = verbatim({"content": content, "stop_reason": reason})
    with pytest.raises(Transient):
        ask(server.model("anthropic"))
