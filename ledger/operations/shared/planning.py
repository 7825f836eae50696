"""From `ledger.toml` to the plan of one release, and to the entry that records it."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from msgspec import Struct, field

from ledger.core.addresses import (
    HIDDEN_QUERY,
    VARIABLE,
    as_written,
    conceal,
    is_remote,
    is_url,
    resembles_address,
)
from ledger.core.clock import now
from ledger.core.entries import PlanEntry, Record
from ledger.core.errors import LedgerError
from ledger.core.history import History
from ledger.core.model import Release
from ledger.core.names import conda
from ledger.core.names.versions import release_of
from ledger.core.plan import Plan, PlannedLocation
from ledger.core.settings.model import LocationSettings, Settings
from ledger.core.settings.spelling import misspelling_among
from ledger.core.signers import Signer
from ledger.judge.plan import Terms, recorded_terms, terms_for
from ledger.judge.verdict import Judge, Verdict
from ledger.sources.indexes import configured_indexes
from ledger.sources.local import path_label
from ledger.sources.protocol import Indexes, Source
from ledger.sources.resolve import fill_in, is_relative_path, label_as_written, open_source
from ledger.sources.web import require_url
from ledger.store.reader import Reader
from ledger.transfer.client import Http
lazy from ledger.signing.fingerprints import fingerprint_of_file


class Planner(Struct, frozen=True):
    """Makes no request."""

    settings: Settings
    indexes: Indexes = field(default_factory=Indexes)
    http: Http = field(default_factory=Http)
    own_files: Collection[str] = ()

    def verdict(
        self,
        store: Reader,
        release: str | Release,
        variables: Mapping[str, str] | None = None,
        commit: str | None = None,
        *,
        visits: bool = True,
    ) -> Verdict:
        """On a release that a user named, as of now."""
        history = store.known_history(release, visits=visits)
        self.refuse_misspelt_project(store, history.release.project)
        return Judge(store, now()).verdict(history, self.plan(history), variables, commit)

    def plan(self, history: History) -> Plan | None:
        """None where the recorded plan judges: there is no file, or it is other projects'."""
        settings, name = self.settings, history.release.project
        locations = settings.locations_for(name)
        is_foreign = settings.projects and name not in settings.projects and not locations
        if settings.path is None or is_foreign:
            return None
        project = settings.project(name)
        release = self.as_written(history) if locations else history.release
        return Plan(
            expect=project.expect,
            ignore=project.ignore,
            unpublished=project.unpublished,
            forbid=project.forbid,
            floor=project.floor,
            allow=project.allow,
            signers=tuple(map(self._signer, project.signers)),
            locations=tuple(self._planned(each, release) for each in locations),
        )

    def entries(
        self, history: History, variables: Mapping[str, str] | None = None
    ) -> list[PlanEntry]:
        """What a command that writes about this release adds: its plan, if that has changed."""
        return plan_entries(history, terms_for(history, self.plan(history), variables))

    def as_written(self, history: History, typed: str | None = None) -> Release:
        """The release, with the spelling of its project that templates get."""
        project = history.release.project
        heading = self.settings.project(project).written
        written = (
            _own_spelling((each.entry for each in history.records), project, heading) or heading
        )
        return Release(written or history.written_as or typed or project, history.release.version)

    def open(self, location: LocationSettings, release: Release) -> Source:
        spec = fill_in(self.rooted(location.source), release)
        indexes = configured_indexes(location.index, self.indexes)
        source = open_source(spec, self.http, indexes, self.own_files)
        source.label = _by_name(source.label, location)
        return source

    def refuse_misspelt_project(self, store: Reader, project: str) -> None:
        """A matrix under a misspelt name would never apply, and any release would pass."""
        if project in self.settings.projects:
            return
        unused = (name for name in self.settings.projects if not store.versions(name))
        if slip := misspelling_among(unused, project):
            raise LedgerError(
                f"the settings have project.{slip}, of which there is no release. Did you mean "
                f'{project}? If these are two projects, add the line [project."{project}"]'
            )

    def _planned(self, location: LocationSettings, release: Release) -> PlannedLocation:
        source = address = problem = None
        try:
            source = self.open(location, release)
            address = source.label
        except LedgerError as error:  # A build job need not have what it takes to reach a host.
            problem = conceal(str(error))
            if written := label_as_written(fill_in(location.source, release)):
                address, problem = _by_name(written, location), None
        return PlannedLocation(
            name=location.name,
            source=self._host_of(location),
            address=address,
            problem=problem,
            only=source.file_name if source else None,
            include=location.include,
            ignore=location.ignore,
            when=location.when,
            max_age=location.max_age,
            attested=location.attested,
            max_size=location.max_size,
        )

    def _host_of(self, location: LocationSettings) -> str:
        source = location.source
        if resembles_address(source) and not is_remote(source):
            return f"location.{location.name}"
        if is_relative_path(source) or os.path.isabs(source) or source.startswith("~"):
            return path_label(os.path.expanduser(self.rooted(source)))
        if not is_remote(source) or _is_malformed(source):
            return f"location.{location.name}"
        return as_written(source) + (f" at {as_written(location.index)}" if location.index else "")

    def rooted(self, source: str) -> str:
        """A relative folder starts from the settings file."""
        is_elsewhere = self.settings.root != Path() and is_relative_path(source)
        return os.path.join(self.settings.root, source) if is_elsewhere else source

    def _signer(self, signer: Signer) -> Signer:
        key = signer.get("key")
        if key is None or re.fullmatch(r"sha256:[0-9a-f]{64}", key):
            return signer
        return {"key": fingerprint_of_file(self.settings.root / key)}


def plan_entries(history: History, terms: Terms) -> list[PlanEntry]:
    if terms == recorded_terms(history):
        return []
    project, version = history.release.project, history.release.version
    return [PlanEntry(project=project, version=version, plan=terms.plan, variables=terms.variables)]


def _by_name(label: str, location: LocationSettings) -> str:
    """A query is not stored, so only its name tells such a location from other addresses."""
    return f"{label}({location.name})" if label.endswith(HIDDEN_QUERY) else label


def _crate_spelling(names: Iterable[str], project: str) -> str | None:
    """A crate's file has its name exactly, where a wheel's has it escaped."""
    named = (release_of(name) for name in names if name.endswith(".crate"))
    return next((each.written for each in named if each and each.project == project), None)


def _own_spelling(records: Iterable[Record], project: str, heading: str | None) -> str | None:
    """The name that a crate, a conda or an npm package has. None if that is the heading's too."""
    packages = [each for each in records if each.name.endswith((".crate", ".tgz", *conda.SUFFIXES))]
    if crate := _crate_spelling((each.name for each in packages), project):
        return crate
    names = {name for each in packages if (name := _package_name(each))}
    names = {each for each in names if Release(each, "").project == project}
    # Capitals in a heading may be meant for a URL, and conda's names have none.
    return None if heading and heading.lower() in names else min(names, default=None)


def _package_name(record: Record) -> str | None:
    if package := record.traits and record.traits.package:
        return package.project if package.kind in ("conda", "npm") else None
    fields = conda.conda_fields(record.name)
    return fields.package if fields and conda.is_surely_conda(fields) else None


def _is_malformed(source: str) -> bool:
    """No secret can be told from the rest of such a URL."""
    try:
        if is_url(source):
            require_url(VARIABLE.sub("0", source))
    except LedgerError:
        return True
    return False
