"""The lists that a passage mentions: in brackets, or as a run of numbers with or without labels."""

import re

from scipro_agent.scoring import cues
from scipro_agent.scoring.cues import BREAKS, OPERATORS, SENTENCE_ENDS, has_words
from scipro_agent.scoring.mentions import FORMULA, SEVERAL, Mention
from scipro_agent.scoring.tables import answer_column, tables_as_lists
from scipro_agent.scoring.tokens import Group, Item, Number, numbers_in, parse
from scipro_agent.scoring.units import Unit

_ABBREVIATED = "the list is abbreviated"
_AND_SO_ON = cues.Cue(r"\.\.\.|etc|so on|more")
_SEPARATORS = {",", ";", "and", "|", *BREAKS}
_KEY_SIGNS = ([":"], ["→"], ["="])
_NEW_THOUGHT = (cues.OR, cues.HEDGE, cues.RETRACTION, cues.SECOND_THOUGHT, cues.ANSWER)
_LONGEST_LABEL = 10
_DECIMAL_COMMAS = re.compile(r"(?<![\d.,])-?\d++,\d++(?:(?: ?; ?|,? )-?\d++,\d++(?![.,]\d))++")


def list_mentions(passage: str, length: int, asked: Unit) -> list[Mention]:
    # Semicolons or spaces between the numbers leave the comma free to be the decimal mark.
    passage = _DECIMAL_COMMAS.sub(lambda found: found[0].replace(",", "."), passage)
    return _ListFinder(length, asked).mentions(parse(tables_as_lists(passage)))


