"""New bytes in the place of recorded names, with the link from them back to the build."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import structs

from ledger.core.artifacts import Artifact, by_name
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

if TYPE_CHECKING:
    from ledger.operations.record.save import Intake


@dataclass(frozen=True)
class Replacement:
    """`difference` says in words how the new bytes differ from the old."""

    release: Release
    name: str
    old_sha256: str | None
    new_sha256: str
    signature_only: bool
    difference: str


def replace_recorded(intake: "Intake", store: Reader, grounds: Grounds) -> None:
    """Adds the decisions to `intake`, and ties its records to those that they replace."""
    names = {each.name for records in intake.records.values() for each in records}
    is_any_known = False
    for release, records in intake.records.items():
        inventory = Inventory(store.history(release, sorted({each.name for each in records})))
        is_any_known |= bool(inventory.history.records)
        intake.builds |= inventory.history.builds
        replacing = _Replacing(intake, inventory, grounds)
        records[:] = [new for each in by_name(records).values() for new in replacing.of(each)]
    if not is_any_known:
        known = (e.entry.name for each in intake.records for e in store.history(each).records)
        raise LedgerError(
            f"there is nothing to replace: {some_of(list(map(str, intake.records)))} has no "
            f"{some_of(names)}.{did_you_mean(min(names), known) or ' Check the release'}"
        )


class _Replacing:
    def __init__(self, intake: "Intake", inventory: Inventory, grounds: Grounds) -> None:
        self._intake, self._inventory, self._grounds = intake, inventory, grounds
        self._members = members_in(intake.archives)
        self._decisions = intake.decided.setdefault(inventory.release, [])
        self._current: dict[tuple[str, bool], list[Artifact]] = {}
        for each in inventory.artifacts:
            self._current.setdefault((each.name, each.is_wrapper), []).append(each)

    def of(self, namesakes: Sequence[Record]) -> Iterator[Record]:
        """The records to write for one name."""
        for is_wrapper in (False, True):
            if alike := [each for each in namesakes if each.wrapper == is_wrapper]:
                yield from self._of_one_file(alike)

    def _of_one_file(self, records: Sequence[Record]) -> Sequence[Record]:
        new = next((each for each in records if each.measured), None)
        if new is None or any(compare(new, each) is Comparison.DIFFER for each in records):
            raise LedgerError(
                f"nothing was replaced: {records[0].name} could not be read, or came with two "
                "contents. Collect it without --replace to see why"
            )
        given = self._inventory.decisions.withdrawals_of(Stored(new))
        self._decisions += self._grounds.revoking(given)
        current = self._current.get((new.name, new.wrapper), [])
        outgoing = [each for each in current if compare(each, new) is Comparison.DIFFER]
        if not outgoing:
            return records
        self._decisions += [self._grounds.withdrawing(each.records) for each in outgoing]
        replacements = [self._compared(each, new) for each in outgoing]
        self._intake.replaced += replacements
        old, link = max(zip(outgoing, replacements, strict=True), key=lambda e: e[1].signature_only)
        if is_a_hosts_word(new) and not (new.adoption or link.signature_only):
            raise LedgerError(
                f"nothing was replaced: the host's {new.name} is not ours with a code signature, "
                "and a host's word does not make it ours. If you trust it, add --adopt REASON"
            )
        return [one for each in records for one in self._linked(each, old, link)]

    def _compared(self, old: Artifact, new: Record) -> Replacement:
        sha256 = new.digests["sha256"]
        before = looked_at(old, self._inventory.history.members)
        after = Looked(new.traits, self._members(sha256), not new.problems)
        is_signed = differ_in_signature_alone(before, after)
        difference = SIGNATURE_ALONE if is_signed else "it has other bytes"
        if not is_signed and before.members is not None and after.members is not None:
            from ledger.contents.changes import changes_in_words

            difference = changes_in_words(before.members, after.members, most=10)
        release = self._inventory.release
        return Replacement(release, new.name, old.sha256, sha256, is_signed, difference)

    def _linked(self, new: Record, old: Artifact, link: Replacement) -> Iterator[Record]:
        """A file that was only signed, or names no commit, is of the build that it replaces."""
        labels = old.records[0].labels | new.labels
        replaces = Replaced(old.sha256, link.signature_only) if old.sha256 else None
        new = structs.replace(new, labels=labels, variant=new.variant | labels, replaces=replaces)
        own = self._intake.builds.get(new.build or "")
        is_rebuilt = bool(new.adoption or (own and own.commit)) and not link.signature_only
        if is_rebuilt or not new.measured:
            yield new
        elif not old.builds:
            adoption = next((each.adoption for each in old.records if each.adoption), None)
            yield structs.replace(new, build=None, lineage=None, attempt=None, adoption=adoption)
        else:
            for build in old.builds:
                yield structs.replace(new, build=build, lineage=None, attempt=None)
