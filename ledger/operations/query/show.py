"""The whole story of a file, a digest or a name."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ledger.core.addresses import conceal_typed
from ledger.core.attestations import Certificate
from ledger.core.digests import Comparison, Content, compare, describe
from ledger.core.entries import Check, Replaced, Withdrawal
from ledger.core.findings import Finding, Result
from ledger.core.history import History
from ledger.core.items import ABSENT
from ledger.core.model import Build, Release, plural, storable
from ledger.core.text import StrPath
from ledger.judge.inventory import Inventory, State
from ledger.judge.publish.attestations import attested_origins, doubts_about
from ledger.store import search
from ledger.store.database import ledger_path
from ledger.store.reader import Reader
from ledger.store.search import Found, Membership, Recorded
from ledger.store.views import reading_views
from ledger.transfer.client import Http
from ledger.transfer.measure import measure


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
    attested: tuple[Certificate, ...] = ()
    """The jobs that valid attestations name. None of them makes this a `build` of ours."""
    attestation_doubts: tuple[str, ...] = ()
    replaces: Replaced | None = None
    replaced_by: tuple[str, ...] = ()
    """The SHA-256 of the bytes that have taken its place."""
    collected_by: str | None = None
    """The person, where no CI job collected it."""


@dataclass(frozen=True, kw_only=True)
class ShowResult(Result):
    """`sha256` is that of the file, if a file was asked about."""

    sha256: str | None = None
    artifacts: tuple[Story, ...] = ()
    members: tuple[Membership, ...] = ()


def show(subject: StrPath, *, db: StrPath | None = None) -> ShowResult:
    """What the ledger knows of a file on disk, a digest, the start of one, or a name."""
    text, ledger = os.fspath(subject), ledger_path(db)
    if os.path.isfile(text):
        return _show_file(text, ledger)
    with reading_views(ledger) as store:
        recorded, members = _look_up(store, storable(text, "the name"))
        result = _result(store, recorded, members)
        if recorded or members:
            return result
        digest = re.fullmatch(r"(?:sha256:)?([0-9a-f]{4,64})", text.lower())
        served = _once_served(store, text, digest and digest[1])
    message = f"the ledger knows no digest or name {conceal_typed(text)}, and it is no file here"
    if served:
        message = f"no recorded file has the digest or name {conceal_typed(text)}"
    return replace(result, findings=(Finding("missing", message),), notes=served)


def _once_served(store: Reader, name: str, sha256: str | None) -> tuple[str, ...]:
    return tuple(
        f"it fits the foreign file {file} (sha256:{digest}) or a member of it, which {address} has "
        f"served. See: ledger sql incidents --release {shlex.quote(str(Release(project, version)))}"
        for file, digest, project, version, address in search.served_unrecorded(store, name, sha256)
    )


def _show_file(path: str, ledger: Path) -> ShowResult:
    name = os.path.basename(path).encode(errors="backslashreplace").decode()
    with reading_views(ledger) as store:
        namesakes = search.by_name(store, name)[0]
    # A claim may know the file by other digests alone.
    file = measure(path, Http(), {each for old in namesakes for each in old.record.digests})
    same = [each for each in namesakes if compare(each.record, file) is Comparison.AGREE]
    with reading_views(ledger) as store:
        recorded, members = search.by_sha256(store, file.digests["sha256"])
        recorded += [each for each in same if each not in recorded]
        is_known = bool(recorded or members)
        result = _result(store, recorded if is_known else namesakes, members)
        served = () if is_known else _once_served(store, "", file.digests["sha256"])
    result = replace(result, notes=(*result.notes, *served))
    is_named_rightly = any(each.record.name.rpartition("/")[2] == name for each in recorded)
    findings = () if is_named_rightly else _doubts(name, file, namesakes, is_known)
    return replace(result, sha256=file.digests["sha256"], findings=tuple(findings))


def _doubts(
    name: str, file: Content, namesakes: Sequence[Recorded], is_known: bool
) -> Iterator[Finding]:
    """Known bytes under a name of their own are fine; under another artifact's name, not."""
    subject = f"{name}, {describe(file)},"
    possible = [e.record for e in namesakes if compare(e.record, file) is not Comparison.DIFFER]
    if namesakes and not possible:
        whose = "; these are the bytes of the file shown" if is_known else ""
        yield Finding("mismatch", f"{subject} is recorded with other bytes{whose}", name)
    elif possible and not is_known:
        known = ", ".join(sorted({each for r in possible for each in r.digests})) or "no digest"
        message = f"{subject} fits a claim with only {known}. Import a stronger digest"
        yield Finding("weak-digest", message, name)
    elif not is_known:
        yield Finding("unexpected", f"{subject} is not in the ledger", name)


