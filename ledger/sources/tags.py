"""Which tags and folder names stand for a version."""

import re
from collections.abc import Iterable

from ledger.core.addresses import VARIABLE
from ledger.core.names.globs import VERSION_MARK
from ledger.core.names.versions import looks_like_commit

_MOVING = re.compile(
    r"(?:latest|nightly|daily|weekly|main|master|trunk|head|tip|edge|dev|devel|develop|canary"
    r"|next|stable|unstable|current|snapshot|continuous|rolling|cache|buildcache|pr|sha|git|commit"
    r"|untagged)(?![a-z])(?![-_/]v?\d+\.\d)|.*[-_.]latest$",
    re.IGNORECASE,
)
# Signatures and attestations are tagged with the digest of their image.
_DIGEST = re.compile(r"sha\d+[-:][0-9a-f]{32}")
_NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d+)*)(.*)", re.DOTALL)


def values_in(pattern: str, names: Iterable[str]) -> list[str]:
    """What `{version}` stands for in those of `names` that fit `pattern`."""
    first, *others = map(re.escape, pattern.split(VERSION_MARK))
    fitting = re.compile(f"{first}(?P<version>.+){'(?P=version)'.join(others)}")
    return [*dict.fromkeys(found[1] for found in map(fitting.fullmatch, names) if found)]


def versions_in(pattern: str, names: Iterable[str]) -> list[str]:
    """As `values_in`, less what is meant to move or names no version."""
    values = filter(_names_a_version, values_in(pattern, names))
    if pattern.startswith(VERSION_MARK):
        return [*values]
    # `demo-{version}` also fits `demo-docs-1.0`, which is another project's.
    return [value for value in values if re.match(r"[vV]?\d", value)]


def without_floating(versions: list[str]) -> list[str]:
    """An image's `1` and `1.2` follow `1.2.3`, as `1.2-slim` follows `1.2.3-slim`."""
    floating = set()
    for found in filter(None, map(_NUMBERED.fullmatch, versions)):
        numbers = found[2].split(".")
        for count in range(1, min(len(numbers), 3)):
            floating.add(found[1] + ".".join(numbers[:count]) + found[3])
    return [version for version in versions if version not in floating]


def _names_a_version(text: str) -> bool:
    # A host's text is put into a source, where it must not be able to name a variable.
    if not re.search(r"\d", text) or not text.isprintable() or VARIABLE.search(text):
        return False
    return not (looks_like_commit(text) or _MOVING.match(text) or _DIGEST.match(text))
