"""The kinds of entry that a ledger holds. This is the stored format: see docs/formats.md.

Fields may be added. None may be removed or change its meaning.
"""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ledger.core.digests import sha256_hex
from ledger.core.model import Build

Hex = Annotated[str, Meta(pattern=r"^[0-9a-f]+\Z")]
Time = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z\Z")]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]

canonical = msgspec.json.Encoder(order="sorted").encode
"""JSON with sorted keys and no spaces, as UTF-8."""


def now() -> str:
    """The time in UTC, spelt so that later sorts after earlier."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def identify(value: object) -> str:
    return sha256_hex(canonical(value))


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False, tag_field="kind"):
    pass


class ReleaseEntry(Entry, frozen=True, kw_only=True):
    project: str
    version: str


class Origin(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The host that a file was collected from: a source with its filters, or the file's URL."""

    source: str | None = None
    index: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    url: str | None = None


class Record(ReleaseEntry, frozen=True, kw_only=True, tag="artifact"):
    """One measurement of an artifact, or one claim about it."""

    name: str
    size: Count | None = None
    digests: dict[str, Hex]
    measured: bool
    variant: dict[str, str] = {}
    labels: dict[str, str] = {}
    """The part of `variant` that was stated rather than read from the name."""
    build: str | None = None
    lineage: str | None = None
    """Equal for attempts of one CI job with the same labels."""
    attempt: Count | None = None
    origin: Origin | None = None
    folder: str | None = None
    """Where a local archive lay, relative to the working folder: a place for `diff` to look."""
    wrapper: bool = False
    inside: str | None = None
    """The name of the wrapper that it came out of."""
    pin: str | None = None
    problems: tuple[str, ...] = ()
    details: dict[str, str] = {}

    def __post_init__(self) -> None:
        if self.measured and (self.size is None or "sha256" not in self.digests):
            raise ValueError("a measurement has a size and a SHA-256")


class BuildEntry(ReleaseEntry, frozen=True, kw_only=True, tag="build"):
    sha256: Hex
    """The id by which records name this build."""
    build: Build


class ArchiveEntry(Entry, frozen=True, kw_only=True, tag="archive"):
    """Says that the same batch lists this archive's members, all of them if `complete`."""

    sha256: Hex
    complete: bool


class MemberEntry(Entry, frozen=True, kw_only=True, tag="member"):
    archive: str
    name: str
    size: Count
    type: Literal["file", "symlink", "hardlink", "other"]
    sha256: str


class Check(ReleaseEntry, frozen=True, kw_only=True, tag="check"):
    """`sha256` is the artifact that was looked for; `served_sha256` is what came."""

    name: str
    location: str
    outcome: str
    at: Time
    sha256: Hex | None = None
    served_size: Count | None = None
    served_sha256: Hex | None = None
    message: str | None = None
    partial: bool = False
    """The location was asked for only a part of the release, as the URL of one file is."""


class Survey(ReleaseEntry, frozen=True, kw_only=True, tag="survey"):
    """A location was listed in full. That outdates its earlier `unexpected` checks."""

    location: str
    at: Time


class Withdrawal(ReleaseEntry, frozen=True, kw_only=True, tag="withdrawal"):
    name: str
    sha256: Hex | None = None
    removes: tuple[str, ...]
    """Entry ids, so that a later collection of the same bytes is not removed as well."""
    reason: str
    by: str
    at: Time


class Waiver(ReleaseEntry, frozen=True, kw_only=True, tag="waiver"):
    code: str
    glob: str | None = None
    variant: dict[str, str] = {}
    reason: str
    by: str
    at: Time


class ManifestEntry(ReleaseEntry, frozen=True, kw_only=True, tag="manifest"):
    sha256: Hex
    text: str
    """`manifest.json`, exactly as it was signed."""
    bundle: str
    signer: dict[str, str]


KINDS: dict[str, type[Entry]] = {
    str(kind.__struct_config__.tag): kind
    for kind in (
        Record,
        BuildEntry,
        ArchiveEntry,
        MemberEntry,
        Check,
        Survey,
        Withdrawal,
        Waiver,
        ManifestEntry,
    )
}
