"""Taking in receipts and other ledgers. A merge is a set union, so order never matters."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ledger.contents.kinds import kind_of
from ledger.core.errors import LedgerError, TamperedError, file_errors
from ledger.core.findings import Finding, Result
from ledger.core.model import Release
from ledger.core.text import StrPath
from ledger.operations.record.save import record_findings, supersession_notes
from ledger.operations.shared.context import several
from ledger.store.batches import Batch, require_sound
from ledger.store.database import is_database, ledger_path, reading, writing
from ledger.store.integrity import require_intact
from ledger.store.receipts import SUFFIX, read_receipt


@dataclass(frozen=True, kw_only=True)
class MergeResult(Result):
    """`added` of the `batches` offered were new. `releases` are those that they have records of."""

    batches: int = 0
    added: int = 0
    releases: tuple[Release, ...] = ()


class _Subject(msgspec.Struct):
    kind: object = None
    project: object = None
    version: object = None


def merge(paths: StrPath | Iterable[StrPath], *, db: StrPath | None = None) -> MergeResult:
    """Merge receipts, folders of them and ledgers. If any is damaged, nothing is merged."""
    ledger, notes = ledger_path(db), list[str]()
    receipts: list[Batch] = []
    ledgers: list[Path] = []
    damaged = []
    for path, was_named in [found for spec in several(paths) for found in _files(spec)]:
        try:
            if ledger.exists() and path.samefile(ledger):
                notes.append(f"passed over {path}, the ledger itself")
            elif is_database(path):
                with reading(path) as other:
                    require_intact(other)
                ledgers.append(path)
            elif kind_of(path.name):
                raise LedgerError(f"{path} is an archive. If it holds receipts, unpack it first")
            elif receipt := read_receipt(path):
                receipts.append(receipt)
            elif was_named:
                raise LedgerError(f"{path} is neither a receipt nor a ledger")
            else:
                notes.append(f"passed over {path}, which is no receipt")
        except TamperedError as error:
            damaged.append(Finding("tampered", f"{error}. Nothing was merged", path.name))
    if damaged:
        return MergeResult(findings=tuple(damaged))
    if not (receipts or ledgers):
        raise LedgerError("; ".join(["there is nothing to merge", *notes]))
    offered, added, releases = set[str](), 0, set[Release]()
    with writing(ledger, create=True) as store:
        for batch in _batches(ledgers, receipts):
            offered.add(batch.id)
            releases |= _releases_in(batch)
            if not store.has_batch(batch.id):
                store.adopt(batch)
                added += 1
    findings, waived = list[Finding](), list[Finding]()
    for release in sorted(releases):
        with reading(ledger) as reader:
            history = reader.history(release)
        standing, excused = record_findings(history)
        findings += standing
        waived += excused
        notes += supersession_notes(history)
    return MergeResult(
        batches=len(offered),
        added=added,
        releases=tuple(sorted(releases)),
        findings=tuple(findings),
        waived=tuple(waived),
        notes=tuple(notes),
    )


def _files(spec: str) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether the user named it rather than its folder."""
    from glob import glob

    paths = [spec] if os.path.lexists(spec) else sorted(glob(spec, recursive=True))
    if not paths:
        raise LedgerError(f"there is no file or folder {spec}")
    for path in map(Path, paths):
        if path.is_file():
            yield path, True
            continue

        def fail(error: OSError) -> None:
            raise error

        with file_errors("list", path):
            inside = [
                Path(folder, name)
                for folder, _, names in os.walk(path, onerror=fail)
                for name in sorted(names)
                if name.lower().endswith(SUFFIX) and not name.startswith(".")
            ]
        if not inside:
            raise LedgerError(f"{path} has no receipt (*{SUFFIX}). Write some with --receipt")
        yield from ((each, False) for each in inside if each.is_file())


def _batches(ledgers: Iterable[Path], receipts: Iterable[Batch]) -> Iterator[Batch]:
    for path in ledgers:
        with reading(path) as other:
            for batch in map(other.batch, other.batch_ids()):
                try:
                    require_sound(batch)
                except LedgerError as error:
                    raise type(error)(f"batch {batch.id} of {path}: {error}") from error
                yield batch
    yield from receipts


def _releases_in(batch: Batch) -> set[Release]:
    subjects = map(msgspec.json.Decoder(_Subject).decode, batch.lines)
    pairs = {(each.project, each.version) for each in subjects if each.kind == "artifact"}
    return {Release(str(project), str(version)) for project, version in pairs}
