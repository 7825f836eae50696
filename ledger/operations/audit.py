"""Proving that a ledger is what was written, and what was signed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ledger.core.errors import BadSignatureError, LedgerError, TamperedError
from ledger.core.findings import Finding, Result
from ledger.core.manifest import Manifest
from ledger.core.model import Release, plural
from ledger.core.text import StrPath
from ledger.judge.inventory import Inventory
from ledger.operations.shared.context import several
from ledger.operations.sign.exported import open_manifest, trust_in
from ledger.store.database import ledger_path, reading
from ledger.store.integrity import Chain, unmeasured_in, verify_chain
from ledger.store.reader import Reader


@dataclass(frozen=True, kw_only=True)
class AuditResult(Result):
    """`newer_batches`, with their `newer_entries`, are those that no manifest given vouches for."""

    batches: int = 0
    entries: int = 0
    heads: tuple[str, ...] = ()
    vouched_for_by: tuple[Release, ...] = ()
    newer_batches: int | None = None
    newer_entries: int | None = None


def audit(
    *,
    against: StrPath | Iterable[StrPath] = (),
    key: StrPath | None = None,
    identity: str | None = None,
    issuer: str | None = None,
    trusted_root: StrPath | None = None,
    offline: bool = False,
    db: StrPath | None = None,
) -> AuditResult:
    """Recompute every batch and link. `against` names exports that were kept outside the ledger."""
    findings, notes, outside = list[Finding](), list[str](), []
    exports = several(against)
    if not exports and (key or identity or issuer or trusted_root):
        raise LedgerError("a key or identity is only used to verify an export. Add --against DIR")
    for path in exports:
        try:
            trust = trust_in(key, identity, issuer, trusted_root, offline)
            outside.append(open_manifest(Path(path), trust))
        except BadSignatureError as error:
            findings.append(Finding("bad-signature", str(error)))
    try:
        with reading(ledger_path(db), even_if_edited=True) as store:
            chain = verify_chain(store)
            damage = list(chain.damage)
            for manifest, digest in ((each.manifest, each.entry.sha256) for each in outside):
                damage += _lost_history(manifest, chain)
                if not damage:
                    damage += (
                        f"the manifest of {manifest.release} {text}"
                        for text in unmeasured_in(store, manifest)
                    )
                    _note_record(store, manifest, digest, findings, notes)
            heads = () if damage else tuple(store.heads())
    except TamperedError as error:
        return AuditResult(findings=(*findings, Finding("tampered", str(error))))
    findings += [Finding("tampered", text) for text in damage]
    if not (findings or chain.headers):
        findings.append(Finding("unchecked", "the ledger holds no batch, so nothing is proved"))
    if not exports:
        notes.append("a deliberate rewrite shows only against a signed manifest: add --against DIR")
    signed = chain.ancestry(head for each in outside for head in each.manifest.heads)
    newer = [header for batch, header in chain.headers.items() if batch not in signed]
    if outside and newer and not damage:
        commands = ", ".join(sorted({header.command for header in newer}))
        notes.append(f"{plural(len(newer), 'batch')} ({commands}) newer than what was signed")
    return AuditResult(
        batches=len(chain.headers),
        entries=sum(header.entries for header in chain.headers.values()),
        heads=heads,
        vouched_for_by=() if damage else tuple(each.manifest.release for each in outside),
        newer_batches=len(newer) if outside else None,
        newer_entries=sum(header.entries for header in newer) if outside else None,
        findings=tuple(findings),
        notes=tuple(notes),
    )


def _lost_history(manifest: Manifest, chain: Chain) -> Iterator[str]:
    for head in manifest.heads:
        if head not in chain.headers:
            yield (
                f"the manifest of {manifest.release} signs batch {head}, which is not here: "
                "the ledger was rolled back or rewritten, or is another one"
            )


def _note_record(
    store: Reader, manifest: Manifest, digest: str, findings: list[Finding], notes: list[str]
) -> None:
    inventory = Inventory(store.history(manifest.release, names=()))
    if digest not in {entry.sha256 for entry, _ in inventory.manifests}:
        message = (
            f"the ledger has no record of this export of {manifest.release}: it is an older copy, "
            "or was rolled back. Merge a newer copy, or record the export with ledger import"
        )
        findings.append(Finding("unsigned", message, release=manifest.release))
    elif digest not in {entry.sha256 for entry, _ in inventory.standing_manifests}:
        notes.append(f"this manifest of {manifest.release} has been superseded")
