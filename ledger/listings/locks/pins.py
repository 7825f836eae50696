"""What lock files have in common: TOML that pins packages, and their files by digest."""

import re
from collections.abc import Callable, Iterable, Mapping
from urllib.parse import urlsplit
lazy import tomllib

import msgspec
from msgspec import Struct, field

from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.listings.algorithms import DamagedLineError, parse_digest, tagged_algorithm
from ledger.listings.claims import Entries, pass_over, summarise
from ledger.listings.document import Document, ParsedListing

_TOML_START = re.compile(r"""\s*+(?:\[\[?[\w.-]++\]\]?\s*+$|[a-z-]++\s*+=\s*+["'\[\d])""")


class Locked(Struct, frozen=True):
    """One pinned package. `type` and `qualifiers` are those of its package URL."""

    type: str
    name: str
    version: str | None
    files: tuple[Claim, ...] = ()
    qualifiers: Mapping[str, str] = field(default_factory=dict)


def load[Shape](document: Document, shape: type[Shape], kind: str) -> Shape:
    """The TOML below any title, checked against `shape`."""
    lines = document.lines()
    start = next((index for index, line in enumerate(lines) if _TOML_START.match(line)), 0)
    pass_over(document, lines[:start], kind)
    try:
        return msgspec.convert(tomllib.loads("\n" * start + "\n".join(lines[start:])), shape)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise LedgerError(
            f"{document.label} is not a valid {kind}: {error}. Generate the file again"
        ) from error


def damaged_at(document: Document, text: str, cause: object) -> LedgerError:
    """TOML parsers keep no positions, so the line is found by the value that is wrong."""
    quoted = re.search(f"[\"':]{re.escape(text)}[\"']", document.text)
    return document.damaged(
        document.text.count("\n", 0, quoted.start() if quoted else 0) + 1, cause
    )


def checked_digests(document: Document, hashes: Mapping[str, str]) -> dict[str, str]:
    digests = {}
    for tag, digest in hashes.items():
        try:
            algorithm = tagged_algorithm(tag)
            digests[algorithm] = parse_digest(algorithm, digest)
        except DamagedLineError as error:
            raise damaged_at(document, digest, error) from error
    return digests


def public_url(url: str) -> str | None:
    """A remote URL less its credentials, query and fragment; None for anything else."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    host = parts.netloc.rpartition("@")[2]
    if not host or parts.scheme.endswith("file"):
        return None
    return f"{parts.scheme}://{host}{parts.path}"


def vcs_qualifier(system: str, url: str, commit: str) -> dict[str, str]:
    location = public_url(url.removeprefix(f"{system}+"))
    revision = f"@{commit}" if commit else ""
    return {"vcs_url": f"{system}+{location}{revision}"} if location else {}


def as_listing(
    document: Document, format: str, read: Callable[[Document], Iterable[Locked]]
) -> ParsedListing:
    entries = Entries(document)
    unpinned = []
    for package in read(document):
        if not package.files:
            unpinned.append(package.name)
        for file in package.files:
            if not file.digests:
                unpinned.append(file.name)
                continue
            try:
                entries.add(file)
            except DamagedLineError as error:
                raise damaged_at(document, next(iter(file.digests.values())), error) from error
    notes = summarise(document, unpinned, "item", "without a digest left out")
    return entries.listing(format, notes)
