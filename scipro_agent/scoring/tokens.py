"""Plain text as numbers, words and bracketed groups. Digits in a label or a count are words."""

import math
import re
from dataclasses import dataclass, field
from decimal import Decimal

from scipro_agent.scoring.units import UNIT, Unit, read_unit


@dataclass(slots=True)
class Number:
    value: float
    unit: Unit | None = None
    emphasis: str = ""
    """"⟦" if boxed, "⟪" if bold."""


@dataclass(slots=True)
class Group:
    opener: str
    items: list["Item"] = field(default_factory=list)
    called: bool = False
    """It holds the arguments of a function, which is never worked out."""
    negated: bool = False
    closed: bool = False


Item = Number | Group | Unit | str
"""A string is a lower-case word, a sign, a line break or a name such as "dataset d"."""

_DIGITS = r"(?:\d++(?:\.\d++|\.(?=[eE][-+]?\d|[,\]]| \.?[-\d]))?|\.\d++)"
_POWER = r"10 ?\^ ?(?:[-+]?\d{1,3}+|\([-+]?\d{1,3}\))(?!\.?\d)"
_EXPONENT = rf"(?:(?: (?=[eE][-+]))?[eE][-+]?\d{{1,3}}+| ?[×xX] ?(?:{_POWER}|1[eE][-+]?\d{{1,3}}+))"
_NUMBER = "".join(
    [
        # A sign stands close, or apart after something that cannot be subtracted from.
        r"(?P<sign>(?<![\w)\]⟧])[-+]|(?:(?<=[=:≈\[(,⟦] )|(?<=[=≈\[(⟦]))- )?",
        rf"(?:(?P<power>{_POWER})|(?P<digits>{_DIGITS})",
        # A slash divides whole numbers only: 7.3/7.4 is two guesses.
        r"(?:(?:⁄|(?<!\.\d)(?<!\.\d\d) ?/ ?(?=\d++(?!\.\d)))(?P<divisor>\d++(?:\.\d++)?))?",
        rf"(?:\(\d{{1,3}}\))?(?P<exponent>{_EXPONENT})?)",
        rf"(?: ?(?P<stated>{UNIT}))?",
        rf"(?: ?± ?{_DIGITS}{_EXPONENT}?(?: ?(?P<shared>{UNIT}))?){{0,3}}+",
        r"(?!\w|\.\d)",
    ]
)
_COUNTED = (
    r"(?:row|column|col|band|phonon|mode|kink|peak|sheet|pocket|index|step|point|pixel|value"
    r"|number|element|item|dataset|example|decimal|digit|sigma|figure|table|line|method)s?"
)
_WHOLE = rf"\d++(?![.,]\d| ?{UNIT})"
_PATTERNS = {
    "bullet": r"^ ?(?:[-+•]|\d{1,4}[.)]|\(\d{1,4}\)) (?=\S)",
    "opener": r"(?:(?<![\w)\]])(?<![\w)\]] )-(?=[(⟦⟪]))?[(\[{⟦⟪]",
    "dataset": r"(?:(?i:data ?set|example|spectrum) ?[\"'⟪]?|[Ff]or (?=[A-D]\b)"
    r"|(?<![^\n|,\"⟪ ])(?=[A-D][\"⟫]? ?[:|]))(?P<letter>[A-Z])\b",
    "option": r"(?i:option|answer|candidate) #?\d(?=\W{0,2}:)",
    "count": rf"(?i:{_COUNTED} #?{_WHOLE}|\d++[- ](?:(?!and|or)[a-z]++ )?"
    rf"(?:{_COUNTED}|entries|energies|momenta|significant|s\.f|d\.p)\b(?! ?\d| [A-Z]\b))"
    r"|\d++(?:st|nd|rd|th|D|σ| ?[x×] ?(?!10|1e)\d++(?!\.\d))\b",
    "missing": r"(?:(?:np|numpy|math)\.)?(?i:nan|null|none(?! of)|n/a|-?inf(?:inity)?)\b",
    "unit": UNIT,
    "number": _NUMBER,
    # With any power or index: R^2, D1_L0.5, k[0].
    "word": r"[^\W\d]\w*+(?:'\w++|\^-?\w++|(?:\.\d++)++"
    r"|(?:\[\d++\]|\([^()\n]{0,12}?\d\))(?= ?[=:≈]))?|\w++(?:\.\w++)*+",
    "other": r"\.{2,}+|\n(?: ?\n)*+|\S",
}
_TOKEN = re.compile("|".join(f"(?P<{k}>{v})" for k, v in _PATTERNS.items()), re.MULTILINE)
_SUFFIX = re.compile(rf"(?P<exponent>{_EXPONENT})?(?: ?(?P<stated>{UNIT}))?")
_IN = r"(?:all )?(?:values )?(?:are )?(?:in (?:units of )?|[Uu]nits?: )"
_UNIT_AFTERWARDS = re.compile(
    rf"(?<=[\d)\]⟧⟫])(?: ?[(\[{{](?:{_IN})?({UNIT})[)\]}}](?! ?[:=≈])"
    rf"|(?:[,;]? {_IN}|-|\s{{1,3}})({UNIT})(?=[.,)\n]|\Z)"
    rf"|\"?,?\s{{0,3}}\"?[Uu]nits?\"?: ?\"?({UNIT}))"
)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "⟦": "⟧", "⟪": "⟫"}
_WRAPPERS = re.compile(r"(?:as)?array|float\d*|double|list|tuple|tensor|print|c")
_DEEPEST = 8

