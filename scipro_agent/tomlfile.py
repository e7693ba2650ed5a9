"""Reading a user's TOML file, in a time that grows no faster than the file."""

import re
import tomllib
from pathlib import Path
from typing import Any

from scipro_agent.errors import UsageError

MOST_DOTS = 32
# The parser's time and memory grow with the square of a key's parts.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+')"""
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{{MOST_DOTS}}}")


def has_long_key(text: str) -> bool:
    return bool(_LONG_KEY.search(text))


def read_toml(path: Path, most_bytes: int) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > most_bytes:
        raise UsageError(f"{path} is larger than the limit of {most_bytes:,} bytes.")
    try:
        text = content.decode("utf-8-sig")
        if has_long_key(text):
            raise UsageError(f"{path} has a key of more than {MOST_DOTS} dotted parts.")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text, as TOML must be. Save it so.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {str(error)[:200]}.") from None
