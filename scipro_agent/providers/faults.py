"""Faults that arrive as an ordinary reply: a slip, a server's own cap, a reply that broke off."""

import re

from scipro_agent.providers.protocol import Model, Reply, Slip
from scipro_agent.providers.services import is_makers_own, service_of
from scipro_agent.providers.thinking import output_cap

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
