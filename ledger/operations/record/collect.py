"""Recording what was built, or what a host has."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import cache, partial
from itertools import islice

from ledger.core.digests import parse_algorithm
from ledger.core.entries import Origin
from ledger.core.errors import LedgerError, UnreachableError
from ledger.core.model import Build, Release, storable
from ledger.core.names.globs import matches, selected
from ledger.core.names.versions import release_of
from ledger.core.settings.load import load_settings
from ledger.core.settings.model import Settings
from ledger.core.text import StrPath
from ledger.operations.decide.decision import Grounds
from ledger.operations.record.adopting import adoption_for
from ledger.operations.record.attested import Attesting
from ledger.operations.record.outcomes import (
    Job,
    Place,
    Recorder,
    note_unopened,
    pass_over_rezipped,
)
from ledger.operations.record.past import Past, templates_among
from ledger.operations.record.previews import Packages, algorithms_listed
from ledger.operations.record.recorded_names import take_recorded_names
from ledger.operations.record.save import Intake, RecordResult, parse_labels, save
from ledger.operations.record.stated_build import stated_build, with_stated
from ledger.operations.shared.attesting import Attestor
from ledger.operations.shared.context import (
    Fetcher,
    Network,
    Progress,
    fetching,
    own_files,
    several,
)
from ledger.operations.shared.examine import Examined, examine, is_distribution
from ledger.operations.shared.planning import Planner
from ledger.operations.shared.provenance import detect_build, detect_person
from ledger.sources.local import is_no_artifact
from ledger.sources.protocol import Listing, Offer, Source
from ledger.sources.resolve import fill_in, open_source, require_present
from ledger.store.database import holds_ledger, ledger_path, preload_writer
from ledger.transfer.parallel import giving_way
lazy from ledger.contents.read import Repeats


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
    adopt: str | None = None,
    replace: str | None = None,
    by: str | None = None,
    receipt: StrPath | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    trusted_root: StrPath | None = None,
    offline: bool = False,
    network: Network | None = None,
    progress: Progress | None = None,
) -> RecordResult:
    """Measure the files of `sources` and record them, in the ledger or in a `receipt` folder.

    A host's source without a version stands for all its versions, each of which is one write.
    With a reason to `replace`, the files take the place of recorded ones of the same names.
    """
    if not several(sources):
        raise LedgerError("there is no source to collect. Name a file, a folder or a host")
    named = None if release is None else Release.parse(release)
    ledger = ledger_path(db)
    settings = load_settings(config)
    stated_labels = parse_labels(labels)
    if "name" in stated_labels:
        raise LedgerError("--label name=... would hide the file's name. Choose another key")
    algorithms = frozenset(map(parse_algorithm, several(digests)))
    stated = stated_build(several(inputs), toolchain, image)
    replacing = None if replace is None else Grounds.of(replace, by, "--replace")
    # Refuse a wrong file before the work, not after it.
    if (replacing or not receipt) and not holds_ledger(ledger) and replacing:
        raise LedgerError(
            f"--replace needs the records that it replaces, and there is no ledger {ledger}. "
            "Run ledger sync --pull, or merge the build's receipts, first"
        )
    own, filters = own_files(ledger, receipt), (several(include), several(exclude))
    unwrap = partial(_is_taken_out, several(unpack), filters[1])

    adoption = None if adopt is None else adoption_for(adopt, by)

    def gather(
        attestor: Attestor, fetcher: Fetcher, given: Sequence[str], named: Release | None
    ) -> Intake:
        """All that is listed here is freed before the records are written."""
        intake = Intake(replacing=replacing)
        specs = [fill_in(spec, named) for spec in given]
        places = [place for spec in specs for place in _list(spec, fetcher, own, *filters)]
        packages = Packages()
        if not receipt:
            take_recorded_names(places, named, ledger, packages)
        jobs = _assign_releases(places, named, settings, packages)
        intake.spellings = _spellings(jobs, named)
        attesting = Attesting(intake, attestor, jobs, None if receipt else ledger)

        offers = [job.offer for job in jobs]
        listed = algorithms_listed(offers, fetcher) if contents and download else {}
        repeats = _repeats_among(offers) if contents else None
        look = partial(examine, read_members=contents, unwrap=unwrap, repeats=repeats)

        def work(number: int) -> tuple[int, Examined | LedgerError | None]:
            job = jobs[number]
            extra = listed.get(job.offer.claim.name) if listed else None
            if job.offer.claim.name.endswith(".tgz"):  # An npm registry lists no SHA-256.
                extra = {"sha512", *(extra or ())}
            outcome = _fetch(
                look, fetcher, algorithms | extra if extra else algorithms, download, job
            )
            if job.place.origin and isinstance(outcome, Examined):
                attesting.look_at(job, outcome)
            return number, outcome

        numbered = [(offer, number) for number, offer in enumerate(offers)]
        is_local = all(place.is_local and not place.origin for place in places)
        with fetcher.each("Measuring", work, numbered, apart=is_local) as outcomes:
            # The files are being hashed by now, so these cost no time of their own.
            with giving_way() if is_local else nullcontext():
                _attach_builds(intake, places, stated, by, is_adopted=adoption is not None)
                if not receipt:
                    preload_writer()
            recorder = Recorder(intake, stated_labels, adoption)
            for number, outcome in outcomes:
                recorder.take(jobs[number], outcome)
        recorder.require_unchanged()
        attesting.finish()
        if any(place.listing.wraps for place in places):
            note_unopened(intake, settings)
            if not receipt:
                pass_over_rezipped(intake, jobs, ledger)
        intake.findings.sort(key=lambda finding: finding.name or "")
        return intake

    with fetching(network, progress) as fetcher:
        planner = Planner(settings, fetcher.network.indexes, fetcher.http)
        attestor = Attestor(fetcher.http, trusted_root, offline)
        record = partial(save, "collect", ledger=ledger, planner=planner, receipt=receipt)
        if templates := templates_among(several(sources), named):
            past = Past(fetcher, None if receipt else ledger, named, filters, download, adoption)
            return past.collect(templates, partial(gather, attestor), record)
        return record(gather(attestor, fetcher, several(sources), named))


def _spellings(jobs: Sequence[Job], named: Release | None) -> dict[Release, str]:
    """How each project was written. A wheel's name does not say, since it is escaped."""
    exact = (".crate", ".tgz", ".conda", ".tar.bz2")
    packages = (job.release for job in jobs if job.offer.claim.name.endswith(exact))
    return {each: each.written for each in (*packages, *([named] if named else []))}


