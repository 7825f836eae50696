"""The sign step: does a manifest by the right signer cover exactly today's artifacts?"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import Struct

from ledger.core.artifacts import Artifact
from ledger.core.clock import age
from ledger.core.entries import ManifestEntry
from ledger.core.findings import Finding
from ledger.core.manifest import Manifest
from ledger.core.names.globs import VERSION_MARK
from ledger.core.names.versions import without_v
from ledger.core.settings.quoting import toml_key, toml_text
from ledger.core.signers import Signer, describe_signer
from ledger.judge.inventory import Inventory
from ledger.judge.plan import Terms
from ledger.judge.remedies import Commands
from ledger.judge.step import StepVerdict


class _Unsigned(StepVerdict, frozen=True, kw_only=True):
    """`expects_key` may read every earlier release, so it is asked only for the remedy."""

    expects_key: Callable[[], bool]

    @property
    def remedy(self) -> str | None:
        """Pasted without a key, the command would sign into a public log, for good."""
        return f"{super().remedy} --key KEY" if self.expects_key() else super().remedy


class SignStep(Struct, frozen=True, dict=True):
    """`previous` gives the nearest earlier version that was rightly signed, and its signers."""

    inventory: Inventory
    terms: Terms
    previous: Callable[[], tuple[str, Sequence[Signer]] | None]

    @cached_property
    def accepted(self) -> list[tuple[ManifestEntry, Manifest]]:
        """The standing manifests whose signer is the right one."""
        manifests = self.inventory.standing_manifests
        return [pair for pair in manifests if not self.objection_to(pair[0].signer)]

    def objection_to(self, signer: Signer, *, supersedes: bool = False) -> str | None:
        """Why a signature by `signer` would not count, if it would not."""
        release = self.inventory.release
        if named := self.terms.plan.signers:
            if any(signer in _spelt_for(each, release.version) for each in named):
                return None
            expected, whose = list(named), "the plan names"
        else:
            first = () if supersedes else self._first_signers
            version, signers = self._previous or (release.version, first)
            if not signers or is_among(signer, signers):
                return None
            expected = [_as_template(each, version) for each in signers]
            whose = f"{version} was signed by"
        both = ", ".join(map(_as_toml, [*expected, _as_template(signer, release.version)]))
        return (
            f"{describe_signer(signer)} is not the expected signer: {whose} "
            f"{' or '.join(map(describe_signer, expected))}. Sign as that one or, to accept both, "
            f"put this under [project.{toml_key(release.project)}] in ledger.toml: "
            f"signer = [{both}]"
        )

    def verdict(self, artifacts: Sequence[Artifact], now: str) -> StepVerdict:
        inventory, release = self.inventory, self.inventory.release
        export = Commands(release).of("export", "-o", "DIR")
        if not inventory.standing_manifests:
            summary, message = "no manifest", f"{release} has no signed manifest"
        elif change := inventory.change_since_signing(artifacts):
            summary = "changed since it was signed"
            message = f"{release} changed after it was signed: {change}"
            export += " --supersede REASON"
        elif not self.accepted:
            summary = "signed by another signer"
            message = f"{release}: {self.objection_to(inventory.standing_manifests[-1][0].signer)}"
        else:
            entry, manifest = self.accepted[-1]
            summary = f"signed {age(manifest.created_at, now)} by {describe_signer(entry.signer)}"
            return StepVerdict(every_finding=(), summary=summary)
        since = inventory.history.records[0].at if inventory.history.records else None
        finding = Finding(
            "unsigned", message, release=release, step="sign", since=since, remedy=export
        )
        return _Unsigned(every_finding=(finding,), summary=summary, expects_key=self._expects_key)

    def look_back(self) -> None:
        """Read the earlier releases now, so that `objection_to` works once the ledger is closed."""
        if not self.terms.plan.signers:
            _ = self._previous, self._first_signers

    def _expects_key(self) -> bool:
        signers = self.terms.plan.signers or (self._previous or ("", self._first_signers))[1]
        return any("key" in each for each in signers)

    @cached_property
    def _previous(self) -> tuple[str, Sequence[Signer]] | None:
        return self.previous()

    @cached_property
    def _first_signers(self) -> list[Signer]:
        """Those of the earliest standing manifests. A second export must not change the signer."""
        inventory = self.inventory
        shas = {entry.sha256 for entry, _ in inventory.standing_manifests}
        stored = [each for each in inventory.history.manifests if each.entry.sha256 in shas]
        first = (e for e in stored if not any(inventory.saw(e.batch, o.batch) for o in stored))
        return [each.entry.signer for each in first]


def is_among(signer: Signer, signers: Sequence[Signer]) -> bool:
    """Whether it is one of `signers`, whatever tag or branch its identity names."""
    return _without_ref(signer) in map(_without_ref, signers)


def _spelt_for(signer: Signer, version: str) -> list[Signer]:
    """A release that is recorded as `v1.0` has the tag `v1.0`, not `vv1.0`."""
    spellings = (version, without_v(version))
    return [{k: v.replace(VERSION_MARK, each) for k, v in signer.items()} for each in spellings]


def _without_ref(signer: Signer) -> Signer:
    return {key: re.sub(r"@refs/(?:tags|heads)/.*", "", value) for key, value in signer.items()}


def _as_template(signer: Signer, version: str) -> Signer:
    tag = rf"(@refs/tags/.*?){re.escape(version)}$"
    return {key: re.sub(tag, rf"\1{VERSION_MARK}", value) for key, value in signer.items()}


def _as_toml(signer: Signer) -> str:
    pairs = (f"{key} = {toml_text(value)}" for key, value in sorted(signer.items()))
    return f"{{ {', '.join(pairs)} }}"
