"""Where in a reply its final answer starts."""

import re

_LABEL = re.compile(
    r"""
    (?:^|(?<=[.!?,;][ ])|(?<=[{"⟪⟦])) [^\w\n]{0,6}+ (?:\d\.[ ]⟪?)?
    (?:(?:the|my|so|final|correct|corrected|revised|updated|best|numerical)[ _,]{1,2}){0,4}+
    (?:answers?|ans|final[ ](?:result|value))\b
    (?P<scope>[ ]\#?\d | [ ](?:for|to|of|in)[ ][^\n:=]{1,40}? | [ ]?[(\[][^\n()\[\]]{1,30}[)\]])??
    ["'⟫ ]{0,3}+ (?::-(?=[ ]) | [:=] | [-–—](?=[ ]) | (?=-?\d++\.\d|\[) | $) ⟫?
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_DATASET = re.compile(r"(?i:data ?set|for) \W?([A-Z])\b")
_ENDS_IN_OR = re.compile(r"(?i)\b(?:or|alternatively)\W*\Z")
_BEFORE_A_BOX = 10_000


def marked_passage(text: str) -> str | None:
    """The text from its last "Answer:" label or box on, or None if it has neither."""
    test = max(_DATASET.findall(text), default="")
    labels = [label for label in _LABEL.finditer(text) if _is_about(test, label["scope"] or "")]
    while len(labels) > 1 and _offers_another(labels[-1]):
        labels.pop()
    box = text.rfind("⟦")
    paragraph = text.rfind("\n\n", 0, max(box, 0)) + 1
    if not labels or labels[-1].end() < paragraph:
        return text[max(paragraph, box - _BEFORE_A_BOX) :] if box >= 0 else None
    label = labels[-1]
    # The scope stays, since it may name a unit.
    scope = "" if _is_numbered(label) else label["scope"] or ""
    return f"{scope}:{'⟦' if '⟦' in label[0] else ''}{text[label.end() :]}"


def _is_about(test: str, scope: str) -> bool:
    return max(_DATASET.findall(scope), default=test) == test and "example" not in scope.lower()


def _is_numbered(label: re.Match[str]) -> bool:
    return (label["scope"] or "").strip(" #").isdigit()


def _offers_another(label: re.Match[str]) -> bool:
    """Whether it is "Answer 2:" or "or Answer:", which add to an earlier answer."""
    before = label.string[max(label.start() - 20, 0) : label.start()]
    return _is_numbered(label) or _ENDS_IN_OR.search(before) is not None
