"""Reading bare numbers from a reply in words. docs/scoring.md gives the rules.

The reply becomes plain text, and the passage that holds the answer is found. That is parsed into
the values it mentions, of which one is chosen.
"""

import math
import re
from collections.abc import Iterator
from itertools import takewhile

from scipro_agent.scoring import cues
from scipro_agent.scoring.corrections import last_word
from scipro_agent.scoring.cues import BREAKS, EQUALS, FILLERS, has_words
from scipro_agent.scoring.mentions import (
    NO_ANSWER,
    SEVERAL,
    Mention,
    NoAnswer,
    about_the_test,
    list_mentions,
    single_mentions,
)
from scipro_agent.scoring.plaintext import plain_text, without_programs, without_reasoning
from scipro_agent.scoring.tokens import with_exact_forms_as_decimals
from scipro_agent.scoring.truth import Form, Numbers
from scipro_agent.scoring.units import Unit, converted, mark_units, read_unit

# In characters. Finding the passage is cheap, and parsing it is not.
_LONGEST_REPLY = 1_000_000
_LONGEST_PROSE, _LONGEST_ELEMENT = 20_000, 100

_LABEL = re.compile(
    r"""
    (?:^|(?<=[.!?,;][ ])|(?<=[{"⟪⟦])) [^\w\n]{0,6}+ (?:\d\.[ ]⟪?)?
    (?:(?:the|my|so|final|correct|corrected|revised|updated|best|numerical)[ _,]{1,2}){0,4}+
    (?:answers?|ans|final[ ](?:result|value))\b
    (?P<scope>[ ]\#?\d | [ ](?:for|to|of|in)[ ][^\n:=]{1,40}? | [ ]?[(\[][^\n()\[\]]{1,30}[)\]])??
    ["'⟫ ]{0,3}+ (?::-(?=[ ]) | [:=] | [-–—](?=[ ]) | (?=-?\d++\.\d|\[) | $) ⟫?
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_DATASET = re.compile(r"(?i:data ?set|for) \W?([A-Z])\b")
_ENDS_IN_OR = re.compile(r"(?i)\b(?:or|alternatively)\W*\Z")
_BEFORE_A_BOX = 10_000

_LONGEST_LABEL = 4


def read_answer(reply: str, form: Form, length: int, unit: str, *, test: str = "") -> Numbers:
    """The number, or the list of `length` numbers, that the reply gives as final, in `unit`.

    Raises NoAnswer, with a short reason, rather than guess. With `test`, the letter of the dataset
    that was asked about, prose that speaks only of earlier datasets is no answer.
    """
    text = plain_text(without_programs(without_reasoning(reply))[-_LONGEST_REPLY:])
    passage = _marked_passage(text, test)
    asked = read_unit(plain_text(unit).strip())
    room = _LONGEST_PROSE + _LONGEST_ELEMENT * length
    mentions = _mentions(_ending(text, room) if passage is None else passage[:room], length, asked)
    if not mentions:
        raise NoAnswer(NO_ANSWER)
    if passage is None:
        answer = _unmarked_answer(mentions, length)
    else:
        answer = _marked_answer(mentions, length)
    if "" < answer.dataset < f"dataset {test}":
        raise NoAnswer(NO_ANSWER)
    if answer.flaw:
        raise NoAnswer(answer.flaw)
    if (count := len(answer.values)) != length:
        numbers = "1 number" if count == 1 else f"{count} numbers"
        raise NoAnswer(f"{numbers} where {length} were asked for")
    if not any(map(math.isfinite, answer.values)):
        raise NoAnswer(NO_ANSWER)
    return answer.values[0] if form == "number" else answer.values


def _ending(text: str, room: int) -> str:
    # A word in place of the cut one, so that no scrap of a number seems to open the reply.
    return text if len(text) <= room else "earlier " + text[-room:].partition(" ")[2]


def _mentions(passage: str, length: int, asked: Unit) -> list[Mention]:
    passage = with_exact_forms_as_decimals(mark_units(passage, asked))
    mentions = single_mentions(passage) if length == 1 else list_mentions(passage, length, asked)
    for mention in mentions:
        _convert(mention, asked)
    return mentions


def _convert(mention: Mention, asked: Unit) -> None:
    for number in mention.numbers:
        value = converted(number.value, number.unit, asked)
        if value is None:
            assert number.unit
            mention.values = []
            mention.flaw = f"{number.unit.name} where {asked.name or 'no unit'} was asked for"
            return
        mention.values.append(value)


def _marked_passage(text: str, test: str) -> str | None:
    """The text from its last "Answer:" label or box on, or None if it has neither."""
    test = max([test, *_DATASET.findall(text)])
    labels = [label for label in _LABEL.finditer(text) if _is_about(test, label["scope"] or "")]
    while len(labels) > 1 and _offers_another(labels[-1]):
        labels.pop()
    box = text.rfind("⟦")
    paragraph = text.rfind("\n\n", 0, max(box, 0)) + 1
    if not labels or labels[-1].end() < paragraph:
        return text[max(paragraph, box - _BEFORE_A_BOX) :] if box >= 0 else None
    label = labels[-1]
    # The scope stays, since it may name a unit.
    scope = "" if _is_numbered(label) else label["scope"] or ""
    return f"{scope}:{'⟦' if '⟦' in label[0] else ''}{text[label.end() :]}"


def _is_about(test: str, scope: str) -> bool:
    return max(_DATASET.findall(scope), default=test) == test and "example" not in scope.lower()


def _is_numbered(label: re.Match[str]) -> bool:
    return (label["scope"] or "").strip(" #").isdigit()


def _offers_another(label: re.Match[str]) -> bool:
    """Whether it is "Answer 2:" or "or Answer:", which add to an earlier answer."""
    before = label.string[max(label.start() - 20, 0) : label.start()]
    return _is_numbered(label) or _ENDS_IN_OR.search(before) is not None


def _marked_answer(mentions: list[Mention], length: int) -> Mention:
    """The answer in a passage that starts with "Answer:" or holds a box."""
    relevant = about_the_test(mentions)
    boxed = [mention for mention in relevant if mention.emphasis == "⟦"]
    first = mentions[0]
    if boxed:
        answer = boxed[0]
    elif relevant[:1] == [first] and first.values and _is_labelled(first):
        answer = first
    elif _is_left_open(first):
        raise NoAnswer(NO_ANSWER)
    else:
        answer = _in_prose(_opening_paragraph(mentions), length)
    return last_word(answer, mentions)


def _unmarked_answer(mentions: list[Mention], length: int) -> Mention:
    """The answer in a reply that ignored the request for an "Answer:" line."""
    answer = last_word(_in_prose(mentions, length), mentions)
    rest = [word for mention in mentions[mentions.index(answer) :] for word in mention.after]
    cut_short = has_words(rest[-1:]) and cues.LINK.ends(rest)
    if cut_short or cues.UNFINISHED.within(rest) or rest[:1] == ["?"]:
        raise NoAnswer(NO_ANSWER)
    return answer


def _is_labelled(mention: Mention) -> bool:
    return _is_label(mention.before) and not mention.is_premise


def _opening_paragraph(mentions: list[Mention]) -> list[Mention]:
    """Under a heading, paragraphs that give only other quantities may come first."""
    is_heading = mentions[0].before[:2] == [":", "\n\n"]
    has_begun = not is_heading
    for count, mention in enumerate(mentions, 1):
        has_begun |= bool(mention.values) and _is_asserted(mention)
        if has_begun and "\n\n" in mention.after:
            return mentions[:count]
    return mentions


def _is_left_open(first: Mention) -> bool:
    """Whether the "Answer:" line says something else, and only prose below it holds a value."""
    own_line = list(takewhile(lambda word: word not in BREAKS, first.before))
    below = len(own_line) < len(first.before) and not _stands_alone(first, first)
    return below and has_words(own_line[-1:]) and not cues.LINK.ends(own_line)


def _in_prose(mentions: list[Mention], length: int) -> Mention:
    """The one value in the surest class that has any."""
    stated = [m for m in about_the_test(mentions) if m.values and (m.flaw or not m.is_denied)]
    if not stated:
        raise NoAnswer(next((m.flaw for m in mentions if m.flaw), NO_ANSWER))
    candidates = next(filter(None, _by_sureness(stated, mentions, length)), None)
    if not candidates:
        raise NoAnswer(NO_ANSWER)
    if not all(map(candidates[-1].rounds_like, candidates)):
        raise NoAnswer(SEVERAL)
    return candidates[-1]


def _by_sureness(
    stated: list[Mention], mentions: list[Mention], length: int
) -> Iterator[list[Mention]]:
    first, last = mentions[0], mentions[-1]
    main = [m for m in stated if not m.is_side_quantity]
    main = [m for m in main if not m.aside] or main
    yield [m for m in stated if cues.ANSWER.ends(m.lead)][-1:]
    if last in main and _stands_alone(last, first) and not has_words(last.after):
        yield _closing_lines(main, first)
    if any(cues.REFUSAL.within(words) for words in [first.before, *(m.after for m in mentions)]):
        ventured = last.emphasis or cues.NEVERTHELESS.within(last.lead)
        yield [last] if main == [last] and ventured and not cues.REFUSAL.within(last.after) else []
        return
    if first in main and not has_words(first.before) and not has_words(first.tail):
        yield [first]
    # A lone width or temperature may be just what a user's own question asks for.
    main = main or (stated if len(mentions) == 1 else [])
    main = [m for m in main if _is_asserted(m)]
    bold = [m for m in main if m.emphasis]
    yield [m for m in (bold or main)[-1:] if cues.CONCLUSION.starts(m.lead) or m.dataset]
    yield bold
    main = [m for m in main if len(m.values) == length] or main
    yield [m for m in main if m.numbers[-1].unit] if length == 1 else []
    yield main


def _closing_lines(main: list[Mention], first: Mention) -> list[Mention]:
    """The value on the last line, with any that stands in the same way on the line above."""
    last = main[-1]
    labelled = has_words(last.lead) and last.before[-1] not in BREAKS
    # "N = 950" after a sentence that gives "7.3 eV" is a detail.
    if labelled and not last.numbers[-1].unit and any(m.numbers[-1].unit for m in main):
        return []
    next_line = sum(word in BREAKS for word in last.before) == 1 and not last.dataset
    return [*(m for m in main[-2:-1] if next_line and _stands_alone(m, first)), last]


def _stands_alone(mention: Mention, first: Mention) -> bool:
    """Whether it has a line to itself, but for a label."""
    breaks = [i + 1 for i, word in enumerate(mention.before) if word in BREAKS]
    own_line = mention.before[max(breaks, default=0) :]
    return (
        (bool(breaks) or mention is first) and _is_label(own_line) and not has_words(mention.tail)
    )


def _is_label(words: list[str]) -> bool:
    """Whether the words are at most a name, such as "E_F ≈"."""
    words = [word for word in words if word not in FILLERS and word not in BREAKS]
    named = [word for word in words if word[0].isalnum()]
    return not named or (
        words[-1] in EQUALS
        and len(named) <= _LONGEST_LABEL
        and not cues.SIDE_BEFORE.ends(words)
        and not cues.REFUSAL.within(words)
    )


def _is_asserted(mention: Mention) -> bool:
    """Whether prose gives it as a result, unlike "I tried 3 times" or "Let me start at 7.3"."""
    whole = all(value.is_integer() for value in mention.values) and not mention.numbers[0].unit
    linked = cues.LINK.ends(mention.lead) or not has_words(mention.lead + mention.tail)
    return (linked or not whole) and not cues.UNFINISHED.within(mention.lead)
