"""How many tokens a text holds, without a tokenizer.

Four characters to a token is far off for a table. Tokenizers either take digits in threes or one
at a time, and a tab or comma between numbers is a token of its own in both families.
"""

import string


def _classes(**members: str) -> bytes:
    """A table that maps each byte to the name of its class, or to a dot."""
    names = {ord(character): name for name, group in members.items() for character in group}
    return "".join(names.get(byte, ".") for byte in range(256)).encode()


_KINDS = _classes(d=string.digits, a=string.ascii_letters, s=" ")
_LETTERS_IN_A_TOKEN = 8


def estimate_tokens(text: str) -> tuple[int, int]:
    """The count under a thrifty tokenizer and under a wasteful one."""
    kinds = text.encode("utf-8", "replace").translate(_KINDS) + b"s"
    digits, letters, marks = kinds.count(b"d"), kinds.count(b"a"), kinds.count(b".")
    words = kinds.count(b"as") + kinds.count(b"a.") + kinds.count(b"ad")
    threes = kinds.replace(b"ddd", b"d:").replace(b"dd", b"d").count(b"d")
    # A run of marks can be one token, and joins a word that follows it.
    low = threes + words + kinds.count(b".d") + kinds.count(b".s")
    spaces = kinds.count(b"sd") + kinds.count(b"ss") // 2
    return low, digits + marks + spaces + words + letters // _LETTERS_IN_A_TOKEN
