"""Reading the answer that a solver's final reply states. docs/scoring.md gives the rules.

The reply loses its reasoning and its markup, and the passage that holds the answer is found.
That is parsed into the values it mentions, of which one is chosen. Only so much of a huge reply is
read, and nothing is evaluated.
"""

import math
import re

from scipro_agent.scoring.choice import marked_answer, unmarked_answer
from scipro_agent.scoring.lists import list_mentions
from scipro_agent.scoring.mentions import NO_ANSWER, Mention, NoAnswer
from scipro_agent.scoring.passage import marked_passage
from scipro_agent.scoring.plaintext import plain_text
from scipro_agent.scoring.reasoning import without_programs, without_reasoning
from scipro_agent.scoring.singles import single_mentions
from scipro_agent.scoring.truth import Form, Numbers
from scipro_agent.scoring.units import Unit, converted, read_unit

# In characters. Finding the passage is cheap, and parsing it is not.
_LONGEST_REPLY = 1_000_000
_LONGEST_PROSE, _LONGEST_ELEMENT = 20_000, 100


def read_answer(reply: str, form: Form, length: int, unit: str, *, test: str = "") -> Numbers:
    """The number, or the list of `length` numbers, that the reply gives as final, in `unit`.

    Raises NoAnswer, with a short reason, rather than guess. With `test`, the letter of the dataset
    that was asked about, prose that speaks only of earlier datasets is no answer.
    """
    text = plain_text(without_programs(without_reasoning(reply))[-_LONGEST_REPLY:])
    passage = marked_passage(text)
    asked = read_unit(plain_text(unit).strip())
    room = _LONGEST_PROSE + _LONGEST_ELEMENT * length
    mentions = _mentions(_ending(text, room) if passage is None else passage[:room], length, asked)
    if not mentions:
        raise NoAnswer(NO_ANSWER)
    if passage is None:
        answer = unmarked_answer(mentions, length, test)
    else:
        answer = marked_answer(mentions, length)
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
    if not asked.known:
        # A user's own unit cannot be converted, and could be taken for part of a formula.
        passage = re.sub(rf"(?<=[\d\]]) ?{re.escape(asked.name)}(?!\w)", "", passage)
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
