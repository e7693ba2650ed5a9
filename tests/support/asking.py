"""Asking a model without a solver."""

import io
import json

from PIL import Image

from scipro_agent.providers.catalog import connect
from scipro_agent.providers.faults import refuse_if_cut
from scipro_agent.providers.protocol import Conversation, Message, ToolResult
from tests.support.loopback import Failure


def question(*parts, **settings):
    """A conversation of one message."""
    return Conversation([Message(parts or ("Question",))], **settings)


def ask(model, conversation="Question"):
    """One try, with no retries."""
    if isinstance(conversation, str):
        conversation = question(conversation)
    return _try(connect(model), conversation)


def _try(provider, conversation):
    request = provider.build(conversation)
    reply = provider.parse(request, provider.send(request))
    refuse_if_cut(provider.model, conversation, reply)
    return reply


def converse(model, output="42", images=()):
    """The replies of a tool loop in which every call gives the same result."""
    provider, conversation, replies = connect(model), question(tool_description="Runs Python."), []
    while True:
        replies.append(reply := _try(provider, conversation))
        if reply.stop not in ("tool_calls", "paused"):
            return replies
        results = [ToolResult(call.id, (call.fault or output, *images)) for call in reply.calls]
        conversation.messages += [reply, *results]


def png(width=4, padding=0):
    Image.new("L", (width, 3)).save(file := io.BytesIO(), "PNG")
    return file.getvalue() + bytes(padding)


def verbatim(body):
    """A step that answers 200 with exactly this body."""
    return Failure(200, body=body)


def stream(*events):
    """A step that streams exactly these events."""
    return verbatim("".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events).encode())
