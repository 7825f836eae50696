"""Each file of a release with the job that made it, and the index that the page searches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct, field

from ledger.core.artifacts import Artifact, unify
from ledger.core.code_signing import SIGNATURE_ALONE
from ledger.core.entries import Record, canonical
from ledger.core.findings import Finding
from ledger.core.model import Release
from ledger.judge.adoption import is_adopted
from ledger.judge.inventory import Inventory
from ledger.judge.publish.attestations import attested_origins
from ledger.operations.report.standing import Standing


class Maker(Struct, frozen=True, omit_defaults=True):
    """The job that built a file or, if `attested`, the one that its attestation names."""

    repository: str | None = None
    commit: str | None = None
    run: str | None = None
    attempt: int | None = None
    job: str | None = None
    attested: bool = False


class File(Struct, frozen=True, gc=False):
    """`remarks` say what became of it. One that is only `served` was never recorded."""

    name: str
    size: int | None
    digests: dict[str, str]
    makers: Sequence[Maker] = ()
    remarks: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    served: bool = False


def files_of(inventory: Inventory, standing: Standing) -> Iterator[File]:
    """Wrong bytes that a host serves, today's artifacts, then those that are no longer current."""
    about = defaultdict(list)
    for each in standing.every_finding:
        about[each.name].append(each)
        is_served = each.step == "publish" and each.code in ("mismatch", "unexpected")
        if is_served and each.name:
            digests = {"sha256": each.sha256} if each.sha256 else {}
            yield File(each.name, None, digests, findings=[each], served=True)
    for artifact in sorted(inventory.artifacts, key=lambda each: each.name not in about):
        yield _file(
            inventory, artifact, _remarks(inventory, artifact), about.get(artifact.name, ())
        )
    for state, stored in (
        ("withdrawn", inventory.withdrawn_records),
        ("superseded by a later attempt", inventory.superseded_records),
    ):
        for artifact in unify(each.entry for each in stored):
            later = (each.entry for each in inventory.records_by_name[artifact.name])
            successors = {_successor(each, artifact): None for each in later}
            yield _file(inventory, artifact, [state, *filter(None, successors)], ())


def _file(
    inventory: Inventory, artifact: Artifact, remarks: list[str], findings: Sequence[Finding]
) -> File:
    builds = inventory.builds_of(artifact)
    makers = [Maker(e.repository, e.commit, e.run, e.attempt, e.job) for e in builds]
    if not makers and artifact.sha256:
        makers = [
            Maker(each.repository, each.commit, each.run, each.attempt, attested=True)
            for each in attested_origins(inventory.history, artifact.name, artifact.sha256)
        ]
    known = [each for each in dict.fromkeys(makers) if each != Maker()]
    return File(artifact.name, artifact.size, artifact.digests, known, remarks, findings)


def _remarks(inventory: Inventory, artifact: Artifact) -> list[str]:
    remarks = [] if artifact.measured else ["only claimed, never measured"]
    if is_adopted(inventory, artifact):
        remarks.append("adopted from a host, not built by us")
    if old := artifact.replaces:
        how = f": {SIGNATURE_ALONE}" if old.signature_only else ""
        remarks.append(f"replaces sha256:{old.sha256}{how}")
    return remarks


def _successor(record: Record, artifact: Artifact) -> str | None:
    if record.measured and record.replaces and record.replaces.sha256 == artifact.sha256:
        return f"replaced by sha256:{record.digests['sha256']}"
    return None


class SearchIndex(Struct):
    """Files as `search.js` reads them, until `room` bytes are used.

    Files with a finding have a `reserve` of their own, so that an old release's are not left out.
    """

    room: int
    reserve: int
    releases: list[dict[str, object]] = field(default_factory=list)
    held: int = 0
    left_out: int = 0
    incomplete: list[Release] = field(default_factory=list)

    def add(self, standing: Standing, files: Iterator[File]) -> None:
        makers: dict[Maker, int] = {}
        rows, left_out = [], 0
        for file in files:
            is_reserved = self.room <= 0 and bool(file.findings)
            if (self.reserve if is_reserved else self.room) <= 0:
                left_out += 1
                continue
            new = [each for each in file.makers if each not in makers]
            made_by = [makers.setdefault(each, len(makers)) for each in file.makers]
            states = [_state(each, standing) for each in file.findings]
            rows.append([file.name, file.digests, made_by, file.remarks, states, int(file.served)])
            size = len(canonical([rows[-1], new]))
            self.reserve -= size if is_reserved else 0
            self.room -= size
        self.held += len(rows)
        self.left_out += left_out
        if left_out:
            self.incomplete.append(standing.release)
        if rows:
            heading = {"release": str(standing.release), "state": standing.state}
            self.releases.append(
                heading | {"tags": standing.tags, "makers": [*makers], "files": rows}
            )


def _state(finding: Finding, standing: Standing) -> tuple[str, str]:
    """The state that gives it its colour, and its words."""
    words = "stranger" if standing.is_about_stranger(finding) else finding.code
    words += f" at {standing.host_of(finding.location)}" if finding.location else ""
    return (finding.code, words) if finding.reason is None else ("waived", f"excused: {words}")
