"""New bytes in the place of recorded names, with the link from them back to the build."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from posixpath import basename

from msgspec import structs

from ledger.core.artifacts import Artifact
from ledger.core.code_signing import SIGNATURE_ALONE, Looked, differ_in_signature_alone, looked_at
from ledger.core.digests import Comparison, compare
from ledger.core.entries import Record, Replaced
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.history import Stored
from ledger.core.model import Release, some_of
from ledger.judge.adoption import is_a_hosts_word
from ledger.judge.inventory import Inventory
from ledger.operations.decide.decision import Grounds
from ledger.operations.record.members import members_in
from ledger.store.reader import Reader
lazy from ledger.contents.changes import changes_in_words
lazy from ledger.operations.record.save import Intake


@dataclass(frozen=True)
class Replacement:
    """`difference` says in words how the new bytes differ from the old."""

    release: Release
    name: str
    old_sha256: str | None
    new_sha256: str
    signature_only: bool
    difference: str


def replace_recorded(intake: Intake, store: Reader, grounds: Grounds) -> None:
    """Adds the decisions to `intake`, and ties its records to those that they replace."""
    is_any_known = False
    for release, records in intake.records.items():
        inventory = Inventory(store.history(release))
        _refuse_other_folder(records, inventory)
        new = {each.name for each in records} - inventory.records_by_name.keys()
        is_any_known |= any(each.name not in new for each in records)
        intake.notes += [f"new, and so in the place of nothing: {some_of(new)}"] if new else []
        intake.builds |= inventory.history.builds
        records[:] = _Replacing(intake, inventory, grounds, store).records(records)
    if not is_any_known:
        names = {each.name for records in intake.records.values() for each in records}
        known = (e.entry.name for each in intake.records for e in store.history(each).records)
        raise LedgerError(
            f"there is nothing to replace: {some_of(list(map(str, intake.records)))} has no "
            f"{some_of(names)}.{did_you_mean(min(names), known) or ' Check the release'}"
        )


def _refuse_other_folder(records: Sequence[Record], inventory: Inventory) -> None:
    """The unsigned file would stay in the release, beside the signed one."""
    given = {each.name for each in records}
    left = {basename(e.name): e.name for e in inventory.artifacts if e.name not in given}
    for name in sorted(given - inventory.records_by_name.keys()):
        if other := left.get(basename(name)):
            raise LedgerError(
                f"nothing was replaced: {name} is recorded as {other}. Lay the folder out as it "
                "was when that was collected. If it is a further file, collect it without --replace"
            )


class _Replacing:
    def __init__(
        self, intake: Intake, inventory: Inventory, grounds: Grounds, store: Reader
    ) -> None:
        self._intake, self._inventory, self._grounds = intake, inventory, grounds
        self._store = store
        self._members = members_in(intake.archives)
        self._decisions = intake.decided.setdefault(inventory.release, [])
        self._current: dict[tuple[str, bool], list[Artifact]] = {}
        for each in inventory.artifacts:
            self._current.setdefault((each.name, each.is_wrapper), []).append(each)

    def records(self, given: Sequence[Record]) -> list[Record]:
        """Those to write."""
        files: dict[tuple[str, bool], list[Record]] = {}
        for each in given:
            files.setdefault((each.name, each.wrapper), []).append(each)
        steps = [(records, self._take_out(records)) for records in files.values()]
        is_rebuild = any(old and not old[1].signature_only for _, old in steps)
        return [
            linked
            for records, old in steps
            for each in records
            for linked in (self._linked(each, *old, is_rebuild=is_rebuild) if old else [each])
        ]

    def _take_out(self, records: Sequence[Record]) -> tuple[Artifact, Replacement] | None:
        """Withdraws the other contents of one file's name, and gives the one most like it."""
        new = next((each for each in records if each.measured), None)
        if new is None or any(compare(new, each) is Comparison.DIFFER for each in records):
            raise LedgerError(
                f"nothing was replaced: {records[0].name} could not be read, or came with two "
                "contents. Collect it without --replace to see why"
            )
        given = self._inventory.decisions.withdrawals_of(Stored(new))
        current = self._current.get((new.name, new.wrapper), [])
        outgoing = [each for each in current if compare(each, new) is Comparison.DIFFER]
        # A file that somebody withdrew may still lie in the folder: it is no replacement.
        if not outgoing or not all(each.entry.displaced for each in given):
            return None
        self._decisions += self._grounds.revoking(given)
        self._decisions += [self._grounds.withdrawing(e.records, displaced=True) for e in outgoing]
        replacements = [self._compared(each, new) for each in outgoing]
        self._intake.replaced += replacements
        old, link = max(zip(outgoing, replacements, strict=True), key=lambda e: e[1].signature_only)
        if is_a_hosts_word(new) and not (new.adoption or link.signature_only):
            raise LedgerError(
                f"nothing was replaced: the host's {new.name} is not ours with a code signature, "
                "and a host's word does not make it ours. If you trust it, add --adopt REASON"
            )
        return old, link

    def _compared(self, old: Artifact, new: Record) -> Replacement:
        sha256 = new.digests["sha256"]
        before = looked_at(old, self._inventory.history.members)
        after = Looked(new.traits, self._members(sha256), not new.problems)
        is_signed = differ_in_signature_alone(before, after)
        difference = SIGNATURE_ALONE if is_signed else "it has other bytes"
        if not is_signed and before.members is not None and after.members is not None:
            difference = changes_in_words(before.members, after.members, most=10)
        release = self._inventory.release
        return Replacement(release, new.name, old.sha256, sha256, is_signed, difference)

    def _linked(
        self, new: Record, old: Artifact, link: Replacement, *, is_rebuild: bool
    ) -> Iterator[Record]:
        """A file that was only signed, or has no commit anywhere, is of the build it replaces.

        In a rebuild, a program that came out the same is of the new build as well.
        """
        labels = old.records[0].labels | new.labels
        replaces = Replaced(old.sha256, link.signature_only) if old.sha256 else None
        new = structs.replace(new, labels=labels, variant=new.variant | labels, replaces=replaces)
        own = self._intake.builds.get(new.build or "")
        has_commit = bool(own and own.commit)
        inherits = new.measured and (
            link.signature_only or not (has_commit or new.adoption or self._was_built(link))
        )
        if not inherits or (has_commit and is_rebuild):
            yield new
        if inherits:
            yield from self._as_of(new, old)
        if inherits and old.builds and not link.signature_only:
            self._intake.notes.append(
                f"{new.name} came with no commit, so it counts as of the build that it replaces"
            )

    def _was_built(self, link: Replacement) -> bool:
        return any(each.build for each in self._store.records_where("sha256", [link.new_sha256]))

    @staticmethod
    def _as_of(new: Record, old: Artifact) -> Iterator[Record]:
        adoptions = (each.adoption for each in old.records if each.adoption and not old.builds)
        new = structs.replace(new, lineage=None, attempt=None, adoption=next(adoptions, None))
        builds: Sequence[str | None] = old.builds
        return (structs.replace(new, build=each) for each in builds or [None])
