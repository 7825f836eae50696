"""`gh-run:OWNER/REPO/ID`: the artifacts of one GitHub Actions run."""

import re
from collections import Counter
from datetime import datetime
from functools import partial
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from ledger.core.errors import ExpiredError, LedgerError, NotThereError, UnreachableError
from ledger.core.model import Build, Claim, Release, plural
from ledger.sources.github.api import REPOSITORY, Repository
from ledger.sources.listed import ListedSource, by_name
from ledger.sources.protocol import Indexes, Listing, Offer
from ledger.sources.replies import Size, media_type, prefixed_digest
from ledger.transfer.client import Http
from ledger.transfer.request import Reply, Request, origin_of

_SPEC = re.compile(
    rf"{REPOSITORY}/(?P<run>\d{{1,20}})(?:/attempts/(?P<attempt>\d{{1,9}}))?", re.ASCII
)
_ZIP_TYPES = ("application/zip", "application/x-zip-compressed", "application/zip-compressed")


class _Run(Struct):
    head_sha: Annotated[str, Meta(pattern=r"^\w+\Z", max_length=128)]
    run_attempt: Size | None = None
    status: str | None = None
    conclusion: str | None = None


class _Artifact(Struct):
    id: int
    name: str
    size_in_bytes: Size | None = None
    expired: bool = False
    digest: str | None = None
    created_at: datetime | None = None


class _Page(Struct):
    total_count: Size
    artifacts: list[_Artifact]


class _Tokenless(Struct):
    """Stands in for a missing token, so that one refused download answers for all the others.

    Asking for each would use up the hour's anonymous requests, and then wait out the hour.
    """

    origin: str
    refusal: str | None = None

    def authorization(self) -> None:
        if self.refusal:
            raise UnreachableError(self.refusal)

    def renew(self, refusal: Reply) -> bool:
        return False


def open_source(text: str, http: Http, indexes: Indexes) -> ListedSource:
    parts = _SPEC.fullmatch(text)
    if not parts:
        raise LedgerError(
            "a run is written gh-run:OWNER/REPO/ID, as in gh-run:octo/demo/30433642, "
            "or as its browser URL"
        )
    repository = Repository.open(http, parts["repository"], "actions: read")
    attempt = int(parts["attempt"]) if parts["attempt"] else None
    fetch = partial(_list, repository, parts["run"], attempt)
    return ListedSource(f"gh-run:{repository.name}/{parts['run']}", fetch)


def is_wrapper(url: str, content_type: str) -> bool:
    """Whether a download is labelled as GitHub's zip around the upload."""
    return media_type(content_type) in _ZIP_TYPES or urlsplit(url).path.lower().endswith(".zip")


def _list(repository: Repository, run_id: str, attempt: int | None) -> Listing:
    title = f"run {run_id} of {repository.name}"
    try:
        run = repository.get(f"actions/runs/{run_id}", _Run, title)
    except NotThereError as error:
        repository.require_visible("actions/runs")
        raise NotThereError(
            f"{repository.name} has no run {run_id}. Take the id from the run's URL"
        ) from error
    what = f"the list of artifacts of {title}"
    artifacts = _every_artifact(repository, run_id, what)
    newest = {artifact.name: artifact for artifact in artifacts}
    tokenless = _Tokenless(origin_of(repository.url))
    offers = (_offer(repository, artifact, tokenless, what) for artifact in newest.values())
    return Listing(
        by_name(offers, what),
        Release(repository.name, run.head_sha),
        Build(
            system="github-actions",
            repository=repository.name,
            commit=run.head_sha,
            run=run_id,
            attempt=run.run_attempt,
        ),
        notes=_notes(title, run, attempt, artifacts),
        wraps=True,
    )


def _every_artifact(repository: Repository, run_id: str, what: str) -> list[_Artifact]:
    """Oldest first. Ids are not in the order of time."""
    by_id: dict[int, _Artifact] = {}
    count = 0
    for page in repository.pages(f"actions/runs/{run_id}/artifacts", _Page, what):
        by_id.update((artifact.id, artifact) for artifact in page.artifacts)
        # A deletion between two pages lowers the count and hides a survivor: keep the highest.
        count = max(count, page.total_count)
    if len(by_id) != count:
        raise UnreachableError(
            f"{what} counts {count:,}, yet holds {len(by_id):,}. "
            "Try again once the run has finished"
        )
    return sorted(
        by_id.values(), key=lambda e: (e.created_at.timestamp() if e.created_at else 0, e.id)
    )


def _offer(repository: Repository, artifact: _Artifact, tokenless: _Tokenless, what: str) -> Offer:
    digests = prefixed_digest(artifact.digest, what)
    # Without a digest the size is that of the unzipped files, and the zip is made on demand.
    claim = Claim(artifact.name, artifact.size_in_bytes if digests else None, digests)
    expired = f"GitHub no longer keeps the artifact {artifact.name}. Run the workflow again"
    if artifact.expired:
        return Offer(claim, ExpiredError(expired), is_wrapper=is_wrapper)

    def explain(reply: Reply) -> LedgerError | None:
        if reply.status == 410:
            return ExpiredError(expired)
        if reply.status not in (401, 403, 404) or origin_of(reply.url) != tokenless.origin:
            return repository.explain(reply)
        if repository.token:
            return repository.explain(reply) or UnreachableError(
                f"GitHub lists the artifact {artifact.name}, yet does not serve it. "
                f"{repository.cure}"
            )
        tokenless.refusal = (
            f"GitHub serves artifacts only to a token, even public ones. {repository.cure}"
        )
        return UnreachableError(tokenless.refusal)

    url = f"{repository.url}/actions/artifacts/{artifact.id}/zip"
    request = Request(url, credential=repository.token or tokenless, explain=explain)
    return Offer(claim, request, is_wrapper=is_wrapper)


def _notes(
    title: str, run: _Run, attempt: int | None, artifacts: list[_Artifact]
) -> tuple[str, ...]:
    notes = []
    if run.status not in (None, "completed"):
        notes.append(f"{title} has not finished ({run.status}), so more artifacts may follow")
    elif run.conclusion not in (None, "success"):
        notes.append(f"{title} did not succeed ({run.conclusion}), so artifacts may be lacking")
    if attempt and run.run_attempt and attempt != run.run_attempt:
        notes.append(
            f"GitHub lists artifacts by run and not by attempt: these are as of attempt "
            f"{run.run_attempt}, not attempt {attempt}"
        )
    uploads = Counter(artifact.name for artifact in artifacts)
    notes.extend(
        f"{name} has {plural(count, 'upload')} in this run; the newest was taken"
        for name, count in sorted(uploads.items())
        if count > 1
    )
    return tuple(notes)
