"""From the text that names a home to the home."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger.core.addresses import conceal
from ledger.core.errors import LedgerError
from ledger.homes.layout import PACKS
from ledger.homes.protocol import Home
from ledger.transfer.client import Http
lazy from ledger.homes.folder import FolderHome
lazy from ledger.homes.git.branch import open_branch
lazy from ledger.homes.s3 import S3Home

FORMS = "a folder, git:REMOTE[#BRANCH] or s3://BUCKET/PREFIX/"
_LIKE_A_REMOTE = re.compile(r"origin|upstream|[\w-]+#.*")


def label_of(text: str) -> str:
    """Fit to print, even if a password in it has a slash or a space that was not escaped."""
    return conceal(re.sub(r"://.*@", "://", text) if text.startswith("git:") else text)


@contextmanager
def open_home(text: str, root: Path, http: Http, timeout: float) -> Iterator[Home]:
    """Relative paths start from `root`, and git's remotes are those of the repository there."""
    if not text.strip() or not text.isprintable():
        raise LedgerError(f"the home's name is empty or has a control character. Name {FORMS}")
    if text.startswith("git:"):
        # git://HOST/PATH is a URL of git's own, so its scheme is part of the remote.
        remote = text if text.startswith("git://") else text.removeprefix("git:")
        with open_branch(remote, root, timeout) as branch:
            yield branch
    elif text.startswith("s3://"):
        yield S3Home(text.removeprefix("s3://"), http)
    elif re.match(r"[\w+.@-]{2,}:", text):  # One letter is a Windows drive.
        raise LedgerError(
            f"that is no kind of home. Name {FORMS}; a folder with a colon begins with ./"
        )
    elif _LIKE_A_REMOTE.fullmatch(text) and not (root / text / PACKS).exists():
        raise LedgerError(f"did you mean git:{text}? For a folder of that name, write ./{text}")
    else:
        yield FolderHome(root / os.path.expanduser(text))
