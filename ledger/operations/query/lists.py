"""Listing the releases, or the artifacts of one."""

from dataclasses import dataclass

from ledger.core.artifacts import Artifact
from ledger.core.errors import LedgerError
from ledger.core.findings import Result
from ledger.core.model import Claim, Release, some_of
from ledger.core.text import StrPath
from ledger.judge.inventory import Inventory
from ledger.store.database import ledger_path, reading
from ledger.store.search import ReleaseSummary, summaries
from ledger.store.views import reading_views
lazy from ledger.listings.write import write_listing


@dataclass(frozen=True, kw_only=True)
class ReleasesResult(Result):
    releases: tuple[ReleaseSummary, ...]


@dataclass(frozen=True, kw_only=True)
class ListResult(Result):
    """`text` is the release as a listing, if a format was asked for."""

    release: Release
    artifacts: tuple[Artifact, ...]
    text: str | None = None


def list_releases(*, db: StrPath | None = None) -> ReleasesResult:
    with reading_views(ledger_path(db)) as store:
        return ReleasesResult(releases=tuple(summaries(store)))


def list_artifacts(
    release: str | Release, *, format: str | None = None, db: StrPath | None = None
) -> ListResult:
    """One artifact for each name and content. Listing judges nothing, so a conflict is a note."""
    with reading(ledger_path(db)) as store:
        inventory = Inventory(store.known_history(release))
    conflicts = inventory.conflicts()
    return ListResult(
        release=inventory.release,
        artifacts=tuple(inventory.artifacts),
        text=_as_listing(inventory, format) if format else None,
        notes=(
            *(f"conflict: {each.message}" for each in conflicts),
            *inventory.supersession_notes(),
        ),
    )


def _as_listing(inventory: Inventory, format: str) -> str:
    conflicted = {each.name or "" for each in inventory.conflicts()}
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
        for each in inventory.artifacts
    ]
    return write_listing(format, claims)