def _look_up(store: Reader, text: str) -> Found:
    """By index where that finds anything, and only then by reading everything."""
    found = search.by_name(store, text)
    if digest := re.fullmatch(r"(?:(\w+):)?([0-9a-f]{4,128})", text.lower()):
        algorithm, prefix = digest.groups("")
        if algorithm in ("", "sha256") and not any(found):
            found = search.by_sha256(store, prefix)
        if algorithm != "sha256" and not any(found):
            found = search.by_other_digest(store, algorithm, prefix), []
        if algorithm:
            return found
    return found if any(found) else search.by_file_name(store, text)


def _result(
    store: Reader, recorded: Sequence[Recorded], members: Sequence[Membership]
) -> ShowResult:
    notes = []
    contents = {each.record.digests.get("sha256") for each in recorded}
    if len(contents := {*contents, *(each.sha256 for each in members)} - {None}) > 1:
        notes.append(f"this fits {plural(len(contents), 'different content')}")
    if recorded and all(each.state != "current" for each in recorded):
        notes.append("withdrawn or superseded: no release has this artifact today")
    if len(members) == search.MAX_MEMBERSHIPS:
        notes.append(f"only {len(members):,} members are shown; ledger sql has all")
    stories = tuple(_stories(store, _told_once(recorded)))
    return ShowResult(artifacts=stories, members=tuple(members), notes=tuple(notes))


def _told_once(recorded: Sequence[Recorded]) -> list[Recorded]:
    """Bytes that were collected again with `--replace` are told of with what they replace.

    A host's claim adds nothing to the measurement of the same bytes from there.
    """

    def key(each: Recorded, build: str | None) -> tuple[object, ...]:
        record = each.record
        file = (record.project, record.version, record.name, record.digests.get("sha256"))
        return *file, each.state, record.origin, build

    measured = {key(e, e.record.build) for e in recorded if e.record.measured and e.record.origin}
    recorded = [e for e in recorded if e.record.measured or key(e, e.record.build) not in measured]
    retold = {key(e, b) for e in recorded if e.record.replaces for b in (e.record.build, None)}
    return [e for e in recorded if e.record.replaces or key(e, e.record.build) not in retold]


def _stories(store: Reader, recorded: Sequence[Recorded]) -> list[Story]:
    inventories: dict[Release, Inventory] = {}
    stories = []
    for each in reversed(recorded):
        record = each.record
        release, sha256 = Release(record.project, record.version), record.digests.get("sha256")
        if release not in inventories:
            inventories[release] = Inventory(store.history(release, names=(), visits=True))
        inventory = inventories[release]
        history, standing = inventory.history, {e.sha256 for e, _ in inventory.standing_manifests}
        signatures = (
            Signature(
                entry.sha256,
                manifest.created_at,
                entry.signer,
                entry.sha256 not in standing,
            )
            for entry, manifest in inventory.manifests
            if (record.name, sha256) in manifest.contents
        )
        # A check without a digest found the name served though no release had it.
        checks = (c for c in _checks(history, record.name) if c.sha256 in (sha256, None))
        named = store.history(release, [record.name])
        successors = (
            e.entry for e in named.records if e.entry.replaces and e.entry.replaces.sha256 == sha256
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
                recorded_at=each.stored.at,
                provenance=history.provenance(record),
                inside=record.inside,
                build=history.builds.get(record.build or ""),
                problems=record.problems,
                withdrawals=tuple(e.entry for e in inventory.decisions.withdrawals_of(each.stored)),
                signatures=tuple(signatures),
                checks=tuple(checks),
                attested=tuple(attested_origins(named, record.name, sha256)),
                attestation_doubts=tuple(
                    f"at {at}: {why}" for at, why in doubts_about(named, record.name, sha256)
                ),
                collected_by=record.by,
                replaces=record.replaces,
                replaced_by=tuple(sorted({e.digests["sha256"] for e in successors if e.measured})),
            )
        )
    return stories


def _checks(history: History, name: str) -> list[Check]:
    found = [
        (
            history.order.rank(batch),
            Check(
                project=history.release.project,
                version=history.release.version,
                name=name,
                location=each.visit.location,
                outcome=sighting.outcome or "ok",
                at=at,
                sha256=sighting.sha256,
                served_size=sighting.served_size if sighting.outcome else sighting.size,
                served_sha256=sighting.served_sha256 if sighting.outcome else sighting.sha256,
                message=sighting.message,
                partial=each.visit.partial,
            ),
        )
        for each in history.visits
        for sighting in each.sightings
        if sighting.name == name and sighting.outcome != ABSENT
        for batch, at in each.occasions.times.items()
    ]
    return [check for _, check in sorted(found, key=lambda pair: pair[0])]
