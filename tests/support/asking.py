"""Asking a model without a solver."""

import json

from scipro_agent.providers.catalog import connect
from scipro_agent.providers.protocol import Conversation, Exchange, ToolResult
from tests.support.loopback import Failure


def ask(model, conversation="Question"):
    """One try, with no retries."""
    if isinstance(conversation, str):
        conversation = Conversation(conversation)
    provider = connect(model)
    request = provider.build(conversation)
    return provider.parse(request, provider.send(request))


def converse(model, output="42", images=()):
    """The replies of a tool loop in which every call gives the same result."""
    provider, conversation, replies = connect(model), Conversation("Question", "Runs Python."), []
    while True:
        request = provider.build(conversation)
        replies.append(reply := provider.parse(request, provider.send(request)))
        if reply.stop not in ("tool_calls", "paused"):
            return replies
        results = tuple(ToolResult(call.id, call.fault or output, images) for call in reply.calls)
        conversation.exchanges.append(Exchange(reply, results))


def verbatim(body):
    """A step that answers 200 with exactly this body."""
    return Failure(200, body=body)


def stream(*events):
    """A step that streams exactly these events."""
    return verbatim("".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events).encode())
