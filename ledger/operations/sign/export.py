"""Signing releases: all that were asked for, or none."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import overload

from msgspec import Struct, structs

from ledger.core.entries import Entry, ManifestEntry
from ledger.core.errors import LedgerError, TamperedError
from ledger.core.findings import Finding, Result
from ledger.core.manifest import (
    BUNDLE,
    EXPORT_FILES,
    MANIFEST,
    SUMS,
    encode_manifest,
    sums_of,
)
from ledger.core.meter import sha256_hex
from ledger.core.model import Release
from ledger.core.settings.load import load_settings
from ledger.core.signers import Signer
from ledger.core.text import StrPath
from ledger.operations.shared.context import Progress
from ledger.operations.shared.planning import Planner
from ledger.operations.shared.selection import (
    Releases,
    Selection,
    SeveralResult,
    is_one,
    parse_releases,
    select,
)
from ledger.operations.sign.draft import Draft, fingerprint
from ledger.operations.sign.folder import require_room, staged, subfolders
from ledger.operations.sign.passwords import Password, password_source
from ledger.signing.external import ExternalSigner
from ledger.signing.signer import Signed, Signing, sign_all
from ledger.signing.statement import release_statement
from ledger.store.database import ledger_path, reading, writing
from ledger.store.integrity import require_intact

_MOST_HEADS = 8
"""Beyond this, an empty batch joins them, so that merged receipts do not swell a manifest."""


@dataclass(frozen=True, kw_only=True)
class ExportResult(Result):
    """`manifest` is the manifest's SHA-256. Without one, nothing was signed or written."""

    release: Release
    files: tuple[Path, ...] = ()
    manifest: str | None = None
    signed: int = 0
    signer: dict[str, str] = field(default_factory=dict)


class _Sealed(Struct, frozen=True):
    """A signed release that is not yet recorded. `known` is its history's fingerprint."""

    result: ExportResult
    folder: Path
    files: dict[str, bytes]
    entries: list[Entry]
    known: str


