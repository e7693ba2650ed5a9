"""One spelling for each thing: a reply without its Unicode variants, HTML, LaTeX and Markdown.

Two kinds of emphasis survive, since they point at an answer: ⟦boxed⟧ and ⟪bold⟫.
"""

import functools
import html
import re
import unicodedata

from scipro_agent.scoring.latex import without_latex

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


def plain_text(text: str) -> str:
    text = re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = without_latex(_UNUSUAL.sub(lambda found: _usual(found[0]), text))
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
