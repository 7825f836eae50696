"""Telling a slip of the hand in an axis or its value from a label of the user's own."""

import unicodedata
from collections.abc import Iterable

from ledger.core.model import AXES
from ledger.core.names.variants import canonical_value
from ledger.core.names.vocabulary import WORDS

PROJECT_KEYS = ("ignore", "patterns", "signer", "unpublished", "forbid", "floor", "allow")
BLOCK_KEYS = (*AXES, "name", "when", "variant")
# TOML gives a key to the table above it, so these land in an expect block by mistake.
MISPLACED = {
    "version": 'Write when = { version = ">=1.2" }',
    **dict.fromkeys(PROJECT_KEYS, "Move it up, under [project.NAME]"),
    "home": "Move it to the top of the file",
    "expect": "Begin each block with [[project.NAME.expect]]",
}
_WORDS_OF_THEIR_OWN = frozenset({"march", "glibc", "lib", "cython", "jython", "ipython", "game"})
_OTHER_NAMES = {"oss": "os", "oses": "os", "arches": "arch", "architecture": "arch", "if": "when"}


def intended_key(key: str) -> str | None:
    """The key of an expect block that `key` is a misspelling of; None for a fair label."""
    if key in BLOCK_KEYS or key in _WORDS_OF_THEIR_OWN:
        return None
    return _OTHER_NAMES.get(key) or _one_slip_from(key.lower().strip(), BLOCK_KEYS)


def intended_value(axis: str, value: str) -> str | None:
    """The ledger's spelling of `value`, where that is another; None if it is right or unknown."""
    plain = unicodedata.normalize("NFKC", value).strip()
    canonical = canonical_value(axis, plain if axis in AXES else value.strip())
    known = sorted(set(WORDS.get(axis, {}).values()))
    if canonical == value and known and value not in known:
        slip = _one_slip_from(value.lower(), known)
        # Other digits make another machine: armv4 is no misspelling of armv5.
        is_other_machine = slip and _letters(slip) == _letters(value) and len(slip) == len(value)
        return None if is_other_machine else slip
    return None if canonical == value else canonical


def misspelling_among(names: Iterable[str], word: str) -> str | None:
    """The name that is one slip from `word`. Other digits make another name: `-cu12`, `-cu13`."""
    return _one_slip_from(word, (name for name in names if _letters(name) != _letters(word)))


def near_miss_among(values: Iterable[str], word: str) -> str | None:
    """As `misspelling_among`, and letter case and outer spaces are slips too."""
    plain = {each.lower(): each for each in values}
    typed = word.strip().lower()
    return plain.get(typed) or plain.get(misspelling_among(plain, typed) or "")


def _letters(word: str) -> str:
    return "".join(character for character in word if not character.isdigit())


def _one_slip_from(word: str, known: Iterable[str]) -> str | None:
    """The known word with the same letters, or with one letter more, fewer or different."""
    for other in known:
        if sorted(word) == sorted(other):
            return other
        # Among very short words, everything is one letter from everything else.
        if len(other) > 3 and (
            word in _shortened(other)
            or other in _shortened(word)
            or any(a == b for a, b in zip(_shortened(word), _shortened(other), strict=False))
        ):
            return other
    return None


def _shortened(word: str) -> list[str]:
    return [word[:position] + word[position + 1 :] for position in range(len(word))]
