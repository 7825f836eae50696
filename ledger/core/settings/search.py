"""Finding `ledger.toml`, beside which the ledger and relative folders lie."""

import os
from pathlib import Path

NAME = "ledger.toml"


def find_settings() -> Path | None:
    """In the working folder or, inside a repository, above it up to the repository's top."""
    paths = (Path(*[os.pardir] * n, NAME) for n in range(len(repository_top().parts) + 1))
    # A broken link is an error to report, and not the absence of settings.
    return next(filter(os.path.lexists, paths), None)


def repository_top() -> Path:
    """As a relative path. Outside any repository, it is the working folder."""
    here = Path.cwd()
    steps = (n for n, each in enumerate([here, *here.parents]) if os.path.lexists(each / ".git"))
    return Path(*[os.pardir] * next(steps, 0))


def project_folder() -> Path:
    found = find_settings()
    return found.parent if found else Path()
