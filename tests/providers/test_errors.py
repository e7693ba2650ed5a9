import time
from email.utils import formatdate

import pytest

from scipro_agent.providers.errors import ServerError, retry_after


def said(message, **fields):
    return {"error": {"message": message, **fields}}


GEMINI_LIMIT = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (400, said("Input tokens exceed the configured limit of 272000 tokens."), "overflow"),
        (400, said("prompt is too long: 250000 tokens > 200000 maximum"), "overflow"),
        (413, said("Request exceeds the maximum size", type="request_too_large"), "overflow"),
        (400, [said("The input token count (9) exceeds the maximum number allowed")], "overflow"),
        (400, {"message": "This model's maximum context length is 4096 tokens."}, "overflow"),
        (400, said("request (9 tokens) exceeds the available context size (8 tokens)"), "overflow"),
        (500, said("Context size has been exceeded."), "rate"),
        (413, "<html>413 Request Entity Too Large</html>", "request"),
        (429, said("Request too large for gpt-6-sol on tokens per min (TPM)"), "request"),
        (429, said("This would exceed the rate limit. Reduce the prompt length."), "rate"),
        (429, said("Slow down", code="rate_limit_exceeded"), "rate"),
        (429, [said(GEMINI_LIMIT, details=[{"quotaId": "RequestsPerMinute"}])], "rate"),
        (429, [said(GEMINI_LIMIT, details=[{"quotaId": "RequestsPerDayPerModel"}])], "quota"),
        (429, said("No", code="credit_balance_exhausted"), "quota"),
        (429, said("No", code="project_spend_limit_exceeded"), "quota"),
        (429, said("No", details={"error_code": "enforced_spend_limit_reached"}), "quota"),
        (400, said("You have reached your specified API usage limits."), "quota"),
        (402, said("Insufficient Balance"), "quota"),
        (400, [said("API key not valid. Please pass a valid API key.")], "key"),
        (403, said("Your input was flagged for violence."), "request"),
        (400, said("qwen/none is not a valid model ID"), "model"),
        (404, said('model "qwen3" not found, try pulling it first'), "model"),
        (404, {"detail": "/v1/models/qwen3 not found"}, "url"),
        (307, "Temporary Redirect", "url"),
        (400, said("Unsupported value: 'xhigh'", code="unsupported_value"), "setting"),
        (400, said("Something else"), "request"),
        (500, said("image input is not supported - hint: mmproj"), "images"),
        (400, said("qwen3 is not a multimodal model"), "images"),
        (400, said("unknown variant `image_url`, expected `text`"), "images"),
        (400, said("image_url is only supported by certain models."), "images"),
        (404, said("No endpoints found that support image input"), "images"),
        (400, said('"auto" tool choice requires --enable-auto-tool-choice to be set'), "tools"),
        (400, said("library/gemma3 does not support tools"), "tools"),
        (500, said("tools param requires --jinja flag"), "tools"),
        (404, said("No endpoints found that support tool use."), "tools"),
        (500, said("error parsing tool call: raw='print(\"prompt is too long\")'"), "call"),
        (400, said("Failed to call a function.", code="tool_use_failed"), "call"),
        (402, said("No", metadata={"reason": "in_flight_budget_exhausted"}), "rate"),
        (403, said("Key limit exceeded (monthly limit)."), "quota"),
        (408, "", "server"),
        (502, "<html>Bad gateway</html>", "server"),
        (None, said("Overloaded", type="overloaded_error"), "rate"),
        (None, said("Upstream", code=429), "rate"),
        (None, {"error": said("Bad", type="invalid_request_error")}, "request"),
    ],
)
def test_each_dialects_errors_are_understood(status, body, cause):
    assert ServerError(body, status).cause == cause


def test_a_server_may_say_whether_to_retry():
    assert ServerError("", 500, {"x-should-retry": "false"}).cause == "request"
    assert ServerError("", 400, {"x-should-retry": "true"}).cause == "server"


def test_the_message_is_found_inside_a_list():
    assert ServerError([said("Bad field")], 400).message == "Bad field"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after-ms": "soon", "retry-after": "1.5"}, 1.5),
        ({"retry-after": formatdate(0, usegmt=True)}, 0),
        *(({"retry-after": value}, None) for value in ("", "nan", "inf", "-1", "tomorrow")),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_as_a_date_or_in_the_body():
    assert 3000 < retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) <= 3600
    gemini = ServerError([said(GEMINI_LIMIT, details=[{"retryDelay": "41s"}])], 429)
    assert gemini.as_error("", billed=False).retry_after == 41
