"""The oddities of the servers that copy Chat Completions."""

import json

import pytest

from scipro_agent.providers.errors import ContextOverflow, Transient
from scipro_agent.providers.protocol import Message, Usage
from tests.support.asking import ask, converse, question, stream, verbatim


def chunk(reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": reason}]}


def call(arguments, name="run_python", **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


def completion(content="Answer: 1", **fields):
    return verbatim({"choices": [{"message": {"content": content}}], **fields})


A, B = '{"code": "a"}', '{"code": "b"}'


@pytest.mark.parametrize(
    "deltas",
    [
        [call(A), call(B)],
        [call(A, id=""), call(B, id="")],
        [call(A, id="x", index=0), call(B, id="y", index=0)],
        [call(A, id="x", index=0), call(B, id="x", index=1)],
        [call(A[:5], id="x"), call(A[5:], None), call(B, id="y")],
        [call(A[:5], id="x", index=0), call(B, id="y", index=1), call(A[5:], "", id="", index=0)],
        [call({"code": "a"}, index=0), call({"code": "b"}, index=1)],
        [call(A, id="x", index=0), call(B, None, index=0)],
        [call(A + "\n" + B, id="x", index=0)],
        [call(text[:n], index=i) for i, text in enumerate((A, B)) for n in (1, 2, 9, 13, 13)],
        [call("{}", index=0), call(A, None, index=0), call(B, index=1)],
        [call(A[:5], id="x", index=0), call(A[5:], None, id="z", index=0), call(B, index=1)],
        [call(json.dumps(A), "functions.run_python"), call(B, "run_python<|channel|>json")],
    ],
)
def test_calls_are_told_apart_however_they_are_labelled(server, deltas):
    server.script = [stream(*(chunk(tool_calls=[d]) for d in deltas), chunk("stop")), "Answer: 1"]
    first, _ = converse(server.model("compatible"))
    assert [call.code for call in first.calls] == ["a", "b"]
    assert len({call.id for call in first.calls}) == 2


def test_vendors_fields_go_back_even_when_empty(server):
    text = {"type": "reasoning.text", "index": 0, "format": "claude"}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "xyz"}
    details = [text | {"text": "Hm"}, text | {"text": "m."}, text | {"signature": "s"}, sealed]
    chunks = [chunk(role="assistant", reasoning_details=[detail]) for detail in details]
    last = chunk("tool_calls", reasoning_content="", reasoning="Hmm.", tool_calls=[call(A, id="x")])
    server.script = [stream(*chunks, last), "Answer: 1"]
    assert converse(server.model("openrouter"))[0].reasoning == "Hmm."
    turn = server.requests[1].body["messages"][1]
    assert turn["reasoning_details"] == [text | {"text": "Hmm.", "signature": "s"}, sealed]
    assert (turn["role"], turn["reasoning_content"]) == ("assistant", "")


@pytest.mark.parametrize(
    ("content", "text", "reasoning"),
    [
        ("<think>Answer: 7</think>\nAnswer: 1", "Answer: 1", "Answer: 7"),
        ("Answer: 7</think>Answer: 1", "Answer: 1", "Answer: 7"),
        ("<think>Answer: 7", "", "Answer: 7"),
        ([{"type": "thinking", "thinking": []}, {"type": "text", "text": "One"}], "One", ""),
        (None, "", ""),
    ],
)
def test_reasoning_in_the_content_is_kept_out_of_the_text(server, content, text, reasoning):
    server.script = completion(content, usage={"prompt_tokens": 9, "completion_tokens": 1})
    reply = ask(server.model("compatible"))
    assert (reply.text, reply.reasoning) == (text, reasoning)


@pytest.mark.parametrize(
    ("counts", "usage"),
    [
        ({"total_tokens": 150}, Usage(100, 50, reasoning=40)),
        ({"prompt_cache_hit_tokens": 64}, Usage(100, 10, cache_read=64)),
        ({"prompt_tokens_details": {"cached_tokens": 900}}, Usage(1000, 10, cache_read=900)),
        ({"prompt_tokens_details": None, "total_tokens": "many"}, Usage(100, 10)),
    ],
)
def test_usage_in_each_dialect(server, counts, usage):
    server.script = completion(usage={"prompt_tokens": 100, "completion_tokens": 10} | counts)
    assert ask(server.model("compatible")).usage == usage


@pytest.mark.parametrize(
    "reason", ["error", "insufficient_system_resource", "network_error", "timeout", "cancelled"]
)
def test_a_failure_given_as_the_finish_reason_is_not_an_answer(server, reason):
    server.script = stream(chunk(content="Answer: 1"), chunk(reason))
    with pytest.raises(Transient):
        ask(server.model("deepseek"))


def ended(reason, native=None, **message):
    """A stream with usage, and with OpenRouter's second reason."""
    choice = {"delta": message, "finish_reason": reason, "native_finish_reason": native}
    return stream({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 4}})


@pytest.mark.parametrize(
    "step", [ended("stop", "network_error", content="Answer: 1"), ended("tool_calls", content="So")]
)
def test_a_finish_reason_that_the_reply_belies_is_the_servers_fault(server, step):
    server.script = step
    with pytest.raises(Transient) as caught:
        ask(server.model("openrouter"))
    assert caught.value.usage == Usage(9, 4)


@pytest.mark.parametrize(
    ("native", "stop"), [("MAX_TOKENS", "token_limit"), ("SAFETY", "refusal"), ("STOP", "finished")]
)
def test_the_upstreams_finish_reason_counts(server, native, stop):
    server.script = ended("stop", native, content="Answer: 1")
    assert ask(server.model("openrouter", max_tokens=5)).stop == stop


@pytest.mark.parametrize(
    "step",
    [
        ended("function_call_filter: MALFORMED_FUNCTION_CALL"),
        ended("error", "MALFORMED_FUNCTION_CALL", tool_calls=[call("{", id="x")]),
    ],
)
def test_geminis_malformed_call_is_a_slip_that_can_be_answered(server, step):
    server.script, conversation = [step, "Answer: 1"], question(tool_description="Runs Python.")
    reply = ask(server.model("gemini"), conversation)
    assert (reply.slip, reply.stop, reply.calls) == ("malformed_call", "finished", ())
    conversation.messages += [reply, Message(("Try again.",))]
    assert ask(server.model("gemini"), conversation).text == "Answer: 1"


def test_deepseek_has_its_own_way_to_turn_thinking_off(server):
    for name in ("deepseek", "compatible"):
        ask(server.model(name, effort="none"))
    sent = [(s.body.get("thinking"), s.body.get("reasoning_effort")) for s in server.requests]
    assert sent == [({"type": "disabled"}, None), (None, "none")]


def test_an_overflow_inside_the_stream(server):
    server.script = stream({"error": {"message": "The maximum context length is 8192 tokens."}})
    with pytest.raises(ContextOverflow) as caught:
        ask(server.model("openrouter"))
    assert not caught.value.billed


def test_a_whole_reply_is_kept_when_the_stream_breaks_after_it(server):
    whole = stream(chunk(content="Answer: 1"), chunk("stop")).body
    server.script = verbatim(b": keep-alive\n\n" + whole + b'data: {"usa')
    reply = ask(server.model("compatible"))
    assert (reply.text, reply.usage) == ("Answer: 1", None)
