import pytest

from scipro_agent.providers.errors import ContextOverflow, ProviderError, RateLimited, Transient
from scipro_agent.providers.protocol import Usage
from tests.support.asking import ask, converse, stream, verbatim


def message(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("server_error", Transient),
        ("rate_limit_exceeded", RateLimited),
        ("context_length_exceeded", ContextOverflow),
        ("bio_policy", ProviderError),
    ],
)
def test_a_failed_response_raises_and_keeps_its_usage(server, code, kind):
    usage = {"input_tokens": 5, "output_tokens": 3}
    failed = {"status": "failed", "error": {"code": code, "message": "No."}, "usage": usage}
    server.script = stream({"type": "response.failed", "response": failed})
    with pytest.raises(kind) as caught:
        ask(server.model("openai"))
    assert (type(caught.value), caught.value.billed) == (kind, True)
    assert caught.value.usage == Usage(5, 3)


def test_only_the_final_answer_is_the_text(server):
    output = [message("Answer: 1", phase="final_answer"), message("Answer: 7", phase="commentary")]
    server.script = verbatim({"status": "completed", "output": output})
    assert ask(server.model("openai")).text == "Answer: 1"


def test_output_missing_from_the_last_event_is_taken_from_the_stream(server):
    server.script = stream(
        {"type": "response.output_item.done", "item": message("Answer: 1")},
        {"type": "response.completed", "response": {"output": []}},
    )
    assert ask(server.model("openai")).text == "Answer: 1"


def test_reasoning_that_is_only_an_id_is_not_sent_back(server):
    call = {"type": "function_call", "id": "fc-after-rs_1", "name": "run_python", "arguments": "{}"}
    output = [{"type": "reasoning", "id": "rs_1", "summary": []}, call]
    server.script = [verbatim({"output": output}), "Answer: 1"]
    assert converse(server.model("openai"))[-1].text == "Answer: 1"