@overload
def export(  # type: ignore[overload-overlap]
    release: str | Release,
    output: StrPath,
    *,
    key: StrPath | None = None,
    password: Password = None,
    signer: ExternalSigner | None = None,
    identity_token: str | None = None,
    trust_config: StrPath | None = None,
    interactive: bool = False,
    supersede: str | None = None,
    variables: Mapping[str, str] | None = None,
    commit: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> ExportResult: ...


@overload
def export(
    release: Iterable[str | Release] | None,
    output: StrPath,
    *,
    key: StrPath | None = None,
    password: Password = None,
    signer: ExternalSigner | None = None,
    identity_token: str | None = None,
    trust_config: StrPath | None = None,
    interactive: bool = False,
    supersede: str | None = None,
    variables: Mapping[str, str] | None = None,
    commit: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> SeveralResult[ExportResult]: ...


def export(
    release: Releases,
    output: StrPath,
    *,
    key: StrPath | None = None,
    password: Password = None,
    signer: ExternalSigner | None = None,
    identity_token: str | None = None,
    trust_config: StrPath | None = None,
    interactive: bool = False,
    supersede: str | None = None,
    variables: Mapping[str, str] | None = None,
    commit: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> ExportResult | SeveralResult[ExportResult]:
    """Sign a release that passes the build step, and write its three files into `output`.

    Given a list, or None and a `commit`, it signs all of those releases or none, each into
    `output/PROJECT-VERSION`.

    `password` may be a function, which is called only for an encrypted key. Without one,
    `LEDGER_KEY_PASSWORD` is read. Without a `key` or a `signer`, signing is keyless.
    """
    ledger, planner = ledger_path(db), Planner(load_settings(config))
    named = parse_releases(release)
    try:
        with reading(ledger) as store:
            require_intact(store)
            selection, heads = select(store, planner.settings, named, commit), store.heads()
            drafts = [
                Draft.of(
                    store,
                    planner.verdict(store, each, variables, commit, visits=False),
                    supersede,
                    is_alone=is_one(release),
                )
                for each in selection.releases
            ]
    except TamperedError as error:
        results = [
            ExportResult(release=each, findings=(Finding("tampered", str(error), release=each),))
            for each in named
        ]
        if not named:  # Such a ledger cannot say what a commit built.
            return SeveralResult(findings=(Finding("tampered", str(error)),))
        selection = Selection({each: each.written for each in named})
        return results[0] if is_one(release) else selection.gather(results)
    if any(each.verdict.build.obstacles_to_signing for each in drafts):
        results = list(map(_unsigned, drafts))
    else:
        folder = Path(output)
        folders = [folder] if is_one(release) else subfolders(folder, selection.releases)
        signing = Signing(
            key=None if key is None else Path(key),
            password=password_source(password),
            external=signer,
            identity_token=identity_token,
            trust_config=None if trust_config is None else Path(trust_config),
            interactive=interactive,
            announce=partial(_announce, progress, drafts, folders),
        )
        documents = _documents(drafts, folders, heads, ledger)
        signatures = sign_all(list(map(_statement, drafts, documents, strict=True)), signing)
        seal = partial(_seal, planner, variables)
        sealed = list(map(seal, drafts, folders, documents, signatures, strict=True))
        # The write judges each release afresh, and a large one must not be in memory twice.
        drafts.clear()
        _record(ledger, sealed)
        results = [each.result for each in sealed]
    return results[0] if is_one(release) else selection.gather(results)


def _unsigned(draft: Draft) -> ExportResult:
    built = draft.verdict.build
    return ExportResult(
        release=draft.release,
        findings=built.obstacles_to_signing,
        waived=built.waived,
        notes=built.notes,
    )


def _announce(
    progress: Progress | None, drafts: Sequence[Draft], folders: Sequence[Path], signer: Signer
) -> None:
    for draft, folder in zip(drafts, folders, strict=True):
        draft.refuse_to_spoil(folder, signer)
    for draft in drafts:
        if progress and (warning := draft.warning(signer)):
            progress.notify(warning)


def _documents(
    drafts: Sequence[Draft], folders: Sequence[Path], heads: list[str], ledger: Path
) -> list[dict[str, bytes]]:
    """Whatever can be refused is refused here, for every release, before any is signed."""
    manifests = [each.manifest(heads) for each in drafts]
    for folder, manifest in zip(folders, manifests, strict=True):
        require_room(folder, manifest)
    if len(heads) > _MOST_HEADS:
        with writing(ledger) as writer:
            writer.join_heads("export")
            manifests = [structs.replace(each, heads=writer.heads()) for each in manifests]
    return [{MANIFEST: encode_manifest(each), SUMS: sums_of(each)} for each in manifests]


def _statement(draft: Draft, documents: Mapping[str, bytes]) -> bytes:
    artifacts = draft.verdict.building.artifacts
    subjects = {each.name: (each.size or 0, each.digests["sha256"]) for each in artifacts}
    return release_statement(draft.release, subjects, documents, draft.indexes)


def _seal(
    planner: Planner,
    variables: Mapping[str, str] | None,
    draft: Draft,
    folder: Path,
    documents: dict[str, bytes],
    signed: Signed,
) -> _Sealed:
    draft.refuse_to_spoil(folder, signed.signer)  # Some identities show only in the certificate.
    verdict, history = draft.verdict, draft.verdict.inventory.history
    entry = ManifestEntry(
        project=draft.release.project,
        version=draft.release.version,
        sha256=sha256_hex(documents[MANIFEST]),
        text=documents[MANIFEST].decode(),
        bundle=signed.bundle.decode(),
        signer=signed.signer,
    )
    result = ExportResult(
        release=draft.release,
        files=tuple(folder / name for name in EXPORT_FILES),
        manifest=entry.sha256,
        signed=len(verdict.building.artifacts),
        signer=signed.signer,
        waived=verdict.build.waived,
        notes=(*draft.notes, *draft.caveats(signed.signer)),
    )
    entries: list[Entry] = [*planner.entries(history, variables), entry]
    files = documents | {BUNDLE: signed.bundle}
    return _Sealed(result, folder, files, entries, fingerprint(history))


def _record(ledger: Path, sealed: Sequence[_Sealed]) -> None:
    """In one transaction, and before the files appear.

    A signature that the ledger did not know of would let a changed release be signed again
    without superseding it.
    """
    with ExitStack() as stages:
        for each in sealed:
            stages.enter_context(staged(each.folder, each.files))
        with writing(ledger) as writer:
            for each in sealed:
                release = each.result.release
                if fingerprint(writer.history(release)) != each.known:
                    raise LedgerError(
                        f"{release} changed while it was being signed. Export it again"
                    )
            writer.append("export", [entry for each in sealed for entry in each.entries])
