"""What a release holds today: which records count, and the artifacts that they describe."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal

from ledger.core.artifacts import Artifact, conflicts, unify
from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import ManifestEntry, Record, Retirement
from ledger.core.findings import Finding
from ledger.core.history import Decision, History, Stored
from ledger.core.manifest import Manifest, decode_manifest
from ledger.core.model import Build, some_of
from ledger.core.names.globs import matches
from ledger.judge.decisions import Decisions
from ledger.judge.remedies import Commands

State = Literal["current", "superseded", "withdrawn"]


class Inventory:
    """It needs no plan. Given the history of only some names, it is right about those names."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.release = history.release
        self.decisions = Decisions(history)

    def state_of(self, record: Stored[Record]) -> State:
        return self._states.get((record.batch, record.line), "current")

    @cached_property
    def current(self) -> Sequence[Stored[Record]]:
        """Newest first."""
        if not self._states:
            return self.history.records
        return [each for each in self.history.records if self.state_of(each) == "current"]

    @cached_property
    def artifacts(self) -> list[Artifact]:
        return unify(each.entry for each in self.current)

    @cached_property
    def records_by_name(self) -> dict[str, list[Stored[Record]]]:
        """In any state, newest first."""
        named = defaultdict(list)
        for each in self.history.records:
            named[each.entry.name].append(each)
        return dict(named)

    @cached_property
    def withdrawn_names(self) -> dict[str, set[str]]:
        """The names that have no content left, each with every SHA-256 that it has had."""
        withdrawals = self.decisions.withdrawals_by_name
        gone = withdrawals.keys() - {each.name for each in self.artifacts} if withdrawals else ()
        return {
            name: {each.entry.sha256 or "" for each in withdrawals[name]}
            | {each.entry.digests.get("sha256", "") for each in self.records_by_name.get(name, ())}
            for name in sorted(gone)
        }

    @cached_property
    def withdrawn_records(self) -> list[Stored[Record]]:
        named = (self.records_by_name.get(name, ()) for name in self.decisions.withdrawals_by_name)
        return [each for records in named for each in records if self.state_of(each) == "withdrawn"]

    @cached_property
    def superseded_records(self) -> list[Stored[Record]]:
        records = self.history.records if self._states else ()
        return [each for each in records if self.state_of(each) == "superseded"]

    def concerns_release(self, decision: Stored[Decision]) -> bool:
        """The retirement of a host concerns the releases that were planned or checked there."""
        entry, history = decision.entry, self.history
        if not isinstance(entry, Retirement) or entry.project:
            return True
        planned = [location for each in history.plans for location in each.entry.plan.locations]
        addresses = {*(e.address for e in planned), *(e.visit.location for e in history.visits)}
        return entry.source in {e.source for e in planned} or bool(addresses & {*entry.addresses})

    @cached_property
    def batches_built_here(self) -> set[str]:
        return {each.batch for each in self.history.records if each.entry.build}

    def saw(self, later: str, earlier: str) -> bool:
        return self.history.order.saw(later, earlier)

    def had_withdrawn(self, name: str, batches: Iterable[str]) -> bool:
        """Whether one of these batches came after a withdrawal of `name`."""
        withdrawals = self.decisions.withdrawals_by_name.get(name, ())
        return any(self.saw(later, each.batch) for later in batches for each in withdrawals)

    def minded(self, ignore: Sequence[str]) -> list[Artifact]:
        """The artifacts that the project does not ignore, packaging included."""
        if not ignore:
            return self.artifacts
        return [each for each in self.artifacts if not self._is_ignored(each, ignore)]

    def deliverables(self, ignore: Sequence[str]) -> list[Artifact]:
        """The artifacts that the matrix, the manifest and the locations are about.

        Once files have been taken out of a run's wrappers, the wrappers are only packaging:
        one that came out empty must not stand in for the file that it lacks.
        """
        if not any(each.entry.inside for each in self.history.records):
            return self.minded(ignore)
        return [each for each in self.minded(ignore) if not each.is_wrapper]

    def builds_of(self, artifact: Artifact) -> list[Build]:
        """A check's receipt may have been merged without the build that it names."""
        builds = self.history.builds
        return [builds[each] for each in artifact.builds if each in builds] if builds else []

    @cached_property
    def manifests(self) -> list[tuple[ManifestEntry, Manifest]]:
        """Oldest first, each once, though it may have been both exported and imported."""
        distinct = {each.entry.sha256: each.entry for each in self.history.manifests}
        return [(entry, decode_manifest(entry.text)) for entry in distinct.values()]

    @cached_property
    def standing_manifests(self) -> list[tuple[ManifestEntry, Manifest]]:
        """Those that no other supersedes."""
        replaced = {old.sha256 for _, each in self.manifests for old in each.supersedes}
        return [pair for pair in self.manifests if pair[0].sha256 not in replaced]

    def change_since_signing(self, artifacts: Iterable[Artifact]) -> str | None:
        """How `artifacts` differ from a manifest that still stands; None if they do not."""
        today = {(each.name, each.sha256) for each in artifacts} if self.manifests else set()
        for _, manifest in self.standing_manifests:
            new = {name for name, _ in today - manifest.contents}
            old = {name for name, _ in manifest.contents - today}
            groups = {"replaced": new & old, "added": new - old, "removed": old - new}
            if new or old:
                return "; ".join(f"{how} {some_of(n)}" for how, n in groups.items() if n)
        return None

    def conflicts(self, ignore: Sequence[str] = ()) -> list[Finding]:
        records = (record for each in self.minded(ignore) for record in each.records)
        findings = []
        for newer, older in conflicts(records):
            one, other = (
                f"{describe(each)} from {self.history.provenance(self._first_like(each))}"
                for each in (older, newer)
            )
            remedy = Commands(self.release).withdraw(newer.name, "--sha256", "HEX")
            message = f"{newer.name} has two contents: {one}, and {other}. Withdraw the wrong one"
            findings.append(
                Finding("conflict", message, newer.name, release=self.release, remedy=remedy)
            )
        return findings

    def supersession_notes(self, names: Container[str] | None = None) -> list[str]:
        superseded = [e for e in self.superseded_records if (e.batch, e.line) not in self._rezipped]
        today = {(each.name, each.sha256) for each in self.artifacts} if superseded else set()
        return [
            f"{record.name}: {describe(record)} from {self.history.provenance(record)} "
            "is superseded by a later attempt"
            for record in (each.entry for each in superseded)
            if (record.name, record.digests.get("sha256")) not in today
            if names is None or record.name in names
        ]

    def _first_like(self, record: Record) -> Record:
        """Our own file does not become a host's by being collected from there again."""
        if record.build or not record.origin:
            return record
        oldest_first = (each.entry for each in reversed(self.records_by_name[record.name]))
        return next((e for e in oldest_first if compare(e, record) is Comparison.AGREE), record)

    def _is_ignored(self, artifact: Artifact, ignore: Sequence[str]) -> bool:
        """What only ever came out of ignored wrappers is ignored with them."""
        version = self.release.version
        return matches(artifact.name, ignore, version) or all(
            each.inside and matches(each.inside, ignore, version) for each in artifact.records
        )

    @cached_property
    def _states(self) -> dict[tuple[str, int], State]:
        outdated = ((each.batch, each.line) for each in self._superseded())
        states: dict[tuple[str, int], State] = dict.fromkeys(
            (*self._rezipped, *outdated), "superseded"
        )
        for name in self.decisions.withdrawals_by_name:
            for each in self.records_by_name.get(name, ()):
                if self.decisions.withdrawals_of(each):
                    states[each.batch, each.line] = "withdrawn"
        return states

    @cached_property
    def _rezipped(self) -> set[tuple[str, int]]:
        """The later zips of an upload without a digest, which CI zips anew for each download.

        They are set aside only if they were unpacked: a real change then shows in their files.
        """
        records = self.history.records
        if not (wrappers := [each for each in records if each.entry.wrapper]):
            return set()
        packaging = {each.batch for each in records if each.entry.inside}
        claimed = {_upload(e.entry) for e in wrappers if e.entry.digests and not e.entry.measured}
        first: dict[object, str] = {}
        return {
            (each.batch, each.line)
            for each in reversed(wrappers)
            if (zip_ := each.entry).measured and not zip_.problems and each.batch in packaging
            if _upload(zip_) not in claimed
            and first.setdefault(_upload(zip_), zip_.digests["sha256"]) != zip_.digests["sha256"]
        }

    def _superseded(self) -> Iterator[Stored[Record]]:
        lineages: dict[tuple[str, str], list[Stored[Record]]] = defaultdict(list)
        outputs: dict[tuple[str, str], set[str]] = defaultdict(set)
        for each in self.history.records:
            if (lineage := each.entry.lineage) and each.entry.attempt is not None:
                if (each.batch, each.line) in self._rezipped:
                    continue
                lineages[each.entry.name, lineage].append(each)
                outputs[each.batch, lineage].add(each.entry.name)
        repeated = {key: attempts for key, attempts in lineages.items() if len(attempts) > 1}
        # A re-run never quietly replaces bytes that were signed.
        signed = {pair for _, m in self.manifests for pair in m.contents} if repeated else set()
        legs = _Legs(outputs)
        for (name, _), attempts in repeated.items():
            if not _is_contested(attempts):
                for each in _outdated(attempts, legs):
                    if (name, each.entry.digests.get("sha256")) not in signed:
                        yield each


