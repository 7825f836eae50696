"""The in-toto statement that a signature covers: writing ours, and reading anyone's."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field
lazy from packageurl import PackageURL

from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.meter import sha256_hex
from ledger.core.model import Release

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
OLD_STATEMENT_TYPE = "https://in-toto.io/Statement/v0.1"
PREDICATE_TYPE = "https://in-toto.io/attestation/release/v0.2"

# Others use the same predicate type, so ours is told apart by this field of the predicate.
MARK = "releaseLedger"
FORMAT = 1

# cosign refuses a statement with more.
MAX_SUBJECTS = 1024


class Subject(Struct, frozen=True):
    """One file that a signature covers. Digests are lower-case."""

    name: str | None
    size: int | None
    digests: dict[str, str]


class Statement(Struct, frozen=True):
    """What a signature says. `release` is set only where this tool wrote the statement."""

    subjects: tuple[Subject, ...]
    predicate_type: str | None = None
    release: Release | None = None
    lists_artifacts: bool = False
    indexes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The digest of each multi-platform image, with the names of the artifacts that it leads to."""


class _Subject(Struct):
    digest: Annotated[dict[str, str], Meta(min_length=1)]
    name: str | None = None
    annotations: dict[str, Any] | None = None


class _Statement(Struct, rename={"type": "_type", "predicate_type": "predicateType"}):
    type: str
    subject: Annotated[list[_Subject], Meta(min_length=1)]
    predicate_type: str
    predicate: Any = None


class _Mark(Struct, rename="camel", omit_defaults=True):
    format: int
    # A package URL normalises its parts, so the release is also spelled out exactly.
    project: str
    version: str
    lists_artifacts: bool
    indexes: dict[str, list[str]] = {}


def release_statement(
    release: Release,
    artifacts: Mapping[str, tuple[int, str]],
    documents: Mapping[str, bytes],
    indexes: dict[str, list[str]] | None = None,
) -> bytes:
    """The statement for a release, given each artifact's size and SHA-256.

    The documents are always subjects. The artifacts are too, unless they are too many, or one
    has a document's name, which would let either file pass for the other.
    """
    subjects = {name: (len(content), sha256_hex(content)) for name, content in documents.items()}
    fits = len(artifacts) + len(documents) <= MAX_SUBJECTS
    lists_artifacts = fits and artifacts.keys().isdisjoint(documents)
    if lists_artifacts:
        subjects.update(artifacts)
    mark = _Mark(FORMAT, release.project, release.version, lists_artifacts, indexes or {})
    return msgspec.json.encode(
        _Statement(
            type=STATEMENT_TYPE,
            # cosign refuses a `size` field on a subject, but allows any annotation.
            subject=[
                _Subject(name=name, digest={"sha256": sha256}, annotations={"size": size})
                for name, (size, sha256) in sorted(subjects.items())
            ],
            predicate_type=PREDICATE_TYPE,
            predicate={"purl": _package_url(release), MARK: mark},
        )
    )


def read_statement(payload_type: str, payload: bytes) -> Statement:
    """What a DSSE payload says. Call this only on a payload whose signature holds."""
    if payload_type != PAYLOAD_TYPE:
        raise BadSignatureError(
            f"the signed payload has the type {payload_type!a}, not {PAYLOAD_TYPE}, "
            "so it vouches for no file"
        )
    try:
        statement = msgspec.json.decode(payload, type=_Statement)
        mark = _read_mark(statement)
    except (ValueError, RecursionError) as error:
        raise BadSignatureError(f"the signed statement is malformed: {error}") from error
    if statement.type not in (STATEMENT_TYPE, OLD_STATEMENT_TYPE):
        raise BadSignatureError(
            f"the signed statement has the type {statement.type!a}, not {STATEMENT_TYPE}"
        )
    return Statement(
        subjects=tuple(_read_subject(each, ours=mark is not None) for each in statement.subject),
        predicate_type=statement.predicate_type,
        release=Release(mark.project, mark.version) if mark else None,
        lists_artifacts=mark is not None and mark.lists_artifacts,
        indexes=mark.indexes if mark else {},
    )


def _package_url(release: Release) -> str:
    namespace, _, name = release.project.rstrip("/").rpartition("/")
    try:
        return PackageURL("generic", namespace or None, name, release.version).to_string()
    except ValueError as error:
        raise LedgerError(
            f"{release} cannot be written as a package URL: {error} Give the project a name"
        ) from error


def _read_mark(statement: _Statement) -> _Mark | None:
    if (statement.type, statement.predicate_type) != (STATEMENT_TYPE, PREDICATE_TYPE):
        return None
    if not isinstance(statement.predicate, dict) or MARK not in statement.predicate:
        return None
    mark = statement.predicate[MARK]
    if isinstance(mark, dict) and mark.get("format", FORMAT) != FORMAT:
        raise LedgerError(
            f"the signed statement has format {mark['format']!a}, and this version reads "
            f"format {FORMAT}. Upgrade release-ledger"
        )
    return msgspec.convert(mark, _Mark)


def _read_subject(subject: _Subject, *, ours: bool) -> Subject:
    # Annotations have no agreed meaning: another tool's `size` need not count bytes.
    size = (subject.annotations or {}).get("size") if ours else None
    return Subject(
        name=subject.name,
        size=size if type(size) is int else None,
        digests={algorithm: digest.lower() for algorithm, digest in subject.digest.items()},
    )
