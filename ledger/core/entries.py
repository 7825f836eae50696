"""The kinds of entry that a ledger holds. This is the stored format: see docs/formats.md.

Fields may be added. None may be removed or change its meaning.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ledger.core.attestations import Attestation, Certificate
from ledger.core.meter import sha256_hex
from ledger.core.model import Build
from ledger.core.plan import Plan
from ledger.core.signers import Signer
from ledger.core.traits import Traits

Hex = Annotated[str, Meta(pattern=r"^[0-9a-f]+\Z")]
Time = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z\Z")]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]

canonical = msgspec.json.Encoder(order="sorted").encode
"""JSON with sorted keys and no spaces, as UTF-8."""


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


class Adoption(Struct, frozen=True):
    reason: str
    by: str


class Replaced(Struct, frozen=True, omit_defaults=True):
    """The bytes whose place a record took. With `signature_only`, they are the same program."""

    sha256: Hex
    signature_only: bool = False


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
    by: str | None = None
    """Who collected it from a disk, where no CI job did."""
    lineage: str | None = None
    """Equal for attempts of one CI job with the same labels."""
    attempt: Count | None = None
    origin: Origin | None = None
    listed_by: str | None = None
    """The URL of the listing that it was imported from."""
    adoption: Adoption | None = None
    folder: str | None = None
    """Where a local archive lay, relative to the project's folder: a place for `diff` to look."""
    wrapper: bool = False
    inside: str | None = None
    """The name of the wrapper that it came out of."""
    pin: str | None = None
    problems: tuple[str, ...] = ()
    details: dict[str, str] = {}
    traits: Traits | None = None
    replaces: Replaced | None = None

    def __post_init__(self) -> None:
        if self.measured and (self.size is None or "sha256" not in self.digests):
            raise ValueError("a measurement has a size and a SHA-256")


class BuildEntry(ReleaseEntry, frozen=True, kw_only=True, tag="build"):
    sha256: Hex
    """The id by which records name this build."""
    build: Build


class ArchiveEntry(Entry, frozen=True, kw_only=True, tag="archive"):
    """An archive's members were read, all of them if `complete`.

    They are in `list`. Format 1 has them as entries of the same batch.
    """

    sha256: Hex
    complete: bool
    list: Hex | None = None


class MemberEntry(Entry, frozen=True, kw_only=True, tag="member"):
    """Written by format 1 only."""

    archive: str
    name: str
    size: Count
    type: Literal["file", "symlink", "hardlink", "other"]
    sha256: str


class Round(Entry, frozen=True, kw_only=True, tag="round"):
    """One run of `check`, which began `at` this time. `list` holds its visits."""

    at: Time
    list: Hex


class Provenance(ReleaseEntry, frozen=True, kw_only=True, tag="provenance"):
    """The attestations that a location served for these bytes. It is written when they change."""

    name: str
    sha256: Hex
    location: str
    attestations: tuple[Attestation, ...] = ()
    problem: str | None = None
    """Why they could not be fetched, or not all be verified."""

    @property
    def certificates(self) -> list[Certificate]:
        return [each.certificate for each in self.attestations if each.certificate]

    @property
    def failures(self) -> list[str]:
        return [each.failure for each in self.attestations if each.failure is not None]


class Check(ReleaseEntry, frozen=True, kw_only=True, tag="check"):
    """Written by format 1 only. `sha256` was looked for; `served_sha256` is what came."""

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
    """Written by format 1 only: a location was listed in full."""

    location: str
    at: Time


class Subject(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What exactly a finding is about: these bytes under this name, or else this cell."""

    step: str
    location: str | None = None
    name: str | None = None
    sha256: str | None = None
    cell: dict[str, str] = {}
    rule: str | None = None


class WithdrawnContent(Struct, frozen=True, omit_defaults=True):
    digests: dict[str, Hex]
    size: Count | None = None


class Withdrawal(ReleaseEntry, frozen=True, kw_only=True, tag="withdrawal"):
    """Takes these `contents` of a name out for good. Format 1 lists the entries it `removes`."""

    name: str
    sha256: Hex | None = None
    contents: tuple[WithdrawnContent, ...] = ()
    removes: tuple[str, ...] = ()
    displaced: bool = False
    """Made by `collect --replace`, which may undo only such a one."""
    reason: str
    by: str
    at: Time


class Waiver(ReleaseEntry, frozen=True, kw_only=True, tag="waiver"):
    """Excuses what it `covers`, which `glob` and `variant` picked. Format 1 has only those two."""

    code: str
    glob: str | None = None
    variant: dict[str, str] = {}
    covers: tuple[Subject, ...] = ()
    commit: str | None = None
    """That of which the files count from now on, where `other-commit` was waived for one."""
    reason: str
    by: str
    at: Time


class Retirement(Entry, frozen=True, kw_only=True, tag="retirement"):
    """Of a release, of a location, or of a release at a location.

    `addresses` are where the location had releases at the time. The `source` of a configured one
    also reaches those to come.
    """

    project: str | None = None
    version: str | None = None
    location: str | None = None
    addresses: tuple[str, ...] = ()
    source: str | None = None
    reason: str
    by: str
    at: Time


class Revocation(Entry, frozen=True, kw_only=True, tag="revocation"):
    """Takes back the decision with this entry id. It has that decision's release, if any."""

    project: str | None = None
    version: str | None = None
    revokes: str
    reason: str
    by: str
    at: Time


class PlanEntry(ReleaseEntry, frozen=True, kw_only=True, tag="plan"):
    plan: Plan
    variables: dict[str, str] = {}


class Naming(ReleaseEntry, frozen=True, kw_only=True, tag="naming"):
    """The project's name as it was `written`, where normalising changed it."""

    written: str


class ManifestEntry(ReleaseEntry, frozen=True, kw_only=True, tag="manifest"):
    sha256: Hex
    text: str
    """`manifest.json`, exactly as it was signed."""
    bundle: str
    signer: Signer
    imported: bool = False
    """Taken from an export, so this ledger need not hold the history that it signs."""


KINDS: dict[str, type[Entry]] = {
    str(kind.__struct_config__.tag): kind
    for kind in (
        *(Record, BuildEntry, ArchiveEntry, Round, Provenance, PlanEntry, Naming, ManifestEntry),
        *(Withdrawal, Waiver, Retirement, Revocation),
        *(MemberEntry, Check, Survey),
    )
}
