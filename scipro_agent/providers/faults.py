"""Faults that arrive as an ordinary reply: a slip, a server's own cap, a prompt that was cut."""

import json
import re
from urllib.parse import urlsplit

from scipro_agent.providers.errors import SilentCut
from scipro_agent.providers.protocol import Conversation, Model, Reply, Slip, ToolResult
from scipro_agent.providers.services import is_makers_own, prefix_of, service_of
from scipro_agent.providers.thinking import output_cap
from scipro_agent.providers.tokens import estimate_tokens

# How each family of models writes a call, which a server without its parser passes on as text.
_CALL = re.compile(
    r"""<(?:\w+:)?tool_call>|<function=|<function_calls>|<invoke\ name=|\[TOOL_CALLS\]
    |<[|\uff5c](?:tool.?call|python_tag|DSML)|\bto=(?:functions\.)?(?:run_)?python\b
    |```tool_(?:code|call)|["'](?:name|tool|function)["']:\s?["'](?:run_)?python["']
    |^\[?run_python\(|\A(?:```(?:json)?\n)?\{\s*"code"\s*:""",
    re.VERBOSE | re.MULTILINE,
)
_ANSWER = re.compile(r"\banswer\b[ *_]{0,4}:", re.IGNORECASE)
_SENTENCE_ENDS = tuple(".!?)]}>*`$\"'\u3002")
# Servers count a token or two of the template, or of the end, differently.
_CAP_SLACK = 8
# No model that its maker still serves has a lower cap than this.
_LEAST_MAKERS_CAP = 16_384

_OLLAMA_PORT = 11434
# Below these, a count is more likely a stub's constant than what is left of a prompt.
_LEAST_LEFT_BY_OLLAMA = 256
_LEAST_LEFT_BY_OTHERS = 2000
_MOST_CHARACTERS_PER_TOKEN = 6
_GUESSED_CHARACTERS_PER_TOKEN = (2, 3, 3.5, 4)
# What a guess may count besides the text: roles, the tool's schema, the request's other fields.
_GUESSED_OVERHEAD = 800
_GROWTH_SLACK = 8


def find_slip(text: str, reasoning: str, *, has_tool: bool) -> Slip:
    """The slip, if any, in a reply that ended normally and made no call."""
    text = text.strip()
    if has_tool and (_CALL.search(text) or (_CALL.search(reasoning) and not _ANSWER.search(text))):
        return "call_as_text"
    if text:
        return ""
    return "answer_in_reasoning" if reasoning.strip() else "blank"


def breaks_off(text: str) -> bool:
    """Whether a text is blank or stops in mid-sentence. Only a sign: ask it where usage lacks."""
    before, *answers = _ANSWER.split(text.rstrip())
    if answers:
        last = answers[-1].strip(" *_\n")
        return not last or any(last.count(left) > last.count(right) for left, right in ("[]", "{}"))
    last_line = before.rpartition("\n")[2]
    return not before or (len(last_line.split()) > 2 and not last_line.endswith(_SENTENCE_ENDS))


def asked_cap(model: Model) -> int | None:
    """The cap on output tokens that this model's requests carry."""
    if isinstance(given := model.extra.get("max_completion_tokens"), int):
        return given
    return output_cap(model) if service_of(model).api == "messages" else model.max_tokens


def is_at_cap(model: Model, reply: Reply) -> bool:
    """Whether the reply is as long as the cap. Some servers cut it there and call it complete."""
    usage = reply.usage
    return usage is not None and asked_cap(model) in (usage.output, usage.output - usage.reasoning)


def server_cap(model: Model, reply: Reply) -> str | None:
    """What to tell the user, if a server's own cap cut the reply.

    A cap that the request asked for, or that the model's maker set, is the model's to live with.
    """
    if reply.stop != "token_limit" or is_makers_own(model):
        return None
    asked, written = asked_cap(model), reply.usage.output if reply.usage else None
    cut = f"{model.spec}: the server cut the reply" + (f" at {written:,} tokens" if written else "")
    if asked:
        if not written or written >= asked - _CAP_SLACK:
            return None
        return (
            f"{cut}, though {asked:,} were allowed. Raise the server's own cap or context length, "
            f"or accept the cap as the model's with --max-tokens {written}."
        )
    if service_of(model).is_maker and (written or 0) >= _LEAST_MAKERS_CAP:
        return None
    return (
        f"{cut}, by a cap of its own. Set the cap with --max-tokens, and give the server a "
        "context length with room for it."
    )


