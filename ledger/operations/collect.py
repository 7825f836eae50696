"""Recording what was built, or what a host has."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec import Struct

from ledger.core.digests import Comparison, compare, describe, parse_algorithm
from ledger.core.entries import Origin, Record, identify
from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.findings import Finding
from ledger.core.model import Build, Release, matches, selected, storable
from ledger.core.naming import release_of
from ledger.core.settings import Settings, load_settings
from ledger.core.text import StrPath
from ledger.core.variants import variant_of
from ledger.operations.context import Network, Progress, Workshop, own_files, several, workshop
from ledger.operations.examine import Examined, describe_served, examine, is_distribution
from ledger.operations.inputs import stated_build, with_stated
from ledger.operations.provenance import detect_build
from ledger.operations.recording import Haul, RecordResult, parse_labels, save
from ledger.sources.local import File, Folder, Matches, relative_path
from ledger.sources.protocol import Listing, Offer, Source
from ledger.sources.resolve import fill_in, open_source, require_present
from ledger.sources.web import Url
from ledger.store.database import holds_ledger, ledger_path, preload_writer


@dataclass
class _Place:
    """One listed source, and what all of its records share."""

    source: Source
    listing: Listing
    offers: list[Offer]
    origin: Origin | None
    build: Build | None = None
    build_id: str | None = None
    is_local: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_local = isinstance(self.source, Folder | File)


class _Job(Struct, frozen=True, gc=False):
    place: _Place
    offer: Offer
    release: Release


def collect(
    sources: StrPath | Iterable[StrPath],
    *,
    release: str | Release | None = None,
    labels: Mapping[str, str] | None = None,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    digests: str | Iterable[str] = (),
    contents: bool = True,
    download: bool = True,
    unpack: str | Iterable[str] = (),
    inputs: StrPath | Iterable[StrPath] = (),
    toolchain: str | None = None,
    image: str | None = None,
    receipt: StrPath | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
    progress: Progress | None = None,
) -> RecordResult:
    """Measure the files of `sources` and record them, in the ledger or in a `receipt` folder."""
    named = None if release is None else Release.parse(release)
    ledger = ledger_path(db)
    settings = load_settings(config)
    stated_labels = parse_labels(labels)
    if "name" in stated_labels:
        raise LedgerError("--label name=... would hide the file's name. Choose another key")
    algorithms = frozenset(map(parse_algorithm, several(digests)))
    stated = stated_build(several(inputs), toolchain, image)
    unwrap = partial(matches, globs=several(unpack)) if unpack else is_distribution
    if not receipt:
        holds_ledger(ledger)  # Refuse a wrong file before the work, not after it.
    haul = Haul()
    with workshop(network, progress) as shop:
        own, filters = own_files(ledger, receipt), (several(include), several(exclude))
        places = [
            place
            for spec in several(sources)
            for place in _list(fill_in(spec, named), shop, own, *filters)
        ]
        jobs = _assign_releases(places, named)
        work = partial(_fetch, shop, algorithms, contents, download, unwrap)
        with shop.each("Measuring", work, [(job.offer, job) for job in jobs]) as outcomes:
            # The threads are hashing by now, so these cost no time of their own.
            local_build = detect_build() if any(place.is_local for place in places) else None
            if not receipt:
                preload_writer()
            for place in places:
                haul.notes += place.listing.notes
                found = local_build if place.is_local else place.listing.build
                place.build = with_stated(found, stated)
                place.build_id = haul.name_build(place.build)
            for job, outcome in outcomes:
                _record(haul, job, outcome, settings, stated_labels)
    if local_build and local_build.dirty:
        haul.notes.append("the git tree has uncommitted changes, which is recorded with the build")
    haul.findings.sort(key=lambda finding: finding.name or "")
    return save("collect", haul, ledger, receipt)


def _list(
    spec: str,
    shop: Workshop,
    own: frozenset[str],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
) -> list[_Place]:
    opened = open_source(spec, shop.http, shop.network.indexes, own)
    require_present(opened, spec)
    if isinstance(opened, File) and os.path.realpath(spec) in own:
        return [_Place(opened, Listing({}, notes=(f"passed over the ledger, {spec}",)), [], None)]
    places = []
    for source in opened.sources() if isinstance(opened, Matches) else [opened]:
        listing = _listing_of(source)
        offers = [
            offer for name, offer in listing.offers.items() if selected(name, include, exclude)
        ]
        hosted_spec, index = getattr(source, "spec", None), getattr(source, "index", None)
        origin = hosted_spec and Origin(
            source=hosted_spec, index=index, include=include, exclude=exclude
        )
        places.append(_Place(source, listing, offers, origin or None))
    if not any(place.listing.offers for place in places):
        shown = spec if places[0].is_local else opened.label
        raise LedgerError("; ".join([f"{shown} has no files to collect", *places[0].listing.notes]))
    return places


def _listing_of(source: Source) -> Listing:
    try:
        listing = source.list()
    except UnreachableError as error:
        if isinstance(source, Folder):
            raise LedgerError(str(error)) from error
        raise
    if listing is None:
        raise LedgerError(
            f"{source.label} cannot be listed. Give each file's URL, or import a checksum file "
            "and check it there"
        )
    return listing


def _assign_releases(places: Sequence[_Place], named: Release | None) -> list[_Job]:
    found = [
        (place, offer, named or place.listing.release or release_of(offer.claim.name))
        for place in places
        for offer in place.offers
    ]
    if not found:
        raise LedgerError("no file is left to collect. Check --include and --exclude")
    releases = {named} if named else {release for _, _, release in found if release}
    only = next(iter(releases)) if len(releases) == 1 else None
    jobs = []
    for place, offer, release in found:
        storable(offer.claim.name, "the file name")
        if not (release := release or only):
            others = ", ".join(sorted(map(str, releases))) or "none"
            raise LedgerError(
                f"{offer.claim.name} does not name its release, and the other files name "
                f"{others}. Add --release PROJECT@VERSION"
            )
        jobs.append(_Job(place, offer, release))
    return jobs


def _fetch(
    shop: Workshop,
    algorithms: frozenset[str],
    contents: bool,
    download: bool,
    unwrap: Callable[[str], bool],
    job: _Job,
) -> tuple[_Job, Examined | LedgerError | None]:
    place, offer = job.place, job.offer
    if not download and place.origin:
        return job, None
    try:
        expected = offer.claim if place.origin else None
        return job, examine(
            offer, shop.http, algorithms, expected, read_members=contents, unwrap=unwrap
        )
    except LedgerError as error:
        # A host's file that cannot be had stays in the release as a claim, so that the release
        # never shrinks. A plain file has no claim to leave behind.
        if place.origin:
            return job, error
        where = place.source.label if isinstance(place.source, Url) else offer.claim.name
        raise type(error)(f"{where}: {error}") from error


def _record(
    haul: Haul,
    job: _Job,
    outcome: Examined | LedgerError | None,
    settings: Settings,
    stated_labels: dict[str, str],
) -> None:
    place, claim = job.place, job.offer.claim
    examined = outcome if isinstance(outcome, Examined) else None

    def add(name: str, seen: Examined | None, inside: str | None = None) -> None:
        labels = settings.project(job.release.project).labels_for(name) | stated_labels
        build = place.build
        is_repeatable = build is not None and build.run and build.attempt is not None
        is_wrapper = examined.is_wrapper if examined else bool(job.offer.is_wrapper)
        haul.records[job.release].append(
            Record(
                project=job.release.project,
                version=job.release.version,
                name=name,
                size=seen.measurement.size if seen else claim.size,
                digests=seen.measurement.digests if seen else claim.digests,
                measured=seen is not None,
                variant=variant_of(name) | (job.offer.variant or {}) | labels,
                labels=labels,
                build=place.build_id,
                lineage=_lineage(build, labels) if build and is_repeatable else None,
                attempt=build.attempt if build and is_repeatable else None,
                origin=place.origin or (Origin(url=claim.url) if claim.url else None),
                folder=_folder_of(job.offer) if seen and seen.contents else None,
                wrapper=is_wrapper and not inside and (bool(examined) or not is_distribution(name)),
                inside=inside,
                pin=place.listing.pin,
                problems=seen.problems if seen else (),
                details={} if inside else claim.details,
            )
        )
        if seen and seen.contents:
            haul.archives[seen.measurement.digests["sha256"]] = seen.contents

    comparison = compare(examined.measurement, claim) if examined and place.origin else None
    # A claim that is too weak to be tied to its measurement would stay unmeasured for ever.
    if place.origin and comparison is not Comparison.INCOMPARABLE:
        add(claim.name, None)
    if examined and examined.measurement.digests:
        add(claim.name, examined)
        for inner in examined.inside:
            add(storable(inner.name, "the file name"), inner, inside=claim.name)
    if isinstance(outcome, LedgerError):
        code = "missing" if isinstance(outcome, NotThereError) else outcome.code or "unreachable"
        haul.findings.append(
            Finding(code, f"{claim.name}: {outcome}", claim.name, place.source.label)
        )
    elif examined and comparison is Comparison.DIFFER:
        message = (
            f"{claim.name}: the host claims {describe(claim)}, "
            f"and serves {describe_served(examined.measurement)}"
        )
        haul.findings.append(Finding("mismatch", message, claim.name, place.source.label))


def _lineage(build: Build, labels: dict[str, str]) -> str:
    return identify([build.repository, build.run, build.job, labels])[:32]


def _folder_of(offer: Offer) -> str | None:
    if not isinstance(offer.address, str):
        return None
    folder = relative_path(offer.address[: -len(offer.claim.name)] or ".")
    return folder if folder and folder.isprintable() else None
