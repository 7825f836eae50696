"""A release manager's decisions: promoting a build, withdrawing a file, waiving a finding."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from ledger.core.artifacts import unify
from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import Record, Waiver, Withdrawal, now
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.findings import WAIVABLE, Result
from ledger.core.history import History, Recorded
from ledger.core.model import Release, required_text, selected, storable
from ledger.core.naming import escape_glob, release_of, same_version
from ledger.core.settings import load_settings
from ledger.core.spelling import intended_key, intended_value
from ledger.core.text import StrPath
from ledger.operations.context import several
from ledger.operations.provenance import detect_person
from ledger.operations.recording import Haul, RecordResult, parse_labels, save
from ledger.store.database import ledger_path, reading, writing

_SHORTEST_PREFIX = 8


@dataclass(frozen=True, kw_only=True)
class AmendResult(Result):
    release: Release
    by: str
    withdrawn: int = 0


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
    if source == target:
        raise LedgerError(f"{source} cannot be promoted to itself. Name the new release second")
    with reading(ledger_path(db)) as store:
        history = store.known_history(source)
    # One batch cannot say which labels are the newer, so all records get the artifact's own.
    records = [
        replace(record, labels=artifact.records[0].labels, variant=artifact.variant)
        for artifact in history.artifacts
        if selected(artifact.name, globs)
        for record in artifact.records
    ]
    if not records:
        raise LedgerError(f"no artifact of {source} is left to promote. See ledger list {source}")
    haul = Haul(builds=dict(history.builds))
    project = load_settings(config).project(target.project)
    haul.records[target] = [
        _promoted(each, target, project.labels_for(each.name), narrowed=bool(globs))
        for each in records
    ]
    others = {
        str(own)
        for record in records
        if (own := release_of(record.name))
        and not (own.project == target.project and same_version(own.version, target.version))
    }
    haul.notes += [f"some files are named for {each}, not {target}" for each in sorted(others)]
    return save("promote", haul, ledger_path(db))


def withdraw(
    release: str | Release,
    name: str,
    *,
    reason: str,
    sha256: str | None = None,
    by: str | None = None,
    db: StrPath | None = None,
) -> AmendResult:
    """Take an artifact out of a release. Its records stay, marked as withdrawn.

    `sha256` picks one content of the name. A prefix will do, as will a claim's other digests.
    """
    release, person = Release.parse(release), _person(by)
    required_text(reason, "--reason")
    with writing(ledger_path(db)) as store:
        history = store.known_history(release)
        chosen = _records_to_withdraw(history, name, sha256)
        entry = Withdrawal(
            project=release.project,
            version=release.version,
            name=name,
            sha256=_sha256(chosen),
            removes=tuple(sorted(each.entry_id for each in chosen)),
            reason=reason,
            by=person,
            at=now(),
        )
        store.append("withdraw", [entry])
    signed = any(name == n for m in history.standing_manifests.values() for n, _ in m.contents)
    notes = (f"{name} was signed: a changed release needs export --supersede",) if signed else ()
    return AmendResult(release=release, by=person, withdrawn=len(chosen), notes=notes)


def waive(
    release: str | Release,
    code: str,
    *,
    reason: str,
    name: str | None = None,
    variant: Mapping[str, str] | None = None,
    by: str | None = None,
    db: StrPath | None = None,
) -> AmendResult:
    """Accept the findings of one code whose name fits a glob, or whose variant has these values."""
    if code not in WAIVABLE:
        hint = did_you_mean(code, WAIVABLE)
        raise LedgerError(f"{code} cannot be waived; only {', '.join(WAIVABLE)} can.{hint}")
    if not (name or variant):
        raise LedgerError("say what is waived, with --name GLOB or --variant KEY=VALUE")
    release, person = Release.parse(release), _person(by)
    entry = Waiver(
        project=release.project,
        version=release.version,
        code=code,
        glob=storable(name, "--name") if name else None,
        variant=parse_labels(variant, "--variant"),
        reason=required_text(reason, "--reason"),
        by=person,
        at=now(),
    )
    with writing(ledger_path(db)) as store:
        _refuse_misspelt_variant(entry.variant, store.known_history(release))
        store.append("waive", [entry])
    return AmendResult(release=release, by=person)


def _refuse_misspelt_variant(variant: Mapping[str, str], history: History) -> None:
    """Such a waiver would excuse nothing, and stay in every manifest of the release."""
    recorded = {pair for each in history.artifacts for pair in each.variant.items()}
    for key, value in sorted(variant.items() - recorded):
        axis = intended_key(key) or key
        meant = (axis, intended_value(axis, value) or value)
        if meant != (key, value):
            raise LedgerError(f"no artifact has {key}={value}. Did you mean {'='.join(meant)}?")


def _person(by: str | None) -> str:
    return storable(by or detect_person(), "--by")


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


def _records_to_withdraw(history: History, name: str, digest: str | None) -> list[Recorded]:
    artifacts = [each for each in history.artifacts if each.name == name]
    if not artifacts:
        hint = did_you_mean(name, (each.name for each in history.artifacts))
        raise LedgerError(f"{history.release} has no artifact {name}.{hint or ' See ledger list'}")
    live = [e for e in history.recorded if e.record.name == name and e.state != "withdrawn"]
    contents = "; ".join(map(describe, artifacts))
    if digest is None:
        if len(artifacts) > 1:
            raise LedgerError(f"{name} has several contents. Pick one with --sha256: {contents}")
        return live
    prefix = digest.lower().rpartition(":")[2]
    picked = [
        each
        for each in live
        if len(prefix) >= _SHORTEST_PREFIX
        and each.state == "current"
        and any(value.startswith(prefix) for value in each.record.digests.values())
    ]
    if len(unify(each.record for each in picked)) > 1:
        # A claim may share a digest with a measurement, yet be too weak or have another size.
        picked = [each for each in picked if not each.record.measured]
    if len(unify(each.record for each in picked)) != 1:
        raise LedgerError(f"--sha256 {digest} does not pick one content of {name}: {contents}")
    # Claims about the same bytes go too, unless the digest singles out a wrong claim.
    measured = [each.record for each in picked if each.record.measured]
    return [
        each
        for each in live
        if each in picked or any(compare(each.record, m) is Comparison.AGREE for m in measured)
    ]


def _sha256(chosen: list[Recorded]) -> str | None:
    return unify(each.record for each in chosen if each.state == "current")[0].sha256
