"""Turning checksum files, lock files and signed exports into claims."""

import sys
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec import structs

from ledger.core.addresses import as_written, conceal, fill_variables, is_url
from ledger.core.entries import Origin, Record, Waiver, Withdrawal, WithdrawnContent
from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.findings import Finding
from ledger.core.manifest import MANIFEST
from ledger.core.model import Claim, Release, some_of
from ledger.core.names.variants import canonical_value, variant_of
from ledger.core.names.versions import is_same_release
from ledger.core.packed import ROOM, PackedList
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath, read_bounded
from ledger.listings.read import MAX_LISTING_BYTES, read_listing
from ledger.operations.record.save import Intake, RecordResult, parse_labels, save_in_parts
from ledger.operations.shared.context import Network, Progress, fetching, several
from ledger.operations.shared.planning import Planner
from ledger.sources.resolve import refuse_mistyped_address
from ledger.sources.web import require_url
from ledger.store.database import ledger_path
from ledger.transfer.client import Http
from ledger.transfer.request import Request, public_url
lazy from ledger.operations.sign.exported import SignedManifest, open_manifest, trust_in

_VARIANT = "variant."
_ORIGIN = "origin."
_PART = 25_000
"""About so many claims are recorded at a time."""
_SAMPLED = 100


def import_listings(
    listings: StrPath | Iterable[StrPath],
    *,
    release: str | Release | None = None,
    format: str | None = None,
    digest: str | None = None,
    labels: Mapping[str, str] | None = None,
    key: StrPath | None = None,
    identity: str | None = None,
    issuer: str | None = None,
    trusted_root: StrPath | None = None,
    offline: bool = False,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
    progress: Progress | None = None,
) -> RecordResult:
    """Record what listings claim: files, URLs, or `-` for standard input. All of them, or none.

    A signed export names its own release, and is verified with the trust options first.
    """
    named = None if release is None else Release.parse(release)
    settings, stated = load_settings(config), parse_labels(labels)
    trust_options = (key, identity, issuer, trusted_root, offline)
    intake, listed, listed_by = Intake(), [], None
    with fetching(network, progress) as fetcher:
        for spec in several(listings):
            if _is_export(spec):
                try:
                    export = open_manifest(Path(spec), trust_in(*trust_options))
                except BadSignatureError as error:
                    return RecordResult(findings=(Finding("bad-signature", str(error)),))
                _add_export(intake, export, named)
                continue
            if key or identity or issuer:
                raise LedgerError(
                    "--key and --identity verify signed exports only, and a plain listing was "
                    "given. Name the export's folder, or drop them"
                )
            if named is None:
                raise LedgerError(
                    "a listing does not name its release. Add --release PROJECT@VERSION"
                )
            parsed = read_listing(_read(spec, fetcher.http), _file_name(spec), format, digest)
            intake.notes += [*parsed.notes, *_override_notes(parsed.claims)]
            listed.append(parsed.claims)
            listed_by = listed_by or _host_of(spec)
            del parsed  # Or it would outlive its parts.
    if not (intake.records or listed):
        raise LedgerError("name at least one listing")
    count, parts = sum(map(len, listed)), _in_parts(listed)

    def intakes(part_of_export: Intake) -> Iterator[Intake]:
        if not (named and parts):
            yield part_of_export
        while named and parts:
            labels_of = partial(settings.project(named.project).labels_with, stated)
            part, part_of_export = part_of_export, Intake()
            part.spellings[named] = named.written
            part.records[named] += (
                _claimed(named, e, labels_of(e.name), listed_by=listed_by) for e in parts.pop(0)
            )
            yield part

    return save_in_parts("import", intakes(intake), count, ledger_path(db), Planner(settings))


