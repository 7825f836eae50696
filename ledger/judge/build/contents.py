"""The findings about what the files of a release hold."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from ledger.core.artifacts import Artifact
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding
from ledger.core.member_paths import is_credentials
from ledger.core.model import some_of
from ledger.core.names.kinds import kind_of
from ledger.core.names.wheel_tags import floors_of
from ledger.core.plan import ALLOWABLE, PlannedLocation
from ledger.judge.build.checksums import contradictions
from ledger.judge.build.forbidden import (
    Forbidding,
    above_floor,
    credentials_in,
    is_newer,
    too_large,
)
from ledger.judge.build.mislabelled import Objection, differing_dependencies, objections_to
from ledger.judge.inventory import Inventory
from ledger.judge.plan import Terms
from ledger.judge.publish.places import due_at, publishable
from ledger.judge.remedies import REBUILD, Commands


class ContentRules(Struct, frozen=True, dict=True):
    inventory: Inventory
    terms: Terms

    def of_each(self, artifacts: Sequence[Artifact]) -> Iterator[Finding]:
        """What one file shows by itself."""
        plan = self.terms.plan
        for each in artifacts:
            if each.traits:
                yield from self._found("mislabelled", each, objections_to(each, each.traits))
            if each.traits or is_credentials(each.name):
                yield from self._found("forbidden", each, credentials_in(each))
            if plan.floor:
                yield from self._found("forbidden", each, above_floor(each, plan.floor))
            for location, due in self._size_limits:
                if each.name in due:
                    yield from self._found("forbidden", each, too_large(each, location))
            if plan.forbid and each.measured and kind_of(each.name):
                yield from self._forbidden_members(each)

    def of_all(self, artifacts: Sequence[Artifact]) -> Iterator[Finding]:
        """Where the files of a release disagree with one another."""
        for each, how in differing_dependencies(artifacts):
            yield from self._found("mislabelled", each, [("dependencies", how)])
        if "checksums" not in self.terms.plan.allow:
            yield from contradictions(self.inventory, artifacts)

    def notes(self, artifacts: Sequence[Artifact]) -> Iterator[str]:
        """What is too common in sound files to fail a release."""
        noted = [(each, each.traits) for each in artifacts if each.traits]
        twins = {traits.same_but_for_case: each.name for each, traits in reversed(noted)}
        for pair, name in sorted(each for each in twins.items() if each[0]):
            yield f"{name}: {' and '.join(pair)} are one file on Windows and macOS"
        late = [
            each.name
            for each, traits in noted
            if traits.macos and (tagged := floors_of(each.name).get("macos"))
            if any(is_newer(version, tagged, machine) for machine, version in traits.macos.items())
        ]
        if late:
            yield f"built for a later macOS than the tag says: {some_of(late, 3)}"

    @cached_property
    def _commands(self) -> Commands:
        return Commands(self.inventory.release)

    @cached_property
    def _forbidding(self) -> Forbidding:
        return Forbidding(self.terms.plan.forbid, self.inventory.release.version)

    @cached_property
    def _size_limits(self) -> list[tuple[PlannedLocation, set[str]]]:
        limits, version = [], self.inventory.release.version
        for each in self.terms.plan.locations:
            # A build job may lack a variable of `when`. The publish step then says so.
            with suppress(LedgerError):
                if each.max_size is not None and self.terms.applies_to(each, version):
                    due = due_at(each, publishable(self.inventory, self.terms), version)
                    if not self.inventory.decisions.retirements_at(each.address or "", each.source):
                        limits.append((each, {one.name for one in due}))
        return limits

    def _forbidden_members(self, artifact: Artifact) -> Iterator[Finding]:
        members = self.inventory.history.members(artifact.sha256 or "")
        if members is not None:
            yield from self._found("forbidden", artifact, self._forbidding.objections(members))
        elif not artifact.problems:
            remedy = self._commands.collect()
            message = f"{artifact.name} was never looked into, so forbid was not applied. "
            message += "Collect it without --no-contents"
            yield Finding("unchecked", message, artifact.name, rule="forbid", remedy=remedy)

    def _found(
        self, code: str, artifact: Artifact, objections: Iterable[Objection]
    ) -> Iterator[Finding]:
        for rule, how in objections:
            if rule not in self.terms.plan.allow:
                waive = self._commands.waive(code, artifact.name, rule=rule)
                always = f'put "{rule}" in allow in ledger.toml, or ' if rule in ALLOWABLE else ""
                yield Finding(
                    code,
                    f"{artifact.name}: {how}. {REBUILD}; if it is meant, {always}run: {waive}",
                    artifact.name,
                    variant=artifact.variant or None,
                    sha256=artifact.sha256,
                    rule=rule,
                    remedy=self._commands.replace(),
                )
