"""Which releases a command is about: those that were named, or all that a commit built."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from msgspec import Struct

from ledger.core.entries import Waiver
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.model import Release
from ledger.core.names.versions import in_version_order, looks_like_commit
from ledger.core.settings.model import Settings
from ledger.judge.build.commits import is_same_commit, require_commit, waived_into
from ledger.judge.inventory import Inventory
from ledger.store.reader import Reader
from ledger.store.search import commits_starting_with

Releases = str | Release | Iterable[str | Release] | None


@dataclass(frozen=True, kw_only=True)
class SeveralResult[One: Result](Result):
    """`results` has one for each of `releases`. Its findings and notes are those of them all."""

    releases: tuple[Release, ...] = ()
    results: tuple[One, ...] = ()


class Selection(Struct, frozen=True):
    """Each release is as the ledger spells it. `typed` has its project as the user wrote it."""

    typed: dict[Release, str]
    notes: tuple[str, ...] = ()

    @property
    def releases(self) -> tuple[Release, ...]:
        return tuple(self.typed)

    def gather[One: Result](self, results: Sequence[One]) -> SeveralResult[One]:
        """Of `results`, which are in the order of the releases."""
        pairs = list(zip(self.releases, results, strict=True))
        notes = (about(release, note) for release, each in pairs for note in each.notes)
        return SeveralResult(
            releases=self.releases,
            results=tuple(results),
            findings=tuple(f for release, e in pairs for f in _of(release, e.findings)),
            waived=tuple(f for release, e in pairs for f in _of(release, e.waived)),
            notes=(*self.notes, *notes),
        )


def is_one(releases: Releases) -> bool:
    """The form of the call decides the form of the result, however many releases it comes to."""
    return isinstance(releases, str | Release)


def parse_releases(releases: Releases) -> list[Release]:
    named = [releases] if isinstance(releases, str | Release) else releases or ()
    return list(dict.fromkeys(map(Release.parse, named)))


def select(
    store: Reader, settings: Settings, named: Sequence[Release], commit: str | None
) -> Selection:
    """The `named` releases or, with none, all that were built from `commit`."""
    if named:
        return Selection({store.known(each): each.written for each in named})
    if commit is None:
        raise LedgerError("name a release, or give --commit SHA for all that were built from it")
    commit = require_commit(commit)
    built = _built_from(store, commit)
    promoted = dict(_promoted(built))
    releases = in_version_order(built.keys() - promoted.keys())
    planned = {*settings.projects, *(name for each in settings.locations for name in each.projects)}
    notes = [f"{old} is passed over: it was promoted to {new}" for old, new in promoted.items()]
    recorded = {each.project for each in store.releases()} - {each.project for each in promoted}
    for project in sorted((planned | recorded) - {each.project for each in releases}):
        where = settings.path if project in planned else "the ledger"
        notes.append(f"{project} is in {where}, and commit {commit} built no release of it")
    return Selection({each: each.project for each in releases}, tuple(notes))


def about(release: Release | None, text: str) -> str:
    """`text`, for where it stands among those about other releases."""
    words = (word.rstrip(":,.") for word in text.split(maxsplit=1)[:1])
    return text if release is None or str(release) in words else f"{release}: {text}"


def _built_from(store: Reader, commit: str) -> dict[Release, set[str]]:
    """Each release that still has an artifact of that commit, with the digests of those."""
    found = [*commits_starting_with(store, commit), *_waived_for(store, commit)]
    # A build may have recorded its commit cut short.
    longest = max((whole for whole, _ in found), key=len, default="")
    if others := [whole for whole, _ in found if not longest.startswith(whole)]:
        raise LedgerError(f"--commit {commit} fits both {longest} and {others[0]}. Give it whole")
    built = {}
    for release in in_version_order({release for _, release in found}):
        inventory = Inventory(store.history(release))
        waived = waived_into(inventory, commit)
        own = {
            each.sha256 or each.name
            for each in inventory.artifacts
            if (each.name, each.sha256) in waived
            or any((b.commit or "").lower().startswith(commit) for b in inventory.builds_of(each))
        }
        if own:
            built[release] = own
    if not built:
        raise LedgerError(
            f"{store.path} has no release that was built from commit {commit}. "
            "Merge the receipts of its build, or see ledger list"
        )
    return built


def _waived_for(store: Reader, commit: str) -> Iterator[tuple[str, Release]]:
    """A rebuild to the same bytes records nothing, so only its waiver names the commit."""
    for release in store.releases():
        for each in store.stored(Waiver, release):
            if each.entry.commit and is_same_commit(each.entry.commit, commit):
                yield each.entry.commit, release


def _promoted(built: dict[Release, set[str]]) -> Iterator[tuple[Release, Release]]:
    """A run is recorded under its commit, and is no release beside those made of its files."""
    versioned = [each for each in built if not looks_like_commit(each.version)]
    for run in (each for each in built if each not in versioned):
        if heir := next((each for each in versioned if built[each] & built[run]), None):
            yield run, heir


def _of(release: Release, findings: Iterable[Finding]) -> Iterator[Finding]:
    return (replace(each, release=each.release or release) for each in findings)
