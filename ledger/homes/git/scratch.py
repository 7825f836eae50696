"""A throw-away repository that reaches a remote as the user's own repository would.

All work happens there, so the user's objects, refs, index and shallowness cannot change. What it
borrows is the configuration for connecting. That goes through the environment, because it holds
credentials, which belong neither on a disk nor in a command line.
"""

import math
import os
import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from ledger.core.errors import LedgerError, did_you_mean
from ledger.homes.git.program import Git, GitError

REMOTE = "release-ledger-home"
OLDEST_GIT = (2, 31)
"""The first to take configuration from the environment."""

Setting = tuple[str, str]

_FOR_CONNECTING = re.compile(
    r"(http|credential|url|ssh|protocol)\..*|core\.(sshcommand|askpass|gitproxy)"
)
_OF_A_REMOTE = ("url", "pushurl", "proxy", "proxyauthmethod", "uploadpack", "receivepack", "vcs")
_OF_A_REPOSITORY = re.compile(
    r"GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|(INDEX|SHALLOW|GRAFT)_FILE|NAMESPACE|PREFIX|CONFIG"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH)"
)
"""Variables that a hook inherits, and that would lead git back to the user's repository."""
_URL = re.compile(r"(?:[\w+.-]+://(?:[^/]*@)?|(?:[^/]*@)?(?=[^/:]{2,}:))([^?]*).*")


class Scratch(Struct, frozen=True):
    """`git` works in the repository, and knows the remote as `REMOTE`.

    `address` is the remote without scheme and login.
    """

    git: Git
    address: str

    def create(self, object_format: str) -> None:
        self.git.run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")


def scratch_for(remote: str, root: Path, folder: Path, timeout: float) -> Scratch:
    """`remote` is a URL, a path, or the name of a remote of the repository around `root`."""
    users = Git(root, os.environ)
    _require_recent(users)
    users_settings = _settings(users)
    own = {
        name: value for name, value in os.environ.items() if not _OF_A_REPOSITORY.fullmatch(name)
    }
    own["GIT_DIR"] = str(folder / "repository")
    # What git finds by itself must not be given again: a header would be sent twice.
    found_anyway = Counter(_settings(Git(root, own)))
    borrowed = []
    for setting in users_settings:
        found_anyway[setting] -= 1
        if found_anyway[setting] < 0 and _FOR_CONNECTING.fullmatch(setting[0]):
            borrowed.append(setting)
    # Of several URLs the first is the home, and the others are mirrors.
    first = dict(reversed(users_settings))
    named = {
        key: first[name] for key in _OF_A_REMOTE if (name := f"remote.{remote}.{key}") in first
    }
    start = _top_of(users) if "url" in named else root
    if "url" not in named and not re.search(r"[:/\\]", remote) and not (root / remote).exists():
        raise _no_such_remote(remote, users, users_settings)
    named.setdefault("url", remote)
    settings = [
        *borrowed,
        *((f"remote.{REMOTE}.{key}", value) for key, value in named.items()),
        ("core.hooksPath", str(folder / "no-hooks")),
        ("gc.auto", "0"),
        ("maintenance.auto", "false"),
        ("http.lowSpeedLimit", "1"),
        ("http.lowSpeedTime", str(math.ceil(timeout))),
    ]
    git = Git(start, _with_settings(own, settings), _secrets_in([*users_settings, *settings]))
    return Scratch(git, _address(named["url"], start))


def _require_recent(git: Git) -> None:
    version = tuple(map(int, re.findall(r"\d+", git.run("version"))[:2]))
    if version < OLDEST_GIT:
        raise LedgerError(f"a git home needs git {'.'.join(map(str, OLDEST_GIT))} or later")


def _settings(git: Git) -> list[Setting]:
    """From all of git's files, with their includes followed."""
    items = (item.partition("\n") for item in git.run("config", "--list", "-z").split("\0") if item)
    return [(key, value if has_value else "true") for key, has_value, value in items]


def _with_settings(environment: dict[str, str], settings: list[Setting]) -> dict[str, str]:
    """Those that the environment has already come last, and so still win."""
    given = [
        (environment[f"GIT_CONFIG_KEY_{n}"], environment.get(f"GIT_CONFIG_VALUE_{n}", ""))
        for n in range(int(environment.get("GIT_CONFIG_COUNT") or 0))
    ]
    variables = {**environment, "GIT_CONFIG_COUNT": str(len(settings) + len(given))}
    for n, (key, value) in enumerate([*settings, *given]):
        variables |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
    return variables


def _top_of(git: Git) -> Path:
    """Where git starts the relative paths in its configuration from."""
    try:
        return git.folder / git.run("rev-parse", "--show-cdup").strip()
    except GitError:  # The remote is configured for all repositories, and this is none.
        return git.folder


def _no_such_remote(remote: str, git: Git, settings: list[Setting]) -> LedgerError:
    try:
        git.run("rev-parse", "--git-dir")
    except GitError as error:
        return LedgerError(
            f"there is no git remote {remote} here ({error}). Work in a clone, or write git:URL"
        )
    names = [found[1] for key, _ in settings if (found := re.fullmatch(r"remote\.(.+)\.url", key))]
    return LedgerError(f"this repository has no remote {remote}.{did_you_mean(remote, names)}")


def _address(url: str, start: Path) -> str:
    """The same over HTTPS and SSH, and whatever the token of the day."""
    remote = None if url.startswith("file://") else _URL.fullmatch(url)
    if remote:
        address = remote[1] if "://" in url else remote[1].replace(":", "/", 1)
    else:
        address = os.path.realpath(start / os.path.expanduser(url.removeprefix("file://")))
    return address.rstrip("/").removesuffix(".git").rstrip("/")


def _secrets_in(settings: list[Setting]) -> tuple[str, ...]:
    """Words that git or the host might repeat outside a URL. The longest come first."""
    secrets = set[str]()
    for key, value in settings:
        for login in re.findall(r"https?://(\S+)@", f"{key} {value}"):
            secret = login.partition(":")[2] or login
            secrets |= {secret, unquote(secret)}
        if key.endswith(".extraheader"):
            secrets.update(value.split()[-1:])
    return tuple(sorted((each for each in secrets if len(each) > 3), key=len, reverse=True))
