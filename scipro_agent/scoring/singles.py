"""The single numbers that a passage mentions."""

import re
from collections.abc import Iterator

from scipro_agent.scoring.cues import BREAKS, OPERATORS
from scipro_agent.scoring.mentions import FORMULA, SEVERAL, Mention
from scipro_agent.scoring.tokens import Group, Item, Number, parse
from scipro_agent.scoring.units import Unit

_DECIMAL_COMMA = re.compile(r"(?<![\d.,\[])(0|\d++(?!,\d{3}\b)),(\d++)(?![.,]\d)")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})++(?=\.\d| ?[mμk]eV| ?m/s)")
_RANGE = (["-"], ["–"], ["—"], ["to"], ["/"], ["..."])


def single_mentions(passage: str) -> list[Mention]:
    """Each number as a mention, except that a range or a calculation makes one."""
    mentions: list[Mention] = []
    words: list[str] = []
    label_unit = last_holder = None
    for item, holder in _flattened(parse(_with_decimal_points(passage)), None):
        if isinstance(item, Number):
            item.unit = item.unit or label_unit
            new = Mention([item], words, flaw=FORMULA if holder and holder.called else "")
            if mentions and holder and holder.opener != "{":
                new.aside = mentions[-1].aside if holder is last_holder else True
            if not (mentions and _absorbs(mentions[-1], new)):
                mentions.append(new)
            words, label_unit, last_holder = mentions[-1].after, None, holder
        elif isinstance(item, Unit):
            label_unit = item
        else:
            words.append(item)
            label_unit = None if item == "." else label_unit
    for mention in mentions:
        if OPERATORS & set(mention.before[-1:]) or _starts_with_operator(mention.after):
            mention.flaw = mention.flaw or FORMULA
    return mentions


def _with_decimal_points(text: str) -> str:
    """7,31 as 7.31, and 7,315 meV as 7315 meV. A bare 7,315 could be either, and stays."""
    text = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text)
    return _DECIMAL_COMMA.sub(r"\1.\2", text)


def _flattened(
    items: list[Item], holder: Group | None
) -> Iterator[tuple[Number | Unit | str, Group | None]]:
    """Every item outside or inside brackets, with the innermost group that holds it."""
    for item in items:
        if isinstance(item, Group):
            yield from _flattened(item.items, item)
        else:
            yield item, holder


def _absorbs(last: Mention, new: Mention) -> bool:
    """Make the new number part of the last mention, if the signs between them join the two."""
    signs = {word for word in new.before if word not in BREAKS}
    if new.aside and not last.aside and not signs & OPERATORS:
        return False
    if _ends_a_formula(last, new):
        last.flaw, signs = FORMULA, {"="}
    if signs and signs <= set("=≈→"):
        # A chain of equations ends in its result, unless it goes on only to change the unit.
        stated = last.numbers[0].unit and not last.flaw and "→" not in signs
        if not stated:
            last.numbers, last.flaw = new.numbers, new.flaw
            last.before += ["="]
    elif new.before in _RANGE or (new.before == ["and"] and "between" in last.before[-2:]):
        last.flaw = SEVERAL
    elif new.before and set(new.before) <= OPERATORS:
        last.flaw = FORMULA
    else:
        return False
    last.after = []
    return True


def _ends_a_formula(last: Mention, new: Mention) -> bool:
    """As 0.2 does in "1 - 2f = 0.2"."""
    term, gap = last.numbers[0], new.before
    constant = term.value.is_integer() and not term.unit
    return constant and 2 < len(gap) <= 5 and gap[0] in OPERATORS and gap[-1] in ("=", "≈")


def _starts_with_operator(words: list[str]) -> bool:
    # A hyphen before prose is a dash; before a symbol such as E_F or Ω it is a minus.
    if words[:1] == ["-"]:
        return len(words) > 1 and ("_" in words[1] or not words[1].isascii())
    return bool(words) and words[0] in {*OPERATORS, "π", "pi", "thousand", "million"}
