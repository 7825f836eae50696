"""Addresses as they are stored and printed: the one place that takes secrets out of them."""

import os
import re
from collections.abc import Collection
from functools import lru_cache
from urllib.parse import quote

from ledger.core.errors import LedgerError

SERVICES = {
    "conda": "conda.package",
    "crate": "cargo",
    "gentoo": "gentoo",
    "gh-release": "github.release",
    "gh-run": "github.run",
    "npm": "npm.package",
    "oci": "oci.image",
    "pypi": "pypi.index",
    "s3": "s3",
}
"""The scheme of each kind of service, and its module in `ledger.sources`."""

RECORDED_URLS = "the recorded URLs at "
HIDDEN_QUERY = "..."
HIDDEN_TOKEN = "{token}"
VARIABLE = re.compile(r"\{env:([A-Za-z_]\w*)\}", re.ASCII)

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW(?:OR)?D|(?:API|ACCESS)_?KEY", re.I)
_SHORTEST_SECRET = 6
_URL = re.compile(r"[A-Za-z][\w+.-]{0,30}://[^\s'\"]+")
# The second form has a password with a bare slash in it, as AWS's secret keys do.
_LOGIN = re.compile(r"(?<=://)(?:[^/\s]*@|[\w.%+-]+:(?![:{]|\d+[/:])[^\s@]*@)")
_BARE_LOGIN = re.compile(
    r"""(?<![^\s'"(=/])(?!npm:@)[^/\s:@'"(=]+:[^\s/]*@(?=[\w.-]+(?::\d+\b|/))"""
)
_QUERY = re.compile(r"""\?[^\s'"?]*=[^\s'"]*?(?=[.,:)]*(?:[\s'"]|$))""")
# Debian's pool, and indexes like it, file packages under their first letter.
_CONDA_TOKEN = re.compile(r"(?<!/source)(?<!/Packages)/t/[^/?#\s]+?(?=/|::)")
_LIKE_AN_ADDRESS = re.compile(
    r"://|https?:|[^/\\]:[^/\\]*@|[^/\\]@[\w-]+(?:\.[\w-]+)*(?::\d+)?/|\?[^/]*="
    r"|^[\s'\"<]*(?:[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}|[\d.]{7,}|[\w.-]{2,}:\d+)(?::\d+)?/"
)

_named: set[str] = set()
"""The variables that this process has put into an address, whatever they are called."""


def is_url(spec: str) -> bool:
    return spec.lower().startswith(("http://", "https://"))


def is_remote(label: str) -> bool:
    is_service = label.partition(":")[0] in SERVICES
    return is_service or is_url(label) or label.startswith((RECORDED_URLS, "{env:"))


def is_run(label: str) -> bool:
    """A CI run is where files were made. It never gains any, and keeps them only for a time."""
    return label.startswith("gh-run:")


def resembles_address(text: str) -> bool:
    """Whether what is neither a source nor a file was meant as a URL, and may hold a secret."""
    return _LIKE_AN_ADDRESS.search(text[:4096]) is not None


def is_complete(label: str) -> bool:
    """Whether nothing was taken out of a stored address, so that it can be visited again."""
    has_hidden_query = re.search(rf"[?&]{re.escape(HIDDEN_QUERY)}", label)
    return not (has_hidden_query or HIDDEN_TOKEN in label or VARIABLE.search(label))


def fill_variables(spec: str) -> str:
    """Replace each `{env:NAME}`. Only for what the user wrote, never for what a ledger holds."""

    def value(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        if not os.environ.get(name, "").strip():
            raise LedgerError(f"an address holds {placeholder[0]}, and {name} is not set")
        _named.add(name)
        return os.environ[name].strip()

    return VARIABLE.sub(value, spec)


def as_written(spec: str) -> str:
    """An address with its placeholders, less its login, query and tokens."""
    address, mark, _ = spec.partition("#")[0].partition("?")
    return without_tokens(_LOGIN.sub("", address)) + (f"?{HIDDEN_QUERY}" if mark else "")


def conceal(text: str) -> str:
    """Any text, less the logins and tokens of the URLs in it."""
    if "://" not in text:
        return text
    return _URL.sub(lambda url: without_tokens(_LOGIN.sub("", url[0]), _named), text)


def conceal_typed(text: str) -> str:
    """Text that quotes an argument, which may be an address in the wrong place or half-written."""
    return _QUERY.sub(f"?{HIDDEN_QUERY}", _BARE_LOGIN.sub("", conceal(text)))


def without_tokens(address: str, also: Collection[str] = ()) -> str:
    """`also` are further variables whose values are secret."""
    host = re.match(r"(?:.*?://[^/]*)?", address)
    assert host
    path = address[host.end() :]
    for name, value in _secrets(also):
        for spelling in filter(path.__contains__, {value, quote(value), quote(value, safe="")}):
            # A short value is a secret only as a whole part of the path, not inside a word.
            pattern = re.escape(spelling)
            if len(value) < 2 * _SHORTEST_SECRET:
                pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
            path = re.sub(pattern, f"{{env:{name}}}", path)
    if "/pool/" not in path:
        path = _CONDA_TOKEN.sub(lambda t: t[0] if "{env:" in t[0] else f"/t/{HIDDEN_TOKEN}", path)
    return host[0] + path


@lru_cache(maxsize=1024)
def _is_named_as_secret(variable: str) -> bool:
    return _SECRET_NAME.search(variable) is not None


def _secrets(also: Collection[str]) -> list[tuple[str, str]]:
    """The longest first. Of a variable that holds a URL, the secret is in its path."""
    names = (name for name in os.environ if name in also or _is_named_as_secret(name))
    values = ((name, re.sub(r"^.*?://[^/]*", "", os.environ[name].strip())) for name in names)
    found = [(name, value.strip("/")) for name, value in values]
    return sorted(
        (each for each in found if len(each[1]) >= _SHORTEST_SECRET),
        key=lambda each: (-len(each[1]), each[0]),
    )
