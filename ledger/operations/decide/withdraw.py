"""Taking artifacts out of a release, and taking that back."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from ledger.core.artifacts import Artifact, unify
from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import Entry, Record, Withdrawal
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.history import Stored
from ledger.core.model import Release, some_of
from ledger.core.names.globs import matches
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.build.commits import require_commit
from ledger.judge.inventory import Inventory
from ledger.operations.decide.decision import AmendResult, Grounds
from ledger.operations.shared.planning import Planner
from ledger.store.database import ledger_path, writing

_SHORTEST_PREFIX = 8


class _Choice(Struct, frozen=True):
    inventory: Inventory
    name: str
    sha256: str | None
    commit: str | None
    run: str | None

    def names_among(self, names: Sequence[str]) -> list[str]:
        """A plain name means that file, and not its namesakes in other folders."""
        if self.name in names or not re.search(r"[*?[{]|^\./", self.name):
            return [self.name] if self.name in names else []
        version = self.inventory.release.version
        return [each for each in dict.fromkeys(names) if matches(each, [self.name], version)]

    def has_digest(self, digests: Iterable[str | None]) -> bool:
        prefix = _hex_of(self.sha256 or "")
        return bool(prefix) and any(each and each.startswith(prefix) for each in digests)

    def made(self, record: Record) -> bool:
        build = self.inventory.history.builds.get(record.build or "")
        if self.commit:
            return build is not None and (build.commit or "").lower().startswith(self.commit)
        return build is not None and build.run == self.run


def withdraw(
    release: str | Release,
    name: str,
    *,
    reason: str,
    sha256: str | None = None,
    commit: str | None = None,
    run: str | None = None,
    revoke: bool = False,
    by: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> AmendResult:
    """Take the artifacts with this name, or that fit this glob, out of a release for good.

    `sha256`, `commit` or `run` picks among their contents. The start of any digest will do.
    """
    if sum(each is not None for each in (sha256, commit, run)) > 1:
        raise LedgerError("give only one of --sha256, --commit and --run")
    if "" in (sha256, run):
        raise LedgerError("--sha256 or --run is empty. Is a variable not set?")
    if sha256 is not None and len(_hex_of(sha256)) < _SHORTEST_PREFIX:
        raise LedgerError(f"--sha256 needs at least {_SHORTEST_PREFIX} digits of the digest")
    grounds, planner = Grounds.of(reason, by), Planner(load_settings(config))
    with writing(ledger_path(db)) as store:
        inventory = Inventory(store.known_history(release))
        choice = _Choice(
            inventory, name, sha256, commit if commit is None else require_commit(commit), run
        )
        notes: list[str] = []
        if revoke:
            given = _given(choice)
            entries: Sequence[Entry] = grounds.revoking(given)
            withdrawals, count = [each.entry for each in given], 0
        else:
            chosen = _chosen(choice, notes)
            entries = withdrawals = [grounds.withdrawing(each) for each in chosen]
            count = sum(map(len, chosen))
        store.append("withdraw", [*planner.entries(inventory.history), *entries])
    names = [each.name for each in withdrawals]
    signed = {name for _, each in inventory.standing_manifests for name, _ in each.contents}
    if not revoke and (gone := signed.intersection(names)):
        notes.append(f"{some_of(gone)} was signed: a changed release needs export --supersede")
    return AmendResult(
        release=inventory.release,
        by=grounds.by,
        subjects=tuple(dict.fromkeys(names)),
        withdrawn=count,
        notes=tuple(notes),
    )


def _hex_of(digest: str) -> str:
    return digest.lower().rpartition(":")[2]


def _chosen(choice: _Choice, notes: list[str]) -> list[Sequence[Record]]:
    """The records of each content that is to go."""
    release, artifacts = choice.inventory.release, choice.inventory.artifacts
    named: dict[str, list[Artifact]] = {
        n: [] for n in choice.names_among([e.name for e in artifacts])
    }
    if not named:
        hint = did_you_mean(choice.name, (each.name for each in artifacts))
        if choice.names_among(list(choice.inventory.withdrawn_names)):
            hint = " It is withdrawn already"
        raise LedgerError(f"{release} has no artifact {choice.name}.{hint or ' See ledger list'}")
    artifacts = [each for each in artifacts if each.name in named]
    for each in artifacts:
        named[each.name].append(each)
    if choice.commit or choice.run:
        return _of_build(choice, artifacts, notes)
    if choice.sha256:
        if picked := [records for each in named.values() if (records := _by_digest(choice, each))]:
            return picked
        raise _does_not_pick(choice, artifacts)
    for name, contents in named.items():
        if len(contents) > 1:
            raise LedgerError(
                f"{name} has several contents. Pick one with --sha256, --commit or --run: "
                + "; ".join(map(describe, contents))
            )
    return [each.records for each in artifacts]


def _of_build(
    choice: _Choice, artifacts: Sequence[Artifact], notes: list[str]
) -> list[Sequence[Record]]:
    """Bytes that another commit or run made as well belong to that one, and stay."""
    made = [each for each in artifacts if any(map(choice.made, each.records))]
    alone = [e for e in made if all(choice.made(record) for record in e.records if record.build)]
    origin = f"commit {choice.commit}" if choice.commit else f"run {choice.run}"
    if not alone:
        raise LedgerError(f"no artifact that matches {choice.name} comes from {origin} alone")
    if kept := {each.key for each in made} - {each.key for each in alone}:
        names = some_of([str(key[0]) for key in kept])
        notes.append(f"kept, since a build other than {origin} made the same bytes: {names}")
    return [each.records for each in alone]


def _by_digest(choice: _Choice, namesakes: Sequence[Artifact]) -> Sequence[Record]:
    records = [record for each in namesakes for record in each.records]
    picked = [each for each in records if choice.has_digest(each.digests.values())]
    if len(unify(picked)) > 1:
        # A claim may share a digest with a measurement, yet be too weak or have another size.
        picked = [each for each in picked if not each.measured]
        if len(unify(picked)) != 1:
            raise _does_not_pick(choice, namesakes)
    # Claims about the same bytes go too, unless the digest singles out a wrong claim.
    measured = [each for each in picked if each.measured]
    return [
        each
        for each in records
        if each in picked or any(compare(each, one) is Comparison.AGREE for one in measured)
    ]


def _does_not_pick(choice: _Choice, artifacts: Sequence[Artifact]) -> LedgerError:
    contents = "; ".join(map(describe, artifacts[:10]))
    return LedgerError(
        f"--sha256 {choice.sha256} does not pick one content of {choice.name}: {contents}"
    )


def _given(choice: _Choice) -> list[Stored[Withdrawal]]:
    inventory, decisions = choice.inventory, choice.inventory.decisions
    found = []
    for name in choice.names_among(list(decisions.withdrawals_by_name)):
        given = decisions.withdrawals_by_name[name]
        if choice.sha256:
            given = [each for each in given if choice.has_digest(_digests(each.entry))]
        elif choice.commit or choice.run:
            made = (e for e in inventory.records_by_name.get(name, ()) if choice.made(e.entry))
            ids = {one.id for each in made for one in decisions.withdrawals_of(each)}
            given = [each for each in given if each.id in ids]
        elif len({each.entry.sha256 for each in given}) > 1:
            digests = "; ".join(str(each.entry.sha256) for each in given)
            raise LedgerError(
                f"several contents of {name} are withdrawn. Pick one with --sha256: {digests}"
            )
        found += given
    if not found:
        raise LedgerError(f"no withdrawal of {inventory.release} matches. See ledger sql decisions")
    return found


def _digests(withdrawal: Withdrawal) -> list[str | None]:
    return [withdrawal.sha256, *(v for each in withdrawal.contents for v in each.digests.values())]
