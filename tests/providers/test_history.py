"""Every conversation that a loop or a user's scaffold can make is one that the services take."""

import json
from dataclasses import asdict, replace

import pytest

from scipro_agent.providers.catalog import connect
from scipro_agent.providers.errors import ProviderError
from scipro_agent.providers.protocol import Message, Model, Reply, ToolCall, ToolResult
from tests.support.asking import ask, png, question
from tests.support.loopback import PREFIXES, Step

NOTICE = Message(("Give your answer.",))


def with_tool():
    return question(tool_description="Runs Python.")


def test_a_system_prompt_and_images_in_the_question(server, prefix):
    ask(server.model(prefix), question("Look:", png(4), "and", png(5), system="Be brief."))
    (seen,) = server.requests
    assert (seen.system, seen.prompt, seen.images) == ("Be brief.", "Look:and", [png(4), png(5)])


def test_a_question_is_never_sent_without_its_image(server):
    with pytest.raises(ProviderError, match="too large"):
        ask(server.model("openai"), question("Look:", png(2001)))
    assert not server.traffic


def test_a_notice_may_follow_results_and_plots(server, prefix):
    server.script, conversation = [Step(code="1", reasoning="Hm."), "Answer: 1"], with_tool()
    reply = ask(server.model(prefix), conversation)
    conversation.messages += [reply, ToolResult(reply.calls[0].id, ("1", png())), NOTICE]
    ask(server.model(prefix), conversation)
    seen = server.requests[1]
    assert (seen.results, seen.images, seen.notices) == (["1"], [png()], [NOTICE.text])


@pytest.mark.parametrize(
    ("step", "slip"),
    [
        (Step(), "blank"),
        (Step(" \n"), "blank"),
        (Step(reasoning="Answer: 7"), "answer_in_reasoning"),
        (Step('<tool_call>{"name": "run_python"}</tool_call>', reasoning="Hm."), "call_as_text"),
        (Step(reasoning="<function=run_python>"), "call_as_text"),
        (Step(code="1", reasoning="Hm.", stop="token_limit"), ""),
    ],
)
def test_a_notice_may_follow_a_reply_that_went_wrong(server, prefix, step, slip):
    server.script, conversation = [step, "Answer: 1"], with_tool()
    reply = ask(model := server.model(prefix, max_tokens=99), conversation)
    assert (reply.slip, reply.calls) == (slip, ())
    conversation.messages += [reply, NOTICE]
    assert ask(model, conversation).slip == ""
    assert server.requests[1].notices == [NOTICE.text]


def test_turns_that_no_provider_sent(server, prefix):
    calls = (ToolCall("a", "print(1)"), ToolCall("b", "{", "Broken."))
    conversation = with_tool()
    conversation.messages += [Reply("Ready."), NOTICE, Reply("", calls=calls, stop="tool_calls")]
    conversation.messages += [ToolResult("a", ("1",)), ToolResult("b", ())]
    ask(server.model(prefix), conversation)
    (seen,) = server.requests
    assert (seen.replies, seen.results) == (["Ready."], ["1", "(no output)"])


def test_a_reply_of_one_provider_can_be_shown_to_another(server, prefix):
    server.script, conversation = Step("Answer: 1", reasoning="Hm."), question()
    for other in set(PREFIXES) - {prefix}:
        conversation.messages += [ask(server.model(other)), NOTICE]
    ask(server.model(prefix), conversation)
    assert server.requests[-1].replies == ["Answer: 1"] * 2


def test_a_reply_restored_from_json_builds_the_same_request(server, prefix):
    server.script, provider = Step("So", code="1", reasoning="Hm."), connect(server.model(prefix))
    reply = ask(server.model(prefix), with_tool())
    restored = replace(reply, raw=json.loads(json.dumps(asdict(reply)))["raw"])
    first, second = with_tool(), with_tool()
    first.messages += [reply, ToolResult(reply.calls[0].id, ("1",))]
    second.messages += [restored, first.messages[-1]]
    assert json.dumps(provider.build(first)) == json.dumps(provider.build(second))


def test_models_that_differ_in_any_setting_are_different_keys():
    settings = [{}, {}, {"effort": "low"}, {"extra": {"a": [1]}}, {"key_variable": "K"}]
    assert len({Model("openai/a", **fields) for fields in settings}) == 4
