"""Telling a listing's format from its content."""

import re

from ledger.listings import actions, electron, gentoo, table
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
    "Squirrel's RELEASES": r"^[0-9a-fA-F]{40} \S+\.nupkg \d",
    "a list of git references": r"^[0-9a-f]{40}\s(?:refs/|HEAD$)",
    "sha256sums": checksums.SIGNATURE,
    "gentoo": gentoo.SIGNATURE,
    "lock": _LOCK_SIGNATURE,
    "actions": actions.SIGNATURE,
    "a web page": r"(?i)\A\s*+<(?:!doctype html|html)",
    "XML": r"\A\s*+<[?a-z]",
    "a package-lock.json": r'(?s)\A\s*+\{.*"lockfileVersion"',
    "a repodata.json": r'(?s)\A\s*+\{.*"(?:subdir|packages\.conda|repodata_version)"',
    "a Pipfile.lock": r'(?s)\A\s*+\{.*"pipfile-spec"',
    "JSON": r'\A\s*+(?:\{|\[\s*+\{?)\s*+"',
    "a requirements file with hashes": r"(?:^|[ \t])--hash[= ]\w+:",
    "a go.sum": r"^\S++ v\S++ h1:",
    "a Homebrew formula or cask": r"^(?:class \w+ < Formula|cask ['\"])",
    "a yarn.lock": r"^(?:# yarn lockfile|__metadata:)",
    "a pnpm lock": r"^lockfileVersion:",
    "a Gemfile.lock": r"^(?:GEM|CHECKSUMS)\n++  (?:remote:|\S++ \()",
    "a Terraform lock": r'^provider "\S+" \{',
    "a PKGBUILD or APKBUILD": r"^pkg(?:name|base) ?=",
    "a list of magnet links": r"^magnet:\?",
}


def recognise(text: str) -> str:
    """The format of the first entry, for what comes later may be part of an odd name.

    For a well-known format that has no reader, this is what people call it. A file with no sure
    sign is left to the reader of checksum lines, which explains best what is wrong with it.
    """
    sample = "\n".join(split_lines(text[:_SAMPLE_LENGTH]))
    # A run's page quotes the output of its jobs above the table.
    if re.search(actions.HEADING, sample, re.MULTILINE):
        return "actions"
    if all(re.search(sign, sample, re.MULTILINE) for sign in electron.SIGNS):
        return "electron"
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
    is_poetry = re.search(r"(?m)^(?:files|python-versions) = ", sample)
    return "a Poetry or PDM lock" if is_poetry else "cargo-lock"
