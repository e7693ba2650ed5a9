"""Reading an answer: from a final reply, from a returned value, or from answer.json.

docs/scoring.md gives the rules. Each reader raises NoAnswer, with a short reason, rather than
guess. Only so much of a huge input is read, and nothing is evaluated.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

from scipro_agent.scoring.mentions import NO_ANSWER, SEVERAL, NoAnswer
from scipro_agent.scoring.plaintext import without_reasoning
from scipro_agent.scoring.prose import read_answer
from scipro_agent.scoring.truth import UNNAMED, Answer, Quantity, Value

__all__ = [
    "MAX_ANSWER_BYTES",
    "MAX_PARTS",
    "NoAnswer",
    "read_answer",
    "read_file",
    "read_reply",
    "read_value",
]

MAX_ANSWER_BYTES = 1_000_000
"""The largest answer.json. Read one byte more, so that `read_file` can tell a larger one."""
MAX_PARTS = 4_000
"""The longest list, where the question states no length. Pairing it stays quick."""

_DEEPEST = 8
_MOST_OBJECTS = 20
_LONGEST_TEXT_VALUE = 200

_LABEL = re.compile(
    r"(?:^|(?<=[.!?] ))[^\w\n\"']{0,6}+(?:(?:the|my|final|corrected|revised) ){0,3}+"
    r"answer(?: is)?[*_ ]{0,4}+(?::|=|$)|<answer>|\\boxed(?=\{)",
    re.IGNORECASE | re.MULTILINE,
)
_BRACKET = re.compile(r"[\[\]{}]")
_BARE_LIST = re.compile(r"(?:[\s*`$]|json|python)*+(?=\[)")
_AS_JSON = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?:#|//)[^\n\"]*+", ""),
        (r"\\(?:text\w*+|mathrm)\{([^{}]*+)\}", r"\1"),
        (r"\\(?:left|right|[,;! \\])|\\(?=[{}_])", ""),
        (r"['“”‘’]", '"'),
        (r"[−–]", "-"),
        (r"[^\S\n ]", " "),
        (r"\b(?:(?:np|numpy)\.)?(?:array|float\d*+|int\d*+)\(([^()]*+)\)", r"\1"),
        (r"\((?=[-+\d\s.(\[])([^()\"]*+)\)", r"[\1]"),
        (r"(?<=[{,])(\s*+)([^\W\d]\w*+)(?=\s*+:)", r'\1"\2"'),
        (r"(?<![\w\"])(?:np\.)?(?:nan|None|-?inf)\b", "null"),
        (r"(?<=[\s\[,:])\+(?=[\d.])", ""),
        (r"(?<=[-\s\[,:])\.(?=\d)", "0."),
        (r"(?<=\d)\.(?=[\s,\]}eE])", ".0"),
        (r",(?=\s*+[\]}])", ""),
    ]
]
"""What turns an object as Python prints it, or as prose dresses it, into JSON."""


def read_reply(reply: str, quantities: Sequence[Quantity], *, test: str = "") -> Answer:
    """The answer that a reply gives as final: bare numbers, or a JSON object by name.

    With `test`, the letter of the dataset that was asked about, prose that speaks only of earlier
    datasets is no answer.
    """
    first = quantities[0]
    if first.name == UNNAMED:
        return read_answer(reply, first.form, first.length or 1, first.unit, test=test)
    text = without_reasoning(reply)[-MAX_ANSWER_BYTES:]
    start = max((label.end() for label in _LABEL.finditer(text)), default=0)
    if stated := _stated_objects(text[start:], quantities):
        answers = [read_value(_parsed(source), quantities) for source in stated]
        if len(set(map(repr, answers))) > 1:
            raise NoAnswer(SEVERAL)
        return answers[0]
    if start and len(quantities) == 1:
        return {first.name: _bare_value(text[start:], first)}
    raise NoAnswer(NO_ANSWER)


def read_value(value: object, quantities: Sequence[Quantity]) -> Answer:
    """The answer in what a script or agent returned: a number, list, array, or dict by name.

    A quantity that is missing or misshapen is left out, so that the others still count.
    """
    given = _by_name(value, quantities)
    answer: dict[str, Value] = {}
    reasons = []
    for asked in quantities:
        if asked.name in given:
            try:
                answer[asked.name] = _shaped(given[asked.name], asked)
            except NoAnswer as reason:
                reasons.append(f"{asked.name}: {reason}" if asked.name else str(reason))
    if not answer:
        names = ", ".join(asked.name for asked in quantities)
        raise NoAnswer(reasons[0] if reasons else f"no object that names {names}")
    return answer.get(UNNAMED, answer)


def read_file(content: bytes, quantities: Sequence[Quantity]) -> Answer:
    """The answer in the bytes of answer.json."""
    if len(content) > MAX_ANSWER_BYTES:
        raise NoAnswer(f"answer.json is larger than {MAX_ANSWER_BYTES:,} bytes")
    try:
        text = content.decode(json.detect_encoding(content), errors="replace")
        return read_value(_parsed(text), quantities)
    except NoAnswer as reason:
        raise NoAnswer(f"answer.json: {reason}") from None


def _stated_objects(text: str, quantities: Sequence[Quantity]) -> list[str]:
    """The text of each outermost {…} that names a quantity."""
    names = "|".join(re.escape(asked.name).replace("_", r"\\?_") for asked in quantities)
    naming = re.compile(rf"(?<!\w)(?:{names})[\"'”’}} ]*+:", re.IGNORECASE)
    objects = [source for source in _bracketed(text, "{") if naming.search(source)]
    if len(objects) > _MOST_OBJECTS:
        raise NoAnswer(SEVERAL)
    # A box puts braces of its own round the object.
    return [re.sub(r"\A\{\s*+(?:\\left)?\\?(\{.*)\}\Z", r"\1", o, flags=re.DOTALL) for o in objects]


def _bracketed(text: str, opener: str) -> Iterator[str]:
    """Each outermost stretch from `opener` to its partner, or to the end if it has none."""
    depth = start = 0
    for bracket in _BRACKET.finditer(text):
        if depth:
            depth += 1 if bracket[0] in "[{" else -1
            if not depth:
                yield text[start : bracket.end()]
        elif bracket[0] == opener:
            depth, start = 1, bracket.start()
    if depth:
        yield text[start:]


def _bare_value(passage: str, asked: Quantity) -> Value:
    """The only quantity's value, where it follows the label without its name."""
    if asked.form != "parts" and asked.length:
        # Below the label's own line, prose may speak of answer.json and quote other numbers.
        line = passage.strip().partition("\n\n")[0]
        if "answer.json" not in line:
            return read_answer(f"Answer: {line}", asked.form, asked.length, asked.unit)
    elif _BARE_LIST.match(passage):
        stated, *others = _bracketed(passage, "[")
        if any(other != stated and "," in other for other in others):
            raise NoAnswer(SEVERAL)
        return _shaped(_parsed(stated), asked)
    raise NoAnswer(NO_ANSWER)


