"""Signing a release."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec import structs

from ledger.core.artifacts import Artifact
from ledger.core.clock import now
from ledger.core.digests import sha256_hex
from ledger.core.entries import ManifestEntry, identify
from ledger.core.errors import LedgerError, TamperedError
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
    sums_of,
)
from ledger.core.model import Release, required_text
from ledger.core.settings.load import load_settings
from ledger.core.signers import Signer
from ledger.core.text import StrPath
from ledger.core.version import VERSION
from ledger.judge.inventory import Inventory
from ledger.judge.sign import is_among
from ledger.judge.verdict import Verdict
from ledger.operations.shared.context import Progress
from ledger.operations.shared.planning import Planner
from ledger.operations.sign.folder import require_room, staged
from ledger.operations.sign.passwords import Password, password_source
from ledger.signing.signer import Signing, sign
from ledger.signing.statement import release_statement
from ledger.store.database import ledger_path, reading, writing
from ledger.store.integrity import require_intact

_MOST_HEADS = 8
"""Beyond this, an empty batch joins them, so that merged receipts do not swell a manifest."""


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
    progress: Progress | None = None,
) -> ExportResult:
    """Sign a release that passes the build step, and write its three files into `output`.

    `password` may be a function, which is called only for an encrypted key. Without one,
    `LEDGER_KEY_PASSWORD` is read. Without a `key`, signing is keyless.
    """
    ledger, planner = ledger_path(db), Planner(load_settings(config))
    try:
        with reading(ledger) as store:
            require_intact(store)
            verdict = planner.verdict(store, release, variables, commit, visits=False)
            built, heads = verdict.build, store.heads()
            verdict.signing.look_back()
            following = verdict.judge.next_signed(verdict.release)
    except TamperedError as error:
        release = Release.parse(release)
        finding = Finding("tampered", str(error), release=release)
        return ExportResult(release=release, findings=(finding,))
    release, history = verdict.release, verdict.inventory.history
    notes = [
        *built.notes,
        *(
            [f"the manifest claims no matrix: {built.no_measure.message}"]
            if built.no_measure
            else []
        ),
    ]
    if findings := built.obstacles_to_signing:
        return ExportResult(
            release=release, findings=findings, waived=built.waived, notes=built.notes
        )
    manifest, folder = _manifest(verdict, heads, supersede), Path(output)
    require_room(folder, manifest)
    if len(heads) > _MOST_HEADS:
        with writing(ledger) as writer:
            writer.join_heads("export")
            manifest = structs.replace(manifest, heads=writer.heads())
    documents = {MANIFEST: encode_manifest(manifest), SUMS: sums_of(manifest)}

    warning_for = partial(_warning, verdict, supersede=supersede, following=following)
    subjects = {each.name: (each.size, each.digests["sha256"]) for each in manifest.artifacts}
    signing = Signing(
        None if key is None else Path(key),
        password_source(password),
        identity_token,
        None if trust_config is None else Path(trust_config),
        interactive,
        partial(_announce, progress, warning_for),
    )
    signed = sign(release_statement(release, subjects, documents), signing)
    notes += filter(None, [warning_for(signed.signer)])
    entry = ManifestEntry(
        project=release.project,
        version=release.version,
        sha256=sha256_hex(documents[MANIFEST]),
        text=documents[MANIFEST].decode(),
        bundle=signed.bundle.decode(),
        signer=signed.signer,
    )
    entries, known = [*planner.entries(history, variables), entry], _fingerprint(history)
    result = ExportResult(
        release=release,
        files=tuple(folder / name for name in EXPORT_FILES),
        manifest=entry.sha256,
        signed=len(manifest.artifacts),
        signer=signed.signer,
        waived=built.waived,
        notes=tuple(notes),
    )
    # The write judges the release afresh, and a large one must not be in memory twice.
    del verdict, history, built, manifest, subjects, signing, warning_for
    # Recorded before the files appear: a signature that the ledger did not know of would let a
    # changed release be signed again without superseding it.
    with staged(folder, documents | {BUNDLE: signed.bundle}), writing(ledger) as writer:
        if _fingerprint(writer.history(release)) != known:
            raise LedgerError(f"{release} changed while it was being signed. Export it again")
        writer.append("export", entries)
    return result


def _announce(
    progress: Progress | None, warning_for: Callable[[Signer], str | None], signer: Signer
) -> None:
    if progress and (warning := warning_for(signer)):
        progress.notify(warning)


def _warning(
    verdict: Verdict,
    signer: Signer,
    supersede: str | None,
    following: tuple[str, Sequence[Signer]] | None,
) -> str | None:
    if objection := verdict.signing.objection_to(signer, supersedes=supersede is not None):
        is_signed = not verdict.sign.findings and supersede is None
        outcome = "this export will not count" if is_signed else "it will count as unsigned"
        return f"{verdict.release}: {outcome}: {objection}"
    if following and not (verdict.terms.plan.signers or is_among(signer, following[1])):
        return (
            f"{following[0]} has another signer and is held against {verdict.release}, so it may "
            "count as unsigned from now on. Name the right ones as signer in ledger.toml"
        )
    return None


def _fingerprint(history: History) -> str:
    entries = (*history.records, *history.decisions, *history.revocations, *history.manifests)
    return identify(sorted(each.id for each in entries))


def _manifest(verdict: Verdict, heads: list[str], supersede: str | None) -> Manifest:
    inventory, built, artifacts = verdict.inventory, verdict.build, verdict.building.artifacts
    history, signed = inventory.history, {(each.name, each.sha256) for each in artifacts}
    for artifact in artifacts:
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
            for each in artifacts
        ],
        builds={
            build: history.builds[build]
            for build in sorted(
                {b for each in artifacts for b in each.builds} & history.builds.keys()
            )
        },
        matrix=built.matrix,
        unfilled=[each.variant for each in built.waived if each.code == "missing" and each.variant],
        withdrawals=[
            SignedWithdrawal(each.name, each.sha256, each.reason, each.by, each.at)
            for each in (stored.entry for stored in inventory.decisions.withdrawals)
            if (each.name, each.sha256) not in signed
        ],
        waivers=[
            SignedWaiver(
                each.code, each.glob, each.variant, each.reason, each.by, each.at, each.covers
            )
            for each in (stored.entry for stored in inventory.decisions.waivers)
        ],
        heads=heads,
        supersedes=_superseded(inventory, artifacts, supersede),
        commit=verdict.building.stated_commit,
    )


def _superseded(
    inventory: Inventory, artifacts: Sequence[Artifact], reason: str | None
) -> list[Superseded]:
    if reason is not None:
        required_text(reason, "--supersede")
        return [Superseded(entry.sha256, reason) for entry, _ in inventory.standing_manifests]
    if change := inventory.change_since_signing(artifacts):
        raise LedgerError(
            f"{inventory.release} was signed, and has changed since: {change}. "
            "If that is meant, add --supersede REASON"
        )
    return []
