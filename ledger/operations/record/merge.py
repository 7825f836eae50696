"""Taking in receipts and other ledgers. A merge is a set union, so order never matters."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
lazy from glob import glob

import msgspec

from ledger.core.errors import LedgerError, TamperedError, file_errors
from ledger.core.findings import Finding, Result
from ledger.core.model import Release
from ledger.core.names.kinds import kind_of
from ledger.core.names.versions import in_version_order
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.step import standing, waived
from ledger.operations.shared.context import several
from ledger.operations.shared.planning import Planner
from ledger.sources.resolve import refuse_mistyped_address
from ledger.store.batches import Batch, Part, require_sound
from ledger.store.database import is_database, ledger_path, reading, writing
from ledger.store.integrity import require_intact
from ledger.store.receipts import SUFFIX, is_receipt, read_receipt

_MOST_BYTES_KEPT = 32 * 2**20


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


def merge(
    paths: StrPath | Iterable[StrPath], *, db: StrPath | None = None, config: StrPath | None = None
) -> MergeResult:
    """Merge receipts, folders of them and ledgers. If any is damaged, nothing is merged."""
    ledger, planner, notes = ledger_path(db), Planner(load_settings(config)), list[str]()
    receipts: list[Iterable[Part]] = []
    ledgers: list[Path] = []
    damaged, room = [], _MOST_BYTES_KEPT
    for path, was_named in [found for spec in several(paths) for found in _files(spec)]:
        try:
            if ledger.exists() and path.samefile(ledger):
                notes.append(f"passed over {path}, the ledger itself")
            elif is_database(path):
                with reading(path, even_if_edited=True) as other:
                    require_intact(other, log_only=True)
                ledgers.append(path)
            elif kind_of(path.name):
                raise LedgerError(f"{path} is an archive. If it holds receipts, unpack it first")
            elif is_receipt(path):
                room -= path.stat().st_size
                receipts.append(list(read_receipt(path)) if room > 0 else _read_twice(path))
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
    findings: list[Finding] = []
    with writing(ledger, create=True) as store:
        for part in chain(*map(_parts_of_ledger, ledgers), chain.from_iterable(receipts)):
            if isinstance(part, Batch):
                offered.add(part.id)
                releases |= _releases_in(part)
                added += not store.has_batch(part.id)
            store.adopt(part)
        for release in in_version_order(releases):
            history = store.history(release)
            verdict = store.judge.verdict(history, planner.plan(history))
            findings += verdict.building.faults_of()
            notes += verdict.inventory.supersession_notes()
    return MergeResult(
        batches=len(offered),
        added=added,
        releases=tuple(sorted(releases)),
        findings=standing(findings),
        waived=waived(findings),
        notes=tuple(notes),
    )


def _read_twice(path: Path) -> Iterator[Part]:
    """Once now, to find damage before anything is written."""
    deque(read_receipt(path), maxlen=0)
    return read_receipt(path)


def _files(spec: str) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether the user named it rather than its folder."""
    paths = [spec] if os.path.lexists(spec) else sorted(glob(spec, recursive=True))
    if not paths:
        refuse_mistyped_address(spec)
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


def _parts_of_ledger(path: Path) -> Iterator[Part]:
    with reading(path, even_if_edited=True) as other:
        for part in other.parts(other.batch_ids()):
            try:
                require_sound(part)
            except LedgerError as error:
                raise type(error)(f"{part.id} of {path}: {error}") from error
            yield part
        yield from other.unsaved_parts


def _releases_in(batch: Batch) -> set[Release]:
    subjects = map(msgspec.json.Decoder(_Subject).decode, batch.lines)
    pairs = {(each.project, each.version) for each in subjects if each.kind == "artifact"}
    return {Release(str(project), str(version)) for project, version in pairs}