def _parsed(source: str) -> object:
    depth = 0
    for bracket in _BRACKET.finditer(source):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > _DEEPEST:
            raise NoAnswer(f"lists nested more than {_DEEPEST} deep")
    try:
        return _json(source)
    except NoAnswer:
        for pattern, replacement in _AS_JSON:
            source = pattern.sub(replacement, source)
    if "..." in source or "…" in source:
        raise NoAnswer("the list is abbreviated")
    return _json(source)


def _json(source: str) -> object:
    try:
        # As floats, since a whole number of many digits takes quadratic time.
        return json.loads(source, parse_int=float, strict=False)
    except json.JSONDecodeError as error:
        raise NoAnswer(f"not valid JSON ({error.msg}, line {error.lineno})") from None
    except RecursionError:
        raise NoAnswer(f"lists nested more than {_DEEPEST} deep") from None


def _by_name(value: object, quantities: Sequence[Quantity]) -> Mapping[str, object]:
    names = [asked.name for asked in quantities]
    if isinstance(value, Mapping) and not _members(value, names):
        value = _members(value, ["answer"]).get("answer", value)
    if isinstance(value, Mapping) and (given := _members(value, names)):
        return given
    is_bare = not isinstance(value, Mapping) or _members(value, quantities[0].fields)
    return {names[0]: value} if len(names) == 1 and (is_bare or names == [UNNAMED]) else {}


def _members(value: Mapping[Any, object], names: Sequence[str]) -> dict[str, object]:
    """The members with these names. Case is forgiven where it tells no two names apart."""
    folded = {key.casefold(): key for key in value if isinstance(key, str) and key not in names}
    keys = {name: name if name in value else folded.get(name.casefold()) for name in names}
    return {name: value[key] for name, key in keys.items() if key is not None}


def _shaped(value: object, asked: Quantity) -> Value:
    """The value in the form that was asked for, with NaN for an element that is no number."""
    if asked.form == "parts":
        parts = _parts(value, asked)
        if not any(all(map(math.isfinite, part)) for part in parts):
            raise NoAnswer(f"no part of the form [{', '.join(asked.fields)}]")
        return parts
    if isinstance(value, str) and asked.length == 1 and len(value) <= _LONGEST_TEXT_VALUE:
        return read_answer(f"Answer: {value}", asked.form, 1, asked.unit)
    items = _items(value, asked)
    if len(items) == 1:
        items = _items(items[0], asked)
    if asked.length not in (None, len(items)):
        numbers = "1 number" if len(items) == 1 else f"{len(items)} numbers"
        raise NoAnswer(f"wrong length: {numbers}, not {asked.length}")
    values = [_number(item) for item in items]
    if not any(map(math.isfinite, values)):
        raise NoAnswer("no finite number")
    return values[0] if asked.form == "number" else values


def _parts(value: object, asked: Quantity) -> list[list[float]]:
    width = len(asked.fields)
    rows: Sequence[object]
    if isinstance(value, Mapping) or hasattr(value, "columns"):
        table: Any = value
        members = _members(dict(table.items()), asked.fields).values()
        columns = [_items(column, asked) for column in members]
        rows = list(zip(*columns, strict=True)) if len(set(map(len, columns))) == 1 else []
    else:
        rows = _items(value, asked)
        if len(rows) == width and all(isinstance(row, Real) for row in rows):
            rows = [rows]
    parts = []
    for row in rows:
        fields = list(_members(row, asked.fields).values()) if isinstance(row, Mapping) else row
        # A misshapen part keeps its place, and so costs what a wrong one does.
        is_whole = _length(fields) == width
        parts.append(list(map(_number, _items(fields, asked))) if is_whole else [math.nan] * width)
    return parts


def _items(value: Any, asked: Quantity) -> list[object]:
    """The elements of a list or an array, one level down. Anything else is its only element."""
    if (length := _length(value)) > (most := max(MAX_PARTS, asked.length or 0)):
        raise NoAnswer(f"a list of {length:,}, where at most {most:,} are read")
    return list(value) if _is_list(value) else [value]


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range | set) or getattr(value, "ndim", 0) > 0


def _length(value: Any) -> int:
    return len(value) if _is_list(value) else 1


def _number(value: Any) -> float:
    if _is_list(value) and len(value) == 1:
        (value,) = value
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real | Decimal | str):
        return math.nan
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan
