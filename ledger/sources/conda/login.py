"""The tokens that `anaconda login` leaves for conda, each in a file named after its site."""

import os
import re
import sys
from pathlib import Path
from urllib.parse import quote, unquote_plus, urlsplit

from ledger.core.text import read_unicode
from ledger.sources.replies import MIB


def with_stored_token(channel: str) -> str:
    """A channel's URL as conda asks for it: with `/t/TOKEN` after the host, if it has a token."""
    parts = urlsplit(channel)
    for path in () if "/t/" in parts.path else sorted(_folder().glob("*.token")):
        site = unquote_plus(path.stem).rstrip("/") + "/"
        # The login is at the site's `api`, and the channels are at its `conda`.
        if channel.startswith((site, re.sub(r"(?<=[./])api(?=[./])", "conda", site, count=1))):
            token = quote(read_unicode(path, MIB).strip(), safe="")
            return parts._replace(path=f"/t/{token}{parts.path}").geturl()
    return channel


def _folder() -> Path:
    if named := os.environ.get("BINSTAR_CONFIG_DIR"):
        return Path(named, "data")
    above = {
        "win32": os.path.expandvars(r"%LOCALAPPDATA%\ContinuumIO"),
        "darwin": "~/Library/Application Support",
    }.get(sys.platform, os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    return Path(os.path.expanduser(above), "binstar")
