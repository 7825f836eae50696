"""Recognising the sources that live on a service: indexes, GitHub, registries and mirrors.

Every local path passes through here too, so a source's module is imported only once it is named.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from ledger.sources.indexes import remembered_indexes
from ledger.sources.protocol import Indexes, Source

if TYPE_CHECKING:
    from ledger.transfer.client import Http

__all__ = ["HostedSource", "open_hosted", "remembered_indexes"]

_MODULES = {
    "crate": "cargo",
    "gentoo": "gentoo",
    "gh-release": "github_release",
    "gh-run": "github_run",
    "oci": "oci",
    "pypi": "python_index",
}


class HostedSource(Source, Protocol):
    """A source that can be written down and opened again."""

    @property
    def spec(self) -> str:
        """The short spelling that reopens this source. Holds no secret."""

    @property
    def index(self) -> str | None:
        """The public URL of the Python or Cargo index in use, unless that is the default one."""


def open_hosted(spec: str, http: Http, indexes: Indexes) -> HostedSource | None:
    """The source that `spec` names, or None if it names no service. Makes no request."""
    scheme, colon, rest = spec.partition(":")
    if scheme.lower() in ("http", "https"):
        from ledger.sources.github_api import spec_of_page

        scheme, colon, rest = (spec_of_page(spec) or "").partition(":")
    if not colon or scheme not in _MODULES:
        return None
    module = import_module(f"ledger.sources.{_MODULES[scheme]}")
    source: HostedSource = module.open_source(rest, http, indexes)
    return source
