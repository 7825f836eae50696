"""Which of the gathered entries are news to a release."""

from collections.abc import Iterable, Iterator
from functools import cache
from operator import attrgetter

from msgspec.structs import replace

from ledger.core.artifacts import by_name, split_namesakes
from ledger.core.digests import Comparison, compare
from ledger.core.entries import Entry, ManifestEntry, Record, Waiver, Withdrawal, canonical
from ledger.core.history import History
from ledger.core.model import Build, some_of
from ledger.judge.inventory import Inventory
from ledger.judge.remedies import Commands
from ledger.operations.record.stated_build import with_stated
lazy from ledger.operations.record.save import Intake


def with_first_commit(intake: Intake, inventory: Inventory) -> list[Record]:
    """A stale file in `dist/` does not become today's commit's by being collected again.

    Git only says what is checked out now. A CI system says what a run made, and is believed.
    """
    records, history = intake.records[inventory.release], inventory.history
    if not history.records:
        return records
    earlier = by_name(each.entry for each in inventory.current)
    stale: dict[str, str] = {}

    @cache
    def restated(old_id: str, new_id: str) -> str | None:
        """The earlier build, with whatever is stated now: a failed log must not get lost."""
        old, new = history.builds[old_id], intake.builds[new_id]
        is_bare = with_stated(Build(), new) == Build()
        return intake.name_build(old if is_bare else with_stated(old, new))

    def attributed(record: Record) -> Record:
        if not record.build or intake.builds[record.build].system != "git":
            return record
        by_commit = {
            build.commit: old.build
            for old in earlier[record.name]
            if old.build and (build := history.builds.get(old.build)) and build.commit
            if compare(old, record) is Comparison.AGREE
        }
        commit = intake.builds[record.build].commit
        if not by_commit or commit in by_commit:
            return record
        stale[record.name] = commit or "SHA"
        return replace(record, build=restated(next(iter(by_commit.values())), record.build))

    records = list(map(attributed, records))
    if stale:
        waive = Commands(inventory.release).waive_into(min(stale.values()), stale)
        intake.notes.append(
            f"unchanged, so still of an earlier commit: {some_of(set(stale))}. "
            f"If they were rebuilt to the same bytes: {waive}"
        )
    return records


def not_yet_recorded(records: Iterable[Record], inventory: Inventory) -> list[Record]:
    # A withdrawal of format 1 covers only the records that it lists, so a new one brings it back.
    removed = {one for each in inventory.decisions.withdrawals for one in each.entry.removes}
    known = by_name(
        e.entry for e in inventory.history.records if not removed or e.id not in removed
    )
    alone, repeated = split_namesakes(records)
    fresh = [record for record in alone if record.name not in known]
    repeated |= {record.name: [record] for record in alone if record.name in known}
    for name, namesakes in repeated.items():
        distinct = {_facts(record): record for record in namesakes}
        new = distinct.keys() - set(map(_facts, _not_relabelled(known[name])))
        fresh += [distinct[key] for key in sorted(new)]
    return sorted(fresh, key=attrgetter("name"))


def _facts(record: Record) -> bytes:
    """It is no news that someone else has collected the same."""
    return canonical(replace(record, by=None) if record.by else record)


def not_yet_decided(entries: Iterable[Entry], history: History) -> Iterator[Entry]:
    """Of an export's manifest and decisions. One that was revoked since does not come back."""
    known = {_identity(each.entry) for each in (*history.decisions, *history.manifests)}
    for each in entries:
        if _identity(each) not in known:
            known.add(_identity(each))
            yield each


def _identity(entry: Entry) -> object:
    match entry:
        case ManifestEntry(sha256=sha256):
            return sha256
        case Withdrawal(name=name, sha256=sha256, at=at):
            return name, sha256, at
        case Waiver(code=code, glob=glob, variant=variant, at=at):
            return code, glob, canonical(variant), at
    return None


def _not_relabelled(namesakes: Iterable[Record]) -> Iterator[Record]:
    """The newest labels count, so going back to earlier ones takes a new record."""
    newest: dict[tuple[bool, str | None], dict[str, str]] = {}
    for record in namesakes:
        content = (record.measured, record.digests.get("sha256"))
        if not record.labels or newest.setdefault(content, record.labels) == record.labels:
            yield record
