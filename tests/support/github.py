"""GitHub's REST API for runs and releases, simulated from its documents, with faults on demand.

with GitHub(token="secret") as github:
    run = github.add_run("octo/demo", 7)
    run.add("wheels", zip_bytes({...}))
    github.add_release("octo/demo", "v1.0", {"demo.whl": b"..."})
    # Run the product with github.environment, then read github.requests.
"""

import hashlib
import itertools
import json
import re
import secrets
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from tests.support.server import Answer, Server

COMMIT = "788bbad1ae8a901241e978d15edda3ee954ed55c"
SIGNATURE_PREFIX = "SIGNED"
"""Begins every signature, so that a test can search for leaked ones."""

_ids = itertools.count(1000)


@dataclass
class Upload:
    """An artifact or an asset. Change `body` afterwards to serve other bytes than are listed."""

    name: str
    body: bytes
    raw: bool = False
    """An artifact that was uploaded without a zip around it."""
    expired: bool = False
    state: str = "uploaded"
    digest: str | None = ""
    """By default, that of `body`."""
    size: int | None = None
    created_at: str | None = "2026-03-01T12:00:00Z"
    id: int = field(default_factory=lambda: next(_ids))

    def __post_init__(self):
        if self.digest == "":
            self.digest = f"sha256:{hashlib.sha256(self.body).hexdigest()}"
        if self.size is None:
            self.size = len(self.body)


@dataclass(kw_only=True)
class _Uploads:
    repository: str
    uploads: list[Upload] = field(default_factory=list)

    def add(self, name, body, **fields):
        self.uploads.append(Upload(name, body, **fields))
        return self.uploads[-1]

    def remove(self, name):
        self.uploads = [upload for upload in self.uploads if upload.name != name]

    def __getitem__(self, name):
        return [upload for upload in self.uploads if upload.name == name][-1]


@dataclass(kw_only=True)
class Run(_Uploads):
    id: int
    commit: str = COMMIT
    attempt: int = 1
    status: str = "completed"
    conclusion: str | None = "success"

    @property
    def spec(self):
        return f"gh-run:{self.repository}/{self.id}"


@dataclass(kw_only=True)
class Release(_Uploads):
    tag: str
    draft: bool = False
    id: int = field(default_factory=lambda: next(_ids))

    @property
    def spec(self):
        return f"gh-release:{self.repository}@{self.tag}"


