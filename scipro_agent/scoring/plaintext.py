"""A reply as plain text: without its thinking, programs, Unicode variants, HTML, LaTeX, Markdown.

Two kinds of emphasis survive, since they point at an answer: ⟦boxed⟧ and ⟪bold⟫.
"""

import functools
import html
import re
import unicodedata

_NAMES = r"think|thinking|thoughts?|reasoning|reflection|analysis|scratchpad|tool_call|seed:think"
_TAG = re.compile(
    rf"(?P<opening>[<◁](?:{_NAMES})[>▷]|\[THINK\]|<\|begin_of_thought\|>|<\|START_THINKING\|>"
    r"|<\|channel\|>(?:analysis|commentary))"
    rf"|[<◁]/(?:{_NAMES})[>▷]|\[/THINK\]"
    r"|<\|end_of_thought\|>|<\|END_THINKING\|>|<\|channel\|>final|assistantfinal",
    re.IGNORECASE,
)
_PROGRAM = re.compile(
    r"^[ \t]*+(?:def |from \S++ import |import (?!numpy)|for \w++ in )|read_csv|loadtxt",
    re.MULTILINE,
)
_TOOL_CALL = re.compile(r'"code": ?"(?:[^"\\]|\\.)*+')
_LANGUAGE = re.compile(r"\A[a-zA-Z]\w*+[ \t]*+\n")
_ANSWER_LINE = re.compile(r"^\W{0,4}(?:Final )?Answer\W{0,2}:", re.MULTILINE)
_COMMENT = re.compile(r"(?:#|//).*")

_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "₀₁₂₃₄₅₆₇₈₉"
_CHARACTERS = {
    **dict.fromkeys("‐‑‒﹣－➖", "-"),
    **dict.fromkeys("·⋅∙✕∗", "×"),
    **dict.fromkeys("≃≅∼", "≈"),
    **dict.fromkeys("\r\x0b\x0c\x85\u2028\u2029", "\n"),
    **dict.fromkeys("⋯⋮", "..."),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”", '"'),
    "≤": "<",
    "≥": ">",
    "⇒": "→",
    "。": ". ",
    "、": ",",
    "∞": "inf",
    **dict.fromkeys("º˚∘", "°"),
    "\t": " ",
    "或": " or ",
}
_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"\r\n", "\n"),
        (r"\x1b\[[\d;]*+m", ""),
        (r"(?:最终)?答案[是为]?[:：]?", "\nAnswer: "),
        (f"[{_RAISED}]+", r"^\g<0>"),
        (f"[{_LOWERED}]+", r"_\g<0>"),
        (r"Answer: (?:<number>|\[<numbers, separated by commas>\])(?=[^\w\n]{0,4}$)", ""),
        (r"(?<=V) ?• ?", "·"),
        (r"(?i)<(?:final_)?answer>", "\nAnswer: "),
        (r"<\|begin_of_box\|>", "⟦"),
        (r"<\|end_of_box\|>", "⟧"),
        (r"<sup>", "^"),
        (r"<sub>", "_"),
        (r"</su[bp]>", ""),
        (r"</?(?:b|strong)>", "**"),
        (r"<br ?/?>|</li>|</p>", "\n"),
        (r"~~[^~\n]{1,200}+~~|</?[a-z_]{1,20}+>|<[|｜][^<>\n]{1,40}+>", " "),
    ]
]
_MARKDOWN = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in [
        (r" {2,}", " "),
        (r"(?<=\d)(?:\^\+[\d.]++_[-−][\d.]++|_[-−][\d.]++\^\+[\d.]++)", "±0"),
        (r"(?<=: )<([^<>\n]++)>", r"\1"),
        (r"(?<=\d)(?:\*\*| \*\* )(?=\(?[-−+]?\d)", "^"),
        (r"\*\*(?=\S)((?:[^*\n]|\*(?!\*))++)\*\*", r"⟪\1⟫"),
        (r"(?<=[\w)\]])(?:\*| \* )(?=[\w(\[])", "×"),
        (r"(?<![\w.])(\d++)(?=\(\d*+\.\d++\))", r"\1×"),
        (r"(?<=\d)[*`]++(?=\d)", " "),
        (r"^ ?(?:[#>]++ ?)++|[*`]|(?<!\w)_++|(?<!_)_++(?!\w)", ""),
        (r"\+ ?/ ?[-−]|\+[-−]|plus or minus", "±"),
        (r"[-=]>", "→"),
        (r" ?\^ ?°", "°"),
        (r"(?<=\d)(?:~| ~ )(?=\d)", " to "),
        (r"(?<=[\d,])~|~(?=[a-zA-ZÅ])", " "),
        (r"~=?", "≈"),
        (r"(?i)\b(?:minus|negative) (?=\.?\d)", "−"),
        (r"(?<![^\s\[(=:,≈⟦⟪])[–—](?=\.?\d)", "−"),
        (r"(?<=[\^eE])–(?=\d)", "-"),
        (r"^ ?− |−", "-"),
        (r" {2,}", " "),
    ]
]
_UNUSUAL = re.compile(r"[^\n -~]")

