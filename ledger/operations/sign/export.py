"""Signing a release."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ledger.core.digests import sha256_hex
from ledger.core.entries import ManifestEntry, now
from ledger.core.errors import LedgerError, TamperedError, file_errors
from ledger.core.files import temporary_sibling, write_new
from ledger.core.findings import Finding, Result
from ledger.core.history import History
from ledger.core.manifest import (
    BUNDLE,
    EXPORT_FILES,
    MANIFEST,
    MANIFEST_FORMAT,
    SUMS,
    Manifest,
    SignedArtifact,
    SignedWaiver,
    SignedWithdrawal,
    Superseded,
    encode_manifest,
)
from ledger.core.model import Release, required_text
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.core.version import VERSION
from ledger.operations.completeness import Completeness, assess
from ledger.operations.sign.exported import sums_of
from ledger.operations.sign.passwords import Password, password_source
from ledger.signing.signer import Signing, sign
from ledger.signing.statement import release_statement
from ledger.store.database import ledger_path, reading, writing
from ledger.store.integrity import require_intact


@dataclass(frozen=True, kw_only=True)
class ExportResult(Result):
    """With any finding, nothing was signed or written. `manifest` is the manifest's SHA-256."""

    release: Release
    files: tuple[Path, ...] = ()
    manifest: str | None = None
    signed: int = 0
    signer: dict[str, str] = field(default_factory=dict)


def export(
    release: str | Release,
    output: StrPath,
    *,
    key: StrPath | None = None,
    password: Password = None,
    identity_token: str | None = None,
    trust_config: StrPath | None = None,
    interactive: bool = False,
    supersede: str | None = None,
    variables: Mapping[str, str] | None = None,
    commit: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> ExportResult:
    """Sign a release that passes the build step, and write its three files into `output`.

    `password` may be a function, which is called only for an encrypted key. Without one,
    `LEDGER_KEY_PASSWORD` is read. Without a `key`, signing is keyless.
    """
    release, ledger, settings = Release.parse(release), ledger_path(db), load_settings(config)
    try:
        with reading(ledger) as store:
            require_intact(store)
            history = store.known_history(release)
            built = assess(store, history, settings, variables, commit)
            heads = store.heads()
    except TamperedError as error:
        return ExportResult(release=release, findings=(Finding("tampered", str(error)),))
    if built.findings:
        return ExportResult(
            release=release, findings=built.findings, waived=built.waived, notes=built.notes
        )
    manifest = _manifest(history, built, heads, supersede)
    documents = {MANIFEST: encode_manifest(manifest), SUMS: sums_of(manifest)}
    subjects = {each.name: (each.size, each.digests["sha256"]) for each in manifest.artifacts}
    folder = Path(output)
    _require_room(folder, documents[SUMS])
    signing = Signing(
        None if key is None else Path(key),
        password_source(password),
        identity_token,
        None if trust_config is None else Path(trust_config),
        interactive,
    )
    signed = sign(release_statement(release, subjects, documents), signing)
    entry = ManifestEntry(
        project=release.project,
        version=release.version,
        sha256=sha256_hex(documents[MANIFEST]),
        text=documents[MANIFEST].decode(),
        bundle=signed.bundle.decode(),
        signer=signed.signer,
    )
    # Recorded before the files appear: a signature that the ledger did not know of would let a
    # changed release be signed again without superseding it.
    with _staged(folder, documents | {BUNDLE: signed.bundle}), writing(ledger) as store:
        if store.history(release) != history:
            raise LedgerError(f"{release} changed while it was being signed. Export it again")
        store.append("export", [entry])
    return ExportResult(
        release=release,
        files=tuple(folder / name for name in EXPORT_FILES),
        manifest=entry.sha256,
        signed=len(manifest.artifacts),
        signer=signed.signer,
        waived=built.waived,
        notes=built.notes,
    )


def _manifest(
    history: History, built: Completeness, heads: list[str], supersede: str | None
) -> Manifest:
    for artifact in built.artifacts:
        if artifact.name in EXPORT_FILES:
            raise LedgerError(
                f"the artifact {artifact.name} has the name of an exported file. Withdraw it, "
                "or add it to the project's ignore list in ledger.toml"
            )
    return Manifest(
        format=MANIFEST_FORMAT,
        project=history.release.project,
        version=history.release.version,
        created_at=now(),
        tool=f"release-ledger {VERSION}",
        artifacts=[
            SignedArtifact(
                each.name, each.size or 0, each.measured_digests, each.variant, each.builds
            )
            for each in built.artifacts
        ],
        builds={
            build: history.builds[build]
            for build in sorted(
                {b for each in built.artifacts for b in each.builds} & history.builds.keys()
            )
        },
        matrix=built.matrix,
        unfilled=[each.variant for each in built.waived if each.code == "missing" and each.variant],
        withdrawals=[
            SignedWithdrawal(each.name, each.sha256, each.reason, each.by, each.at)
            for each in history.withdrawals
        ],
        waivers=[
            SignedWaiver(each.code, each.glob, each.variant, each.reason, each.by, each.at)
            for each in history.waivers
        ],
        heads=heads,
        supersedes=_superseded(history, built, supersede),
    )


def _superseded(history: History, built: Completeness, reason: str | None) -> list[Superseded]:
    if reason is not None:
        required_text(reason, "--supersede")
        return [Superseded(digest, reason) for digest in sorted(history.standing_manifests)]
    if change := history.change_since_signing(built.artifacts):
        raise LedgerError(
            f"{history.release} was signed, and has changed since: {change}. "
            "If that is meant, add --supersede REASON"
        )
    return []


def _require_room(folder: Path, sums: bytes) -> None:
    """Found out before signing, since a keyless signature is public for good."""
    nearest = next(
        each for each in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(each)
    )
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise LedgerError(f"cannot write into {folder}. Name another folder with -o")
    for name in EXPORT_FILES:
        if (folder / name).is_dir():
            raise LedgerError(f"{folder / name} is a folder. Name another folder with -o")
    with file_errors("read", folder):
        found = {
            name: (folder / name).read_bytes()
            for name in (MANIFEST, SUMS)
            if (folder / name).exists()
        }
    if b'"tool": "release-ledger ' not in found.get(MANIFEST, b""):
        for name, data in found.items():
            if data != sums:
                raise LedgerError(f"{folder / name} is no earlier export. Remove it, or change -o")


@contextmanager
def _staged(folder: Path, files: Mapping[str, bytes]) -> Iterator[None]:
    """Writes the files aside, and moves them into place if the block succeeds."""
    is_new = not folder.exists()
    stage = temporary_sibling(folder.absolute() if is_new else folder / "export")
    try:
        with file_errors("write into", folder):
            stage.mkdir(parents=True)
            for name, data in files.items():
                write_new(stage / name, data)
        yield
        with file_errors("write into", folder):
            if is_new:
                stage.rename(folder)
            else:
                _replace_files(stage, folder, list(files))
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _replace_files(stage: Path, folder: Path, names: Sequence[str]) -> None:
    """The bundle goes first and comes last, so a mixture is never taken for an export."""
    (folder / BUNDLE).unlink(missing_ok=True)
    for name in sorted(names, key=lambda name: name == BUNDLE):
        (stage / name).replace(folder / name)
