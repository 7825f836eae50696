"""Recognising the sources that live on a service: indexes, GitHub, registries and mirrors.

Every local path passes through here too, so a source's module is imported only once it is named.
"""

from importlib import import_module
from types import ModuleType

from ledger.core.addresses import SERVICES
from ledger.sources.protocol import Indexes, Source
lazy from ledger.sources.github.api import spec_of_page
lazy from ledger.transfer.client import Http


def service_of(spec: str) -> tuple[ModuleType, str] | None:
    """The module of the service that `spec` names, and the text after its scheme."""
    scheme, colon, rest = spec.partition(":")
    if scheme.lower() in ("http", "https"):
        scheme, colon, rest = (spec_of_page(spec) or "").partition(":")
    if not colon or scheme not in SERVICES:
        return None
    return import_module(f"ledger.sources.{SERVICES[scheme]}"), rest


def open_hosted(spec: str, http: Http, indexes: Indexes) -> Source | None:
    """The source that `spec` names, or None if it names no service. Makes no request."""
    if not (service := service_of(spec)):
        return None
    module, text = service
    source: Source = module.open_source(text, http, indexes)
    return source
