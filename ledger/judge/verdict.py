"""The judge, and its verdict on one release."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Protocol

from msgspec import Struct, structs

from ledger.core.artifacts import Artifact
from ledger.core.entries import ManifestEntry, canonical
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding
from ledger.core.history import History, Precedent
from ledger.core.manifest import BUNDLE, MANIFEST, SUMS, Manifest, sums_of
from ledger.core.meter import sha256_hex
from ledger.core.model import Release
from ledger.core.names.versions import earlier_versions, later_versions, predecessors
from ledger.core.order import Link, Order
from ledger.core.plan import Plan
from ledger.core.signers import Signer
from ledger.judge.adoption import is_a_hosts_word, is_adopted
from ledger.judge.build.commits import require_commit
from ledger.judge.build.step import BuildStep, BuildVerdict
from ledger.judge.inventory import Inventory
from ledger.judge.plan import Terms, terms_for
from ledger.judge.publish.files import Export
from ledger.judge.publish.step import PlaceVerdict, PublishVerdict, judge_places, judge_publishing
from ledger.judge.remedies import EDIT_SETTINGS
from ledger.judge.sign import SignStep
from ledger.judge.step import STEPS, StepVerdict


class Past(Protocol):
    """A ledger, as the judge reads it."""

    def versions(self, project: str) -> Sequence[str]: ...

    def history(
        self, release: Release, names: Sequence[str] | None = None, *, visits: bool = False
    ) -> History: ...

    def precedent(self, release: Release) -> Precedent | None:
        """One that was worked out before and still holds, if there is one."""


class NoPast:
    """Where there is no ledger at hand, as for a receipt. `links` are a running command's."""

    def __init__(self, links: Sequence[Link] = ()) -> None:
        self._links = links

    def versions(self, project: str) -> Sequence[str]:
        return ()

    def history(
        self, release: Release, names: Sequence[str] | None = None, *, visits: bool = False
    ) -> History:
        return History(release, Order(lambda: self._links))

    def precedent(self, release: Release) -> None:
        return None


class Judge:
    def __init__(
        self, past: Past, now: str, precedents: dict[Release, Precedent] | None = None
    ) -> None:
        self.past = past
        self.now = now
        self._precedents = {} if precedents is None else precedents
        self._baseline: tuple[Release, Inventory] | None = None

    def verdict(
        self,
        history: History,
        plan: Plan | None = None,
        variables: Mapping[str, str] | None = None,
        commit: str | None = None,
    ) -> Verdict:
        """Without a `plan`, by the one that was last recorded."""
        wanted = None if commit is None else require_commit(commit)
        return Verdict(self, Inventory(history), terms_for(history, plan, variables), wanted)

    def remember(self, release: Release, precedent: Precedent) -> None:
        self._precedents[release] = precedent

    def go_on_from(self, verdict: Verdict) -> None:
        """Where releases are judged in order, the next is likely to be held against this one."""
        self.remember(verdict.release, verdict.precedent)
        if verdict.precedent.is_baseline:
            self._baseline = verdict.release, verdict.inventory

    def precedent(self, release: Release) -> Precedent:
        if release not in self._precedents:
            if known := self.past.precedent(release):
                self.remember(release, known)
            else:
                self._work_out_precedents(release)
        return self._precedents[release]

    def next_signed(self, release: Release) -> tuple[str, Sequence[Signer]] | None:
        """The nearest later version that is rightly signed, and its signers."""
        for version in later_versions(release.version, self.past.versions(release.project)):
            if signers := self.precedent(Release(release.project, version)).signers:
                return version, signers
        return None

    def inventory(self, release: Release) -> Inventory:
        """Of an earlier release. Many in a row may be held against the same one."""
        if not (self._baseline and self._baseline[0] == release):
            self._baseline = release, Inventory(self.past.history(release))
        return self._baseline[1]

    def _work_out_precedents(self, release: Release) -> None:
        """From the oldest on, since each rests on those before it and there may be thousands."""
        versions = earlier_versions(release.version, self.past.versions(release.project))
        for each in (*(Release(release.project, one) for one in reversed(versions)), release):
            if each not in self._precedents:
                known = self.past.precedent(each)
                self.remember(each, known or self.verdict(self.past.history(each)).precedent)


class _Earlier(Struct, frozen=True, dict=True):
    judge: Judge
    release: Release
    ignore: tuple[str, ...]

    @cached_property
    def versions(self) -> list[str]:
        known = self.judge.past.versions(self.release.project)
        return earlier_versions(self.release.version, known)

    def had(self, version: str, name: str) -> bool:
        return bool(self.judge.past.history(Release(self.release.project, version), [name]).records)

    def baseline(self) -> tuple[str, Sequence[Artifact]] | None:
        known = self.judge.past.versions(self.release.project)
        for version in predecessors(self.release.version, known):
            earlier = Release(self.release.project, version)
            if self.judge.precedent(earlier).is_baseline:
                return version, self.judge.inventory(earlier).deliverables(self.ignore)
        return None

    def signers(self) -> tuple[str, Sequence[Signer]] | None:
        for version in self.versions:
            if signers := self.judge.precedent(Release(self.release.project, version)).signers:
                return version, signers
        return None


