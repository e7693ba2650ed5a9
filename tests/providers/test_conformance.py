"""What every provider must do, through its real SDK."""

import json

import pytest

from scipro_agent.providers.catalog import connect
from scipro_agent.providers.errors import ContextOverflow, Fatal, RateLimited, Transient
from scipro_agent.providers.protocol import Usage
from tests.support.asking import ask, converse, question, verbatim
from tests.support.loopback import QUOTA, Failure, Step


@pytest.mark.parametrize("plain", [False, True])
def test_a_reply_has_its_text_reasoning_and_usage(server, prefix, plain):
    counts = {"input_tokens": 90, "cached_tokens": 60, "output_tokens": 9}
    server.script = Step("Answer: 2.5", reasoning="Maybe 7", plain=plain, **counts)
    reply = ask(server.model(prefix))
    assert (reply.text, reply.reasoning, reply.stop) == ("Answer: 2.5", "Maybe 7", "finished")
    assert reply.usage == Usage(input=90, output=9, cache_read=60, reasoning=2)
    assert json.loads(json.dumps(reply.raw)) == reply.raw


@pytest.mark.parametrize("plain", [False, True])
def test_reasoning_and_signatures_go_back_intact(server, prefix, plain):
    server.script = [
        Step("First a look.", code=["a = 1", "print(a)"], reasoning="Look first.", plain=plain),
        Step(code="print('é\\n')", reasoning="And again.", plain=plain),
        "Answer: 42",
    ]
    replies = converse(server.model(prefix, effort="high"))
    codes = [[call.code for call in reply.calls] for reply in replies]
    assert codes == [["a = 1", "print(a)"], ["print('é\\n')"], []]
    assert server.requests[-1].results == ["42"] * 3
    assert server.requests[-1].tool == "Runs Python."


def test_the_server_would_notice_lost_reasoning(server, prefix):
    server.script = [Step(code="1", reasoning="Secret"), "Answer: 1"]
    converse(server.model(prefix))
    sent = json.dumps(server.requests[1].body)
    for field in ("encrypted_content", "signature", "thought_signature"):
        sent = sent.replace(f'"{field}": "', f'"{field}": "0')
    with pytest.raises(Exception, match="HTTP 400"):
        connect(server.model(prefix)).send(json.loads(sent))
    assert len(server.rejected) == 1


@pytest.mark.parametrize(
    "step",
    [
        Step(arguments='{"code": "print(1'),
        Step(arguments="[1]"),
        Step(arguments=""),
        Step(arguments='{"script": "1"}'),
        Step(arguments='{"code": 1}'),
        Step(code="1", tool="bash"),
    ],
)
def test_a_malformed_call_is_explained_and_the_conversation_goes_on(server, prefix, step):
    server.script = [step, "Answer: 1"]
    first, last = converse(server.model(prefix))
    assert first.calls[0].fault
    assert server.requests[1].results == [first.calls[0].fault]
    assert last.text == "Answer: 1"


def test_a_bare_line_break_in_the_arguments_is_forgiven(server, prefix):
    server.script = [Step(arguments='{"code": "a = 1\nprint(a)"}'), "Answer: 1"]
    (call,) = converse(server.model(prefix))[0].calls
    assert (call.code, call.fault) == ("a = 1\nprint(a)", None)


def test_calls_that_a_server_glued_together_are_run_apart(server, prefix):
    server.script = [Step(arguments='{"code": "a"}{"code": "b"}'), "Answer: 1"]
    assert [call.code for call in converse(server.model(prefix))[0].calls] == ["a", "b"]


def test_an_id_that_returns_in_every_turn_is_made_unique(monkeypatch, server, prefix):
    monkeypatch.setattr(Step, "calls", lambda step: [("call_0", '{"code": "1"}')] * bool(step.code))
    server.script = [*[Step(code="1")] * 3, "Answer: 1"]
    assert len({call.id for reply in converse(server.model(prefix)) for call in reply.calls}) == 3


def test_the_server_would_refuse_the_reserved_tool_name(monkeypatch, server):
    monkeypatch.setattr("scipro_agent.providers.tool.NAME", "python")
    with pytest.raises(Exception, match="reserved"):
        converse(server.model("openai"))


