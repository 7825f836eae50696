"""What the attestations that a place serves say about the artifacts there."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from msgspec import Struct

from ledger.core.artifacts import Artifact
from ledger.core.attestations import Certificate, describe_certificate
from ledger.core.entries import Provenance, Retirement, Waiver
from ledger.core.findings import Finding
from ledger.core.history import History, Stored, describe_build
from ledger.core.items import ABSENT
from ledger.core.model import Build, plural
from ledger.judge.decisions import excused
from ledger.judge.inventory import Inventory
from ledger.judge.publish.places import Place
from ledger.judge.remedies import Commands

Looks = Sequence[Stored[Provenance]]
"""What was found for one name and content at one place, oldest first."""

_CI_SYSTEMS = ("github-actions", "gitlab-ci")
_REMOTE = re.compile(r"\w+://([^/:]+)(?::\d+)?/(.*)|([^/:]+):(.*)")


def unanswered(history: History, asked: Looks, answers: Looks) -> list[Stored[Provenance]]:
    """Those of `asked` that none of `answers` had seen."""
    return [each for each in asked if not any(_saw(history, e, each) for e in answers)]


def attested_origins(history: History, name: str, sha256: str | None) -> list[Certificate]:
    """Every certificate that has vouched for these bytes. A host cannot take that back."""
    looks = history.provenance_by_file.get((name, sha256 or ""), ())
    return list(dict.fromkeys(each for look in looks for each in look.entry.certificates))


def doubts_about(history: History, name: str, sha256: str | None) -> Iterator[tuple[str, str]]:
    """Each location whose last answer was not a set of valid attestations, and what it was."""
    looks = history.provenance_by_file.get((name, sha256 or ""), ())
    for location in dict.fromkeys(each.entry.location for each in looks):
        here = [each for each in looks if each.entry.location == location]
        for last in (each.entry for each in unanswered(history, here, here)):
            if last.failures:
                yield location, f"fails: {last.failures[0]}"
            elif not last.certificates:
                yield (
                    location,
                    f"not verified: {last.problem}" if last.problem else "none is served",
                )


class Doubt(Struct, frozen=True):
    """A finding, and the time of the decision that excuses it."""

    finding: Finding
    excused_at: str | None = None


# Three questions are asked of each look. The answer is a finding's code, `ok`, ABSENT for an answer
# that is no attestation and no fault, or None if the look does not tell.


def soundness(look: Provenance) -> str | None:
    """Only a look that could verify all that is served ends a failure: an outage does not."""
    if look.failures:
        return "bad-signature"
    return None if look.problem else "ok" if look.certificates else ABSENT


def presence(look: Provenance) -> str | None:
    """Asked only where an attestation is demanded."""
    if look.failures:
        return None
    if look.certificates:
        return "ok"
    return "unreachable" if look.problem and not look.attestations else "unsigned"


def origin(look: Provenance, builds: Sequence[Build]) -> str | None:
    """Serving a right attestation in its place ends a foreign one. Merely hiding it does not."""
    if not look.certificates:
        return None
    return "other-commit" if any(_is_foreign(e, builds) for e in look.certificates) else "ok"


class Attestations(Struct, frozen=True, dict=True):
    """`served` are the names that were found here with the right bytes."""

    place: Place
    inventory: Inventory
    served: Collection[str]

    def findings(self) -> Iterator[Finding]:
        return (each.finding for each in self.doubts)

    @cached_property
    def doubts(self) -> list[Doubt]:
        found = []
        for artifact, looks in self._files():
            if finding := self._broken(artifact, looks) or self._lacking(artifact, looks):
                found.append(Doubt(finding))
            if foreign := self._foreign(artifact, looks):
                found.append(foreign)
        if retirement := self.retirement:
            return [Doubt(excused(each.finding, retirement), retirement.at) for each in found]
        return found

    def notes(self) -> Iterator[str]:
        """What blocks nothing, since no attestation is demanded."""
        causes: dict[str, list[str]] = defaultdict(list)
        for artifact, looks in self._files():
            for last in (each.entry for each in self._latest(looks)[-1:]):
                if artifact.name in self.place.attested and not last.certificates:
                    continue
                if last.problem:
                    causes[f"attestation not verified: {last.problem}"].append(artifact.name)
                elif not last.attestations and any(each.entry.attestations for each in looks):
                    causes["once attested here, and no longer"].append(artifact.name)
        for cause, names in causes.items():
            subject = names[0] if len(names) == 1 else plural(len(names), "artifact")
            yield f"{subject} at {self.place.address}: {cause}"

    @property
    def retirement(self) -> Retirement | None:
        stored = next(iter(self.place.retirements), self.inventory.decisions.release_retirement)
        return stored.entry if stored else None

    @property
    def _commands(self) -> Commands:
        return Commands(self.inventory.release)

    def looks_at(self, artifact: Artifact) -> Looks:
        by_file = self.inventory.history.provenance_by_file
        looks = by_file.get((artifact.name, artifact.sha256 or ""), ())
        return [each for each in looks if each.entry.location == self.place.address]

    def _files(self) -> Iterator[tuple[Artifact, Looks]]:
        if self.inventory.history.provenances or self.place.attested:
            yield from ((each, self.looks_at(each)) for each in self.inventory.artifacts)

    def _latest(self, looks: Looks) -> Looks:
        return unanswered(self.inventory.history, looks, looks)

    def _broken(self, artifact: Artifact, looks: Looks) -> Finding | None:
        mends = [each for each in looks if soundness(each.entry) in ("ok", ABSENT)]
        failed = [each for each in looks if each.entry.failures]
        if not (standing := unanswered(self.inventory.history, failed, mends)):
            return None
        check = self._commands.check(self.place.called)
        message = (
            f"its attestation fails: {standing[-1].entry.failures[0]}. Have the host replace or "
            "remove it, or name the right --trusted-root, and check again; or: "
            f"{self._commands.retire(self.place.called)}"
        )
        return self._finding("bad-signature", artifact, message, check, standing)

    def _lacking(self, artifact: Artifact, looks: Looks) -> Finding | None:
        name = artifact.name
        if name not in self.place.attested or name not in self.served or self.retirement:
            return None
        lacking = [each for each in self._latest(looks) if presence(each.entry) != "ok"]
        if looks and not lacking:
            return None
        check = self._commands.check(self.place.called)
        is_outage = lacking and all(presence(each.entry) == "unreachable" for each in lacking)
        if problem := next((each.entry.problem for each in lacking if each.entry.problem), None):
            message = f"its attestation could not be verified: {problem}. Then run: {check}"
        else:
            message = (
                f"it has no attestation, and location.{self.place.name} demands one. Publish one "
                "and check again. To spare old releases, move `attested` to a second location "
                "with the same source and a `when`"
            )
        code = "unreachable" if is_outage else "unsigned"
        return self._finding(code, artifact, message, check, lacking)

    def _foreign(self, artifact: Artifact, looks: Looks) -> Doubt | None:
        if not (looks and (builds := comparable_builds(self.inventory, artifact))):
            return None
        runs = self._foreign_runs(looks, builds)
        if not runs:
            return None
        waive = self._commands.waive("other-commit", artifact.name, self.place.called)
        certificates = "; ".join(dict.fromkeys(map(describe_certificate, runs)))
        message = f"it is attested by {certificates}, but was built by {describe_build(builds[0])}"
        every = [look for run in runs.values() for look in run]
        finding = self._finding("other-commit", artifact, message, waive, every)

        def lasts(waiver: Stored[Waiver]) -> bool:
            history = self.inventory.history
            return all(any(_saw(history, waiver, each) for each in run) for run in runs.values())

        if waiver := self.inventory.decisions.waiver_of(finding, lasts):
            return Doubt(excused(finding, waiver.entry), waiver.entry.at)
        return Doubt(replace(finding, message=f"{finding.message}. If that is meant: {waive}"))

    def _foreign_runs(self, looks: Looks, builds: Sequence[Build]) -> dict[Certificate, Looks]:
        """Each certificate that fits no build, with the looks that found it since it was mended."""
        runs: dict[Certificate, Looks] = {}
        for certificate in dict.fromkeys(each for e in looks for each in e.entry.certificates):
            if _is_foreign(certificate, builds):
                found = [each for each in looks if certificate in each.entry.certificates]
                mends = [each for each in looks if each.entry.certificates and each not in found]
                if standing := unanswered(self.inventory.history, found, mends):
                    runs[certificate] = standing
        return runs

    def _finding(
        self,
        code: str,
        artifact: Artifact,
        message: str,
        remedy: str,
        looks: Iterable[Stored[Provenance]],
    ) -> Finding:
        recorded_at = self.inventory.records_by_name[artifact.name][0].at
        return Finding(
            code=code,
            message=f"{artifact.name} at {self.place.address}: {message}",
            name=artifact.name,
            location=self.place.address,
            variant=artifact.variant or None,
            release=self.inventory.release,
            step="publish",
            sha256=artifact.sha256,
            since=next((each.at for each in looks), recorded_at) or None,
            remedy=remedy,
        )


def _saw(history: History, later: Stored[object], earlier: Stored[object]) -> bool:
    """An entry with no batch is being written now, by a command that has read all the rest."""
    if later.batch == earlier.batch:
        return later.line > earlier.line
    if not (later.batch and earlier.batch):
        return not later.batch
    return history.order.saw(later.batch, earlier.batch)


def comparable_builds(inventory: Inventory, artifact: Artifact) -> list[Build]:
    return [each for each in inventory.builds_of(artifact) if each.repository or each.commit]


def _is_foreign(certificate: Certificate, builds: Sequence[Build]) -> bool:
    return bool(builds) and not any(_fits(certificate, each) for each in builds)


def _fits(certificate: Certificate, build: Build) -> bool:
    """The run may differ, since another job may publish what this one built."""
    is_ci = build.system in _CI_SYSTEMS
    # Anyone can have an e-mail address certified, or take the same path at another forge.
    if is_ci and not (certificate.repository and certificate.system in (None, build.system)):
        return False
    if certificate.commit and build.commit and certificate.commit.lower() != build.commit.lower():
        return False
    if not (certificate.repository and build.repository):
        return True
    (host, path), (built_host, built_path) = map(_split, (certificate.repository, build.repository))
    # A CI system states no host, and a git remote may have an alias or a subdomain for one.
    return path == built_path and ("." not in built_host or f".{built_host}".endswith(f".{host}"))


def _split(repository: str) -> tuple[str, str]:
    text = repository.lower()
    remote = _REMOTE.fullmatch(text)
    host, path = (remote[1] or remote[3], remote[2] or remote[4] or "") if remote else ("", text)
    return host, path.strip("/").removesuffix(".git")
