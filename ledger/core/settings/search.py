"""Finding `ledger.toml`, beside which the ledger and relative folders lie."""

import os
from pathlib import Path

NAME = "ledger.toml"


def find_settings() -> Path | None:
    """In the working folder or, inside a repository, above it up to the repository's top."""
    here = Path.cwd()
    folders = [here, *here.parents]
    top = next((n for n, each in enumerate(folders) if os.path.lexists(each / ".git")), 0)
    # A broken link is an error to report, and not the absence of settings.
    steps = (n for n in range(top + 1) if os.path.lexists(folders[n] / NAME))
    return next((Path(*[os.pardir] * n, NAME) for n in steps), None)


def project_folder() -> Path:
    found = find_settings()
    return found.parent if found else Path()
