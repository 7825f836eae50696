"""Verifying a signed export, or anyone's bundle, against files. Needs no ledger."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from msgspec import Struct

from ledger.core.digests import Comparison, Content, compare, describe
from ledger.core.errors import BadSignatureError, LedgerError, NotThereError
from ledger.core.findings import Finding, Result
from ledger.core.manifest import BUNDLE, MANIFEST, SUMS
from ledger.core.meter import computable
from ledger.core.model import Claim, Release, plural
from ledger.core.names.versions import is_same_release, release_of
from ledger.core.text import StrPath
from ledger.operations.shared.context import (
    Fetcher,
    Network,
    Progress,
    fetching,
    own_files,
    several,
)
from ledger.operations.sign.aliases import aliases
from ledger.operations.sign.copies import Copy, open_copy, refuse_address, refuse_swapped
from ledger.operations.sign.exported import Export, open_export, trust_in
from ledger.signing.attestations import is_same_distribution
from ledger.sources.protocol import Listing, Offer, Source
from ledger.sources.resolve import open_local, require_present
from ledger.store.database import ledger_path
from ledger.transfer.measure import measure


@dataclass(frozen=True, kw_only=True)
class VerifyResult(Result):
    """`seen` of the `total` signed files were given and hold. No `signer`, no valid signature."""

    release: Release | None = None
    signer: dict[str, str] = field(default_factory=dict)
    seen: int = 0
    total: int = 0


class _Given(Struct, frozen=True):
    """A file or a digest. `names` are those that it may have been signed under, best first."""

    label: str
    names: Sequence[str]
    offer: Offer
    is_loose: bool = False
    """Named by itself, so the folder that it was signed in is not known."""


def verify(
    export: StrPath,
    files: StrPath | Iterable[StrPath] = (),
    *,
    key: StrPath | None = None,
    identity: str | None = None,
    issuer: str | None = None,
    trusted_root: StrPath | None = None,
    offline: bool = False,
    complete: bool = False,
    signature_only: bool = False,
    release: str | Release | None = None,
    network: Network | None = None,
    progress: Progress | None = None,
) -> VerifyResult:
    """Check the signature on `export`, then each file, folder or digest.

    It is a folder, a bundle, or a PEP 740 attestation or provenance object, or the URL of one.
    Without `files`, the signed files that lie beside the bundle are checked. Seeing none proves
    nothing about a release, unless only the signature was asked about.
    """
    specs = several(files)
    refuse_swapped(os.fspath(export), specs)
    if signature_only and (complete or specs):
        raise LedgerError("--signature-only checks no file, so give it no files and no --complete")
    trust = trust_in(key, identity, issuer, trusted_root, offline)
    wanted = None if release is None else Release.parse(release)
    with fetching(network, progress) as fetcher:
        copy = open_copy(export, fetcher.http)
        bundle = copy.bundle_label
        given, folders, notes = _gather(specs, bundle)
        contents = _measure(given, (), fetcher)
        try:
            only = contents[0].digests["sha256"] if len(given) == 1 else None
            opened = open_export(copy, trust, only)
            signs = opened.verified.release
            if opened.verified.is_attestation:
                signs = release_of(opened.verified.subjects[0].name or "")
            if wanted and not (signs and is_same_release(wanted, signs)):
                raise BadSignatureError(f"{bundle} signs {signs or 'no release'}, not {wanted}")
        except BadSignatureError as error:
            return VerifyResult(findings=(Finding("bad-signature", str(error)),))
        signed = _signed_files(opened)
        if signature_only:
            findings, seen = list[Finding](), set[int]()
        elif signs and not (specs or copy.beside.is_local):
            findings, seen = _match_served(copy, signed, fetcher)
        elif opened.verified.release:
            unlisted = _unlisted(signed, folders if specs else [copy.beside], given)
            given, contents = given + unlisted, contents + _measure(unlisted, (), fetcher)
            findings, seen = _match_by_name(given, contents, signed, opened)
        elif opened.verified.is_attestation:
            if not specs:
                given = _unlisted(signed, [copy.beside], ())
                contents = _measure(given, (), fetcher)
            findings, seen = _match_attested(given, contents, signed[0])
        else:
            algorithms = computable(name for each in signed for name in each.digests) - {"sha256"}
            contents = _measure(given, algorithms, fetcher) if algorithms else contents
            findings, seen = _match_by_digest(given, contents, signed)
    needs_documents = not (copy.is_named and opened.verified.lists_artifacts and specs)
    for name in opened.absent:
        if needs_documents:
            findings.append(Finding("missing", f"{name} is not beside {bundle}", name))
        else:
            notes.append(f"{name} is not beside the bundle, and was not checked")
    if complete:
        reported = {finding.name for finding in findings}
        findings += [
            Finding("missing", f"{each.name} is signed, but is not among the files", each.name)
            for index, each in enumerate(signed)
            if index not in seen and each.name not in reported
        ]
    if not (findings or seen or signature_only):
        message = (
            "the signature holds, but no signed file was seen. Name some, or add --signature-only"
        )
        findings.append(Finding("unchecked", message))
    elif not (findings or signature_only) and len(seen) < len(signed):
        notes.append(f"{plural(len(signed) - len(seen), 'file')} not seen; --complete demands all")
    return VerifyResult(
        release=opened.verified.release,
        signer=opened.verified.signer,
        seen=len(seen),
        total=len(signed),
        findings=tuple(replace(each, release=signs) for each in findings),
        notes=tuple(notes),
    )


def _gather(specs: Sequence[str], bundle: str) -> tuple[list[_Given], list[Source], list[str]]:
    given, folders, notes = [], [], list[str]()
    own = own_files(ledger_path(None)) | {os.path.realpath(bundle)}
    for spec in specs:
        if spec.lower().startswith("sha256:") and not os.path.exists(spec):
            if not re.fullmatch(r"sha256:[0-9a-f]{64}", spec.lower()):
                raise LedgerError(f"{spec} is not sha256: followed by 64 hex digits")
            given.append(_Given(spec, (), Offer(Claim("", None, {"sha256": spec[7:].lower()}), "")))
            continue
        refuse_address(
            spec,
            "the files to verify must be on this machine",
            "Download them first, or name only the URL of an export that lies beside them",
        )
        opened = open_local(spec, own)
        require_present(opened)
        for source in opened.parts():
            listing = source.list() or Listing({})
            notes += listing.notes
            folders += [] if source.is_one_file else [source]
            given += [
                _Given(name, _possible_names(name, offer), offer, source.is_one_file)
                for name, offer in sorted(listing.offers.items())
                if name != BUNDLE
            ]
    return given, folders, notes


def _possible_names(name: str, offer: Offer) -> list[str]:
    """Its name, then that name under each of the folders above it."""
    parts = os.path.abspath(offer.address).split(os.sep) if isinstance(offer.address, str) else []
    return [name, *("/".join(parts[-n:]) for n in range(name.count("/") + 2, len(parts)))]


def _unlisted(
    signed: Sequence[Claim], folders: Sequence[Source], given: Sequence[_Given]
) -> list[_Given]:
    """Signed files that are in the folders, though no listing has named them: hidden ones, say."""
    listed = {each.label for each in given}
    offers = (f.locate(each.name) for f in folders for each in signed if each.name not in listed)
    return [
        _Given(offer.claim.name, [offer.claim.name], offer)
        for offer in offers
        if offer and isinstance(offer.address, str) and os.path.lexists(offer.address)
    ]


def _measure(
    given: Sequence[_Given], algorithms: Collection[str], fetcher: Fetcher
) -> list[Content]:
    def read(index: int) -> tuple[int, Content]:
        offer = given[index].offer
        if not offer.address:  # A digest was given in place of a file.
            return index, offer.claim
        try:
            return index, measure(offer.address, fetcher.http, algorithms)
        except LedgerError as error:
            raise LedgerError(f"{given[index].label}: {error}") from error

    jobs = [(each.offer, index) for index, each in enumerate(given)]
    with fetcher.each("Verifying", read, jobs) as outcomes:
        return [content for _, content in sorted(outcomes, key=lambda pair: pair[0])]


def _signed_files(export: Export) -> list[Claim]:
    if export.manifest:
        return [Claim(each.name, each.size, each.digests) for each in export.manifest.artifacts]
    return [
        Claim(subject.name or "the signed file", subject.size, subject.digests)
        for subject in export.verified.subjects
        if not (export.verified.release and subject.name in (MANIFEST, SUMS))
    ]


def _match_by_name(
    given: Sequence[_Given], contents: Sequence[Content], signed: Sequence[Claim], export: Export
) -> tuple[list[Finding], set[int]]:
    if not signed:  # A large release whose manifest is absent, which is reported as such.
        return [], set()
    documents = [
        Claim(each.name, each.size, each.digests)
        for each in export.verified.subjects
        if each.name in (MANIFEST, SUMS)
    ]
    known = [*signed, *documents]
    by_name = {each.name: index for index, each in enumerate(known)}
    by_file_name, by_digest = defaultdict(list), defaultdict(list)
    for index, each in enumerate(known):
        by_file_name[each.name.rpartition("/")[2]].append(index)
        by_digest[each.digests.get("sha256")].append(index)
    assert export.verified.release
    for alias, name in aliases(export.verified.release, [each.name for each in signed]).items():
        by_file_name.setdefault(alias.rpartition("/")[2], [by_name[name]])
        by_name.setdefault(alias, by_name[name])
    findings, seen = [], set[int]()
    for file, content in zip(given, contents, strict=True):
        twins = by_digest[content.digests["sha256"]]
        namesakes = [by_name[name] for name in file.names if name in by_name]
        if not file.names:
            images = export.verified.indexes.get(f"sha256:{content.digests['sha256']}", ())
            if indexed := [by_name[name] for name in images if name in by_name]:
                seen.update(indexed)
                continue
        if file.is_loose:
            namesakes = namesakes[-1:] or by_file_name[file.label]
        elif file.names:
            namesakes = namesakes[:1]
        candidates = namesakes if file.names else twins
        holding = [n for n in candidates if compare(content, known[n]) is Comparison.AGREE]
        if holding:
            # One file proves one name; a digest proves every name that has it.
            seen.update([min(holding, key=seen.__contains__)] if file.names else holding)
        else:
            twin = known[min(twins, key=seen.__contains__)].name if twins else None
            findings.append(_fault(file, content, known[namesakes[0]] if namesakes else None, twin))
    return findings, {index for index in seen if index < len(signed)}


def _match_served(
    copy: Copy, signed: Sequence[Claim], fetcher: Fetcher
) -> tuple[list[Finding], set[int]]:
    """A URL cannot be listed, so each signed name is asked for."""

    def ask(job: tuple[int, Offer]) -> tuple[int, Content | LedgerError]:
        index, offer = job
        try:
            return index, measure(offer.address, fetcher.http, (), signed[index])
        except LedgerError as error:
            return index, error

    offers = (copy.beside.locate(each.name) for each in signed)
    jobs = [(offer, (index, offer)) for index, offer in enumerate(offers) if offer]
    with fetcher.each("Verifying", ask, jobs) as outcomes:
        served = sorted(outcomes, key=lambda pair: pair[0])
    findings, seen = [], set()
    for index, content in served:
        claim, label = signed[index], copy.label(signed[index].name)
        if isinstance(content, NotThereError):
            continue
        if isinstance(content, LedgerError):
            findings.append(Finding(content.outcome, f"{label}: {content}", claim.name))
        elif compare(content, claim) is Comparison.AGREE:
            seen.add(index)
        else:
            findings.append(_mismatch(label, content, claim))
    return findings, seen


def _mismatch(label: str, content: Content, signed: Claim, more: str = "") -> Finding:
    message = f"{label} is signed as {describe(signed)}, but is {describe(content)}{more}"
    return Finding("mismatch", message, signed.name)


def _fault(file: _Given, content: Content, namesake: Claim | None, twin: str | None) -> Finding:
    if namesake:
        whose = f". These are the bytes of {twin}" if twin else ""
        return _mismatch(file.label, content, namesake, whose)
    if twin:
        return Finding("renamed", f"{file.label} has the bytes that are signed as {twin}", twin)
    if not file.names:
        return Finding("mismatch", f"no signed file has the digest {file.label}")
    return Finding("unexpected", f"{file.label} is no part of the signed release", file.label)


def _match_by_digest(
    given: Sequence[_Given], contents: Sequence[Content], signed: Sequence[Claim]
) -> tuple[list[Finding], set[int]]:
    """Other tools name their subjects as they please, so only the bytes count."""
    findings, seen = [], set()
    for file, content in zip(given, contents, strict=True):
        holding = {n for n, e in enumerate(signed) if compare(content, e) is Comparison.AGREE}
        seen |= holding
        if not holding:
            message = f"{file.label} is {describe(content)}, which the bundle does not sign"
            findings.append(Finding("mismatch", message, file.label))
    return findings, seen


def _match_attested(
    given: Sequence[_Given], contents: Sequence[Content], signed: Claim
) -> tuple[list[Finding], set[int]]:
    findings, seen = [], set()
    for file, content in zip(given, contents, strict=True):
        is_named = not file.names or is_same_distribution(file.label.split("/")[-1], signed.name)
        if content.digests["sha256"] != signed.digests["sha256"]:
            message = f"{file.label} is {describe(content)}, which the attestation does not cover"
            # A folder holds the release's other files too, each with an attestation of its own.
            if is_named or file.is_loose:
                findings.append(Finding("bad-signature", message, file.label))
        elif is_named:
            seen.add(0)
        else:
            message = f"{file.label} has the bytes that are attested as {signed.name}"
            findings.append(Finding("bad-signature", message, file.label))
    return findings, seen