def _is_taken_out(unpack: tuple[str, ...], exclude: tuple[str, ...], path: str) -> bool:
    is_wanted = matches(path, unpack) if unpack else is_distribution(path)
    return is_wanted and not matches(path, exclude)


def _attach_builds(
    intake: Intake,
    places: Sequence[Place],
    stated: Build | None,
    by: str | None,
    *,
    is_adopted: bool,
) -> None:
    is_built_here = not is_adopted and any(place.is_local for place in places)
    local_build = detect_build() if is_built_here else None
    if is_built_here and not (by or (local_build and local_build.run)):
        by = detect_person()
    for place in places:
        intake.notes += place.listing.notes
        place.by = storable(by, "--by") if by and is_built_here and place.is_local else None
        found = local_build if place.is_local else place.listing.build
        place.build_id = intake.name_build(with_stated(found, stated))
    if local_build and local_build.dirty:
        intake.notes.append(
            "the git tree has uncommitted changes, which is recorded with the build"
        )


def _list(
    spec: str,
    fetcher: Fetcher,
    own: frozenset[str],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
) -> list[Place]:
    opened = open_source(spec, fetcher.http, fetcher.network.indexes, own)
    require_present(opened)
    if opened.is_local and opened.is_one_file and is_no_artifact(spec, own):
        note = f"passed over the ledger's own file, {spec}"
        return [Place(opened, Listing({}, notes=(note,)), [], None)]
    places = []
    for source in opened.parts():
        listing = _listing_of(source)
        if source.is_local:
            _refuse_paths(spec, listing, exclude)
        offers = [
            offer for name, offer in listing.offers.items() if selected(name, include, exclude)
        ]
        origin = source.spec and Origin(
            source=source.spec, index=source.index, include=include, exclude=exclude
        )
        places.append(Place(source, listing, offers, origin or None))
    if not any(place.listing.offers for place in places):
        shown = spec if places[0].is_local else opened.label
        raise LedgerError("; ".join([f"{shown} has no files to collect", *places[0].listing.notes]))
    return places


