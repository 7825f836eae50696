"""Users and passwords, from a URL or from netrc, as Authorization headers."""

import netrc
import os
from base64 import b64encode
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from ledger.transfer.request import FixedCredential, origin_of


def basic(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def credential_in(url: str) -> FixedCredential | None:
    """The user and password written in a URL, for all of its origin."""
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return None
    header = basic(unquote(parts.username or ""), unquote(parts.password or ""))
    return FixedCredential(origin_of(url), header)


def netrc_logins(
    notify: Callable[[str], None] = lambda message: None,
) -> dict[str, tuple[str, str]]:
    """User and password by host. The `default` entry would follow a redirect to any host."""
    named = os.environ.get("NETRC")
    paths = map(os.path.expanduser, [named] if named else ["~/.netrc", "~/_netrc"])
    if not (path := next(filter(os.path.exists, paths), None)):
        return {}
    try:
        # Given a path, the parser accepts a file that others can read, as it does for pip.
        hosts = netrc.netrc(path).hosts
    except netrc.NetrcParseError, OSError, UnicodeError:
        # The parser's own message may quote a password.
        notify("the netrc file is unreadable or malformed, and is not used")
        return {}
    return {
        host.lower(): (user, password or "")
        for host, (user, _, password) in hosts.items()
        if host != "default"
    }