def _in_parts(listed: list[Sequence[Claim]]) -> list[Sequence[Claim]]:
    """Each part is a range of names, so that namesakes are together. It empties `listed`."""
    if sum(map(len, listed)) <= ROOM:
        whole = [claim for _ in range(len(listed)) for claim in listed.pop(0)]
        return [whole] if whole else []
    sample = sorted(each.name for each in islice(chain(*listed), 0, None, _SAMPLED))
    bounds = sample[_PART // _SAMPLED :: _PART // _SAMPLED]
    parts = [PackedList(Claim, room=0) for _ in range(len(bounds) + 1)]
    while listed:
        for claim in listed.pop(0):
            parts[bisect(bounds, claim.name)].append(claim)
    return [each for each in parts if each]


def _is_export(spec: str) -> bool:
    path = Path(spec)
    return not is_url(spec) and (
        path.is_dir() or path.name == MANIFEST or path.name.endswith(".sigstore.json")
    )


def _host_of(spec: str) -> str | None:
    return as_written(spec) if is_url(fill_variables(spec)) else None


def _file_name(spec: str) -> str | None:
    if is_url(spec := fill_variables(spec)):
        return unquote(urlsplit(spec).path).rpartition("/")[2] or None
    return None if spec == "-" else Path(spec).name


def _read(spec: str, http: Http) -> bytes:
    if is_url(spec := fill_variables(spec)):
        require_url(spec)
        try:
            return http.get(Request(spec), MAX_LISTING_BYTES).body
        except LedgerError as error:
            raise type(error)(f"{public_url(spec)}: {error}") from error
    if spec == "-":
        # One byte over the limit lets the reader refuse it.
        return sys.stdin.buffer.read(MAX_LISTING_BYTES + 1)
    refuse_mistyped_address(spec)
    return read_bounded(Path(spec), MAX_LISTING_BYTES)


def _listed_variant(claim: Claim) -> dict[str, str]:
    """What a table's `variant.KEY` columns say, spelt as `--label` would spell it."""
    cells = {
        k.removeprefix(_VARIANT): v for k, v in claim.details.items() if k.startswith(_VARIANT)
    }
    return {key: canonical_value(key, value.strip()) for key, value in cells.items()}


def _override_notes(claims: Iterable[Claim]) -> list[str]:
    """A spreadsheet turns Python 3.10 into 3.1, so a column that contradicts a name is shown."""
    overrides = {
        f"{key}={value} for {claim.name}"
        for claim in claims
        if claim.details
        for key, value in _listed_variant(claim).items()
        if variant_of(claim.name).get(key, value) != value
    }
    return [f"the listing overrides what names say: {some_of(overrides)}"] if overrides else []


def _claimed(
    release: Release,
    claim: Claim,
    labels: dict[str, str],
    build: str | None = None,
    listed_by: str | None = None,
) -> Record:
    variant, details = variant_of(claim.name), claim.details
    origin = Origin(url=conceal(claim.url)) if claim.url else None
    if details:
        if source := details.get(f"{_ORIGIN}source"):
            origin = Origin(source=source, index=details.get(f"{_ORIGIN}index"))
        stated = _listed_variant(claim)
        labels = dict(stated.items() - variant.items()) | labels
        details = {k: v for k, v in details.items() if not k.startswith((_VARIANT, _ORIGIN))}
    return Record(
        project=release.project,
        version=release.version,
        name=claim.name,
        size=claim.size,
        digests=claim.digests,
        measured=False,
        variant=variant | labels if variant else labels,
        labels=labels,
        build=build,
        origin=origin,
        listed_by=listed_by,
        details=details,
    )


def _add_export(intake: Intake, export: SignedManifest, named: Release | None) -> None:
    manifest = export.manifest
    if named and not is_same_release(named, manifest.release):
        raise LedgerError(f"the export is of {manifest.release}, not {named}. Drop --release")
    project, version = manifest.release.project, manifest.version
    intake.builds |= manifest.builds
    # Without the decisions, the rebuilt release would fail on what its signer accepted.
    intake.signed.setdefault(manifest.release, []).extend(
        [
            export.entry,
            *(
                Waiver(
                    project=project,
                    version=version,
                    code=each.code,
                    glob=each.name,
                    variant=each.variant,
                    covers=each.covers,
                    reason=each.reason,
                    by=each.by,
                    at=each.at,
                )
                for each in manifest.waivers
            ),
            *(
                Withdrawal(
                    project=project,
                    version=version,
                    name=each.name,
                    sha256=each.sha256,
                    contents=(WithdrawnContent({"sha256": each.sha256}),),
                    reason=each.reason,
                    by=each.by,
                    at=each.at,
                )
                for each in manifest.withdrawals
                if each.sha256 and (each.name, each.sha256) not in manifest.contents
            ),
        ]
    )
    for artifact in manifest.artifacts:
        claim = Claim(artifact.name, artifact.size, artifact.digests)
        labels = dict(artifact.variant.items() - variant_of(artifact.name).items())
        builds: list[str | None] = [each for each in artifact.builds if each in manifest.builds]
        intake.records[manifest.release] += [
            # The signer may have known more than the name tells, such as what is inside.
            structs.replace(
                _claimed(manifest.release, claim, labels, build),
                variant=artifact.variant,
                replaces=artifact.replaces,
            )
            for build in builds or [None]
        ]
