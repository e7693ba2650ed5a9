"""Between Inspect's messages and ours."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from typing import Any

from inspect_ai import model as theirs
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageTool,
    ChatMessageUser,
    ContentImage,
    ContentReasoning,
    ContentText,
    ModelOutput,
    ModelUsage,
)
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.tool import ToolInfo, ToolParams

from scipro_agent.providers import faults, tool
from scipro_agent.providers.errors import (
    ContextOverflow,
    ProviderError,
    ServerCap,
    ServerError,
    Transient,
)
from scipro_agent.providers.images import data_url, within_limits
from scipro_agent.providers.protocol import (
    Conversation,
    Message,
    Model,
    Reply,
    Stop,
    ToolResult,
    Usage,
)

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


def since_last_reply(
    conversation: Conversation, reply: ChatMessageAssistant
) -> Iterator[ChatMessage]:
    """What our loop has to say to the model's last reply."""
    newest_first = reversed(within_limits(conversation).messages)
    told = list(takewhile(lambda message: not isinstance(message, Reply), newest_first))[::-1]
    names = {call.id: call.function for call in reply.tool_calls or []}
    for message in told:
        if isinstance(message, ToolResult):
            result, call = content(tool.result_text(message), message.images), message.call_id
            yield ChatMessageTool(content=result, tool_call_id=call, function=names[call])
        elif isinstance(message, Message):
            yield ChatMessageUser(content=message.text)


def refusal_in(result: ChatMessage) -> str:
    """Why Inspect did not run a call. Only an approver's word is for the model to hear."""
    error = result.error if isinstance(result, ChatMessageTool) else None
    if error and error.type == "approval":
        return error.message
    raise ProviderError(f"Inspect did not run the cell: {error.message if error else result.text}")


def as_ours(model: theirs.Model) -> Model:
    """Enough of the model to tell its maker's cap, or the user's, from a server's."""
    cap = active_generate_config().max_tokens or model.config.max_tokens or model.api.max_tokens()
    return Model(str(model), model.api.base_url, max_tokens=cap)


def reply_in(output: ModelOutput, model: Model, conversation: Conversation) -> Reply:
    """Raises the ProviderError that `run` would, where the output is no reply of the model's."""
    if output.empty:
        raise Transient(f"the provider sent no reply: {output.error or 'it gave no reason'}")
    reply = _reply(output, model, has_tool=bool(conversation.tool_description))
    if cut := faults.server_cap(model, reply):
        raise ServerCap(cut)
    faults.refuse_if_cut(model, conversation, reply)
    return reply


def _reply(output: ModelOutput, model: Model, *, has_tool: bool) -> Reply:
    usage, message, stop = _usage(output.usage), output.message, output.stop_reason
    parts = [] if isinstance(message.content, str) else message.content
    reasoning = "".join(part.reasoning for part in parts if isinstance(part, ContentReasoning))
    reply = Reply(message.text, reasoning, usage=usage)
    # Inspect presents a request that was refused, for its length or by a filter, as a reply.
    if stop == "model_length" and not (usage and usage.output):
        raise ContextOverflow(reply.text)
    if stop == "content_filter" and not (usage and usage.input):
        raise ProviderError(f"the provider refused the request: {reply.text}")
    if stop in _CUT_SHORT or faults.is_at_cap(model, reply):
        return replace(reply, stop=_CUT_SHORT.get(stop, "token_limit"))
    if calls := message.tool_calls:
        read = (tool.read_call(c.id, c.function, c.parse_error or c.arguments) for c in calls)
        return replace(reply, calls=tuple(read), stop="tool_calls")
    if stop == "tool_calls":
        raise Transient("the reply should hold a tool call, and holds none")
    # Both a server's own word for "done" and a reply that broke off come as "unknown".
    if stop == "unknown" and "Answer:" not in reply.text.rstrip().rpartition("\n")[2]:
        raise Transient("the reply has no last line, and the provider did not call it complete")
    if usage is None and faults.breaks_off(reply.text):
        raise Transient("the reply is empty or breaks off, and has no usage")
    return replace(reply, slip=faults.find_slip(reply.text, reasoning, has_tool=has_tool))


@contextmanager
def overflow_told_apart() -> Iterator[None]:
    """Inspect knows how the large providers say "too long", and raises what the others say."""
    try:
        yield
    except Exception as error:
        # Inspect's wrapper quotes the request, whose words are not the server's.
        told = error.__cause__ or error
        status = getattr(told, "status_code", None)
        if isinstance(status, int) and ServerError(str(told), status).cause == "overflow":
            raise ContextOverflow(str(told)) from error
        raise


def _usage(usage: ModelUsage | None) -> Usage | None:
    if usage is None or min(usage.input_tokens, usage.output_tokens) < 0 or not usage.total_tokens:
        return None
    read, written = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
    return Usage(usage.input_tokens + read + written, usage.output_tokens, read, written)
