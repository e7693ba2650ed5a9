"""A value that a passage mentions, with the words around it."""

import functools
import math
from dataclasses import dataclass, field

from scipro_agent.scoring import cues
from scipro_agent.scoring.cues import BREAKS, STOPS, has_words
from scipro_agent.scoring.tokens import Number

NO_ANSWER = "no answer stated"
SEVERAL = "several candidates"
FORMULA = "a formula, not a value"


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
        words = self.lead + following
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
