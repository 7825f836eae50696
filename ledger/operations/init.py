"""Writing a first `ledger.toml`."""

from dataclasses import dataclass
from pathlib import Path

from ledger.core.errors import LedgerError, file_errors
from ledger.core.files import write_new
from ledger.core.findings import Result
from ledger.core.model import Release
from ledger.core.text import StrPath
from ledger.store.database import ledger_path, reading


@dataclass(frozen=True, kw_only=True)
class InitResult(Result):
    path: Path


def init(
    *,
    from_release: str | Release | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> InitResult:
    """Write `ledger.toml`, with the matrix that `from_release` fills. Never overwrites."""
    from ledger.core.settings.starter import starter_toml

    path = Path(config or "ledger.toml")
    if path.exists():
        raise LedgerError(f"{path} exists, and is left alone. Name another file with --config")
    if from_release is None:
        text = starter_toml(None, None, [])
    else:
        with reading(ledger_path(db)) as store:
            history = store.known_history(Release.parse(from_release))
        named = {each.name: each.variant for each in history.deliverables(())}
        if not named:
            raise LedgerError(f"all of {history.release} is withdrawn. Name another release")
        text = starter_toml(history.release.project, history.release.version, list(named.items()))
    with file_errors("write", path):
        write_new(path, text.encode())
    return InitResult(path=path)
