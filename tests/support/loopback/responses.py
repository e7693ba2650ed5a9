"""OpenAI's Responses API."""

import re

from tests.support.loopback.script import (
    Seen,
    check_tool_name,
    image_in,
    is_json_object,
    new_id,
    only_fields,
    pieces,
    require,
    sign,
    text_in,
)

NAME = "responses"
STREAM_ERROR = {"type": "error", "code": "server_error", "message": "The server had an error."}
_FIELDS = {
    *("model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "store"),
    *("stream", "include", "reasoning", "max_output_tokens", "temperature", "top_p", "text"),
    *("metadata", "service_tier", "truncation", "prompt_cache_key", "user"),
    "prompt_cache_options",
}
_EFFORTS = (None, "none", "minimal", "low", "medium", "high", "xhigh", "max")


def read(body):
    only_fields(body, _FIELDS)
    require(
        not (body.get("reasoning") and "temperature" in body),
        "Unsupported parameter: 'temperature' is not supported with this model.",
    )
    require(
        "prompt_cache_options" not in body or re.match(r"gpt-(5\.[6-9]|6)", body["model"]),
        "Unsupported parameter: 'prompt_cache_options' is not supported with this model.",
    )
    require(body.get("reasoning", {}).get("effort") in _EFFORTS, "Unsupported value: 'effort'.")
    require(body.get("max_output_tokens", 16) >= 16, "Invalid 'max_output_tokens': below 16.")
    items = body["input"]
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    prompt = next(item for item in items if item.get("role") == "user")["content"]
    seen = Seen(NAME, body["model"], text_in(prompt), body=body)
    for tool in body.get("tools", ()):
        require("name" in tool, "Missing required parameter: 'tools[0].name'.")
        check_tool_name(tool["name"])
        closed = tool["parameters"].get("additionalProperties") is False
        require(closed or not tool.get("strict"), "'additionalProperties' must be false.")
        seen.tool = tool["description"]
    seen.system = body.get("instructions", "")
    _read_history(items, seen)
    return seen


def _read_history(items, seen):
    waiting, thoughts, used = [], set(), set()
    for index, item in enumerate(items):
        kind = item.get("type")
        if item.get("role") == "user":
            require(not waiting, "No tool output found for function call.")
            if isinstance(parts := item["content"], list):
                require(all(p["type"].startswith("input_") for p in parts), "Invalid part type.")
                seen.images += [image_in(p["image_url"]) for p in parts if "text" not in p]
            seen.notices += [text_in(parts)] if index else []
        elif item.get("role") == "assistant":
            seen.replies.append(text_in(item["content"]))
        elif kind == "reasoning":
            require(
                any("id" in following for following in items[index + 1 : index + 2]),
                "An item of type 'reasoning' was provided without its required following item.",
            )
            require("encrypted_content" in item, f"Item with id '{item['id']}' not found.")
            require(item["encrypted_content"] == sign(item["id"]), "Invalid encrypted content.")
            thoughts.add(item["id"])
        elif kind == "function_call":
            require(is_json_object(item["arguments"]), "Invalid function call arguments.")
            require(re.fullmatch(r"[\w-]+", item["name"], re.ASCII), "Invalid call name.")
            _, _, thought = item.get("id", "").partition("-after-")
            require(not thought or thought in thoughts, "A call lacks its 'reasoning' item.")
            require(item["call_id"] not in used, "Duplicate call_id.")
            used.add(item["call_id"])
            waiting.append(item["call_id"])
        elif kind == "function_call_output":
            require(item["call_id"] in waiting, "No tool call found for function call output.")
            waiting.remove(item["call_id"])
            seen.results.append(text_in(item["output"]))
            if isinstance(item["output"], list):
                seen.images += [image_in(p["image_url"]) for p in item["output"] if "text" not in p]
    require(not waiting, "No tool output found for function call.")


def reply(step, seen):
    cut = step.stop in ("token_limit", "context_full")
    tokens = step.tokens_in(seen)
    usage = {
        "input_tokens": tokens,
        "input_tokens_details": {"cached_tokens": step.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": step.tokens_out(seen),
        "output_tokens_details": {"reasoning_tokens": len(pieces(step.reasoning))},
        "total_tokens": tokens + step.tokens_out(seen),
    }
    return {
        "id": new_id("resp"),
        "object": "response",
        "created_at": 0,
        "model": seen.model,
        "status": "incomplete" if cut else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": list(_output(step)),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": usage if step.usage else None,
    }


def _output(step):
    thought = new_id("rs")
    if step.reasoning:
        summary = [{"type": "summary_text", "text": step.reasoning}]
        yield {
            "type": "reasoning",
            "id": thought,
            "summary": summary,
            "encrypted_content": sign(thought),
        }
    part = {"type": "output_text", "text": step.text, "annotations": []}
    if step.stop == "refusal":
        part = {"type": "refusal", "refusal": step.text or "I cannot help with that."}
    if step.text or step.stop == "refusal":
        yield {
            "type": "message",
            "id": new_id("msg"),
            "role": "assistant",
            "status": "completed",
            "phase": "commentary" if step.calls() else "final_answer",
            "content": [part],
        }
    for call_id, arguments in step.calls():
        yield {
            "type": "function_call",
            "id": new_id("fc") + (f"-after-{thought}" if step.reasoning else ""),
            "call_id": call_id,
            "name": step.tool,
            "arguments": arguments,
            "status": "completed",
        }


def events(response, body):
    begun = response | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        bare = {name: value for name, value in item.items() if name != "encrypted_content"}
        bare |= {name: type(item[name])() for name in ("content", "arguments") if name in item}
        yield {"type": "response.output_item.added", "item": bare, **place}
        for part in item.get("content", ()):
            place["content_index"] = 0
            yield {"type": "response.content_part.added", "part": part | {"text": ""}, **place}
            for piece in pieces(part.get("text", "")):
                yield {"type": "response.output_text.delta", "delta": piece, **place}
        for piece in pieces(item.get("arguments", "")):
            yield {"type": "response.function_call_arguments.delta", "delta": piece, **place}
        yield {"type": "response.output_item.done", "item": item, **place}
    yield {"type": f"response.{response['status']}", "response": response}


def error(failure):
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    kind = failure.code if failure.code == "insufficient_quota" else kind
    said = {"message": failure.message, "type": kind, "param": None, "code": failure.code}
    return failure.status, {"error": said}


def describe(name):
    return {"id": name, "object": "model", "created": 0, "owned_by": "loopback"}
