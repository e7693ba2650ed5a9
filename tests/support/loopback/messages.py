"""Anthropic's Messages API. A name with "4-5" in it is an older model, which takes a budget."""

import base64
import json
import re
import struct

from tests.support.loopback.script import (
    Seen,
    is_json_object,
    new_id,
    pieces,
    require,
    sign,
    text_in,
)

NAME = "messages"
STREAM_ERROR = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
_FIELDS = {
    *("model", "messages", "max_tokens", "system", "tools", "tool_choice", "stream", "thinking"),
    *("output_config", "cache_control", "metadata", "service_tier", "speed", "stop_sequences"),
}
_MOST_OUTPUT = 64_000
_EFFORTS = ("low", "medium", "high", "max")
_STOP_REASONS = {
    "token_limit": "max_tokens",
    "context_full": "model_context_window_exceeded",
    "refusal": "refusal",
    "paused": "pause_turn",
}
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def read(body):
    for name in body:
        require(name in _FIELDS, f"{name}: Extra inputs are not permitted")
    _check_settings(body)
    messages = body["messages"]
    seen = Seen(NAME, body["model"], text_in(messages[0]["content"]), body=body)
    for tool in body.get("tools", ()):
        require("input_schema" in tool, "tools.0.input_schema: Field required")
        require(re.fullmatch(r"[\w-]{1,64}", tool["name"], re.ASCII), "tools.0.name: invalid")
        seen.tool = tool["description"]
    seen.system = text_in(body.get("system", ""))
    waiting, used = [], set()
    for index, message in enumerate(messages):
        require(message["content"], "messages: all messages must have non-empty content")
        blocks = [] if isinstance(message["content"], str) else message["content"]
        answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        require(answered == waiting, "`tool_use` ids were found without `tool_result` blocks")
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(used.isdisjoint(waiting), "`tool_use` ids must be unique")
        used.update(waiting)
        require(message["role"] in ("user", "assistant"), "Unexpected role. Use `system`")
        if blocks and message["role"] == "assistant":
            require(blocks[-1]["type"] != "thinking", "The final block cannot be `thinking`")
        if index and (text := text_in(message["content"])):
            (seen.notices if message["role"] == "user" else seen.replies).append(text)
        for block in blocks:
            _read_block(block, seen, index)
        if any(call.endswith("-thought") for call in waiting):
            require(blocks[0]["type"] == "thinking", "Expected `thinking`, but found `tool_use`")
    require(not waiting, "`tool_use` ids were found without `tool_result` blocks")
    require(len(seen.images) <= 100, "too many images")
    return seen


def _check_settings(body):
    cap, older = body["max_tokens"], "4-5" in body["model"]
    require(cap <= _MOST_OUTPUT, "max_tokens: above the maximum allowed number of output tokens")
    thinking = body.get("thinking", {})
    kind = thinking.get("type")
    require(not kind or _thinking_types(body["model"])[kind], f"thinking.{kind} is not supported")
    require(body.get("tool_choice", {}).get("type") not in ("any", "tool"), "tool_choice: refused")
    if thinking.get("type") == "enabled":
        require(1024 <= thinking["budget_tokens"] < cap, "thinking.budget_tokens: out of range")
    if effort := body.get("output_config", {}).get("effort"):
        require(effort in _EFFORTS and not older, f"This model does not support effort {effort}")


def _thinking_types(name):
    older, latest = "4-5" in name, re.search("(opus|sonnet)-5-[5-9]|fable|mythos", name)
    between_tools = bool(latest and "sonnet" in name)
    types = {"enabled": older, "adaptive": not older}
    return types | {"disabled": not latest, "between_tools": between_tools}


