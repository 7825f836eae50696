"""Turning the user's tokens and passwords into Authorization headers."""

import netrc
import os
from base64 import b64encode
from urllib.parse import unquote, urlsplit

from ledger.core.errors import LedgerError
from ledger.transfer.request import FixedCredential, origin_of


def token_in(*variables: str) -> str | None:
    """The first of these environment variables that is set to anything."""
    for variable in variables:
        if token := os.environ.get(variable, "").strip():
            # An HTTP library would refuse such a header with an error that quotes it.
            if not (token.isascii() and token.isprintable()):
                raise LedgerError(f"{variable} holds characters that no token has. Set it again")
            return token
    return None


def basic(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def credential_in(url: str) -> FixedCredential | None:
    """The user and password written in a URL, for all of its origin."""
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return None
    header = basic(unquote(parts.username or ""), unquote(parts.password or ""))
    return FixedCredential(origin_of(url), header)


def credential_in_netrc(url: str) -> FixedCredential | None:
    """The login that netrc holds for a URL's host. Its `default` entry names no host."""
    try:
        hosts = netrc.netrc(os.environ.get("NETRC") or None).hosts
    except (netrc.NetrcParseError, OSError, UnicodeError):
        return None
    login = hosts.get(urlsplit(url).hostname or "")
    return FixedCredential(origin_of(url), basic(login[0], login[2] or "")) if login else None