class Verdict(Struct, frozen=True, dict=True):
    """Each step is judged when it is first asked for. A plan that cannot be applied raises then."""

    judge: Judge
    inventory: Inventory
    terms: Terms
    commit: str | None = None

    @property
    def release(self) -> Release:
        return self.inventory.release

    @cached_property
    def building(self) -> BuildStep:
        return BuildStep(self.inventory, self.terms, self._earlier, self.commit)

    @cached_property
    def signing(self) -> SignStep:
        return SignStep(self.inventory, self.terms, self._earlier.signers)

    @cached_property
    def build(self) -> BuildVerdict:
        return self.building.verdict()

    @cached_property
    def sign(self) -> StepVerdict:
        return self.signing.verdict(self.building.artifacts, self.judge.now)

    @cached_property
    def exports(self) -> list[Export]:
        """The exports whose three files a host may serve."""
        manifests = self.signing.accepted or self.inventory.standing_manifests
        return [export_of(*pair) for pair in manifests]

    @cached_property
    def places(self) -> list[PlaceVerdict]:
        return judge_places(self.inventory, self.terms, self.exports, self.judge.now)

    @cached_property
    def publish(self) -> PublishVerdict:
        return judge_publishing(self.inventory, self.terms, self.places)

    def step(self, name: str) -> StepVerdict:
        return self.build if name == "build" else self.sign if name == "sign" else self.publish

    def step_or_obstacle(self, name: str) -> StepVerdict:
        """For where no error can be raised: a step that cannot be judged has not passed."""
        try:
            return self.step(name)
        except LedgerError as error:
            if error.code:
                raise
            finding = Finding(
                "unchecked", str(error), release=self.release, step=name, remedy=EDIT_SETTINGS
            )
            return StepVerdict(every_finding=(finding,), summary="cannot be judged")

    def steps_for_report(self) -> dict[str, StepVerdict]:
        """A release that we only adopted is asked for neither a matrix nor a signature.

        One that is wholly withdrawn need only have left its hosts.
        """
        if not self.inventory.history.records:
            nothing = StepVerdict(every_finding=(), summary="listed by a host, and never recorded")
            return {"build": nothing, "sign": nothing, "publish": self.publish}
        if self.is_withdrawn:
            nothing = StepVerdict(every_finding=(), summary="all of it is withdrawn")
            # That nothing belongs at a host is no slip in the settings.
            served = tuple(e for e in self.publish.every_finding if e.remedy != EDIT_SETTINGS)
            publish = structs.replace(self.publish, every_finding=served)
            return {"build": nothing, "sign": nothing, "publish": publish}
        steps = {name: self.step(name) for name in STEPS}
        if self.is_adopted:
            unasked = set(map(id, (self.build.no_measure, *self.building.gaps)))
            rest = tuple(e for e in self.build.every_finding if id(e) not in unasked)
            steps["build"] = structs.replace(self.build, every_finding=rest)
            if not self.inventory.manifests:
                steps["sign"] = StepVerdict(
                    every_finding=(), summary="adopted, and not signed by us"
                )
        return steps

    @property
    def is_withdrawn(self) -> bool:
        """Whether no file is left, and none is to come: it is retired, or was never ours."""
        inventory = self.inventory
        if inventory.artifacts or not inventory.withdrawn_names:
            return False
        return inventory.decisions.release_retirement is not None or all(
            is_a_hosts_word(each.entry) for each in inventory.history.records
        )

    @property
    def is_adopted(self) -> bool:
        """Whether all of it was first seen at a host."""
        artifacts = self.building.artifacts
        return bool(artifacts) and all(is_adopted(self.inventory, each) for each in artifacts)

    @cached_property
    def precedent(self) -> Precedent:
        try:
            is_baseline = bool(self.building.artifacts) and not self.building.lacks_a_build
        except LedgerError as error:
            if error.code:
                raise
            is_baseline = bool(self.building.artifacts)
        signers = {canonical(e.signer): e.signer for e, _ in self.signing.accepted}
        return Precedent(is_baseline, [signer for _, signer in sorted(signers.items())])

    @cached_property
    def _earlier(self) -> _Earlier:
        return _Earlier(self.judge, self.release, self.terms.plan.ignore)


def export_of(entry: ManifestEntry, manifest: Manifest) -> Export:
    bundle, sums = sha256_hex(entry.bundle.encode()), sha256_hex(sums_of(manifest))
    return {MANIFEST: entry.sha256, SUMS: sums, BUNDLE: bundle}
