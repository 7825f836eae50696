"""Answering an OCI registry's demand for a login: Basic, or a token from its realm."""

import os
import re
import threading
from base64 import b64decode
from pathlib import Path
from urllib.parse import urlencode, urlsplit, urlunsplit

import msgspec
from msgspec import Struct

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.text import read_unicode
from ledger.sources.logins import credential_in_netrc, is_loopback
from ledger.sources.replies import MIB, decode, malformed, resolve_link
from ledger.transfer.client import Http
from ledger.transfer.logins import basic
from ledger.transfer.request import FixedCredential, Reply, Request, origin_of, public_url

_PARAMETER = re.compile(r'(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))')
_COUNTRY_SUFFIX = re.compile(r"(ac|com?|edu|gov|ne|net|or|org)\.[a-z]{2}")


class _Stored(Struct):
    auth: str | None = None
    username: str | None = None
    password: str | None = None


class _DockerConfig(Struct):
    auths: dict[str, _Stored] | None = None


class _Grant(Struct):
    token: str | None = None
    access_token: str | None = None


class RegistryLogin:
    """The credential for one repository. Tokens last about a minute, so downloads renew it."""

    def __init__(self, http: Http, url: str, repository: str) -> None:
        self.origin = origin_of(url)
        self._http = http
        self._url = url
        self._repository = repository
        self._header: str | None = None
        self._lock = threading.Lock()
        self._this_thread = threading.local()

    def authorization(self) -> str | None:
        header = self._this_thread.sent = self._header
        return header

    def renew(self, refusal: Reply) -> bool:
        with self._lock:
            # Of many downloads refused at once, the first renews for all.
            if self._header != getattr(self._this_thread, "sent", None):
                return True
            header = self._answer(refusal.headers.get("www-authenticate", ""))
            self._header = header or self._header
            return header is not None

    def refused(self, status: int) -> UnreachableError:
        host = urlsplit(self._url).netloc
        return UnreachableError(
            f"{host} refused access to {self._repository} (HTTP {status}). Check the name; if it "
            f"is private, put a login for {host} in Docker's config.json or in netrc"
        )

    def _answer(self, challenge: str) -> str | None:
        if bearer := re.search(r"(?:^|,)\s*bearer\s(.*)", challenge, re.IGNORECASE):
            # Reversed, so that a later challenge's realm does not replace this one's.
            found = reversed(_PARAMETER.findall(bearer[1]))
            return self._token({key.lower(): quoted or bare for key, quoted, bare in found})
        return _stored_login(self._url) if challenge.lower().startswith("basic") else None

    def _token(self, challenge: dict[str, str]) -> str:
        what = f"the login that {self._url} asks for"
        if not challenge.get("realm"):
            raise malformed(what, "it names no realm")
        realm = urlsplit(resolve_link(self._url, challenge["realm"], what))
        realm_host = realm.hostname or ""
        if realm.scheme != "https" and not is_loopback(realm_host):
            raise UnreachableError(f"{what} is over plain HTTP. Have the realm served over HTTPS")
        wanted = {"service": challenge["service"]} if "service" in challenge else {}
        wanted["scope"] = f"repository:{self._repository}:pull"
        query = "&".join(filter(None, (realm.query, urlencode(wanted))))
        url = urlunsplit(realm._replace(query=query, fragment=""))
        is_own = same_site(urlsplit(self._url).hostname or "", realm_host)
        login = _stored_login(self._url) if is_own else None

        def explain(reply: Reply) -> LedgerError | None:
            if reply.status not in (401, 403):
                return None
            if is_own:
                return self.refused(reply.status)
            return UnreachableError(
                f"{what} is at another site, {realm_host}, which is not shown the registry's "
                f"password. If you trust it, put a login for {realm_host} in netrc"
            )

        credential = FixedCredential(origin_of(url), login) if login else None
        try:
            reply = self._http.get(Request(url, {}, credential, explain), MIB)
        except NotThereError as error:
            raise malformed(what, f"its realm {public_url(url)} does not exist") from error
        grant = decode(reply.body, _Grant, what)
        token = grant.token or grant.access_token or ""
        if not re.fullmatch(r"[!-~]+", token):
            raise malformed(what, "its realm gave no token")
        return f"Bearer {token}"


def same_site(registry: str, realm: str) -> bool:
    """Whether a realm is the registry's own host, or lies in the domain just above that."""
    if registry == realm:
        return True
    if not re.search(r"\.[a-z][\w-]*$", registry):
        return False
    parent = registry.partition(".")[2]
    site = parent if "." in parent and not _COUNTRY_SUFFIX.fullmatch(parent) else registry
    return realm == site or realm.endswith(f".{site}")


def _stored_login(url: str) -> str | None:
    host = urlsplit(url).netloc
    # Docker files the login for its own registry-1.SITE under an older name, index.SITE.
    hosts = {host, re.sub(r"^registry-1\.", "index.", host)}
    path = Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"), "config.json")
    try:
        text = read_unicode(path, MIB) if path.is_file() else "{}"
        for key, stored in (msgspec.json.decode(text, type=_DockerConfig).auths or {}).items():
            if re.sub(r"^https?://", "", key).partition("/")[0].lower() not in hosts:
                continue
            if stored.auth:
                user, _, password = b64decode(stored.auth).decode().partition(":")
                return basic(user, password)
            if stored.username and stored.password:
                return basic(stored.username, stored.password)
    except LedgerError, OSError, ValueError:
        raise UnreachableError(
            "Docker's config.json is unreadable or malformed. Log in to the registry again"
        ) from None
    in_netrc = credential_in_netrc(url)
    return in_netrc.header if in_netrc else None
