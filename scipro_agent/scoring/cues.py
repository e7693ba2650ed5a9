"""The phrases that tell what a number in prose is for. Each is matched against spaced words."""

import re
from itertools import accumulate

BREAKS = frozenset(["\n", "\n\n"])
SENTENCE_ENDS = frozenset([".", "!", "?"])
STOPS = BREAKS | SENTENCE_ENDS
OPERATORS = frozenset("+-×/^⁄√÷")
EQUALS = frozenset("=≈:→")
FILLERS = frozenset(["approximately", "approx", "about", "around", "roughly", "near", "likely"])


class Cue:
    def __init__(self, *phrases: str) -> None:
        either = "|".join(phrases)
        self._anywhere = re.compile(rf"(?<!\S)(?:{either})(?!\S)")
        self._last = re.compile(rf"(?<!\S)(?:{either})\Z")

    def within(self, words: list[str]) -> bool:
        return self._anywhere.search(" ".join(words)) is not None

    def starts(self, words: list[str]) -> bool:
        return self._anywhere.match(" ".join(words[:12])) is not None

    def ends(self, words: list[str]) -> bool:
        """Whether it comes last, but for words such as "about"."""
        return bool(self._last.search(" ".join(w for w in words[-16:] if w not in FILLERS)))


_IS = r"(?:is|are|was|(?:\S+ )?be|[=≈:→,|])(?: at)?(?: [=≈:])?"
_SIDE = (
    r"uncertaint\w+|errors?|err|σ|sigma|std|ci|interval|confidence|accura\w+|precision|resolution"
    r"|residuals?|rmse?|r\^?2|χ\^?2|chi\S*|kt|k_?b_?t|temperature|steps?|spacing|noise|amplitude"
    r"|intensity|plateau|background|threshold|window|range|grid|width|broadening|λ|lambda"
)

OR = Cue(r"or|either|otherwise|versus|vs")
ROUGHLY = Cue(r"about|approximately|roughly|≈")
HEDGE = Cue(
    r"alternat\w+|possibly|maybe|perhaps|candidates?",
    r"(?:could|might|may|can) (?:also |equally |well )?be",
    r"(?:another|second|other) (?:possibility|guess|answer)",
)
ALSO_POSSIBLE = Cue(r"(?:is|are|seems) (?:also|equally|just as) (?:possible|plausible|likely)")
RETRACTION = Cue(
    r"correction [:,]|(?:a|my) (?:\S+ )?(?:mistake|typo)|i made an? (?:\S+ )?error|i misread",
    r"(?:that's|(?:that|this|i) (?:is|was)) (?:wrong|incorrect)|scratch that|disregard",
)
SECOND_THOUGHT = Cue(r"actually|wait|oops|sorry|on (?:second thought|reflection)|rechecking")
RESTATEMENT = Cue(
    rf"(?:it|that|value|list) {_IS}|it's|i meant?|make (?:that|it)|should (?:be|read)",
    r"(?:actually|wait|oops|sorry|no)(?: [,:])?|[=≈:]",
)
ANSWER = Cue(
    r"(?<!preliminary )(?<!initial )(?<!tentative )(?<!first )"
    rf"(?:answer|(?:final|best|my|corrected|revised) (?:value|result|estimate|guess|list))"
    rf"(?: (?:for|to|of|in)(?: \S+){{0,6}})? {_IS}"
)
CONCLUSION = Cue(r"(?:, )?(?:therefore|thus|hence|so|finally|overall|(?:in )?conclusion|result)")
SIDE_BEFORE = Cue(
    rf"(?:{_SIDE})(?: (?:of|in|on)(?: \S+){{0,2}})?(?: (?:is|are|was|of|from|to|[=≈:]))*",
    r"within|off by|good to",
)
SIDE_AFTER = Cue(_SIDE, r"below|above|away|apart|wide|higher|lower|counts")
PREMISE = Cue(r"(?:: )?(?:with|using|given|taking|assuming|since) \S+ [=≈]")
DENIAL = Cue(
    r"not|isn't|than|at least|at most|above|below|under|over|up to|instead of|between|[<>](?: =)?|±"
)
REFUSAL = Cue(
    r"cannot|can't|can not|could not|couldn't|unable|impossible|not possible|unknown|undetermined",
    r"insufficient|don't know|do not know|no answer|failed|tbd",
)
NEVERTHELESS = Cue(r"but|however|still|estimate|guess|by eye|visually|by inspection")
UNFINISHED = Cue(r"let me (?!know)\w+|let's|i'll|i will|i need to|next|so far")
AGREEMENT = Cue(
    r"agree\w*|consistent|compatible|matche?s|matching|confirm\w*|in line with|(?:close|similar) to"
)
DISAGREEMENT = Cue(r"not|\w+n't|no|better|best|more|closer|instead|rather|prefer\w*")
PROVISO = Cue(r"if|unless|assuming|depending|otherwise")
LINK = Cue(_IS, r"at|of|gives?|gave|get|got|yields?|find|found|estimate|guess|say|it's|lies|sits")
_ANALOGY = re.compile(
    r"(?<!\S)(?:(?:as|like|unlike|following|(?:similar|analog|compar)\w*|having|after|calibrated"
    r"|method|approach|procedure) (?:[^\s,]+ ){0,5}?(?:examples?|dataset [A-Z])"
    r"(?: [^\s,]+){0,5}? (?:,|i|we))(?!\S)"
)


def after_analogy(words: list[str]) -> list[str]:
    """The words less any "As in the example above,", which names a dataset only to compare."""
    if not any(word.startswith(("example", "dataset ")) for word in words):
        return words
    found = _ANALOGY.search(" ".join(words))
    ends = accumulate(len(word) + 1 for word in words)
    return [
        word
        for word, end in zip(words, ends, strict=True)
        if not found or not found.start() < end <= found.end() + 1
    ]


def has_words(words: list[str]) -> bool:
    return any(word[0].isalnum() for word in words)
