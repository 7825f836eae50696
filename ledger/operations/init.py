"""Writing a first `ledger.toml`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ledger.core.errors import LedgerError, file_errors
from ledger.core.files import write_new
from ledger.core.findings import Result
from ledger.core.model import Release
from ledger.core.settings.model import Settings
from ledger.core.settings.search import NAME, find_settings
from ledger.core.settings.starter import project_table, starter_toml
from ledger.core.text import StrPath
from ledger.judge.inventory import Inventory
from ledger.operations.shared.planning import Planner
from ledger.store.database import ledger_path, reading


@dataclass(frozen=True, kw_only=True)
class InitResult(Result):
    path: Path


def init(
    *,
    from_release: str | Release | Iterable[str | Release] | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> InitResult:
    """Write `ledger.toml`, with the matrix that each `from_release` fills. Never overwrites."""
    path = Path(config or find_settings() or NAME)
    if os.path.lexists(path):
        raise LedgerError(f"{path} exists, and is left alone. Name another file with --config")
    named = [from_release] if isinstance(from_release, str | Release) else from_release or ()
    releases = list(dict.fromkeys(map(Release.parse, named)))
    if len({each.project for each in releases}) < len(releases):
        raise LedgerError("--from names two releases of one project. Keep the newer one")
    text = starter_toml(_table(each, ledger_path(db)) for each in releases)
    with file_errors("write", path):
        write_new(path, text.encode())
    return InitResult(path=path)


def _table(release: Release, ledger: Path) -> str:
    with reading(ledger) as store:
        history = store.known_history(release)
    artifacts = Inventory(history).deliverables(())
    if not artifacts:
        raise LedgerError(f"all of {history.release} is withdrawn. Name another release")
    named = {each.name: each.variant for each in artifacts}
    empty = {each.name for each in artifacts if each.size == 0}
    written = Planner(Settings()).as_written(history)
    return project_table(written.written, written.version, list(named.items()), empty)
