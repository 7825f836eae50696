"""Collecting every version that a host has. A second run goes on where the first one stopped."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct, field, structs

from ledger.core.addresses import SERVICES, is_url
from ledger.core.digests import Comparison, Content, compare
from ledger.core.entries import Adoption
from ledger.core.errors import LedgerError, NotThereError
from ledger.core.findings import Finding
from ledger.core.manifest import EXPORT_FILES
from ledger.core.model import Claim, Release, plural
from ledger.core.names.globs import VERSION_MARK, selected
from ledger.core.names.versions import version_order
from ledger.judge.adoption import is_vouched_for
from ledger.judge.inventory import Inventory
from ledger.judge.publish.attestations import doubts_about
from ledger.operations.record.adopting import (
    NotAdoptedError,
    Novelty,
    is_alarm,
)
from ledger.operations.record.save import Intake, RecordResult
from ledger.operations.shared.context import Fetcher
from ledger.sources.naming import as_recorded
from ledger.sources.protocol import Listing, Source
from ledger.sources.resolve import fill_in, open_source
from ledger.store.database import holds_ledger, reading
from ledger.transfer.parallel import in_order
lazy from ledger.sources.versions import list_versions, template_for_all

_VERSIONS_AT_ONCE = 8

Version = tuple[str, Release | None]
"""A source, and the release that was named for it."""
Gather = Callable[[Fetcher, Sequence[str], Release | None], Intake]


def templates_among(specs: Sequence[str], named: Release | None) -> list[str]:
    """Empty unless the sources stand for all versions."""
    if named and named.version == VERSION_MARK:
        return [each.replace("{project}", named.written) for each in specs]
    hosted = [each for each in specs if each.partition(":")[0] in SERVICES or is_url(each)]
    if named or not hosted:
        return []
    templates = list(filter(None, map(template_for_all, hosted)))
    if 0 < len(templates) < len(specs):
        raise LedgerError("collect all versions of a host apart from other sources")
    return templates


class Past(Struct, frozen=True):
    """Without a `ledger`, as for receipts, nothing is known to be recorded already."""

    fetcher: Fetcher
    ledger: Path | None
    named: Release | None
    filters: tuple[Sequence[str], Sequence[str]]
    measures: bool
    adoption: Adoption | None
    _novelty: Novelty = field(default_factory=lambda: Novelty(is_sweeping=True))

    def collect(
        self, templates: Sequence[str], gather: Gather, save: Callable[[Intake], RecordResult]
    ) -> RecordResult:
        """Each version is one write, in order, while the next few are being downloaded."""
        results, refusals, whole = list[RecordResult](), list[str](), 0
        versions = list(self._versions(templates))
        self.fetcher.progress.start("Versions", len(versions))
        for gathered in in_order(partial(self._gather, gather), versions, _VERSIONS_AT_ONCE):
            try:
                if intake := gathered():
                    results.append(save(intake))
                else:
                    whole += 1
            except NotAdoptedError as error:
                refusals.append(str(error))
            except LedgerError as error:
                if not error.code or error.code == "tampered":
                    raise
                results.append(RecordResult(findings=(Finding(error.code, str(error)),)))
            self.fetcher.progress.advance(1)
        if refusals:
            done = f"{plural(len(refusals), 'version')} refused, and {len(results):,} recorded"
            raise LedgerError(f"{done}{'. The last' if refusals[1:] else ''}: {refusals[-1]}")
        notes = [f"{plural(whole, 'version')} had nothing new"] if whole else []
        return RecordResult(
            releases=tuple(release for each in results for release in each.releases),
            artifacts=tuple(artifact for each in results for artifact in each.artifacts),
            added=sum(each.added for each in results),
            claimed=sum(each.claimed for each in results),
            adopted=tuple(release for each in results for release in each.adopted),
            receipt=next((each.receipt for each in reversed(results) if each.receipt), None),
            findings=tuple(finding for each in results for finding in each.findings),
            waived=tuple(finding for each in results for finding in each.waived),
            notes=tuple(dict.fromkeys([*notes, *(n for each in results for n in each.notes)])),
        )

    def _gather(self, gather: Gather, version: Version) -> Intake | None:
        """None if the version has nothing new."""
        spec, named = version
        listing = self._open(spec).list()
        if listing and self._is_recorded(listing, named or listing.release):
            return None
        intake = gather(self.fetcher.quiet(), [spec], named)
        intake.novelty = self._novelty
        return intake

    def _open(self, spec: str) -> Source:
        return open_source(spec, self.fetcher.http, self.fetcher.network.indexes)

    def _versions(self, templates: Sequence[str]) -> Iterator[Version]:
        """The oldest first, since each write judges the later versions again."""
        for template in templates:
            versions = list_versions(template, self.fetcher.http, self.fetcher.network.indexes)
            if versions is None:
                raise LedgerError("that source cannot list its versions. Collect them one by one")
            if not self.adoption and self._open(template.replace(VERSION_MARK, "0")).is_local:
                raise LedgerError("a folder's versions are a host's files. Add --adopt REASON")
            if not versions:
                raise NotThereError("the host lists no version. Check the name")
            for version in sorted(versions, key=version_order):
                release = Release(self.named.written if self.named else "any", version)
                yield fill_in(template, release), release if self.named else None

    def _is_recorded(self, listing: Listing, release: Release | None) -> bool:
        offers = {name: e for name, e in listing.offers.items() if selected(name, *self.filters)}
        if not (offers and release and self.ledger and holds_ledger(self.ledger)):
            return not offers
        with reading(self.ledger) as store:
            history = store.history(store.resolve(release), visits=True)
        inventory = Inventory(history)
        listing = structs.replace(listing, offers=offers, delisted={})
        listing = as_recorded(listing, inventory.artifacts, inventory.withdrawn_names)
        sightings = (each for visit in history.visits for each in visit.sightings)
        doubted = {e.name for e in sightings if is_alarm(e)} if self.adoption else ()
        settled = {
            each.name: each
            for each in inventory.artifacts
            if each.measured or not self.measures
            if not (self.measures and any(doubts_about(history, each.name, each.sha256)))
            if each.name not in doubted or is_vouched_for(inventory, each)
        }

        def is_known(claim: Claim) -> bool:
            contents: list[Content] = [settled[claim.name]] if claim.name in settled else []
            if claim.name in inventory.withdrawn_names:
                contents += (e.entry for e in inventory.records_by_name.get(claim.name, ()))
            return any(compare(each, claim) is not Comparison.DIFFER for each in contents)

        claims = (offer.claim for offer in listing.offers.values())
        return all(each.name in EXPORT_FILES or is_known(each) for each in claims)
