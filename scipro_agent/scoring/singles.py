"""The single numbers that a passage mentions."""

import re
from collections.abc import Iterator

from scipro_agent.scoring.mentions import (
    BREAKS,
    FORMULA,
    OPERATORS,
    SEVERAL,
    Mention,
    has_words,
)
from scipro_agent.scoring.tokens import Group, Item, Number
from scipro_agent.scoring.units import Unit

_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(0|\d++(?!,\d{3}\b)),(\d++)(?![.,]\d)")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})++(?=\.\d| ?[mμk]eV| ?m/s)")
_RANGE = (["-"], ["–"], ["—"], ["to"], ["/"], ["..."])


def with_decimal_points(text: str) -> str:
    """24,98 as 24.98, and 24,980 meV as 24980 meV. A bare 24,980 could be either, and stays."""
    text = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text)
    return _DECIMAL_COMMA.sub(r"\1.\2", text)


def single_mentions(items: list[Item]) -> list[Mention]:
    """Each number as a mention, except that a range or a calculation makes one."""
    mentions: list[Mention] = []
    words: list[str] = []
    unit = None
    for item, holder in flattened(items):
        if isinstance(item, Number):
            item.unit = item.unit or unit
            _add(mentions, Mention([item], words, aside=_is_aside(holder, mentions)), holder)
            words, unit = mentions[-1].after, None
        elif isinstance(item, Unit):
            unit = item
        else:
            words.append(item)
            unit = None if item == "." else unit
    for mention in mentions:
        if _ends_in_operator(mention.before) or _starts_with_operator(mention.after):
            mention.flaw = mention.flaw or FORMULA
    return mentions


def flattened(
    items: list[Item], holder: Group | None = None
) -> Iterator[tuple[Number | Unit | str, Group | None]]:
    """Every item outside or inside brackets, with the innermost group that holds it."""
    for item in items:
        if isinstance(item, Group):
            yield from flattened(item.items, item)
        else:
            yield item, holder


def _is_aside(holder: Group | None, earlier: list[Mention]) -> bool:
    return holder is not None and holder.opener != "{" and bool(earlier)


def _add(mentions: list[Mention], new: Mention, holder: Group | None) -> None:
    if holder and holder.called:
        new.flaw = FORMULA
    last = mentions[-1] if mentions else None
    gap = [word for word in new.before if word not in BREAKS]
    if last is None or (new.aside and not last.aside and not OPERATORS & set(gap)):
        mentions.append(new)
    elif gap and set(gap) <= set("=≈→"):
        # The end of a chain of equations is its result.
        last.numbers, last.flaw, last.after = new.numbers, new.flaw, []
        while _ends_in_operator(last.before):
            last.before.pop()
    elif new.before in _RANGE or (gap == ["and"] and "between" in last.lead[-2:]):
        last.flaw, last.after = SEVERAL, []
    elif new.before and set(new.before) <= OPERATORS:
        last.flaw, last.after = FORMULA, []
    elif not has_words(gap) and holder and holder.opener == "[" and not BREAKS & set(new.before):
        last.flaw, last.after = SEVERAL, []
    else:
        mentions.append(new)


def _ends_in_operator(words: list[str]) -> bool:
    return bool(words) and words[-1] in OPERATORS


def _starts_with_operator(words: list[str]) -> bool:
    # A hyphen before prose is a dash; before a symbol such as E_F or Ω it is a minus.
    if words[:1] == ["-"]:
        return len(words) > 1 and ("_" in words[1] or not words[1].isascii())
    return bool(words) and words[0] in {*OPERATORS, "π", "pi"}
