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
_SYMBOLS = {
    **dict.fromkeys(["approx", "simeq", "sim", "cong", "approxeq"], "≈"),
    **dict.fromkeys(["dots", "ldots", "cdots", "vdots", "dotsc"], "..."),
    **dict.fromkeys(["to", "rightarrow", "Rightarrow", "implies", "mapsto"], "→"),
    **dict.fromkeys(["le", "leq", "lt", "lesssim"], "<"),
    **dict.fromkeys(["ge", "geq", "gt", "gtrsim"], ">"),
    **dict.fromkeys(["left", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr"], ""),
    **dict.fromkeys(["displaystyle", "rm", "bf", "large", "Large", "hline"], ""),
    **dict.fromkeys(["quad", "qquad"], " "),
    **dict.fromkeys(["AA", "angstrom"], "Å"),
    **{"times": "×", "cdot": "×", "pm": "±", "mp": "±", "mu": "μ", "infty": "inf", "n": "\n"},
    **{"lbrack": "[", "rbrack": "]", "lbrace": "{", "rbrace": "}", "neq": " not "},
}
_ESCAPED = {"\\": "\n", "!": "", **dict.fromkeys(",;: ()[]", " ")}
_STYLES = ("text", "math", "bold", "bm", "mbox", "operatorname", "emph", "underline")
_SIUNITX = ("num", "si", "SI", "qty", "unit")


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

    text = _ANGSTROM.sub("Å", text).replace("{,}", ",").replace("{.}", ".")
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
