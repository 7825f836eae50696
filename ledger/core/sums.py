"""Writing the lines of `SHA256SUMS`, as GNU `sha256sum` does. Signatures cover this spelling."""

import re

UNESCAPED = {"\\": "\\", "n": "\n", "r": "\r"}
_ESCAPED = str.maketrans({plain: "\\" + letter for letter, plain in UNESCAPED.items()})
_NEEDS_ESCAPING = re.compile(r"[\\\n\r]")
_FURTHER_ENTRY = re.compile(r"[0-9a-fA-F]{32} [ *]\S|\) ?= ?[\w+/]{27}")


def sums_line(name: str, sha256: str) -> str:
    mark, written = escape(name)
    return f"{mark}{sha256}  {written}\n"


def holds_entry(name: str) -> bool:
    return " " in name and _FURTHER_ENTRY.search(name) is not None


def escape(name: str) -> tuple[str, str]:
    """What the line begins with, and the name as it is written."""
    # The backslash also tells our reader that an unlikely name is meant.
    if _NEEDS_ESCAPING.search(name) or name != name.strip() or holds_entry(name):
        return "\\", name.translate(_ESCAPED)
    # Without a folder, these would be taken for standard input.
    return "", f"./{name}" if name in ("-", "stdin") else name