def _refuse_paths(folder: str, listing: Listing, exclude: Sequence[str]) -> None:
    """The shell completes whole paths and folders, either of which would leave nothing out."""

    def fits_a_name(glob: str) -> bool:
        return any(matches(name, [glob]) for name in listing.offers)

    for glob in (each for each in exclude if not fits_a_name(each)):
        path, start = os.path.abspath(glob), os.path.join(os.path.abspath(folder), "")
        below = path.removeprefix(start).replace(os.sep, "/")
        guesses = (below, f"{below}/*") if path.startswith(start) else ()
        if meant := next(filter(fits_a_name, (*guesses, f"{glob.rstrip('/')}/*")), None):
            raise LedgerError(
                f"--exclude {glob} fits no file. Names are those of files, and begin below "
                f"{folder}. Write {shlex.quote(meant)}"
            )


def _listing_of(source: Source) -> Listing:
    try:
        listing = source.list()
    except UnreachableError as error:
        if source.is_local:
            raise LedgerError(str(error)) from error
        raise
    if listing is None:
        raise LedgerError(
            f"{source.label} cannot be listed. Give each file's URL, or import a checksum file "
            "and check it there"
        )
    return listing


def _assign_releases(
    places: Sequence[Place], named: Release | None, settings: Settings, packages: Packages
) -> list[Job]:
    found = [
        (
            place,
            offer,
            named
            or place.listing.release
            or release_of(offer.claim.name)
            or packages.release_of(offer),
        )
        for place in places
        for offer in place.offers
    ]
    if not found:
        hint = ". In a run, --include picks uploads, and --unpack the files inside them"
        raise LedgerError(
            "no file is left to collect. Check --include and --exclude"
            + (hint if any(place.listing.wraps for place in places) else "")
        )
    releases = {named} if named else {release for _, _, release in found if release}
    only = next(iter(releases)) if len(releases) == 1 else None
    jobs, project_of = [], cache(settings.project)
    for place, offer, release in found:
        storable(offer.claim.name, "the file name")
        if not (release := release or only):
            others = ", ".join(sorted(map(str, releases))) or "none"
            raise LedgerError(
                f"{offer.claim.name} does not name its release, and the other files name "
                f"{others}. Add --release PROJECT@VERSION"
            )
        jobs.append(Job(place, offer, release, project_of(release.project)))
    return jobs


def _repeats_among(offers: Sequence[Offer]) -> Repeats | None:
    """For one archive alone, looking for repeats would only cost.

    This also loads the readers of archives, which each process would otherwise do for itself.
    """
    zips = (each for each in offers if each.claim.name.endswith((".whl", ".zip", ".jar")))
    if not (list(islice(zips, 1, 2)) or any(each.is_wrapper for each in offers)):
        return None
    return Repeats(is_local=all(isinstance(each.address, str) for each in offers))


def _fetch(
    look: Callable[..., Examined],
    fetcher: Fetcher,
    algorithms: frozenset[str],
    download: bool,
    job: Job,
) -> Examined | LedgerError | None:
    place, offer = job.place, job.offer
    if not download and place.origin:
        return None
    try:
        expected = offer.claim if place.origin else None
        return look(offer, fetcher.http, algorithms, expected)
    except LedgerError as error:
        # A host's file that cannot be had stays in the release as a claim, so that the release
        # never shrinks. A plain file has no claim to leave behind.
        if place.origin:
            return error
        where = offer.claim.name if place.is_local else place.source.label
        raise type(error)(f"{where}: {error}") from error