class _Legs:
    """The legs of a matrix may share their job's name. What else they made tells them apart."""

    def __init__(self, outputs: dict[tuple[str, str], set[str]]) -> None:
        self._outputs = outputs
        self._known: dict[tuple[str, str, str], bool] = {}

    def are_same(self, one: Stored[Record], other: Stored[Record]) -> bool:
        lineage = one.entry.lineage or ""
        key = (one.batch, other.batch, lineage)
        if key not in self._known:
            mine, theirs = self._outputs[one.batch, lineage], self._outputs[other.batch, lineage]
            self._known[key] = mine <= theirs or theirs <= mine
        return self._known[key]


def _upload(wrapper: Record) -> tuple[str, str | None, int | None]:
    return wrapper.name, wrapper.origin.source if wrapper.origin else None, wrapper.attempt


def _is_contested(attempts: Sequence[Stored[Record]]) -> bool:
    """Two contents within one attempt come from two legs, and a re-run may be of either."""
    contents = {
        (each.entry.attempt, each.entry.digests["sha256"], each.entry.wrapper)
        for each in attempts
        if each.entry.measured
    }
    return len(contents) > len({(attempt, wrapper) for attempt, _, wrapper in contents})


def _outdated(attempts: Sequence[Stored[Record]], legs: _Legs) -> Iterator[Stored[Record]]:
    newest_first = sorted(attempts, key=lambda each: -(each.entry.attempt or 0))
    for each in attempts:
        sha256 = each.entry.digests.get("sha256")
        for later in newest_first:
            if (later.entry.attempt or 0) <= (each.entry.attempt or 0):
                break
            is_same = later.entry.digests.get("sha256") == sha256
            if later.entry.measured if is_same else legs.are_same(each, later):
                yield each
                break
