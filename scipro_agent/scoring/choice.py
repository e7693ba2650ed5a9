"""Which of the values that a passage mentions is its answer."""

from collections.abc import Iterator

from scipro_agent.scoring import mentions as cues
from scipro_agent.scoring.mentions import (
    BREAKS,
    NO_ANSWER,
    SENTENCE_ENDS,
    SEVERAL,
    Mention,
    ends_with,
    has_words,
    says,
)

_FILLERS = {"approximately", "approx", "about", "around", "roughly", "in", "for", "and"}


class NoAnswer(Exception):
    """The reply states no answer that can be scored. The message is a short reason."""


def marked_answer(mentions: list[Mention], length: int) -> Mention:
    """The answer in a passage that starts with "Answer:" or holds a box."""
    boxed = [mention for mention in mentions if mention.emphasis == "⟦"]
    if boxed:
        mentions = mentions[_place(boxed[0], mentions) :] if not _hedged(boxed[0]) else mentions
        return _settled(_about_the_test(boxed)[0], mentions)
    first = mentions[0]
    if _leads(first) and first.values and _about_the_test(mentions)[:1] == [first]:
        return _settled(first, mentions)
    ends = (i for i, mention in enumerate(mentions) if "\n\n" in mention.after)
    paragraph = mentions[: next(ends, len(mentions)) + 1]
    return _settled(_in_prose(paragraph, length), mentions)


def unmarked_answer(mentions: list[Mention], length: int) -> Mention:
    """The answer in a reply that ignored the request for an "Answer:" line."""
    answer = _settled(_in_prose(mentions, length), mentions)
    rest = [word for mention in mentions[_place(answer, mentions) :] for word in mention.after]
    if says(cues.UNFINISHED, rest) or answer.after[:1] == ["?"]:
        raise NoAnswer(NO_ANSWER)
    return answer


def _in_prose(mentions: list[Mention], length: int) -> Mention:
    """The one value in the surest class that has any."""
    stated = [m for m in _about_the_test(mentions) if m.values and not _denied(m)]
    if not stated:
        raise NoAnswer(next((m.flaw for m in mentions if m.flaw), NO_ANSWER))
    for candidates in _by_sureness(stated, mentions, length):
        if not all(candidates[-1].agrees_with(other) for other in candidates):
            raise NoAnswer(SEVERAL)
        if candidates and _hedged(candidates[-1]) and len(stated) > 1:
            if not all(candidates[-1].agrees_with(other) for other in stated[-2:]):
                raise NoAnswer(SEVERAL)
        if candidates:
            return candidates[-1]
    raise NoAnswer(NO_ANSWER)


def _by_sureness(
    stated: list[Mention], mentions: list[Mention], length: int
) -> Iterator[list[Mention]]:
    first, last = mentions[0], mentions[-1]
    if stated[-1] is last and _alone(last, last is first) and not has_words(last.after):
        previous = stated[-2:-1] if not has_words(last.before) else []
        yield [last, *(m for m in previous if _alone(m, m is first))]
    main = [m for m in stated if not _is_side_quantity(m)]
    main = [m for m in main if not m.aside] or main
    yield [m for m in main if says(cues.ANSWER, m.lead) or _corrects(m)][-1:]
    yield [m for m in main if m.emphasis]
    if any(says(cues.REFUSAL, words) for words in [first.before, *(m.after for m in mentions)]):
        return
    if stated[0] is first and _alone(first, True) and not has_words(first.before):
        yield [first]
    # A lone width or temperature may be just what a user's own question asks for.
    main = main or (stated if len(mentions) == 1 else [])
    main = [m for m in main if len(m.values) == length] or main
    main = [m for m in main if _is_asserted(m) and not says(cues.UNFINISHED, m.lead)]
    yield [m for m in main[-1:] if says(cues.CONCLUSION, m.lead[:2])]
    yield [m for m in main if _dataset(m)]
    yield main


def _settled(answer: Mention, mentions: list[Mention]) -> Mention:
    """The answer after any correction that follows it, unless a rival is offered beside it."""
    later = mentions[_place(answer, mentions) + 1 :]
    about_the_test = {id(mention) for mention in _about_the_test(mentions)}
    same_line = adjacent = True
    for other in later:
        same_line &= not BREAKS & set(other.before)
        adjacent &= not has_words([word for word in other.before if word != "and"])
        adjacent &= not ({"\n\n", *SENTENCE_ENDS} & set(other.before) and has_words(other.tail))
        if (
            len(other.values) < min(2, len(answer.values))
            or id(other) not in about_the_test
            or other.agrees_with(answer)
            or _is_side_quantity(other)
            or _denied(other)
        ):
            continue
        if _corrects(other):
            answer, same_line, adjacent = other, True, True
        elif (
            _hedged(other)
            or says(cues.HEDGE, other.tail[:4])
            or (adjacent and not other.aside)
            or (same_line and "if" in other.lead + other.tail)
            or other.emphasis == "⟦"
        ):
            raise NoAnswer(SEVERAL)
    if _denied(answer) and not answer.flaw:
        raise NoAnswer(NO_ANSWER)
    return answer


def _about_the_test(mentions: list[Mention]) -> list[Mention]:
    """Less those about an example. The test is the dataset with the last letter."""
    words = [*mentions[0].before, *(word for mention in mentions for word in mention.after)]
    test = max((word for word in words if word.startswith("dataset ")), default="")
    return [mention for mention in mentions if _dataset(mention) in ("", test)]


def _dataset(mention: Mention) -> str:
    """The dataset that a mention is about, if it names one."""
    following = mention.tail[:2] if mention.tail[:1] in (["for"], ["in"]) else []
    names = [w for w in mention.lead + following if w.startswith("dataset ") or w == "example"]
    return max(names, key=lambda name: (name != "example", name), default="")


def _place(mention: Mention, mentions: list[Mention]) -> int:
    return next(index for index, other in enumerate(mentions) if other is mention)


def _leads(mention: Mention) -> bool:
    """Whether at most a label, such as "E_F ≈", stands before it."""
    words = [w for w in mention.before if w[0].isalnum() and w not in _FILLERS]
    labelled = mention.lead[-1:] in (["="], ["≈"], [":"]) and len(words) <= 3
    return not words or (labelled and not says(cues.SIDE_QUANTITY, words))


def _alone(mention: Mention, first: bool) -> bool:
    """Whether it has a line to itself."""
    starts_line = bool(BREAKS & set(mention.before[-1:])) or (first and not mention.before)
    return starts_line and not has_words(mention.tail) and not _is_side_quantity(mention)


def _is_asserted(mention: Mention) -> bool:
    """Whether prose gives it as a value, unlike the 3 of "I tried 3 times"."""
    whole = all(value.is_integer() for value in mention.values) and not mention.numbers[0].unit
    return not whole or ends_with(cues.LINK, mention.lead) or not has_words(mention.lead)


def _is_side_quantity(mention: Mention) -> bool:
    clause = mention.lead[-5:]
    clause = clause[max((i for i, word in enumerate(clause) if word in ",;"), default=0) :]
    return says(cues.SIDE_QUANTITY, clause) or says(cues.SIDE_QUANTITY, mention.tail[:1])


def _denied(mention: Mention) -> bool:
    return ends_with(cues.DENIAL, [word for word in mention.lead if word not in _FILLERS])


def _hedged(mention: Mention) -> bool:
    return says(cues.HEDGE, mention.lead[-8:]) or says(cues.HEDGE, mention.lead[:1])


def _corrects(mention: Mention) -> bool:
    return says(cues.CORRECTION, mention.before) and not _hedged(mention)
