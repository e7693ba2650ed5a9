"""Where in a reply its final answer starts."""

import re

_LABEL = re.compile(
    r"(?:^|(?<=[.!?,;] )|(?<=[{\"⟪⟦]))[^\w\n]{0,6}+(?:\d\. ⟪?)?"
    r"(?:(?:the|my|our|so|final|correct|corrected|revised|updated|best|short|numerical)[ _,]{1,2})*+"
    r"(?:answers?|ans|final (?:result|value))\b"
    r"(?P<scope>(?: (?:for|to|of|in) [^\n:=]{1,40}?| ?[(\[][^\n()\[\]\d]{1,30}(?:-?1)?[)\]])??)"
    r"[\"'⟫ ]{0,3}+(?:[:=]|[-–—] |$)⟫?",
    re.IGNORECASE | re.MULTILINE,
)
_DATASET = re.compile(r"(?i:data ?set|for) \W?([A-Z])\b")


def marked_passage(text: str) -> str | None:
    """The text from its last "Answer:" label or box on, or None if it has neither."""
    test = max(_DATASET.findall(text), default="")
    labels = [
        label
        for label in _LABEL.finditer(text)
        if max(_DATASET.findall(label["scope"]), default=test) == test
    ]
    box = text.rfind("⟦")
    paragraph = text.rfind("\n\n", 0, max(box, 0)) + 1
    if labels and labels[-1].end() >= paragraph:
        label = labels[-1]
        # What stands between "Answer" and the colon may name a unit.
        opened = "⟦" if "⟦" in label[0] else ""
        return f"{label['scope']}: {opened}{text[label.end() :]}"
    return text[paragraph:] if box >= 0 else None
