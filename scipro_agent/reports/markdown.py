"""The report as Markdown, in which no name or message can be taken for markup."""

import re
from collections.abc import Iterable

from scipro_agent.reports.document import Block, Command, Heading, Note, Row, Table
from scipro_agent.terminal import printable

# An underscore inside a word is safe as it is. The rest would start markup, maths or a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|&#~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]\s")


def to_markdown(blocks: Iterable[Block]) -> str:
    shown = (block for block in blocks if not (isinstance(block, Note) and block.about_graphic))
    return "\n\n".join(map(_block, shown)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {escaped(text)}"
        case Command():
            return fenced(block.wrapped(100), "sh")
        case Table(header, rows):
            rule = "|" + " :-- |" * len(header.names) + " --: |" * len(header.figures)
            return "\n".join([_row(header), rule, *map(_row, rows)])
        case _:
            return escaped(block.text)


def _row(row: Row) -> str:
    return "| " + " | ".join(map(escaped, (*row.names, *row.figures))) + " |"


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))


def fenced(text: str, language: str = "text") -> str:
    """A code block whose fence is longer than any run of backticks inside it."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{printable(text)}\n{fence}"
