"""Between Inspect's messages and ours."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageTool,
    ContentImage,
    ContentText,
    ModelOutput,
    ModelUsage,
)
from inspect_ai.tool import ToolInfo, ToolParams

from scipro_agent.providers import tool
from scipro_agent.providers.errors import ContextOverflow, ProviderError
from scipro_agent.providers.failures import Complaint
from scipro_agent.providers.images import data_url
from scipro_agent.providers.protocol import Conversation, Model, Reply, Stop, ToolResult, Usage
from scipro_agent.providers.truncation import refuse_if_cut

_CUT_SHORT: dict[str, Stop] = {
    "max_tokens": "token_limit",
    "model_length": "context_full",
    "content_filter": "refusal",
}


def tool_info(description: str) -> ToolInfo:
    parameters = ToolParams.model_validate(tool.PARAMETERS)
    return ToolInfo(name=tool.NAME, description=description, parameters=parameters)


def content(text: str, images: Sequence[bytes]) -> str | list[Any]:
    plots = [ContentImage(image=data_url(image)) for image in images]
    return [ContentText(text=text), *plots] if plots else text


def tool_messages(
    conversation: Conversation, request: ChatMessageAssistant
) -> Iterator[ChatMessageTool]:
    calls = request.tool_calls or []
    results = [m for m in conversation.messages if isinstance(m, ToolResult)]
    for call, result in zip(calls, results[len(results) - len(calls) :], strict=True):
        told = content(tool.result_text(result), result.images)
        yield ChatMessageTool(content=told, tool_call_id=call.id, function=call.function)


def refusal_in(result: ChatMessage) -> str:
    """Why Inspect did not run a call. Only an approver's word is for the model to hear."""
    error = result.error if isinstance(result, ChatMessageTool) else None
    if error and error.type == "approval":
        return error.message
    raise ProviderError(f"Inspect did not run the cell: {error.message if error else result.text}")


def reply_in(output: ModelOutput) -> Reply:
    """Raises a ProviderError where the output is no reply of the model's."""
    if output.empty:
        raise ProviderError(f"the provider sent no reply: {output.error or 'it gave no reason'}")
    usage, message = _usage(output.usage), output.message
    # Inspect presents a request that was refused for its length as a reply.
    if output.stop_reason == "model_length" and not (usage and usage.output):
        raise ContextOverflow(message.text)
    if stop := _CUT_SHORT.get(output.stop_reason):
        return Reply(message.text, "", (), stop, usage, raw={})
    calls = tuple(
        tool.read_call(call.id, call.function, call.parse_error or call.arguments)
        for call in message.tool_calls or []
    )
    # Both a server's own word for "done" and a reply that broke off come as "unknown".
    last_line = message.text.rstrip().rpartition("\n")[2]
    if output.stop_reason == "unknown" and not (calls or "Answer:" in last_line):
        raise ProviderError("the reply has no last line, and the provider did not call it complete")
    return Reply(message.text, "", calls, "tool_calls" if calls else "finished", usage, raw={})


def refuse_if_prompt_cut(model: str, conversation: Conversation, reply: Reply) -> None:
    sent = [{"content": m.text} for m in conversation.messages if not isinstance(m, Reply)]
    if reply.usage:
        refuse_if_cut(Model(model), {"messages": sent}, reply.usage)


@contextmanager
def overflow_told_apart() -> Iterator[None]:
    """Inspect knows how the large providers say "too long", and raises what the others say."""
    try:
        yield
    except Exception as error:
        # Inspect's wrapper quotes the request, whose words are not the server's.
        told = error.__cause__ or error
        status = getattr(told, "status_code", None)
        if isinstance(status, int) and Complaint(str(told), status).cause == "overflow":
            raise ContextOverflow(str(told)) from error
        raise


def _usage(usage: ModelUsage | None) -> Usage | None:
    if usage is None:
        return None
    read, written = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
    return Usage(usage.input_tokens + read + written, usage.output_tokens, read, written)
