"""Turning what `collect` found at a source into records and findings."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, field, structs

from ledger.core.addresses import conceal
from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import Adoption, Origin, Record, identify
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding
from ledger.core.model import Build, Member, Release, some_of, storable
from ledger.core.names.globs import matches
from ledger.core.names.variants import variant_of
from ledger.core.settings.model import ProjectSettings, Settings
from ledger.judge.inventory import Inventory
from ledger.operations.record.save import Intake
from ledger.operations.shared.examine import Examined, describe_served
from ledger.sources.local import relative_path
from ledger.sources.protocol import Listing, Offer, Source
from ledger.store.database import holds_ledger, reading
from ledger.transfer.measure import require_as_measured
from ledger.transfer.request import Measurement


class Place(Struct):
    """One listed source, and what all of its records share. Only a host has an `origin`."""

    source: Source
    listing: Listing
    offers: list[Offer]
    origin: Origin | None
    build_id: str | None = None
    by: str | None = None

    @property
    def is_local(self) -> bool:
        return self.source.is_local


class Job(Struct, frozen=True, gc=False):
    place: Place
    offer: Offer
    release: Release
    project: ProjectSettings


class Recorder(Struct, frozen=True):
    """Adds to `intake`. `labels` are those that the user stated."""

    intake: Intake
    labels: dict[str, str]
    adoption: Adoption | None = None
    _members: dict[Member, Member] = field(default_factory=dict)
    """Most members are the same in every wheel of a release, and are held once."""
    _fresh: list[tuple[str, Measurement]] = field(default_factory=list)

    def take(self, job: Job, outcome: Examined | LedgerError | None) -> None:
        """`outcome` is None where the file was not to be downloaded."""
        if not isinstance(outcome, Examined):
            self._take_claim_alone(job, outcome)
            return
        name = job.offer.claim.name
        if job.place.origin:
            self._take_claim_beside(job, outcome)
        if outcome.measurement.fresh_state and isinstance(job.offer.address, str):
            self._fresh.append((job.offer.address, outcome.measurement))
        if outcome.measurement.digests:  # A download that outgrew its claim has none.
            self._add(job, name, outcome, wrapper=outcome.is_wrapper)
            for inner in outcome.inside:
                self._add(job, storable(inner.name, "the file name"), inner, inside=name)

    def require_unchanged(self) -> None:
        for path, measurement in self._fresh:
            require_as_measured(path, measurement)

    def _take_claim_alone(self, job: Job, error: LedgerError | None) -> None:
        name = job.offer.claim.name
        self._add(job, name, None, wrapper=bool(job.offer.is_wrapper))
        if error:
            self._report(job, error.outcome, str(error))

    def _take_claim_beside(self, job: Job, examined: Examined) -> None:
        claim, served = job.offer.claim, examined.measurement
        comparison = compare(served, claim)
        # A claim that is too weak to be tied to its measurement would stay unmeasured for ever.
        if comparison is not Comparison.INCOMPARABLE:
            self._add(job, claim.name, None, wrapper=examined.is_wrapper)
        if comparison is Comparison.DIFFER:
            problem = f"the host claims {describe(claim)}, and serves {describe_served(served)}"
            self._report(job, "mismatch", problem)

    def _report(self, job: Job, code: str, problem: str) -> None:
        name = job.offer.claim.name
        self.intake.findings.append(
            Finding(
                code,
                conceal(f"{name}: {problem}"),
                name,
                job.place.source.label,
                release=job.release,
            )
        )

    def _add(
        self,
        job: Job,
        name: str,
        seen: Examined | None,
        *,
        wrapper: bool = False,
        inside: str | None = None,
    ) -> None:
        """The record of what was `seen`, or else of what the host claims."""
        place, claim = job.place, job.offer.claim
        content = seen.measurement if seen else claim
        members = seen.contents if seen else None
        labels = job.project.labels_with(self.labels, name)
        variant = (seen.variant if seen else variant_of(name)) | (job.offer.variant or {})
        lineage, attempt = _lineage(self.intake.builds.get(place.build_id or ""), labels)
        self.intake.records[job.release].append(
            Record(
                project=job.release.project,
                version=job.release.version,
                name=name,
                size=content.size,
                digests=content.digests,
                measured=seen is not None,
                variant=variant | labels if variant else labels,
                labels=labels,
                build=place.build_id,
                by=place.by,
                lineage=lineage,
                attempt=attempt,
                origin=place.origin or (Origin(url=claim.url) if claim.url else None),
                adoption=self.adoption,
                folder=_folder_of(job.offer) if members else None,
                wrapper=wrapper,
                inside=inside,
                pin=place.listing.pin,
                problems=seen.problems if seen else (),
                details={} if inside else claim.details,
                traits=seen.traits if seen else None,
            )
        )
        if members:
            shared = tuple(
                map(self._members.setdefault, members.members, members.members, strict=True)
            )
            self.intake.archives[content.digests["sha256"]] = structs.replace(
                members, members=shared
            )


def note_unopened(intake: Intake, settings: Settings) -> None:
    """Beside wrappers that gave up files, one that gave none would drop out unnoticed."""
    for release, records in intake.records.items():
        if holders := {each.inside for each in records if each.inside}:
            ignore = settings.project(release.project).ignore
            zips = {each.name for each in records if each.wrapper and each.measured}
            if names := [
                name for name in zips - holders if not matches(name, ignore, release.version)
            ]:
                intake.notes.append(
                    f"nothing was taken out of {some_of(names)}, so nothing of that is signed or "
                    "expected elsewhere. To keep a file from there, add --unpack GLOB"
                )


def pass_over_rezipped(intake: Intake, jobs: Sequence[Job], ledger: Path) -> None:
    """A zip that is made anew for each download is no second content of its upload.

    That holds only for packaging, where a change shows in the files that were taken out.
    """
    unclaimed = {job.offer.claim.name for job in jobs if not job.offer.claim.digests}
    if not (unclaimed and holds_ledger(ledger)):
        return

    def upload_of(record: Record) -> tuple[str, str | None, int | None] | None:
        is_sound = record.measured and not record.problems
        if record.wrapper and is_sound and record.origin and record.name in unclaimed:
            return record.name, record.origin.source, record.attempt
        return None

    for release, records in intake.records.items():
        if not any(each.inside for each in records):
            continue
        with reading(ledger) as store:
            earlier = [
                e.entry
                for e in Inventory(store.history(store.resolve(release), sorted(unclaimed))).current
            ]
        known = set(filter(None, map(upload_of, earlier)))
        records[:] = [each for each in records if upload_of(each) not in known]
    kept = {each.digests.get("sha256") for records in intake.records.values() for each in records}
    intake.archives = {digest: each for digest, each in intake.archives.items() if digest in kept}


def _lineage(build: Build | None, labels: dict[str, str]) -> tuple[str | None, int | None]:
    """What the attempts of one CI job have in common, and which of them this is."""
    if not (build and build.run) or build.attempt is None:
        return None, None
    return identify([build.repository, build.run, build.job, labels])[:32], build.attempt


def _folder_of(offer: Offer) -> str | None:
    if not isinstance(offer.address, str):
        return None
    if not f"/{Path(offer.address).as_posix()}".endswith(f"/{offer.claim.name}"):
        return None  # It took the name that its host has for it.
    folder = relative_path(offer.address[: -len(offer.claim.name)] or ".")
    return folder if folder and folder.isprintable() else None
