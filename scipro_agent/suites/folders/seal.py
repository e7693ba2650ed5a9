"""The first line of an exported question.toml, which shows whether the folder is as we left it."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

SPEC_FILE = "question.toml"

_SEAL = "# Exported by scipro-agent. A later export replaces this folder only if unchanged: {}\n"


def seal(contents: Mapping[str, bytes]) -> bytes:
    digest = hashlib.sha256()
    for name, content in sorted(contents.items()):
        digest.update(ascii((name, len(content))).encode() + content)
    return _SEAL.format(digest.hexdigest()[:12]).encode()


def is_untouched(folder: Path) -> bool:
    if folder.is_symlink() or not (folder / SPEC_FILE).is_file():
        return False
    line, _, spec = (folder / SPEC_FILE).read_bytes().partition(b"\n")
    paths = [path for path in folder.iterdir() if path.name != ".DS_Store"]
    if not line.startswith(_SEAL[:20].encode()):
        return False
    if not all(path.is_file() and not path.is_symlink() for path in paths):
        return False
    contents = {path.name: path.read_bytes() for path in paths} | {SPEC_FILE: spec}
    return line + b"\n" == seal(contents)
