"""Recording the artifacts of a build under a release as well."""

from collections.abc import Iterable

from msgspec.structs import replace

from ledger.core.entries import Record
from ledger.core.errors import LedgerError
from ledger.core.model import Release
from ledger.core.names.globs import escape_glob, selected
from ledger.core.names.versions import release_of, same_version
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.inventory import Inventory
from ledger.operations.record.save import Intake, RecordResult, save
from ledger.operations.shared.context import several
from ledger.operations.shared.planning import Planner
from ledger.store.database import ledger_path, reading


def promote(
    build: str | Release,
    release: str | Release,
    *,
    include: str | Iterable[str] = (),
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> RecordResult:
    """Record the artifacts of `build`, with where they came from, as those of `release` too."""
    source, target, globs = Release.parse(build), Release.parse(release), several(include)
    with reading(ledger_path(db)) as store:
        inventory = Inventory(store.known_history(source))
        if store.resolve(target) == inventory.release:
            raise LedgerError(f"{source} cannot be promoted to itself. Name the new release second")
    # One batch cannot say which labels are the newer, so all records get the artifact's own.
    records = [
        replace(record, labels=artifact.records[0].labels, variant=artifact.variant)
        for artifact in inventory.artifacts
        if selected(artifact.name, globs, (), target.version)
        for record in artifact.records
    ]
    if not records:
        raise LedgerError(f"no artifact of {source} is left to promote. See ledger list {source}")
    intake = Intake(builds=dict(inventory.history.builds), spellings={target: target.written})
    settings = load_settings(config)
    project = settings.project(target.project)
    intake.records[target] = [
        _promoted(each, target, project.labels_for(each.name), narrowed=bool(globs))
        for each in records
    ]
    others = {
        str(own)
        for record in records
        if (own := release_of(record.name))
        and not (own.project == target.project and same_version(own.version, target.version))
    }
    intake.notes += [f"some files are named for {each}, not {target}" for each in sorted(others)]
    return save("promote", intake, ledger_path(db), Planner(settings))


def _promoted(record: Record, target: Release, labels: dict[str, str], *, narrowed: bool) -> Record:
    """`labels` are from the patterns of the target's project, which the build was not under."""
    origin = record.origin
    if narrowed and origin and origin.source:
        # What was left behind must not be unexpected when the release is checked at its origin.
        origin = replace(origin, include=(escape_glob(record.inside or record.name),))
    labels = labels | record.labels
    return replace(
        record,
        project=target.project,
        version=target.version,
        origin=origin,
        labels=labels,
        variant=record.variant | labels,
    )