class _ListFinder:
    def __init__(self, length: int, asked: Unit) -> None:
        self._length, self._asked = length, asked
        self._mentions: list[Mention] = []
        self._words: list[str] = []
        self._unit: Unit | None = None
        """A unit named ahead of the numbers, as in "k (nm^-1):"."""
        self._rows: list[list[Number]] = []
        """The run of unbracketed numbers under way, line by line."""
        self._labelled = False

    def mentions(self, items: list[Item]) -> list[Mention]:
        self._walk(items)
        self._end_run()
        for mention in self._mentions:
            if _is_operand(mention):
                mention.flaw = mention.flaw or FORMULA
        return self._mentions

    def _walk(self, items: list[Item]) -> None:
        for item in items:
            if isinstance(item, Number):
                self._take_number(item)
            elif isinstance(item, Group):
                self._take_group(item)
            elif isinstance(item, Unit):
                self._unit = item
            else:
                self._words.append(item)

    def _take_group(self, group: Group) -> None:
        numbers = numbers_in(group.items)
        if group.called and numbers:
            self._begin(numbers, FORMULA)
        elif not numbers or _wraps_a_list(group):
            self._walk(group.items)
        elif group.opener == "(" and has_words(_words_of(group)):
            self._take_remark(group)
        elif len(numbers) > 1 or not self._rows:
            numbers, flaw = self._read(group)
            self._begin(numbers, flaw if group.closed else "the list is not closed")

    def _take_remark(self, group: Group) -> None:
        words = _words_of(group)
        if self._mentions and (cues.OR.starts(words) or cues.HEDGE.starts(words)):
            self._mentions[-1].flaw = SEVERAL
        elif not self._mentions and "=" in words:
            self._walk(group.items)

    def _read(self, group: Group) -> tuple[list[Number], str]:
        """The list between a pair of brackets, and its flaw if it has one."""
        inner = [item for item in group.items if isinstance(item, Group)]
        rows = [numbers for item in inner if (numbers := numbers_in(item.items))]
        if _AND_SO_ON.within(_words_of(group)):
            return numbers_in(group.items), _ABBREVIATED
        if rows and not any(isinstance(item, Number) for item in group.items):
            column = answer_column(rows, self._length, self._asked)
            flaw = FORMULA if any(item.called for item in inner) else ""
            return (column, flaw) if column else (rows[0], SEVERAL)
        parts = _ListFinder(self._length, self._asked).mentions(group.items)
        if len(parts) != 1:
            return numbers_in(group.items), SEVERAL
        return parts[0].numbers, parts[0].flaw

    def _take_number(self, number: Number) -> None:
        gap = self._words
        if not (self._rows and self._continues(gap)):
            self._begin([])
            self._rows, self._labelled = [[]], False
        elif gap in _KEY_SIGNS or gap == ["≈"]:
            self._rows[-1].pop()
        else:
            self._labelled |= has_words([word for word in gap if word != "and"])
            self._mentions[-1].flaw = self._mentions[-1].flaw or _flaw_of(gap)
            if BREAKS & set(gap):
                self._rows.append([])
        number.unit = number.unit or self._unit
        self._rows[-1].append(number)
        self._words = self._mentions[-1].after = []

    def _continues(self, gap: list[str]) -> bool:
        """Whether a number after these words belongs to the run under way."""
        words = [word for word in gap if word != "and"]
        if not has_words(words) or words == ["to"]:
            return not SENTENCE_ENDS & set(gap)
        plain_so_far = not self._labelled and (len(self._rows) > 1 or len(self._rows[0]) > 1)
        return not (
            plain_so_far
            or len(gap) > _LONGEST_LABEL
            or SENTENCE_ENDS & set(gap)
            or not {*_SEPARATORS, "=", ":"} & set(gap)
            or ("\n\n" in gap and gap[-1] not in ":=≈")
            or any(word.startswith("dataset ") for word in gap)
            or cues.SIDE_BEFORE.ends(gap)
            or any(cue.within(gap) for cue in _NEW_THOUGHT)
        )

    def _begin(self, numbers: list[Number], flaw: str = "") -> None:
        self._end_run()
        if self._words == ["="] and self._mentions and self._mentions[-1].flaw:
            # A list of sums, and then their results.
            self._words = self._mentions.pop().before
        for number in numbers:
            number.unit = number.unit or self._unit
        self._mentions.append(Mention(numbers, self._words, flaw=flaw))
        self._words = self._mentions[-1].after

    def _end_run(self) -> None:
        rows, self._rows = self._rows, []
        if not rows:
            return
        run = self._mentions[-1]
        run.numbers = [number for row in rows for number in row]
        if len(rows) == self._length < len(run.numbers):
            run.numbers = answer_column(rows, self._length, self._asked) or run.numbers
        elif len({n.unit.dimension for n in run.numbers if n.unit}) > 1:
            units = [(n, n.unit or self._asked) for n in run.numbers]
            fitting = [n for n, unit in units if unit.dimension == self._asked.dimension]
            run.numbers = fitting or run.numbers
        elif unit := run.numbers[-1].unit:
            # "30, 60 and 90 meV"
            for number in run.numbers:
                number.unit = number.unit or unit
        if _AND_SO_ON.within(run.tail[:4]):
            run.flaw = _ABBREVIATED
        elif "between" in run.before[-1:]:
            run.flaw = SEVERAL


def _is_operand(mention: Mention) -> bool:
    dash_before_prose = mention.after[:1] == ["-"] and len(mention.after) > 1
    beside = mention.before[-1:] + ([] if dash_before_prose else mention.after[:1])
    comprehension = mention.after[:3:2] == ["for", "in"] and len(mention.after[1]) == 1
    return comprehension or bool(OPERATORS & set(beside))


def _words_of(group: Group) -> list[str]:
    words: list[str] = []
    for item in group.items:
        if isinstance(item, Group):
            words += _words_of(item)
        elif isinstance(item, str):
            words.append(item)
    return words


def _wraps_a_list(group: Group) -> bool:
    """As {"answer": […]} and array([…], dtype=float) do."""
    lists = [item for item in group.items if isinstance(item, Group) and item.opener == "["]
    return group.opener != "[" and any(len(numbers_in(item.items)) > 1 for item in lists)


def _flaw_of(gap: list[str]) -> str:
    """What is wrong with a list that has these signs between two of its numbers."""
    if "..." in gap:
        return _ABBREVIATED
    if gap.count(",") > 1 or {"<", ">", "±", "?"} & set(gap[-1:]):
        return "an element is not a number"
    if gap in (["to"], ["-"], ["–"], ["—"], ["/"]):
        return SEVERAL
    return FORMULA if gap and {gap[0], gap[-1]} & OPERATORS and gap[0] != "-" else ""
