"""Looking at what a ledger holds, and writing settings that describe it."""

from dataclasses import dataclass
from pathlib import Path

from ledger.core.artifacts import Artifact
from ledger.core.errors import LedgerError, file_errors
from ledger.core.files import write_new
from ledger.core.findings import Result
from ledger.core.history import History
from ledger.core.model import Claim, Release, some_of
from ledger.core.text import StrPath
from ledger.operations.recording import supersession_notes
from ledger.store.database import ledger_path, reading
from ledger.store.reader import ReleaseSummary


@dataclass(frozen=True, kw_only=True)
class ReleasesResult(Result):
    releases: tuple[ReleaseSummary, ...]


@dataclass(frozen=True, kw_only=True)
class ListResult(Result):
    """`text` is the release as a listing, if a format was asked for."""

    release: Release
    artifacts: tuple[Artifact, ...]
    text: str | None = None


@dataclass(frozen=True, kw_only=True)
class InitResult(Result):
    path: Path


def list_releases(*, db: StrPath | None = None) -> ReleasesResult:
    with reading(ledger_path(db)) as store:
        return ReleasesResult(releases=tuple(store.summaries()))


def list_artifacts(
    release: str | Release, *, format: str | None = None, db: StrPath | None = None
) -> ListResult:
    """One artifact for each name and content. Listing judges nothing, so a conflict is a note."""
    with reading(ledger_path(db)) as store:
        history = store.known_history(Release.parse(release))
    conflicts = history.conflict_findings(history.records)
    return ListResult(
        release=history.release,
        artifacts=tuple(history.artifacts),
        text=_as_listing(history, format) if format else None,
        notes=(*(f"conflict: {each.message}" for each in conflicts), *supersession_notes(history)),
    )


def init(
    *,
    from_release: str | Release | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> InitResult:
    """Write `ledger.toml`, with the matrix that `from_release` fills. Never overwrites."""
    from ledger.core.starter import starter_toml

    path = Path(config or "ledger.toml")
    if path.exists():
        raise LedgerError(f"{path} exists, and is left alone. Name another file with --config")
    if from_release is None:
        text = starter_toml(None, None, [])
    else:
        with reading(ledger_path(db)) as store:
            history = store.known_history(Release.parse(from_release))
        named = {each.name: each.variant for each in history.deliverables(())}
        if not named:
            raise LedgerError(f"all of {history.release} is withdrawn. Name another release")
        text = starter_toml(history.release.project, history.release.version, list(named.items()))
    with file_errors("write", path):
        write_new(path, text.encode())
    return InitResult(path=path)


def _as_listing(history: History, format: str) -> str:
    from ledger.listings.write import write_listing

    conflicted = {each.name or "" for each in history.conflict_findings(history.records)}
    if conflicted and format != "csv":
        raise LedgerError(
            f"no checksum file could hold for {some_of(conflicted)}, with two contents. "
            "Withdraw the wrong one"
        )
    claims = [
        Claim(
            each.name,
            each.size,
            each.digests,
            details=each.details
            | {f"variant.{axis}": value for axis, value in each.variant.items()}
            | {"measured": str(each.measured).lower()},
        )
        for each in history.artifacts
    ]
    return write_listing(format, claims)
