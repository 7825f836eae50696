"""What `init` can find out by itself: the project's name, and where it and this tool live."""

import json
import re
import tomllib
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from msgspec import Struct
from packaging.utils import InvalidName, canonicalize_name

from ledger.core.errors import LedgerError
from ledger.operations.shared.provenance import origin_remote

# These go into YAML and TOML unquoted, so they admit nothing that means something there.
_PATH = r"(?P<path>[\w.-]+(?:/[\w.-]+?)+)(?:\.git)?/?"
_HOST = r"(?P<host>[\w.-]+)(?::\d+)?"
_REMOTE = re.compile(rf"(?:\w+://)?{_HOST}[:/]{_PATH}", re.ASCII)
_TOOL = re.compile(rf"(?P<url>(?:https?://{_HOST}/)?{_PATH})@(?P<commit>\w[\w./-]*)", re.ASCII)


class Repository(Struct, frozen=True):
    host: str
    path: str


class Tool(Struct, frozen=True):
    """A commit of this tool. `url` and `host` are None where only its path was given."""

    path: str
    commit: str
    url: str | None
    host: str | None

    @classmethod
    def parse(cls, text: str) -> Tool:
        if not (parts := _TOOL.fullmatch(text)):  # Not echoed, since it may hold a login.
            raise LedgerError("write --tool as OWNER/REPO@COMMIT, or as https://HOST/PATH@COMMIT")
        url = parts["url"] if parts["host"] else None
        return cls(parts["path"], parts["commit"], url, parts["host"])


def origin() -> Repository | None:
    parts = _REMOTE.fullmatch(origin_remote() or "")
    return Repository(parts["host"], parts["path"]) if parts else None


def project_name(top: Path) -> str | None:
    """The one in `pyproject.toml`, normalised."""
    with suppress(OSError, ValueError, KeyError, TypeError, InvalidName):
        name = tomllib.loads((top / "pyproject.toml").read_text("utf-8"))["project"]["name"]
        return canonicalize_name(name, validate=True)
    return None


def installed_tool() -> Tool | None:
    """The commit that this very copy was installed from, if that was by a git URL."""
    with suppress(metadata.PackageNotFoundError, ValueError, KeyError, LedgerError):
        source = json.loads(
            metadata.distribution("release-ledger").read_text("direct_url.json") or ""
        )
        return Tool.parse(f"{source['url']}@{source['vcs_info']['commit_id']}")
    return None
