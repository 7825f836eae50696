"""An index may redirect a project that it lacks to the public one, which proves nothing of it."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from ledger.core.errors import LedgerError, NotThereError
from ledger.sources.replies import MIB
from ledger.transfer.client import Http
from ledger.transfer.request import Reply, Request, origin_of


class _FallbackError(NotThereError):
    """Its text is the host that the redirect leads to."""


class _MovedError(Exception):
    pass


def get_own_page(http: Http, request: Request, project: str, limit: int) -> Reply:
    """Raises `NotThereError` rather than follow a redirect to the page at another index."""

    def refuse_fallback(source: str, target: str) -> None:
        is_its_page = _last_part(urlsplit(target).path) == _last_part(project)
        is_elsewhere = is_its_page and not _is_same_host(source, target)
        if is_elsewhere and not _has_moved(http, request, source, target):
            raise _FallbackError(urlsplit(target).hostname)

    return http.get(replace(request, on_redirect=refuse_fallback), limit)


def aside(error: NotThereError) -> str:
    """For the end of a sentence which says that an index lacks a project."""
    return f", and redirects to {error}" if isinstance(error, _FallbackError) else ""


def _has_moved(http: Http, request: Request, source: str, target: str) -> bool:
    """An index that has moved, or is only another name for one, sends its root there as well."""

    def stop_at_other_host(_: str, location: str) -> None:
        if not _is_same_host(source, location):
            raise _MovedError(location)

    root = source.partition("?")[0].rstrip("/").rpartition("/")[0] + "/"
    try:
        with suppress(LedgerError):
            http.get(replace(request, url=root, on_redirect=stop_at_other_host), MIB)
    except _MovedError as moved:
        return _is_same_host(str(moved), target)
    return False


def _last_part(path: str) -> str:
    return canonicalize_name(unquote(path).rstrip("/").rpartition("/")[2])


def _is_same_host(one: str, other: str) -> bool:
    """A change of scheme brings a change of port."""
    first, second = urlsplit(one), urlsplit(other)
    is_upgrade = first.scheme != second.scheme and first.hostname == second.hostname
    return is_upgrade or origin_of(one) == origin_of(other)
