"""Writing a `ledger.toml` or adding to one, and what goes with it. Nothing is overwritten."""

import os
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ledger.core.artifacts import Artifact
from ledger.core.errors import LedgerError, file_errors
from ledger.core.files import write_new
from ledger.core.findings import Result
from ledger.core.model import Release
from ledger.core.settings.load import load_settings
from ledger.core.settings.model import ProjectSettings, Settings
from ledger.core.settings.search import NAME, find_settings, repository_top
from ledger.core.settings.starter import expect_blocks, project_table, starter_toml
from ledger.core.text import StrPath
from ledger.judge.inventory import Inventory
from ledger.operations.init.append import append_tables
from ledger.operations.init.ci_files import System, ci_files
from ledger.operations.init.surroundings import Tool, origin, project_name
from ledger.operations.shared.planning import Planner
from ledger.operations.shared.selection import Releases, parse_releases, select
from ledger.store.database import ledger_path, reading


@dataclass(frozen=True, kw_only=True)
class InitResult(Result):
    """`path` is the settings file. `files` are those that were written."""

    path: Path
    files: tuple[Path, ...]


def init(
    *,
    from_release: Releases = None,
    commit: str | None = None,
    ci: System | None = None,
    tool: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> InitResult:
    """Write `ledger.toml`, with the matrix that each `from_release` fills. Never overwrites.

    `commit` stands for all the releases that were built from it. A file that exists gains the
    matrices that it lacks. With `ci`, also write that system's pipelines, which install this tool
    from `tool`.
    """
    releases = parse_releases(from_release)
    if commit is not None:
        if releases:
            raise LedgerError("give either --commit or --from, not both")
        with reading(ledger_path(db)) as store:
            releases = list(select(store, Settings(), (), commit).releases)
    for project, count in Counter(each.project for each in releases).items():
        if count > 1:
            raise LedgerError(f"there are two releases of {project}. Give only the newer one")
    if ci is not None:
        if config is not None:
            raise LedgerError(
                f"CI jobs read {NAME} from the repository's top folder. Drop --config"
            )
        return _init_ci(ci, None if tool is None else Tool.parse(tool), releases, db)
    if tool is not None:
        raise LedgerError("--tool is only used in CI workflows. Add --github or --gitlab")
    path = Path(config or find_settings() or NAME)
    if os.path.lexists(path):
        return _add_projects(path, releases, ledger_path(db))
    tables = [_table(each, ledger_path(db)) for each in releases]
    artifacts = (each for release in releases for each in _artifacts(release, ledger_path(db)))
    _write_all({path: starter_toml(tables, artifacts)})
    return InitResult(path=path, files=(path,))


def _add_projects(path: Path, releases: list[Release], ledger: Path) -> InitResult:
    if not releases:
        raise LedgerError(
            f"{path} exists, and is left alone. Add a project to it with --from R, "
            "or name another file with --config"
        )
    settings = load_settings(path)
    new = [each for each in releases if not settings.project(each.project).expect]
    notes = [
        f"{path} has a matrix for {each.project} already, which is left alone"
        for each in releases
        if each not in new
    ]
    if not new:
        raise LedgerError(f"{notes[0]}. To compare, name another file with --config")
    tables = [_table(each, ledger, settings.by_project.get(each.project)) for each in new]
    append_tables(path, "\n".join(tables))
    notes += [
        f"no location in {path} is for {each.project}. Add it to the projects of one"
        for each in new
        if settings.locations and not settings.locations_for(each.project)
    ]
    return InitResult(path=path, files=(path,), notes=tuple(notes))


def _init_ci(
    system: System, tool: Tool | None, releases: list[Release], db: StrPath | None
) -> InitResult:
    if len(releases) > 1:
        raise LedgerError("the pipelines release one project. Name only one release")
    top = repository_top()
    project = releases[0].project if releases else project_name(top)
    example = ci_files(system, project, origin(), tool)
    texts = {top / name: text for name, text in example.pipelines.items()}
    path, notes = top / NAME, example.notes
    if releases:
        texts[path] = example.settings_around(_table(releases[0], ledger_path(db)))
    elif os.path.lexists(path):
        notes += tuple(example.lacking_in(load_settings(path)))
    else:
        texts[path] = example.settings
    if taken := next(filter(os.path.lexists, texts), None):
        raise LedgerError(f"{taken} exists, so nothing was written. Move it aside, then compare")
    for each in texts:
        with file_errors("create", each.parent):
            each.parent.mkdir(parents=True, exist_ok=True)
    _write_all(texts)
    return InitResult(path=path, files=tuple(texts), notes=notes)


def _write_all(texts: dict[Path, str]) -> None:
    """All or none, since a file that was left would stop the next try."""
    with ExitStack() as undo:
        for path, text in texts.items():
            with file_errors("write", path):
                write_new(path, text.encode())
            undo.callback(path.unlink)
        undo.pop_all()


def _artifacts(release: Release, ledger: Path) -> list[Artifact]:
    with reading(ledger) as store:
        return Inventory(store.known_history(release)).deliverables(())


def _table(release: Release, ledger: Path, known: ProjectSettings | None = None) -> str:
    """`known` is the project's table, where the file has one already."""
    with reading(ledger) as store:
        history = store.known_history(release)
    inventory = Inventory(history)
    artifacts = inventory.deliverables(known.ignore if known else ())
    if not artifacts and inventory.deliverables(()):
        raise LedgerError(f"every file of {history.release} is ignored. Narrow ignore in {NAME}")
    if not artifacts:
        raise LedgerError(f"all of {history.release} is withdrawn. Name another release")
    named = {each.name: each.variant for each in artifacts}
    empty = {each.name for each in artifacts if each.size == 0}
    written = Planner(Settings()).as_written(history)
    if known and known.written:
        return expect_blocks(known.written, written.version, list(named.items()), empty)
    return project_table(written.written, written.version, list(named.items()), empty)