_PIECE = re.compile(
    r"\\(?P<edge>begin|end)\{(?P<environment>[a-zA-Z]++)\*?\}(?:\{[lcr| ]++\})?"
    r"|\\(?:color|textcolor|hspace|tag|label)\{[^{}]{0,30}\}"
    r"|\\(?P<command>[a-zA-Z]++)(?P<argument> ?\{)?"
    r"|\\(?P<escaped>.)|(?P<script>[_^])\{|(?P<between>\}\{)|[{}$&]"
)
_FRACTION = re.compile(r"\\[dtc]?frac ?(?:\{([-+]?[\d.]++)\} ?\{([\d.]++)\}|(\d)(\d))")
_ANGSTROM = re.compile(r"\\(?:mathring|r|overset\{\\circ\}) ?(?:\{A\}|A|\{\\\w{4,6}\{A\}\})")
_QUANTITY = re.compile(r"\\(?:SI|qty)\{([^{}]++)\}\{([^{}]++)\}")
_COMMANDS = {
    "": "left right big Big bigl bigr Bigl Bigr displaystyle rm bf large Large hline",
    " ": "quad qquad",
    "\n": "n newline",
    "≈": "approx simeq sim cong approxeq",
    "...": "dots ldots cdots vdots dotsc",
    "→": "to rightarrow Rightarrow implies mapsto",
    "<": "le leq lt lesssim",
    ">": "ge geq gt gtrsim",
    " not ": "ne neq",
    "×": "times cdot",
    "±": "pm mp",
    "[": "lbrack",
    "]": "rbrack",
    "inf": "infty",
    "Å": "AA angstrom",
    "eV": "eV electronvolt",
    "m": "milli",
    "μ": "mu micro",
    "ħ": "hbar",
    "Ω": "Omega ohm",
    "π": "pi",
    "°": "circ degree textdegree",
}
_SYMBOLS = {name: symbol for symbol, names in _COMMANDS.items() for name in names.split()}
_ESCAPED = {"\\": "\n", "!": "", **dict.fromkeys(",;: ()[]", " ")}
_STYLES = ("text", "math", "bold", "bm", "mbox", "operatorname", "emph", "underline")
_SIUNITX = ("num", "si", "unit")


def without_reasoning(reply: str) -> str:
    """The reply less its thinking blocks.

    A block that is never closed runs to the end. One that is never opened runs from the start,
    since many chat templates put the opening tag in the prompt.
    """
    kept: list[str] = []
    start = depth = 0
    for tag in _TAG.finditer(reply):
        if tag["opening"]:
            if depth == 0:
                kept.append(reply[start : tag.start()])
            # Channels follow one another; only tags nest.
            depth = 1 if "channel" in tag[0] else depth + 1
        elif depth:
            depth -= 1
        else:
            kept.clear()
        start = tag.end()
    if depth == 0:
        kept.append(reply[start:])
    return "\n".join(kept)


def without_programs(text: str) -> str:
    """The text with its fenced blocks unwrapped, less those that hold a program and not a value."""
    parts = _TOOL_CALL.sub("", text).split("```")
    if len(parts) % 2 == 0 and (answer := _ANSWER_LINE.search(parts[-1])):
        # A fence that was left open ends before the answer.
        parts[-1:] = parts[-1][: answer.start()], parts[-1][answer.start() :]
    for index in range(1, len(parts), 2):
        block = parts[index]
        parts[index] = "" if _PROGRAM.search(block) else _COMMENT.sub("", _LANGUAGE.sub("", block))
    return "\n".join(parts)


def plain_text(text: str) -> str:
    text = re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = _without_latex(_UNUSUAL.sub(lambda found: _usual(found[0]), text))
    for pattern, replacement in _MARKDOWN:
        text = pattern.sub(replacement, text)
    return text


@functools.lru_cache(maxsize=4096)
def _usual(character: str) -> str:
    # One character at a time: normalising a long run of combining marks takes quadratic time.
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    category = unicodedata.category(character)
    if category.startswith("C"):
        return ""
    usual = unicodedata.normalize("NFKC", character)
    # Spaces keep the ½ of 1½, and the words of unspaced scripts, apart from a number.
    return f" {usual} " if "⁄" in usual or category == "Lo" else usual


def _without_latex(text: str) -> str:
    closers: list[str] = []

    def plain(piece: re.Match[str]) -> str:
        if piece["environment"]:
            bracket = "[" if piece["edge"] == "begin" else "]"
            return bracket if piece["environment"].endswith("matrix") else " "
        if piece["escaped"]:
            return _ESCAPED.get(piece["escaped"], piece["escaped"])
        if piece["command"] and not piece["argument"]:
            return _symbol(piece["command"])
        if piece["between"]:
            # From a fraction's numerator to its denominator, or from any braces to the next.
            closer = closers.pop() if closers else "}"
            closers.append(")" if closer == ")/" else "}")
            return closer + ("(" if closer == ")/" else "{")
        if piece[0].endswith("{"):
            opener, closer = _braces(piece)
            closers.append(closer)
            return opener
        if piece[0] == "}":
            return closers.pop() if closers else "}"
        return " " if piece[0] == "&" else ""

    text = re.sub(r"\{([-,.])\}", r"\1", _QUANTITY.sub(r"\1 \2", _ANGSTROM.sub("Å", text)))
    text = _FRACTION.sub(lambda found: f"{found[1] or found[3]}⁄{found[2] or found[4]}", text)
    return _PIECE.sub(plain, text)


def _symbol(command: str) -> str:
    return _SYMBOLS.get(command, f" {command}")


def _braces(piece: re.Match[str]) -> tuple[str, str]:
    """What to write for an opening brace and for its partner."""
    command = piece["command"]
    if piece["script"]:
        return piece["script"], ""
    if command in ("boxed", "fbox", "framebox"):
        return "⟦", "⟧"
    if command and (command.startswith(_STYLES) or command in _SIUNITX):
        return "", ""
    if command in _SYMBOLS:
        return _SYMBOLS[command], ""
    if command in ("frac", "dfrac", "tfrac", "cfrac"):
        return "(", ")/"
    # Anything else, such as \ln{2}, stays a call, which the reader refuses to work out.
    return (f" {command}(", ")") if command else ("{", "}")
