"""The values that a passage mentions, each with the words around it: numbers, lists and tables."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from scipro_agent.scoring import cues
from scipro_agent.scoring.cues import BREAKS, OPERATORS, SENTENCE_ENDS, STOPS, has_words
from scipro_agent.scoring.tokens import Group, Item, Number, numbers_in, parse
from scipro_agent.scoring.units import UNIT, Unit

NO_ANSWER = "no answer stated"
SEVERAL = "several candidates"
FORMULA = "a formula, not a value"

_DECIMAL_COMMA = re.compile(r"(?<![\d.,\[])(0|\d++(?!,\d{3}\b)),(\d++)(?![.,]\d)")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:(?:,\d{3}){2,}+(?!,?\d)|,\d{3}(?=\.\d| ?⟨))")
_MILLIONS_IN_A_LIST = re.compile(r"\d,\d{3},\d{3}(?:\.\d++)?, -?\d|\d, -?\d{1,3},\d{3},\d{3}")
_GROUPING_COMMA = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_RANGE = (["-"], ["–"], ["—"], ["to"], ["/"], ["..."])

_ABBREVIATED = "the list is abbreviated"
_AND_SO_ON = cues.Cue(r"\.\.\.|etc|so on|more")
_SEPARATORS = {",", ";", "and", "|", *BREAKS}
_KEY_SIGNS = ([":"], ["→"], ["="])
_NEW_THOUGHT = (cues.OR, cues.HEDGE, cues.RETRACTION, cues.SECOND_THOUGHT, cues.ANSWER)
_LONGEST_LABEL = 10
_DECIMAL_COMMAS = re.compile(r"(?<![\d.,])-?\d++,\d++(?:(?: ?; ?|,? )-?\d++,\d++(?![.,]\d))++")

_TABLE = re.compile(r"(?:^[^|\n]*+\|.*+\n?){2,}+", re.MULTILINE)
_RULE = re.compile(r"[-|: ]*")
_HEADER_UNIT = re.compile(rf"(?:[(\[]|in |/ )({UNIT})")
_SIDE_HEADER = re.compile(
    r"(?i)\b(?:err|uncert|std|sigma|conf|intens|ampl|r\^?2|λ|lambda)|±|^ ?σ ?$"
)


class NoAnswer(Exception):
    """The reply states no answer that can be scored. The message is a short reason."""


@dataclass(eq=False)
class Mention:
    numbers: list[Number]
    before: list[str]
    """The words and signs since the last mention."""
    after: list[str] = field(default_factory=list)
    """Those up to the next."""
    flaw: str = ""
    """Why it cannot stand as an answer."""
    aside: bool = False
    """It is in brackets that open after another value."""
    values: list[float] = field(default_factory=list)
    """The numbers in the unit that was asked for; none if they measure something else."""

    @functools.cached_property
    def lead(self) -> list[str]:
        """The words that introduce it: those of its own sentence, or of the line above it."""
        words = self.before[:]
        while words and words[-1] in BREAKS:
            words.pop()
        return words[max((i + 1 for i, word in enumerate(words) if word in STOPS), default=0) :]

    @functools.cached_property
    def tail(self) -> list[str]:
        """The rest of its sentence."""
        return self.after[: next((i for i, word in enumerate(self.after) if word in STOPS), None)]

    @functools.cached_property
    def dataset(self) -> str:
        """The dataset that it is about, if it names one: "dataset D", or "example"."""
        following = self.tail[:2] if self.tail[:1] in (["for"], ["in"]) else []
        words = cues.after_analogy(self.lead) + following
        named = [word for word in words if word.startswith("dataset ")]
        return max(named, default="example" if "example" in words else "")

    @property
    def emphasis(self) -> str:
        return self.numbers[0].emphasis

    @property
    def is_side_quantity(self) -> bool:
        """An error, a width, a temperature: something that comes with a result."""
        beside = cues.SIDE_BEFORE.ends(self.lead) or cues.SIDE_AFTER.starts(self.tail)
        return beside or self.is_premise

    @property
    def is_cross_check(self) -> bool:
        """As in "This agrees with the 7.31 from the derivative"."""
        agrees = cues.AGREEMENT.within(self.lead) or cues.AGREEMENT.within(self.tail)
        return agrees and not cues.DISAGREEMENT.within(self.lead + self.tail)

    @property
    def is_premise(self) -> bool:
        """As in "With E_F = 7.4, the kink is at …"."""
        return self.tail[:1] == [","] and has_words(self.tail) and cues.PREMISE.starts(self.lead)

    @property
    def is_denied(self) -> bool:
        """A bound, or a value that is ruled out."""
        return cues.DENIAL.ends(self.lead) or self.tail[:1] == ["<"]

    @property
    def follows_or(self) -> bool:
        return cues.OR.within(self.before[-8:])

    def equals(self, other: "Mention") -> bool:
        return len(self.values) == len(other.values) and repr(self.values) == repr(other.values)

    def rounds_like(self, other: "Mention") -> bool:
        """Whether the two differ by rounding at most."""
        return len(self.values) == len(other.values) and all(
            map(_same_but_for_rounding, self.values, other.values)
        )

    def could_replace(self, other: "Mention") -> bool:
        """Whether it has the shape and the rough size of another value for the same thing."""
        if len(self.values) != 1 or len(other.values) != 1:
            return len(self.values) > 1
        return abs(other.values[0]) / 5 <= abs(self.values[0]) <= abs(other.values[0]) * 5


def about_the_test(mentions: list[Mention]) -> list[Mention]:
    """Those that are not about an example. The test is the dataset with the last letter."""
    words = [*mentions[0].before, *(word for mention in mentions for word in mention.after)]
    test = max((word for word in words if word.startswith("dataset ")), default="")
    if test == "dataset A" and any(not m.dataset and m.values for m in mentions[:1]):
        # The first dataset comes up only after a value, so it is there for comparison.
        test = ""
    return [mention for mention in mentions if mention.dataset in ("", test)]


def _same_but_for_rounding(one: float, other: float) -> bool:
    if not (math.isfinite(one) and math.isfinite(other)):
        return repr(one) == repr(other)
    # From two decimals on: 7.3 beside 7.315 is a second guess.
    return one == other or any(
        round(one, digits) == other or round(other, digits) == one
        for digits in range(2, 9)
        if round(one, 1) != one and round(other, 1) != other
    )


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
    if words[:1] in (["π"], ["pi"]):
        return not has_words(words[1:2])
    return bool(words) and words[0] in {*OPERATORS, "thousand", "million"}


def list_mentions(passage: str, length: int, asked: Unit) -> list[Mention]:
    if _MILLIONS_IN_A_LIST.search(passage):
        passage = _GROUPING_COMMA.sub("", passage)
    # Semicolons or spaces between the numbers leave the comma free to be the decimal mark.
    passage = _DECIMAL_COMMAS.sub(lambda found: found[0].replace(",", "."), passage)
    return _ListFinder(length, asked).mentions(parse(_tables_as_lists(passage)))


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
            column = _answer_column(rows, self._length, self._asked)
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
            run.numbers = _answer_column(rows, self._length, self._asked) or run.numbers
        elif len({_fits(n, self._asked) for n in run.numbers if n.unit}) > 1:
            run.numbers = [number for number in run.numbers if _fits(number, self._asked)]
        elif unit := run.numbers[-1].unit:
            # "30, 60 and 90 meV"
            for number in run.numbers:
                number.unit = number.unit or unit
        if _AND_SO_ON.within(run.tail[:4]):
            run.flaw = _ABBREVIATED
        elif "between" in run.before[-1:]:
            run.flaw = SEVERAL


def _fits(number: Number, asked: Unit) -> bool:
    return number.unit is None or number.unit.measures_like(asked)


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


def _tables_as_lists(text: str) -> str:
    """The text with each Markdown table written as a list of rows, less its columns of errors."""
    return _TABLE.sub(lambda table: _as_list(table[0]), text)


def _answer_column(rows: list[list[Number]], length: int, asked: Unit) -> list[Number] | None:
    """The one column, or row, that can be the answer."""
    if len({len(row) for row in rows}) > 1:
        return None
    across = len(rows) == 1 or (len(rows) != length and len(rows[0]) == length)
    columns = rows if across else [list(column) for column in zip(*rows, strict=True)]
    fitting = [column for column in columns if _fits(column[0], asked)]
    columns = fitting or columns
    if len(columns) > 1 and _is_index(columns[0]):
        columns = columns[1:]
    if len(columns) == 2 and not across and _is_axis(columns[0]):
        columns = columns[1:]
    return columns[0] if len(columns) == 1 else None


def _as_list(table: str) -> str:
    lines = [line for line in table.split("\n") if not _RULE.fullmatch(line)]
    rows = [line.strip().strip("|").split("|") for line in lines]
    if not rows or len({len(row) for row in rows}) > 1:
        return table
    header = [""] * len(rows[0]) if any(map(_is_value, rows[0])) else rows.pop(0)
    written = []
    for row in rows:
        cells = [
            _with_unit(cell, title if title else row[0])
            for title, cell in zip(header, row, strict=True)
            if (_is_value(cell) or "..." in cell) and not _SIDE_HEADER.search(title)
        ]
        written.append(f"[{', '.join(cells)},]")
    return f"[{', '.join(written)},]\n"


def _is_value(cell: str) -> bool:
    items = parse(cell)
    return bool(items) and isinstance(items[0], Number) and len(numbers_in(items)) == 1


def _with_unit(cell: str, title: str) -> str:
    unit = _HEADER_UNIT.search(title)
    return f"[{cell}] {unit[1]}" if unit else cell


def _is_index(column: list[Number]) -> bool:
    values = [number.value for number in column]
    return values[0] in (0, 1) and all(b - a == 1 for a, b in pairwise(values))


def _is_axis(column: list[Number]) -> bool:
    """Evenly spaced, but for rounding."""
    steps = [b.value - a.value for a, b in pairwise(column)]
    return len(steps) > 1 and all(0.6 < step / (steps[0] or 1e-300) < 1.6 for step in steps)
