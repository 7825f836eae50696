"""`manifest.json`: the signed statement of what a release consists of.

`ledger/schemas/manifest-1.schema.json` is the published form of these types.
"""

from functools import cached_property

import msgspec
from msgspec import Struct

from ledger.core.entries import Count, Hex, Replaced, Subject
from ledger.core.errors import LedgerError
from ledger.core.model import Build, Release
from ledger.core.sums import sums_line

MANIFEST = "manifest.json"
SUMS = "SHA256SUMS"
BUNDLE = "manifest.sigstore.json"
EXPORT_FILES = (MANIFEST, SUMS, BUNDLE)
MANIFEST_FORMAT = 1
MAX_DOCUMENT_SIZE = 2**30


class SignedArtifact(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    size: Count
    digests: dict[str, Hex]
    variant: dict[str, str]
    builds: list[str]
    replaces: Replaced | None = None

    def __post_init__(self) -> None:
        if "sha256" not in self.digests:
            raise ValueError("a signed artifact has a SHA-256")


class SignedWithdrawal(Struct, frozen=True):
    name: str
    sha256: str | None
    reason: str
    by: str
    at: str


class SignedWaiver(Struct, frozen=True, omit_defaults=True):
    code: str
    name: str | None
    variant: dict[str, str]
    reason: str
    by: str
    at: str
    covers: tuple[Subject, ...] = ()


class Superseded(Struct, frozen=True):
    sha256: str
    reason: str


class Manifest(Struct, frozen=True, kw_only=True, dict=True, omit_defaults=True):
    format: int
    project: str
    version: str
    created_at: str
    tool: str
    artifacts: list[SignedArtifact]
    builds: dict[str, Build]
    matrix: list[dict[str, str]] | None
    unfilled: list[dict[str, str]]
    """The expected variants that were not built, each under a waiver."""
    withdrawals: list[SignedWithdrawal]
    waivers: list[SignedWaiver]
    heads: list[str]
    supersedes: list[Superseded]
    commit: str | None = None
    """The one that `--commit` named."""

    @property
    def release(self) -> Release:
        return Release(self.project, self.version)

    @cached_property
    def contents(self) -> set[tuple[str, str | None]]:
        return {(artifact.name, artifact.digests["sha256"]) for artifact in self.artifacts}


class _Versioned(Struct):
    format: int


def encode_manifest(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n"


def sums_of(manifest: Manifest) -> bytes:
    return "".join(sums_line(e.name, e.digests["sha256"]) for e in manifest.artifacts).encode()


def decode_manifest(text: bytes | str) -> Manifest:
    try:
        written_as = msgspec.json.decode(text, type=_Versioned).format
        if written_as > MANIFEST_FORMAT:
            raise LedgerError(f"{MANIFEST} has the newer format {written_as}. Upgrade this tool")
        return msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise LedgerError(f"{MANIFEST} is not a release manifest: {error}") from error