_DECIMAL = r"\d{1,15}+(?:\.\d{1,20}+)?+"
_IRRATIONAL = rf"(?:(?:√|sqrt) ?(?:{_DECIMAL}|\({_DECIMAL}(?:[/⁄]{_DECIMAL})?\))|π|pi\b)"
_PRODUCT = rf"(?:(?:{_DECIMAL} ?×? ?)?{_IRRATIONAL}(?: ?×? ?{_IRRATIONAL})?|{_DECIMAL})"
_EXACT_FORM = re.compile(
    rf"(?<![\w.^])(?P<above>{_PRODUCT}|\( ?-? ?{_PRODUCT} ?\)(?=/))"
    rf"(?: ?/ ?(?P<below>{_IRRATIONAL}|{_DECIMAL}(?! ?[√πsp])|\( ?{_PRODUCT} ?\)))?(?![\w^]|\.\d)"
)


def parse(text: str) -> list[Item]:
    """The items of the text. Boxes and bold are no groups: they mark the numbers inside them."""
    text = _UNIT_AFTERWARDS.sub(r" \1\2\3", text)
    stack = [Group("")]
    position = 0
    while token := _TOKEN.search(text, position):
        position = token.end()
        items = stack[-1].items
        if token["bullet"]:
            items += [_continued_row(token[0])] if stack[-1].opener == "[" else []
        elif token["opener"] and len(stack) < _DEEPEST:
            negated = token[0][0] == "-"
            stack.append(Group(token[0][-1], called=_is_call(token, items), negated=negated))
            items.append(stack[-1])
        elif token[0] == _CLOSERS.get(stack[-1].opener):
            position = _close(stack.pop(), stack[-1].items, text, position)
        elif token[0] not in "\"'":
            items.append(_item(token))
    return stack[0].items


def with_exact_forms_as_decimals(text: str) -> str:
    """The text with √3/4, 2π/3 and the like as decimals. They are numbers, and no sums."""

    def decimal(form: re.Match[str]) -> str:
        # A lone π is more often the name of a band.
        if not (re.search(_IRRATIONAL, form[0]) and re.search(r"\d", form[0])):
            return form[0]
        below = _product(form["below"] or "1")
        return repr(_product(form["above"]) / below) if below else "nan"

    return _EXACT_FORM.sub(decimal, text) if re.search(_IRRATIONAL, text) else text


