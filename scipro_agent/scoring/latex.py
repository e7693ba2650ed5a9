"""LaTeX as plain text. What is boxed comes out between ⟦ and ⟧."""

import re

_PIECE = re.compile(
    r"\\(?P<edge>begin|end)\{(?P<environment>[a-zA-Z]++)\*?\}(?:\{[lcr| ]++\})?"
    r"|\\(?:color|textcolor|hspace|tag|label)\{[^{}]{0,30}\}"
    r"|\\(?P<command>[a-zA-Z]++)(?P<argument> ?\{)?"
    r"|\\(?P<escaped>.)|(?P<script>[_^])\{|[{}$&]"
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
}
_SYMBOLS = {name: symbol for symbol, names in _COMMANDS.items() for name in names.split()}
_ESCAPED = {"\\": "\n", "!": "", **dict.fromkeys(",;: ()[]", " ")}
_STYLES = ("text", "math", "bold", "bm", "mbox", "operatorname", "emph", "underline")
_SIUNITX = ("num", "si", "unit")


def without_latex(text: str) -> str:
    closers: list[str] = []

    def plain(piece: re.Match[str]) -> str:
        if piece["environment"]:
            bracket = "[" if piece["edge"] == "begin" else "]"
            return bracket if piece["environment"].endswith("matrix") else " "
        if piece["escaped"]:
            return _ESCAPED.get(piece["escaped"], piece["escaped"])
        if piece["command"] and not piece["argument"]:
            return _symbol(piece["command"])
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
    # Anything else, such as \sqrt{2}, stays a call, which the reader refuses to work out.
    return (f" {command}(", ")") if command else ("{", "}")
