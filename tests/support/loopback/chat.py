"""Chat Completions, as strict as the strictest of its servers, and with their oddities.

A turn with reasoning must come back with `reasoning_content` (DeepSeek) and each call with its
thought signature (Gemini), and old arguments must be valid JSON (llama.cpp, vLLM).
"""

from tests.support.loopback import responses
from tests.support.loopback.script import (
    Seen,
    check_tool_name,
    image_in,
    is_json_object,
    new_id,
    pieces,
    require,
    sign,
    text_in,
)

NAME = "chat"
STREAM_ERROR = {"error": {"code": 502, "message": "The upstream provider went away."}}
_CAPTION = "The plots that your code drew:"
_FINISH_REASONS = {"token_limit": "length", "context_full": "length", "refusal": "content_filter"}

error = responses.error
describe = responses.describe


def read(body):
    require(body.get("stream") or "stream_options" not in body, "'stream_options' needs 'stream'.")
    messages = body["messages"]
    prompt = next(message for message in messages if message["role"] == "user")["content"]
    seen = Seen(NAME, body["model"], text_in(prompt), body=body)
    for tool in body.get("tools", ()):
        check_tool_name(tool["function"]["name"])
        seen.tool = tool["function"]["description"]
    waiting, used, last_role = [], set(), None
    for message in messages:
        content, role = message.get("content"), message["role"]
        require(role == "tool" or role != last_role, "Conversation roles must alternate.")
        require(role != "system" or not last_role, "System message must be at the beginning.")
        is_later, last_role = last_role not in (None, "system"), role
        if role == "tool":
            require(message["tool_call_id"] in waiting, "A tool message answers no tool call.")
            require(isinstance(content, str), "A tool message holds only text.")
            waiting.remove(message["tool_call_id"])
            seen.results.append(content)
            continue
        require(not waiting, "'tool_calls' must be followed by a tool message for each id.")
        text = text_in(content or "")
        if role == "system":
            seen.system = text
        elif role == "assistant":
            waiting = _call_ids(message)
            require(waiting or text.strip(), "Assistant message must have content or tool_calls.")
            require(used.isdisjoint(waiting), "Duplicate tool call id.")
            used.update(waiting)
            seen.replies += [text] if text else []
        else:
            require(content, "A user message may not be empty.")
            if isinstance(content, list):
                seen.images += [image_in(p["image_url"]["url"]) for p in content if "text" not in p]
            if is_later and (notice := text.removeprefix(_CAPTION)):
                seen.notices.append(notice)
    require(not waiting, "'tool_calls' must be followed by a tool message for each id.")
    return seen


def _call_ids(message):
    require(message.get("tool_calls") != [], "'tool_calls' may not be empty.")
    for call in message.get("tool_calls", ()):
        require(call["id"], "A tool call has no id.")
        require(is_json_object(call["function"]["arguments"]), "Failed to parse tool arguments.")
        if call["id"].endswith("-thought"):
            require("reasoning_content" in message, "The reasoning_content must be passed back.")
            require(
                call.get("extra_content") == _signature(message["reasoning_content"]),
                "Function call is missing a thought_signature.",
            )
    return [call["id"] for call in message.get("tool_calls", ())]


def _signature(reasoning):
    return {"google": {"thought_signature": sign(reasoning)}}


def reply(step, seen):
    message = {"role": "assistant", "content": step.text or None}
    if step.reasoning:
        message["reasoning_content"] = step.reasoning
    for call_id, arguments in step.calls():
        function = {"name": step.tool, "arguments": arguments}
        call = {"id": call_id, "type": "function", "function": function}
        if step.reasoning:
            call |= {"id": f"{call_id}-thought", "extra_content": _signature(step.reasoning)}
        message.setdefault("tool_calls", []).append(call)
    reason = _FINISH_REASONS.get(step.stop, "tool_calls" if "tool_calls" in message else "stop")
    tokens = step.tokens_in(seen)
    usage = {
        "prompt_tokens": tokens,
        "prompt_tokens_details": {"cached_tokens": step.cached_tokens},
        "completion_tokens": step.tokens_out(seen),
        "completion_tokens_details": {"reasoning_tokens": len(pieces(step.reasoning))},
        "total_tokens": tokens + step.tokens_out(seen),
    }
    return {
        "id": new_id("chatcmpl"),
        "object": "chat.completion",
        "created": 0,
        "model": seen.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": usage if step.usage else None,
    }


def events(completion, body):
    chunk = completion | {"object": "chat.completion.chunk", "usage": None}
    choice = completion["choices"][0]
    for delta in _deltas(choice["message"]):
        yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if (body.get("stream_options") or {}).get("include_usage"):
        yield chunk | {"choices": [], "usage": completion["usage"]}
    yield "[DONE]"


def _deltas(message):
    yield {"role": "assistant", "content": ""}
    for name in ("reasoning_content", "content"):
        yield from ({name: piece} for piece in pieces(message.get(name) or ""))
    for index, call in enumerate(message.get("tool_calls", ())):
        function = call["function"]
        yield {"tool_calls": [call | {"index": index, "function": function | {"arguments": ""}}]}
        for piece in pieces(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