def _product(spelling: str) -> float:
    value = -1.0 if "-" in spelling else 1.0
    for factor in re.findall(rf"{_IRRATIONAL}|{_DECIMAL}", spelling):
        above, below, *_ = [*map(float, re.findall(_DECIMAL, factor)), 1.0, 1.0]
        if factor in ("π", "pi"):
            value *= math.pi
        elif factor[0].isdigit():
            value *= above
        else:
            value *= math.sqrt(above / below) if below else math.nan
    return value


def numbers_in(items: list[Item]) -> list[Number]:
    found: list[Number] = []
    for item in items:
        if isinstance(item, Group):
            found += numbers_in(item.items)
        elif isinstance(item, Number):
            found.append(item)
    return found


def _continued_row(start: str) -> Item:
    """Inside brackets, a line that starts with "2. " continues an array as NumPy prints it."""
    return Number(float(start)) if start.endswith(". ") else start.strip()


def _is_call(token: re.Match[str], items: list[Item]) -> bool:
    name = items[-1] if items else None
    if (
        token[0] != "("
        or not isinstance(name, str)
        or not token.string[token.start() - 1].isalnum()
    ):
        return False
    if not _WRAPPERS.fullmatch(name):
        return True
    del items[-3 if items[-3:-1] in (["np", "."], ["numpy", "."]) else -1 :]
    return False


def _close(group: Group, outer: list[Item], text: str, position: int) -> int:
    """Finish a group, giving its numbers any power of ten and unit that follow the bracket."""
    group.closed = True
    numbers = numbers_in(group.items)
    suffix = _SUFFIX.match(text, position)
    if numbers and suffix:
        for number in numbers:
            number.value = _scaled(number.value, _power(suffix["exponent"]) * (-1) ** group.negated)
            if suffix["stated"] and not number.unit:
                number.unit = _unit(suffix["stated"])
        position = suffix.end()
    if group.opener in "⟦⟪":
        for number in numbers:
            number.emphasis = min(number.emphasis or group.opener, group.opener)
        outer[-1:] = group.items
    elif len(group.items) == 1 and not group.called and not _is_aside(group, outer):
        outer[-1:] = group.items
    return position


def _is_aside(group: Group, outer: list[Item]) -> bool:
    return group.opener == "(" and len(outer) > 1 and isinstance(outer[-2], Number)


def _item(token: re.Match[str]) -> Item:
    text = token[0]
    match token.lastgroup:
        case "number":
            return _number(token)
        case "missing":
            return Number(math.nan)
        case "unit":
            return _unit(text)
        case "dataset":
            return "example" if text.lower().startswith("ex") else f"dataset {token['letter']}"
        case "option":
            return "candidate"
        case "count":
            return "item"
    if text.startswith(".."):
        return "..."
    return "\n\n" if text.count("\n") > 1 else text.lower()


def _number(token: re.Match[str]) -> Number:
    value = float(token["digits"] or 1)
    if divisor := token["divisor"]:
        value = value / float(divisor) if float(divisor) else math.nan
    value = _scaled(value, _power(token["power"] or token["exponent"]))
    # In "0.15 ± 2%" the percentage is the error's own; in "15 ± 2%" it is shared.
    relative = token["shared"] == "⟨%⟩" and not (abs(value) > 1 and value.is_integer())
    name = token["stated"] or (None if relative else token["shared"])
    negative = (token["sign"] or "").startswith("-")
    return Number(-value if negative else value, _unit(name) if name else None)


def _unit(marked: str) -> Unit:
    return read_unit(marked[1:-1])


def _scaled(value: float, factor: Decimal) -> float:
    """The product in decimal, so that 3.2 × 10⁻² is exactly 0.032."""
    return float(Decimal(repr(value)) * factor)


def _power(spelling: str | None) -> Decimal:
    return Decimal(10) ** int(re.findall(r"[-+]?\d+", spelling)[-1] if spelling else 0)
