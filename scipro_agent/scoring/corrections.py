"""What a reply adds around its answer: a remark, a correction or a second guess."""

from scipro_agent.scoring import cues
from scipro_agent.scoring.cues import SENTENCE_ENDS, STOPS, has_words
from scipro_agent.scoring.mentions import NO_ANSWER, SEVERAL, Mention, NoAnswer, about_the_test

_IN_SERIES = ([","], [";"], ["/"], ["and"])


def last_word(answer: Mention, mentions: list[Mention]) -> Mention:
    """The answer after any correction. A remark changes nothing; a second guess voids it."""
    relevant = set(about_the_test(mentions))
    place = mentions.index(answer)
    if place and _is_other_choice(answer, mentions[place - 1]):
        raise NoAnswer(SEVERAL)
    neighbour = same_sentence = True
    retracted = doubted = on_an_example = False
    for other in mentions[place + 1 :]:
        same_sentence &= not STOPS & set(other.before)
        retracted |= cues.RETRACTION.within(other.before)
        doubted |= retracted or cues.SECOND_THOUGHT.within(other.before)
        # A sentence that turns to an example stays with it.
        if other.dataset or STOPS & set(other.before):
            on_an_example = other not in relevant
        if other.equals(answer) or not other.values:
            continue
        if neighbour and "either" in answer.lead and other.follows_or:
            raise NoAnswer(SEVERAL)
        is_remark = other.is_cross_check and not (retracted or other.emphasis or other.follows_or)
        if not (on_an_example or is_remark or other.is_side_quantity or other.is_denied):
            if _corrects(other, answer, doubted=doubted, retracted=retracted):
                answer, neighbour, same_sentence = other, True, True
                continue
            in_doubt = doubted and other.could_replace(answer)
            if in_doubt or _is_rival(
                other, answer, neighbour=neighbour, same_sentence=same_sentence
            ):
                raise NoAnswer(answer.flaw or SEVERAL)
        neighbour = False
    closing = mentions[-1].after
    withdrawn = cues.RETRACTION.within(closing) and (
        cues.REFUSAL.within(closing) or cues.UNFINISHED.within(closing)
    )
    if withdrawn or (answer.is_denied and not answer.flaw):
        raise NoAnswer(NO_ANSWER)
    return answer


def _is_other_choice(mention: Mention, previous: Mention) -> bool:
    """As the second value of "7.3 or 7.4" is."""
    in_one_breath = not SENTENCE_ENDS & set(mention.before) and len(mention.before) <= 8
    offered = bool(previous.values) and not previous.is_side_quantity
    rounded = cues.ROUGHLY.within(mention.before[-1:])
    restated = mention.rounds_like(previous) if rounded else mention.equals(previous)
    return in_one_breath and mention.follows_or and offered and not restated


def _corrects(other: Mention, answer: Mention, *, doubted: bool, retracted: bool) -> bool:
    if other.follows_or or cues.HEDGE.within(other.lead) or "if" in other.lead:
        return False
    if answer.emphasis == other.emphasis == "⟦" and _is_a_further_step(other, answer):
        return True
    if cues.ANSWER.ends(other.lead):
        # With no dataset named beside the answer, one that is named here may be an example.
        return doubted or other.dataset == answer.dataset
    if doubted and cues.RESTATEMENT.ends(other.lead):
        return retracted or other.could_replace(answer)
    return retracted and cues.LINK.ends(other.lead) and other.could_replace(answer)


def _is_a_further_step(other: Mention, answer: Mention) -> bool:
    """Whether words lead on from one box to the next, and do not set the two side by side."""
    leads_on = has_words([word for word in other.lead if word not in ("and", "also")])
    side_by_side = (
        cues.PROVISO.within(answer.lead + answer.tail + other.lead + other.tail)
        or cues.ALSO_POSSIBLE.starts(other.tail)
        or cues.OR.within(answer.lead + other.lead)
        or other.lead == answer.lead
    )
    return leads_on and not side_by_side


def _is_rival(other: Mention, answer: Mention, *, neighbour: bool, same_sentence: bool) -> bool:
    if other.emphasis == "⟦":
        return not other.rounds_like(answer)
    if neighbour and (_is_other_choice(other, answer) or _is_listed(other)):
        return True
    if other.rounds_like(answer) or not (same_sentence or other.could_replace(answer)):
        return False
    same_label = has_words(answer.lead) and other.lead[-2:] == answer.lead[-2:]
    hedged = cues.HEDGE.within(other.lead) or (
        cues.OR.starts(other.lead) and other.lead != other.before
    )
    in_series = same_sentence and other.lead[-1:] in _IN_SERIES and not other.aside
    return (
        # A range after the answer, as in "it may be 7.31 to 7.32", gives its uncertainty.
        (hedged and not other.flaw)
        or cues.ALSO_POSSIBLE.starts(other.tail)
        or (same_sentence and ("if" in other.lead + other.tail or "otherwise" in other.tail))
        or (neighbour and in_series and other.could_replace(answer))
        or (neighbour and same_label and other.lead[-1] in cues.EQUALS)
    )


def _is_listed(mention: Mention) -> bool:
    """Whether only punctuation parts it from the value before, and it opens no sentence."""
    parted = has_words([word for word in mention.before if word != "and"])
    opens_sentence = STOPS & set(mention.before) and has_words(mention.tail)
    return not (parted or opens_sentence or mention.aside)