def test_blank_text_and_blank_output_are_never_sent(server, prefix):
    server.script = [Step("\n\n", code="pass"), "Answer: 1"]
    converse(server.model(prefix), output=" \n")
    assert server.requests[1].results == ["(no output)"]


@pytest.mark.parametrize("stop", ["token_limit", "refusal"])
def test_no_call_runs_from_a_reply_that_was_stopped(server, prefix, stop):
    server.script = Step("So", code="print(1)", stop=stop)
    (reply,) = converse(server.model(prefix, max_tokens=70))
    assert (reply.stop, reply.calls) == (stop, ())
    assert reply.usage.output == (50 if stop == "refusal" else 70)
    assert reply.detail or stop != "refusal"


def test_odd_characters_survive_both_ways(server, prefix):
    odd = "a\x85b\u2028c\x00d\r\ne 😀"
    server.script = [Step(odd + "\ud800", code="1"), "Answer: 1"]
    assert converse(server.model(prefix), output=odd + "\udc80")[0].text == odd + "\ud800"
    assert server.requests[1].results == [odd + "\ufffd"]


@pytest.mark.parametrize(
    "step",
    [
        Step("Answer: 1", usage=False),
        *(Step("Answer: 1", input_tokens=count) for count in (0, -1)),
        *(Step("Answer: 1", output_tokens=count) for count in (0, -1)),
    ],
)
def test_missing_usage_is_unknown(server, prefix, step):
    server.script = step
    assert ask(server.model(prefix)).usage is None


@pytest.mark.parametrize(
    "step",
    [
        *(Step("Answer: 1 or so", broken=how) for how in ("drop", "end", "error")),
        Step("Answer: 1", broken="drop", plain=True),
        Step("The edge of the spectrum lies near 7", usage=False),
        Step(usage=False),
        *map(verbatim, [b"", b"<html>Sign in</html>", b"data: {\n\n", b"data: 3\n\n", [], {}]),
        verbatim(
            {"choices": [None], "output": [None], "content": [None], "stop_reason": "end_turn"}
        ),
        verbatim({"choices": None, "error": {"code": 502, "message": "Upstream"}}),
    ],
)
def test_what_is_no_whole_reply_is_transient_and_may_be_billed(server, prefix, step):
    server.script = step
    with pytest.raises(Transient) as caught:
        ask(server.model(prefix))
    assert (caught.value.billed, caught.value.usage) == (True, None)
    assert server.count == 1


@pytest.mark.parametrize(
    ("failure", "kind"),
    [(Failure(429), RateLimited), (Failure(503), Transient), (Failure(401), Fatal), (QUOTA, Fatal)],
)
def test_an_http_error_is_sorted_and_costs_nothing(server, prefix, failure, kind):
    server.script = failure
    with pytest.raises(kind) as caught:
        ask(server.model(prefix))
    assert (type(caught.value), caught.value.billed, server.count) == (kind, False, 1)


def test_a_prompt_beyond_the_window_overflows(server, prefix):
    server.window = 100
    with pytest.raises(ContextOverflow):
        ask(server.model(prefix), "1\t" * 200)


def test_nothing_is_set_that_the_user_did_not_ask_for(server, prefix):
    request = connect(server.model(prefix)).build(question())
    needed = {"model", "input", "messages", "store", "stream_options"}
    assert set(request) - needed == ({"max_tokens"} if prefix == "anthropic" else set())
    assert server.traffic == []


def test_effort_and_cap_reach_the_server(server, prefix):
    ask(server.model(prefix, effort="low", max_tokens=777))
    expected = {
        "openai": {"reasoning": {"effort": "low"}, "max_output_tokens": 777, "store": False},
        "anthropic": {"output_config": {"effort": "low"}, "max_tokens": 777},
        "compatible": {"reasoning_effort": "low", "max_tokens": 777},
    }[prefix]
    assert server.requests[0].body.items() >= expected.items()


def test_extra_fields_merge_into_the_request(server):
    extra = {"reasoning": {"summary": "auto"}, "store": None, "service_tier": "flex"}
    ask(server.model("openai", effort="low", extra=extra))
    body = server.requests[0].body
    assert body["reasoning"] == {"effort": "low", "summary": "auto"}
    assert (body["service_tier"], "store" in body) == ("flex", False)