def refuse_if_cut(model: Model, conversation: Conversation, reply: Reply) -> None:
    """Raise a SilentCut if the server cut the conversation to fit and said nothing, as Ollama does.

    The only trace is a low count of input tokens, and honest servers report low counts too: some
    gateways guess from the characters, and some stubs send a constant. Ollama does neither, so
    it is held to more.
    """
    if reply.usage is None or is_makers_own(model):
        return
    read, ollama = reply.usage.input, _is_ollama(model, reply)
    # Images and old replies are left out: templates count them in ways that we cannot know.
    sent = [m.text for m in conversation.messages if not isinstance(m, Reply)]
    guessed = _could_be_a_guess(read, conversation)
    least = sum(estimate_tokens(text)[0] for text in (conversation.system, *sent))
    if _is_too_low(read, least, sum(map(len, sent)), ollama=ollama, guessed=guessed):
        evidence = f"of about {least:,} or more, so it cut the prompt"
    elif (due := _due_by_growth(conversation, read, ollama and not guessed)) > read + _GROWTH_SLACK:
        evidence = f"where earlier turns imply {due:,} or more, so it dropped messages"
    else:
        return
    setting = "OLLAMA_CONTEXT_LENGTH" if ollama else "its context length"
    raise SilentCut(
        f"{model.spec}: the server read {read:,} tokens {evidence} silently. Raise {setting}, or "
        "lower --resolution.",
        usage=reply.usage,
    )


def _is_ollama(model: Model, reply: Reply) -> bool:
    return (
        prefix_of(model) == "ollama"
        or reply.raw.get("system_fingerprint") == "fp_ollama"
        or urlsplit(model.base_url or "").port == _OLLAMA_PORT
    )


def _could_be_a_guess(read: int, conversation: Conversation) -> bool:
    """Whether the count is the characters, of the text or of its JSON, over a usual divisor."""
    texts = [conversation.system, *(message.text for message in conversation.messages)]
    replies = [message for message in conversation.messages if isinstance(message, Reply)]
    others = [conversation.tool_description or "", *(c.code for r in replies for c in r.calls)]
    besides = _GUESSED_OVERHEAD + len(json.dumps(others))
    return any(
        size - 40 <= read * divisor <= size + besides
        for size in (sum(map(len, texts)), len(json.dumps(texts)))
        for divisor in _GUESSED_CHARACTERS_PER_TOKEN
    )


def _is_too_low(read: int, least: int, characters: int, *, ollama: bool, guessed: bool) -> bool:
    """`least` is what a thrifty tokenizer needs. A cut leaves a context's size, or half of it."""
    if any(abs(read - 2**power) <= 4 for power in range(9, 21)):
        return read < 0.98 * least
    if read < (_LEAST_LEFT_BY_OLLAMA if ollama else _LEAST_LEFT_BY_OTHERS):
        return False
    # People choose contexts in thousands or in units of 1,024.
    if min(read % 500, read % 512) <= 3 and (ollama or not guessed):
        return read < 0.98 * least
    if ollama and not guessed:
        return read < 0.9 * least
    return read < 0.5 * least and read < characters / _MOST_CHARACTERS_PER_TOKEN


def _due_by_growth(conversation: Conversation, read: int, counts_truly: bool) -> int:
    """The fewest input tokens that the counts of the earlier requests allow for this one.

    Only the tool loop is known to have sent those requests with the same start.
    """
    earlier = [m for m in conversation.messages if isinstance(m, Reply)]
    is_constant = {reply.usage.input for reply in earlier if reply.usage} <= {read}
    if not conversation.tool_description or (
        is_constant and not (counts_truly and read >= _LEAST_LEFT_BY_OLLAMA)
    ):
        return 0
    # A template drops old reasoning once the user speaks, and a router may change the template.
    droppable = not counts_truly or not all(
        isinstance(m, Reply) or (isinstance(m, ToolResult) and not m.images)
        for m in conversation.messages[1:]
    )
    due = reasoning = 0
    for message in conversation.messages:
        if isinstance(message, Reply):
            due = max(due, message.usage.input - reasoning if message.usage else 0)
            reasoning += _reasoning_tokens(message) if droppable else 0
        elif due:
            fewest = estimate_tokens(message.text)[0]
            due += int(0.8 * fewest) if counts_truly else min(fewest // 2, len(message.text) // 8)
    return due


def _reasoning_tokens(reply: Reply) -> int:
    """At most how many tokens of a reply were reasoning."""
    counted = reply.usage.reasoning if reply.usage else 0
    return max(counted, estimate_tokens(reply.reasoning)[1])
