"""Telling a listing's format from its content."""

import re

from ledger.listings import actions, gentoo, table
from ledger.listings import wheel_record as record
from ledger.listings.checksums import lines as checksums
from ledger.listings.document import split_lines

_SAMPLE_LENGTH = 2**19
_LOCK_SIGNATURE = (
    r"^[ \t]*+(?:\[\[(?:packages?|distribution)\]\] *+(?:#|$)|lock-version *+= *+['\"])"
)
# On one line the first wins. A RECORD row begins with a name, which may look like anything.
_SIGNATURES = {
    "record": record.SIGNATURE,
    "sha256sums": checksums.SIGNATURE,
    "gentoo": gentoo.SIGNATURE,
    "lock": _LOCK_SIGNATURE,
    "actions": actions.SIGNATURE,
}


def recognise(text: str) -> str:
    """The format of the first entry, for what comes later may be part of an odd name.

    A file with no sure sign is left to the reader of checksum lines, which explains best what
    is wrong with it.
    """
    sample = "\n".join(split_lines(text[:_SAMPLE_LENGTH]))
    # A run's page quotes the output of its jobs above the table.
    if re.search(actions.HEADING, sample, re.MULTILINE):
        return "actions"
    format, end = "sha256sums", len(sample)
    for candidate, signature in _SIGNATURES.items():
        found = re.compile(signature, re.MULTILINE).search(sample, 0, end)
        if found:
            format, end = candidate, sample.rfind("\n", 0, found.start()) + 1
    if table.find_header(sample[:end].split("\n")):
        return "csv"
    return _lock_format(sample) if format == "lock" else format


def _lock_format(sample: str) -> str:
    if re.search(r"(?m)^[ \t]*+(?:\[\[packages\]\]|created-by *+=)", sample):
        return "pylock"
    if re.search(r"(?m)^[ \t]*+(?:source *+= *+\{|requires-python *+=)", sample):
        return "uv-lock"
    # Poetry and PDM also write `[[package]]`, and theirs must not pass for an empty Cargo.lock.
    return "sha256sums" if re.search(r"(?m)^(?:files|python-versions) = ", sample) else "cargo-lock"