def _read_block(block, seen, index):
    if block["type"] == "text":
        require(block["text"].strip(), "text content blocks must contain non-whitespace text")
    elif block["type"] == "thinking":
        expected = _signature(block["thinking"], seen.body, index)
        require(block["signature"] == expected, "`thinking` is bound to a different conversation")
    elif block["type"] == "tool_use":
        require(isinstance(block["input"], dict), "tool_use.input: must be a dictionary")
    elif block["type"] == "tool_result":
        seen.results.append(text_in(block["content"]))
        for part in [] if isinstance(block["content"], str) else block["content"]:
            require(part["type"] == "text" or not block.get("is_error"), "is_error takes only text")
            _read_block(part, seen, index)
    elif block["type"] == "image":
        image = base64.b64decode(block["source"]["data"], validate=True)
        require(len(block["source"]["data"]) <= 5 * 2**20, "image exceeds 5 MB maximum")
        require(max(struct.unpack(">II", image[16:24])) <= 2000, "image dimensions exceed 2000")
        seen.images.append(image)


def _signature(thinking, body, index):
    return sign(thinking, body.get("system"), body.get("tools"), body["messages"][:index])


def reply(step, seen):
    content = []
    if step.reasoning:
        signature = _signature(step.reasoning, seen.body, None)
        content.append({"type": "thinking", "thinking": step.reasoning, "signature": signature})
    if step.text:
        content.append({"type": "text", "text": step.text})
    for call_id, arguments in step.calls():
        call_id += "-thought" if step.reasoning else ""
        given = json.loads(arguments) if is_json_object(arguments) else arguments
        content.append({"type": "tool_use", "id": call_id, "name": step.tool, "input": given})
    usage = {
        "input_tokens": step.tokens_in(seen) - step.cached_tokens,
        "cache_read_input_tokens": step.cached_tokens,
        "cache_creation_input_tokens": 0,
        "output_tokens": step.tokens_out(seen),
        "output_tokens_details": {"thinking_tokens": len(pieces(step.reasoning))},
    }
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": seen.model,
        "content": content,
        "stop_reason": _STOP_REASONS.get(step.stop, "tool_use" if step.calls() else "end_turn"),
        "stop_details": {"type": "refusal", "category": "bio"} if step.stop == "refusal" else None,
        "usage": usage if step.usage else None,
    }


def events(message, body):
    usage = message["usage"] or {}
    first = usage | {"output_tokens": 1, "output_tokens_details": None} if usage else None
    begun = message | {"content": [], "stop_reason": None, "stop_details": None, "usage": first}
    yield {"type": "message_start", "message": begun}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        empty, deltas = _streamed(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {name: message[name] for name in ("stop_reason", "stop_details")},
        "usage": {name: count for name, count in usage.items() if name.startswith("output")},
    }
    yield {"type": "message_stop"}


def _streamed(block):
    kind = block["type"]
    if kind == "tool_use":
        text = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
        return {"input": {}}, [
            {"type": "input_json_delta", "partial_json": p} for p in pieces(text)
        ]
    deltas = [{"type": f"{kind}_delta", kind: piece} for piece in pieces(block[kind])]
    if kind == "text":
        return {"text": ""}, deltas
    signature = {"type": "signature_delta", "signature": block["signature"]}
    return {"thinking": "", "signature": ""}, [*deltas, signature]


def error(failure):
    status, message = {
        "insufficient_quota": (402, "Your credit balance is too low to access the API."),
        "context_length_exceeded": (400, "prompt is too long: 250000 tokens > 200000 maximum"),
        "model_not_found": (404, "model: not one of ours"),
    }.get(failure.code, (failure.status, failure.message))
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return status, {"type": "error", "error": {"type": kind, "message": message}}


def describe(name):
    older = "4-5" in name
    efforts = {level: {"supported": not older} for level in _EFFORTS} | {"xhigh": None}
    types = _thinking_types(name)
    thinking = {"supported": True, "types": {kind: {"supported": on} for kind, on in types.items()}}
    return {
        "id": name,
        "type": "model",
        "max_input_tokens": 200_000,
        "max_tokens": _MOST_OUTPUT,
        "capabilities": {"effort": efforts | {"supported": not older}, "thinking": thinking},
    }
