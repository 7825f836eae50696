"""The tokens and logins that sources look up for a service."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit

from ledger.core.errors import LedgerError
from ledger.transfer.logins import basic, netrc_logins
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


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def credential_in_netrc(url: str) -> FixedCredential | None:
    """The login that netrc holds for a URL's host."""
    login = netrc_logins().get(urlsplit(url).hostname or "")
    return FixedCredential(origin_of(url), basic(*login)) if login else None
