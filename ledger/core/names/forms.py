"""One name in Unicode's two forms: macOS writes é as two characters, and most systems as one."""

from collections.abc import Sequence
from unicodedata import normalize


def other_forms(name: str) -> Sequence[str]:
    if name.isascii():
        return ()
    return sorted({normalize("NFC", name), normalize("NFD", name)} - {name})