class GitHub:
    """The API and the web site on one origin, and signed downloads on a second.

    `prefix="/api/v3"` is Enterprise Server. `delay` is seconds before each reply. These
    attributes may be set at any time:

    - `private`: repositories that only the token can see.
    - `page_size`: the most that a page holds.
    - `withheld`: how many items lists leave off their end, while still counting them.
    - `foreign_links`: Link headers lead to the second origin, which serves those pages to anyone.
    - `stale_signatures`: how many of the next signed URLs have already run out.
    - `intercept`: a handler that is asked first about API requests, and may return None.
    """

    def __init__(self, token="ghs_simulated0token", prefix="", delay=0.0):
        self.token, self.prefix, self.delay = token, prefix, delay
        self.runs, self.releases = [], []
        self.private = set()
        self.page_size = 100
        self.withheld = 0
        self.foreign_links = False
        self.stale_signatures = 0
        self.intercept = lambda incoming: None
        self.api, self.storage = Server(self._answer_api), Server(self._answer_storage)
        self.url = self.api.url + prefix
        self.requests = self.api.requests
        self._signed = {}
        self._limit = None
        self._lock = threading.Lock()
        self._running = ExitStack()

    def __enter__(self):
        self._running.enter_context(self.api)
        self._running.enter_context(self.storage)
        return self

    def __exit__(self, *exception):
        self._running.close()

    @property
    def environment(self):
        return {"GITHUB_API_URL": self.url, "GH_TOKEN": self.token}

    def add_run(self, repository, run_id, **fields):
        self.runs.append(Run(repository=repository, id=run_id, **fields))
        return self.runs[-1]

    def add_release(self, repository, tag, files=None, draft=False):
        release = Release(repository=repository, tag=tag, draft=draft)
        for name, body in (files or {}).items():
            release.add(name, body)
        self.releases.append(release)
        return release

    def delete_run(self, run):
        """As retention does. The repository stays."""
        self.runs.remove(run)
        self.add_run(run.repository, run.id + 1)

    def rate_limit(self, after=0, seconds=1, status=403, primary=False):
        """Answer `after` more API requests, then refuse all for `seconds`."""
        self._limit = _Limit(after, seconds, status, primary)

    def _answer_api(self, incoming):
        time.sleep(self.delay)
        if download := re.fullmatch(r"/([^/]+/[^/]+)/releases/download/(.+)/(.+)", incoming.path):
            return self._browser_download(*download.groups())
        with self._lock:
            refusal = self._limit and self._limit.refusal()
        if answer := refusal or self.intercept(incoming):
            return answer
        authorization = incoming.headers["Authorization"]
        if authorization not in (None, f"Bearer {self.token}", f"token {self.token}"):
            return _error(401, "Bad credentials")
        return self._route(incoming, signed_in=authorization is not None)

    def _answer_storage(self, incoming):
        time.sleep(self.delay)
        if not incoming.path.startswith("/blobs/"):
            return self._route(incoming, signed_in=False)
        signed = self._signed.pop(incoming.query.get("sig"), None)
        if not signed or incoming.headers["Authorization"]:
            return Answer(b"<Error><Code>AuthenticationFailed</Code></Error>", 403)
        upload, content_type = signed
        return Answer(upload.body, headers={"Content-Type": content_type})

    def _route(self, incoming, signed_in):
        path = re.fullmatch(rf"{self.prefix}/repos/([^/]+/[^/]+)/?(.*)", incoming.path)
        repository, rest = path.groups() if path else ("", "")
        runs = [run for run in self.runs if run.repository == repository]
        releases = [release for release in self.releases if release.repository == repository]
        if not (runs or releases) or (repository in self.private and not signed_in):
            return _error(404, "Not Found")
        if not rest:
            return _json({"full_name": repository, "private": repository in self.private})
        visible = [release for release in releases if signed_in or not release.draft]
        return (
            self._route_actions(incoming, rest, runs, signed_in)
            or self._route_releases(incoming, rest, visible)
            or _error(404, "Not Found")
        )

    def _route_actions(self, incoming, path, runs, signed_in):
        if path == "actions/runs":
            return self._page(incoming, [_run_json(run) for run in runs], "workflow_runs")
        for run in runs:
            if path == f"actions/runs/{run.id}":
                return _json(_run_json(run))
            if path == f"actions/runs/{run.id}/artifacts":
                by_id = sorted(run.uploads, key=lambda upload: -upload.id)
                return self._page(
                    incoming, [self._artifact_json(run, e) for e in by_id], "artifacts"
                )
            for upload in run.uploads:
                if path != f"actions/artifacts/{upload.id}/zip":
                    continue
                if not signed_in:
                    return _error(403, "You must have the actions scope to download artifacts.")
                if upload.expired:
                    return _error(410, "Artifact has expired")
                # A raw zip is stored with the type and the ending of a wrapper.
                return self._redirect(upload, not upload.raw or upload.name.endswith(".zip"))
        return None

    def _route_releases(self, incoming, path, releases):
        if path == "releases":
            return self._page(incoming, [self._release_json(release) for release in releases[::-1]])
        for release in releases:
            if path == f"releases/tags/{release.tag}" and not release.draft:
                return _json(self._release_json(release))
            if path == f"releases/{release.id}/assets":
                assets = [self._asset_json(release, upload) for upload in release.uploads]
                return self._page(incoming, assets)
            for upload in release.uploads:
                if path != f"releases/assets/{upload.id}":
                    continue
                if incoming.headers["Accept"] != "application/octet-stream":
                    return _json(self._asset_json(release, upload))
                return self._redirect(upload) if upload.state == "uploaded" else None
        return None

    def _browser_download(self, repository, tag, name):
        for release in self.releases:
            is_public = not release.draft and repository not in self.private
            if is_public and (release.repository, release.tag) == (repository, tag):
                for upload in release.uploads:
                    if upload.name == name and upload.state == "uploaded":
                        return self._redirect(upload)
        return Answer(b"Not Found", 404)

    def _redirect(self, upload, zipped=False):
        signature = SIGNATURE_PREFIX + secrets.token_hex(16)
        with self._lock:
            if self.stale_signatures:
                self.stale_signatures -= 1
            else:
                kind = "application/zip" if zipped else "application/octet-stream"
                self._signed[signature] = (upload, kind)
        location = f"{self.storage.url}/blobs/{upload.id}{'.zip' * zipped}?sig={signature}"
        return Answer(status=302, headers={"Location": location})

    def _page(self, incoming, items, key=None):
        size = min(int(incoming.query.get("per_page", 30)), self.page_size)
        number = int(incoming.query.get("page", 1))
        served = items[: max(len(items) - self.withheld, 0)]
        last = max(-(-len(served) // size), 1)
        origin = self.storage.url if self.foreign_links else self.api.url
        pages = {"prev": number - 1, "next": number + 1, "last": last}
        links = [
            f"<{origin}{quote(incoming.path)}?{urlencode({'per_page': size, 'page': page})}>; "
            f'rel="{relation}"'
            for relation, page in pages.items()
            if 1 <= page <= last and page != number
        ]
        part = served[(number - 1) * size : number * size]
        body = {"total_count": len(items), key: part} if key else part
        return _json(body, headers={"Link": ", ".join(links)} if links else {})

    def _artifact_json(self, run, upload):
        url = f"{self.url}/repos/{run.repository}/actions/artifacts/{upload.id}"
        return {
            "id": upload.id,
            "name": upload.name,
            # Uploads too old to have a digest state their unzipped size.
            "size_in_bytes": upload.size if upload.digest else 3 * upload.size,
            "url": url,
            "archive_download_url": f"{url}/zip",
            "expired": upload.expired,
            "digest": upload.digest,
            "created_at": upload.created_at,
            "workflow_run": {"id": run.id, "head_sha": run.commit},
        }

    def _release_json(self, release):
        page = f"untagged-{release.id}" if release.draft else quote(release.tag)
        return {
            "id": release.id,
            "tag_name": release.tag,
            "draft": release.draft,
            "html_url": f"{self.api.url}/{release.repository}/releases/tag/{page}",
            # The documents do not promise that this list is whole.
            "assets": [self._asset_json(release, upload) for upload in release.uploads[:30]],
        }

    def _asset_json(self, release, upload):
        download = quote(f"/{release.repository}/releases/download/{release.tag}/{upload.name}")
        return {
            "id": upload.id,
            "name": upload.name,
            "state": upload.state,
            "size": upload.size,
            "digest": upload.digest,
            "created_at": upload.created_at,
            "updated_at": upload.created_at,
            "url": f"{self.url}/repos/{release.repository}/releases/assets/{upload.id}",
            "browser_download_url": self.api.url + download,
        }


@dataclass
class _Limit:
    after: int
    seconds: int
    status: int
    primary: bool
    until: float | None = None

    def refusal(self):
        self.after -= 1
        if self.after >= 0:
            return None
        self.until = self.until or time.time() + self.seconds
        if time.time() >= self.until:
            return None
        if self.primary:
            headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(self.until) + 1)}
            return _error(self.status, "API rate limit exceeded", headers)
        headers = {"Retry-After": str(self.seconds)}
        return _error(self.status, "You have exceeded a secondary rate limit.", headers)


def _run_json(run):
    return {
        "id": run.id,
        "head_sha": run.commit,
        "run_attempt": run.attempt,
        "status": run.status,
        "conclusion": run.conclusion,
    }


def _json(document, status=200, headers=None):
    headers = {"Content-Type": "application/json; charset=utf-8", **(headers or {})}
    return Answer(json.dumps(document).encode(), status, headers)


def _error(status, message, headers=None):
    return _json({"message": message}, status, headers)
