"""One release on its way to being signed: its manifest, and what there is to warn of."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ledger.core.artifacts import Artifact
from ledger.core.clock import now
from ledger.core.entries import identify
from ledger.core.errors import LedgerError
from ledger.core.history import History
from ledger.core.manifest import (
    EXPORT_FILES,
    MANIFEST_FORMAT,
    Manifest,
    SignedArtifact,
    SignedWaiver,
    SignedWithdrawal,
    Superseded,
)
from ledger.core.model import Release, required_text
from ledger.core.signers import Signer
from ledger.core.version import VERSION
from ledger.judge.inventory import Inventory
from ledger.judge.sign import is_among
from ledger.judge.verdict import Verdict
from ledger.operations.sign.folder import export_in
from ledger.operations.sign.indexes import whole_indexes
from ledger.store.reader import Reader


class Draft(Struct, frozen=True):
    """`following` is the next version that is signed, and its signers."""

    verdict: Verdict
    following: tuple[str, Sequence[Signer]] | None
    supersede: str | None
    notes: tuple[str, ...]
    indexes: dict[str, list[str]]

    @classmethod
    def of(cls, store: Reader, verdict: Verdict, supersede: str | None, *, is_alone: bool) -> Draft:
        """Reads all that it needs of the ledger, which is closed before anything is signed."""
        inventory, notes = verdict.inventory, verdict.build.notes
        verdict.signing.look_back()
        if supersede is not None:
            required_text(supersede, "--supersede")
            # The reason is about one release, and must not outdate the others' served copies.
            if not (is_alone or inventory.change_since_signing(verdict.building.artifacts)):
                supersede = None
                if inventory.standing_manifests:
                    notes += (
                        "it is unchanged, so not superseded. To supersede it, export it alone",
                    )
        indexes = whole_indexes(store, verdict.building.artifacts)
        return cls(verdict, verdict.judge.next_signed(verdict.release), supersede, notes, indexes)

    @property
    def release(self) -> Release:
        return self.verdict.release

    def manifest(self, heads: list[str]) -> Manifest:
        return _manifest(self.verdict, heads, self.supersede)

    def caveats(self, signer: Signer) -> list[str]:
        """Of a signature that was made."""
        lack, warning = self.verdict.build.no_measure, self.warning(signer)
        no_matrix = [f"the manifest claims no matrix: {lack.message}"] if lack else []
        return [*no_matrix, *([warning] if warning else [])]

    def refuse_to_spoil(self, folder: Path, signer: Signer) -> None:
        """An export that will not count replaces only one that is known not to count either."""
        signing = self.verdict.signing
        objection = signing.objection_to(signer, supersedes=self.supersede is not None)
        if not (objection and (there := export_in(folder))):
            return
        known = {entry.sha256 for entry, _ in self.verdict.inventory.manifests}
        if there not in known - {entry.sha256 for entry, _ in signing.accepted}:
            raise LedgerError(
                f"the export of {self.release} in {folder} is kept, since this one would not "
                f"count. To write it all the same, name another folder with -o. {objection}"
            )

    def warning(self, signer: Signer) -> str | None:
        verdict, following, supersedes = self.verdict, self.following, self.supersede is not None
        if objection := verdict.signing.objection_to(signer, supersedes=supersedes):
            is_signed = not (verdict.sign.findings or supersedes)
            outcome = "this export will not count" if is_signed else "it will count as unsigned"
            return f"{verdict.release}: {outcome}: {objection}"
        if following and not (verdict.terms.plan.signers or is_among(signer, following[1])):
            return (
                f"{following[0]} has another signer than {verdict.release} before it, so it may "
                "count as unsigned from now on. List the allowed signers as signer in ledger.toml"
            )
        return None


def fingerprint(history: History) -> str:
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
                each.name,
                each.size or 0,
                each.measured_digests,
                each.variant,
                each.builds,
                each.replaces,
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
        return [Superseded(entry.sha256, reason) for entry, _ in inventory.standing_manifests]
    if change := inventory.change_since_signing(artifacts):
        raise LedgerError(
            f"{inventory.release} was signed, and has changed since: {change}. "
            "If that is meant, add --supersede REASON"
        )
    return []
