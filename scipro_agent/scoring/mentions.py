"""A value that a passage mentions, with the words around it, and what those words signal."""

import functools
import math
import re
from dataclasses import dataclass, field

from scipro_agent.scoring.tokens import Number

NO_ANSWER = "no answer stated"
SEVERAL = "several candidates"
FORMULA = "a formula, not a value"

BREAKS = frozenset(["\n", "\n\n"])
SENTENCE_ENDS = frozenset([".", "!", "?"])
OPERATORS = frozenset("+-×/^⁄")


def _cue(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)(?:{phrases})(?!\S)")


HEDGE = _cue(
    r"or|either|alternat\w+|possibly|maybe|perhaps|otherwise|versus|vs|candidates?|option \d"
    r"|(?:could|might|may|can) (?:also |equally |well )?be|(?:also|equally) (?:possible|plausible)"
    r"|(?:another|second|other) (?:possibility|guess|answer)"
)
CORRECTION = _cue(
    r"correction|actually|wait|oops|sorry|mistake|typo|i meant?|make that|scratch that|revised"
    r"|(?:correct|corrected|final|updated) (?:answer|value|list|result)|should (?:be|read)"
)
SIDE_QUANTITY = _cue(
    r"uncertaint\w+|errors?|err|σ|sigma|std|ci|interval|confidence|within|off by|accura\w+"
    r"|precision|resolution|residuals?|rmse?|r\^?2|χ\^?2|chi\S*|kt|k_?b_?t|temperature|step|spacing"
    r"|noise|amplitude|background|threshold|window|range|axis|grid|width|broadening|λ|lambda"
)
DENIAL = _cue(
    r"not|isn't|than|least|most|above|below|under|over|up to|instead of|between|<|>|< =|> =|±"
)
REFUSAL = _cue(
    r"cannot|can't|can not|could not|couldn't|unable|impossible|not possible|unknown|undetermined"
    r"|insufficient|don't know|do not know|no answer|failed"
)
UNFINISHED = _cue(r"let me (?!know)\w+|let's|i'll|i will|i need to|next|so far")
ANSWER = _cue(r"answer|final|finally|best (?:estimate|guess)|my (?:estimate|guess)")
CONCLUSION = _cue(r"therefore|thus|hence|so|conclusion|conclude|result|overall")
LINK = _cue(
    r"is|are|be|was|at|of|gives?|gave|get|got|yields?|find|found|about|approx\w*|around|roughly"
    r"|near|estimate|guess|say|it's|[=≈:→|]"
)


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
    """It is in parentheses, after something else."""
    values: list[float] = field(default_factory=list)
    """The numbers in the unit that was asked for."""

    @functools.cached_property
    def lead(self) -> list[str]:
        """The words that introduce it: those of its own sentence, or of a heading above it."""
        words = self.before[:]
        while words and words[-1] in BREAKS:
            words.pop()
        stops = [i for i, word in enumerate(words) if word in BREAKS | SENTENCE_ENDS]
        return words[stops[-1] + 1 :] if stops else words

    @functools.cached_property
    def tail(self) -> list[str]:
        """The rest of its sentence."""
        stops = (i for i, word in enumerate(self.after) if word in BREAKS | SENTENCE_ENDS)
        return self.after[: next(stops, None)]

    @property
    def emphasis(self) -> str:
        return self.numbers[0].emphasis if self.numbers else ""

    def agrees_with(self, other: "Mention") -> bool:
        """Whether the two differ by rounding at most."""
        return len(self.values) == len(other.values) and all(
            map(_same_but_for_rounding, self.values, other.values)
        )


def says(cue: re.Pattern[str], words: list[str]) -> bool:
    return cue.search(" ".join(words)) is not None


def ends_with(cue: re.Pattern[str], words: list[str]) -> bool:
    return any(cue.fullmatch(" ".join(words[-count:])) for count in (1, 2))


def has_words(words: list[str]) -> bool:
    return any(word[0].isalnum() for word in words)


def _same_but_for_rounding(one: float, other: float) -> bool:
    if not (math.isfinite(one) and math.isfinite(other)):
        return repr(one) == repr(other)
    # From two decimals on: 25.0 beside 24.98 is a second guess.
    return one == other or any(
        round(one, digits) == other or round(other, digits) == one
        for digits in range(2, 9)
        if round(one, 1) != one and round(other, 1) != other
    )
