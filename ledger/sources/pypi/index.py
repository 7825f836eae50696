"""`pypi:NAME==VERSION`: the files of one version on a Python index, public or private."""

import re
from functools import partial

from packaging.utils import canonicalize_name

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.model import Claim, Release, plural, some_of
from ledger.core.names.globs import VERSION_MARK
from ledger.core.names.versions import UNVERSIONED, parse_version
from ledger.core.registries import DEFAULT_PYTHON_INDEX
from ledger.sources.indexes import DEFAULT_INDEX, public_index, python_indexes
from ledger.sources.listed import ListedSource, by_name, no_such_version
from ledger.sources.protocol import Indexes, Listing, Offer
from ledger.sources.pypi.page import File
from ledger.sources.pypi.project import VERSION, Project, read_project
from ledger.sources.replies import checked_digests, moment
from ledger.sources.tags import values_in
from ledger.transfer.client import Http
from ledger.transfer.logins import credential_in
from ledger.transfer.request import FixedCredential, Request

_NAME = r"\s*([A-Za-z0-9](?:[A-Za-z0-9_.-]*[A-Za-z0-9])?)\s*"
_SPEC = re.compile(rf"{_NAME}==\s*({VERSION})\s*")


def open_source(text: str, http: Http, indexes: Indexes) -> ListedSource:
    wanted = _parse(text)
    index, login = _chosen(indexes)
    fetch = partial(_list, http, wanted, index, login)
    return ListedSource(f"pypi:{wanted.project}=={wanted.version}", fetch, index)


def template_ending(text: str) -> str | None:
    return f"=={VERSION_MARK}" if re.fullmatch(_NAME, text) else None


def list_versions(text: str, http: Http, indexes: Indexes) -> list[str] | None:
    name, _, pattern = text.partition("==")
    _parse(text.replace(VERSION_MARK, "0"))
    if VERSION_MARK in name:
        return None
    index, login = _chosen(indexes)
    base = index or DEFAULT_PYTHON_INDEX
    project = read_project(http, base, canonicalize_name(name.strip()), login)
    if project.status == "quarantined":
        return []
    return values_in(pattern.strip(), (group.spelt() for group in project.groups.values()))


def _parse(text: str) -> Release:
    parts = _SPEC.fullmatch(text)
    if not parts:
        raise LedgerError(
            "a release on a Python index is written pypi:NAME==VERSION, with one exact version, "
            "as in pypi:demo==1.2.0"
        )
    return Release(parts[1], parts[2])


def _chosen(indexes: Indexes) -> tuple[str | None, FixedCredential | None]:
    """The index in use, unless it is the default one, and the login in its URL."""
    named = next(iter(python_indexes(indexes)), DEFAULT_INDEX)
    index = public_index(named, "--index-url") if named else None
    return None if index == DEFAULT_PYTHON_INDEX else index, credential_in(named)


def _list(http: Http, wanted: Release, index: str | None, login: FixedCredential | None) -> Listing:
    base = index or DEFAULT_PYTHON_INDEX
    project = read_project(http, base, wanted.project, login)
    group = project.groups.get(parse_version(wanted.version) or wanted.version)
    if not group and project.status == "quarantined":
        raise NotThereError(f"{base} has quarantined {wanted.project}. Ask its operators why")
    if not group:
        known = {each.spelt() for each in project.groups.values()} - {UNVERSIONED}
        raise no_such_version(base, wanted.project, wanted.version, known)
    offers = by_name([_offer(project, file) for file in group.files], project.title)
    notes = _yank_notes([offer.claim for offer in offers.values()])
    if project.status not in (None, "active"):
        notes.append(f"the index marks {wanted.project} as {project.status}")
    stated = (file.filename for file in group.files if file.provenance)
    if unusable := {name for name in stated if not offers[name].provenance}:
        notes.append(f"the index's link to the provenance is unusable for {some_of(unusable)}")
    return Listing(offers, Release(wanted.project, group.spelt(wanted.version)), notes=tuple(notes))


def _offer(project: Project, file: File) -> Offer:
    reason = file.yanked if isinstance(file.yanked, str) else "yes"
    details = {"yanked": reason} if file.yanked else {}
    digests = checked_digests(file.hashes, project.title)
    return Offer(
        Claim(file.filename, file.size, digests, None, details),
        project.links.request(file.url),
        uploaded_at=moment(file.upload_time),
        provenance=_provenance(project, file.provenance) if file.provenance else None,
    )


def _provenance(project: Project, link: object) -> Request | None:
    try:
        return project.links.request(link) if isinstance(link, str) else None
    except UnreachableError:
        return None


def _yank_notes(claims: list[Claim]) -> list[str]:
    reasons = [claim.details["yanked"] for claim in claims if "yanked" in claim.details]
    if not reasons:
        return []
    stated = "; ".join(sorted(set(reasons) - {"yes"}))
    note = f"the index has yanked {len(reasons):,} of {plural(len(claims), 'file')}"
    return [f"{note}: {stated}" if stated else note]
