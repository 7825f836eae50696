"""The whole story of a file, a digest or a name."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import Check, Withdrawal
from ledger.core.findings import Finding, Result
from ledger.core.history import History, Recorded, State
from ledger.core.model import Build, Release, storable
from ledger.core.text import StrPath
from ledger.store import search
from ledger.store.database import ledger_path, reading
from ledger.store.reader import Reader
from ledger.store.search import Membership
from ledger.transfer.client import Http
from ledger.transfer.measure import measure

_Found = tuple[list[Recorded], list[Membership]]


@dataclass(frozen=True)
class Signature:
    manifest: str
    signed_at: str
    signer: dict[str, str]
    superseded: bool


@dataclass(frozen=True)
class Story:
    """One record of an artifact, and all that happened to it. Checks are oldest first."""

    release: Release
    name: str
    size: int | None
    digests: dict[str, str]
    variant: dict[str, str]
    measured: bool
    state: State
    recorded_at: str
    provenance: str
    inside: str | None
    build: Build | None
    problems: tuple[str, ...]
    withdrawals: tuple[Withdrawal, ...]
    signatures: tuple[Signature, ...]
    checks: tuple[Check, ...]


@dataclass(frozen=True, kw_only=True)
class ShowResult(Result):
    """`sha256` is that of the file, if a file was asked about."""

    sha256: str | None = None
    artifacts: tuple[Story, ...] = ()
    members: tuple[Membership, ...] = ()


def show(subject: StrPath, *, db: StrPath | None = None) -> ShowResult:
    """What the ledger knows of a file on disk, a digest, the start of one, or a name."""
    text, ledger = os.fspath(subject), ledger_path(db)
    sha256, findings = None, []
    if os.path.isfile(text):
        name = os.path.basename(text).encode(errors="backslashreplace").decode()
        with reading(ledger) as store:
            namesakes = store.with_name(name)
        # A claim may know the file by other digests alone.
        file = measure(text, Http(), {each for old in namesakes for each in old.record.digests})
        sha256 = file.digests["sha256"]
    with reading(ledger) as store:
        if sha256:
            recorded, members = search.by_sha256(store, sha256)
            same = [each for each in namesakes if compare(each.record, file) is Comparison.AGREE]
            recorded += [each for each in same if each not in recorded]
            if not (recorded or members):
                recorded = namesakes
                differs = any(compare(e.record, file) is Comparison.DIFFER for e in namesakes)
                known = "is recorded with other bytes" if differs else "is not in the ledger"
                message = f"{name}, {describe(file)}, {known}"
                findings.append(Finding("mismatch" if differs else "unexpected", message, name))
        else:
            recorded, members = _look_up(store, storable(text, "the name"))
            if not (recorded or members):
                message = f"the ledger knows no digest or name {text}, and it is no file here"
                findings.append(Finding("missing", message))
        stories = _stories(store, recorded)
    is_cut = len(members) == search.MAX_MEMBERSHIPS
    return ShowResult(
        sha256=sha256,
        artifacts=tuple(stories),
        members=tuple(members),
        findings=tuple(findings),
        notes=(f"only {len(members):,} members are shown; ledger sql has all",) if is_cut else (),
    )


def _look_up(store: Reader, text: str) -> _Found:
    """By index where that finds anything, and only then by reading everything."""
    digest = re.fullmatch(r"(?:(\w+):)?([0-9a-f]{4,128})", text.lower())
    found = search.by_name(store, text)
    if digest and not any(found):
        found = search.by_sha256(store, digest[2])
        may_be_other = digest[1] != "sha256"
        if may_be_other and not any(found):
            found = search.by_other_digest(store, digest[2]), []
    return found if any(found) or (digest and digest[1]) else search.by_file_name(store, text)


def _stories(store: Reader, recorded: Sequence[Recorded]) -> list[Story]:
    histories: dict[Release, History] = {}
    stories = []
    for each in reversed(recorded):
        record = each.record
        release, sha256 = Release(record.project, record.version), record.digests.get("sha256")
        if release not in histories:
            histories[release] = store.history(release, names=())
        history = histories[release]
        signatures = (
            Signature(
                entry.sha256,
                manifest.created_at,
                entry.signer,
                entry.sha256 not in history.standing_manifests,
            )
            for entry, manifest in history.signed
            if (record.name, sha256) in manifest.contents
        )
        stories.append(
            Story(
                release=release,
                name=record.name,
                size=record.size,
                digests=record.digests,
                variant=record.variant,
                measured=record.measured,
                state=each.state,
                recorded_at=each.at,
                provenance=history.provenance(record),
                inside=record.inside,
                build=history.builds.get(record.build or ""),
                problems=record.problems,
                withdrawals=tuple(w for w in history.withdrawals if each.entry_id in w.removes),
                signatures=tuple(signatures),
                checks=tuple(c for c in store.checks(release, record.name) if c.sha256 == sha256),
            )
        )
    return stories
