"""Taking out of a reply what is not addressed to the reader: inline thinking, and code to run."""

import re

_NAMES = r"think|thinking|thoughts?|reasoning|reflection|analysis|scratchpad|tool_call|seed:think"
_TAG = re.compile(
    rf"(?P<opening>[<◁](?:{_NAMES})[>▷]|\[THINK\]|<\|begin_of_thought\|>|<\|START_THINKING\|>"
    r"|<\|channel\|>(?:analysis|commentary))"
    rf"|[<◁]/(?:{_NAMES})[>▷]|\[/THINK\]"
    r"|<\|end_of_thought\|>|<\|END_THINKING\|>|<\|channel\|>final|assistantfinal",
    re.IGNORECASE,
)
_PROGRAM = re.compile(
    r"^[ \t]*+(?:def |from \S++ import |import (?!numpy)|for \w++ in )|read_csv|loadtxt",
    re.MULTILINE,
)
_TOOL_CALL = re.compile(r'"code": ?"(?:[^"\\]|\\.)*+')
_LANGUAGE = re.compile(r"\A[a-zA-Z]\w*+[ \t]*+\n")
_ANSWER_LINE = re.compile(r"^\W{0,4}(?:Final )?Answer\W{0,2}:", re.MULTILINE)
_COMMENT = re.compile(r"(?:#|//).*")


def without_reasoning(reply: str) -> str:
    """The reply less its thinking blocks.

    A block that is never closed runs to the end. One that is never opened runs from the start,
    since many chat templates put the opening tag in the prompt.
    """
    kept: list[str] = []
    start = depth = 0
    for tag in _TAG.finditer(reply):
        if tag["opening"]:
            if depth == 0:
                kept.append(reply[start : tag.start()])
            # Channels follow one another; only tags nest.
            depth = 1 if "channel" in tag[0] else depth + 1
        elif depth:
            depth -= 1
        else:
            kept.clear()
        start = tag.end()
    if depth == 0:
        kept.append(reply[start:])
    return "\n".join(kept)


def without_programs(text: str) -> str:
    """The text with its fenced blocks unwrapped, less those that hold a program and not a value."""
    parts = _TOOL_CALL.sub("", text).split("```")
    if len(parts) % 2 == 0 and (answer := _ANSWER_LINE.search(parts[-1])):
        # A fence that was left open ends before the answer.
        parts[-1:] = parts[-1][: answer.start()], parts[-1][answer.start() :]
    for index in range(1, len(parts), 2):
        block = parts[index]
        parts[index] = "" if _PROGRAM.search(block) else _COMMENT.sub("", _LANGUAGE.sub("", block))
    return "\n".join(parts)
