"""Which registry npm would ask, and with which login: its variables and `.npmrc` files."""

import os
import re
from base64 import b64decode
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from ledger.core.errors import LedgerError
from ledger.core.settings.search import project_folder
from ledger.core.text import read_unicode
from ledger.sources.indexes import same_index
from ledger.sources.logins import is_loopback
from ledger.sources.replies import MIB
from ledger.transfer.logins import basic, credential_in
from ledger.transfer.request import FixedCredential, origin_of

_PREFIX = "npm_config_"
_VALUE = re.compile(r""""(.*)"|'(.*)'|((?:\\.|[^;#])*).*""")
_VARIABLE = re.compile(r"\$\{([^${}?]+)\??\}")


@dataclass(frozen=True)
class NpmSettings:
    """By npm's own keys. Of the files, the project's wins over the user's."""

    variables: dict[str, str] = field(repr=False)
    files: dict[str, str] = field(repr=False)

    @classmethod
    def read(cls) -> Self:
        variables = {
            key if key.startswith("//") else key.lower(): value.strip()
            for name, value in sorted(os.environ.items(), reverse=True)
            if name.lower().startswith(_PREFIX) and value.strip()
            for key in [name[len(_PREFIX) :]]
        }
        users = Path(os.path.expanduser(variables.get("userconfig", "~/.npmrc")))
        files: dict[str, str] = {}
        for path in (users, project_folder() / ".npmrc", Path(".npmrc")):
            files |= parse_npmrc(read_unicode(path, MIB)) if os.path.isfile(path) else {}
        return cls(variables, files)

    def registry_of(self, package: str) -> str | None:
        keys = (f"{package.partition('/')[0]}:registry", "registry")
        named = (each.get(key) for each in (self.variables, self.files) for key in keys)
        return next(filter(None, named), None)

    def login_for(self, registry: str) -> FixedCredential | None:
        """The login of the longest `//HOST/PATH/` that the registry's address begins with."""
        settings, parts = self.files | self.variables, urlsplit(registry)
        named = [
            v for k, v in settings.items() if k.endswith("registry") and same_index(registry, v)
        ]
        # A key has no scheme, and a stored address must not draw its token onto plain HTTP.
        if not (parts.scheme == "https" or named or is_loopback(parts.hostname or "")):
            return None
        if in_url := next(filter(None, map(credential_in, named)), None):
            return in_url
        key = f"//{parts.netloc}{parts.path}"
        while key != "//":
            if header := _header(settings, key):
                return FixedCredential(origin_of(registry), header)
            key = re.sub(r"(?:[^/]+|/)$", "", key)
        return None


def parse_npmrc(text: str) -> dict[str, str]:
    """The settings above any section. A variable that is not set stands for nothing."""
    settings = {}
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            break
        key, equals, value = line.partition("=")
        if equals and not line.startswith((";", "#")):
            settings[_plain(key)] = _plain(value)
    return settings


def _plain(text: str) -> str:
    found = _VALUE.fullmatch(text.strip())
    assert found
    bare = found[1] or found[2] or re.sub(r"\\([;#\\])", r"\1", found[3] or "").strip()
    return _VARIABLE.sub(lambda variable: os.environ.get(variable[1], "").strip(), bare)


def _header(settings: dict[str, str], key: str) -> str | None:
    if token := settings.get(f"{key}:_authToken"):
        return f"Bearer {token}"
    if pair := settings.get(f"{key}:_auth"):
        return f"Basic {pair}"
    user, password = settings.get(f"{key}:username"), settings.get(f"{key}:_password")
    try:
        return basic(user, b64decode(password).decode()) if user and password else None
    except ValueError:
        raise LedgerError("a _password in .npmrc is not base64. Log in again with npm") from None
