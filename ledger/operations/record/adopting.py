"""Taking files from a host: never as if they were built, and for a stranger only by decision."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec import Struct, field

from ledger.core.addresses import as_written
from ledger.core.entries import Adoption, ManifestEntry, Record
from ledger.core.errors import LedgerError
from ledger.core.history import Stored
from ledger.core.items import Sighting
from ledger.core.model import Release, some_of
from ledger.core.names.versions import order_key, version_order
from ledger.judge.adoption import is_a_hosts_word
from ledger.judge.inventory import Inventory
from ledger.judge.remedies import Commands
from ledger.judge.verdict import Verdict
from ledger.operations.decide.decision import Grounds
from ledger.store.reader import Reader
from ledger.store.strangers import has_own_records


class NotAdoptedError(LedgerError):
    pass


def adoption_for(reason: str, by: str | None) -> Adoption:
    grounds = Grounds.of(reason, by, "--adopt")
    return Adoption(grounds.reason, grounds.by)


def adopting_command(
    spec: str,
    release: Release | None,
    index: str | None,
    include: Sequence[str],
    exclude: Sequence[str],
) -> str:
    words, setting = [as_written(spec)], ""
    if release:
        words += ["--release", f"{release.written}@{release.version}"]
    if index and spec.startswith("npm:"):
        setting = f"NPM_CONFIG_REGISTRY={shlex.quote(index)} "
    elif index:
        words += ["--crate-index" if spec.startswith("crate:") else "--index-url", index]
    words += [word for glob in include for word in ("--include", glob)]
    words += [word for glob in exclude for word in ("--exclude", glob)]
    return setting + shlex.join(["ledger", "collect", *words, "--adopt", "REASON"])


def is_built_or_signed(store: Reader, release: Release) -> bool:
    return bool(store.stored(ManifestEntry, release)) or has_own_records(store, release)


def first_built(store: Reader, project: str) -> Release | None:
    """The lowest version that was built or signed here. The build of a commit is no version."""
    versions = sorted(filter(order_key, store.versions(project)), key=version_order)
    releases = (Release(project, each) for each in versions)
    return next((each for each in releases if is_built_or_signed(store, each)), None)


def is_of_the_past(version: str, first: Release | None) -> bool:
    """Whether it can be from before the ledger, given the release that was `first` built."""
    if first is None:
        return True
    key, limit = order_key(version), order_key(first.version)
    return bool(key and limit and key < limit)


class _Project(Struct, frozen=True):
    first_built: Release | None
    had_adopted: bool


class Novelty(Struct, frozen=True):
    """Warns where a write silences what `watch` would report, and nobody has said why.

    A reason answers for the version that it was given for. One that `is_sweeping` was given for
    all versions, so it is mostly meant for the past, and takes whatever else is there.
    """

    is_sweeping: bool = False
    _projects: dict[str, _Project] = field(default_factory=dict)
    """As they were before the command."""

    def warnings(self, store: Reader, before: Inventory, added: Sequence[Record]) -> list[str]:
        """Call it before `added` are written."""
        unasked = [e for e in added if is_a_hosts_word(e) and (self.is_sweeping or not e.adoption)]
        if not (new := _newcomers(before, unasked)):
            return []
        release = before.release
        earlier = [each.entry for each in store.history(release).records]
        if not (why := self._doubt(store, release, earlier, new)):
            return []
        return [
            f"adopted {f'{glob} into ' if earlier else ''}{release}, {why}. It now raises no "
            "alarm. If you do not know who uploaded it, a token may have been stolen. To undo "
            "this, delete it at the host, since a yank leaves it installable, and run: "
            f"{Commands(release).of('withdraw', glob, '--reason', 'TEXT')}"
            for glob in (sorted({each.name for each in new}) if earlier else ["*"])
        ]

    def _doubt(
        self, store: Reader, release: Release, earlier: Sequence[Record], new: Sequence[Record]
    ) -> str | None:
        if release.project not in self._projects:
            others = (Release(release.project, each) for each in store.versions(release.project))
            had_adopted = self.is_sweeping and not all(is_built_or_signed(store, e) for e in others)
            first = first_built(store, release.project)
            self._projects[release.project] = _Project(first, had_adopted)
        project = self._projects[release.project]
        first = project.first_built
        if not is_of_the_past(release.version, first):
            return (
                f"which is {'not older' if release == first else 'newer'} than {first}, built here"
            )
        # A folder that was adopted leaves no origin.
        if {e.origin for e in earlier if e.origin or e.adoption} & {each.origin for each in new}:
            return "whose other files were collected from that host without it"
        if first and project.had_adopted and not earlier:
            return "which was not among the versions that you adopted before"
        return None


def ended_alarms(verdict: Verdict, before: Inventory, added: Sequence[Record]) -> Iterator[str]:
    """A stranger that was downloaded as evidence looks like a build, once it is on a disk."""
    inventory = verdict.inventory
    for visit in inventory.history.visits:
        strangers = {(e.name, e.served_sha256) for e in visit.sightings if is_alarm(e)}
        for each in _newcomers(before, added) if strangers else ():
            if each.by and (each.name, each.digests.get("sha256")) in strangers:
                yield (
                    f"{each.name} was a stranger at {visit.visit.location}, and now counts as "
                    "built here, which ends that alarm. If this is only a downloaded copy: "
                    + Commands(inventory.release).withdraw(each.name)
                )


def refuse_unadopted(store: Reader, release: Release, records: Sequence[Record]) -> None:
    names = {e.name for e in records if is_a_hosts_word(e) and not e.adoption}
    names -= {each.name for each in records if not is_a_hosts_word(each)}
    if not names:
        return
    history = store.history(release, sorted(names), visits=True)
    if not (new := names & {each.name for each in _newcomers(Inventory(history), records)}):
        return
    sightings = (each for visit in history.visits for each in visit.sightings)
    strangers = new & {each.name for each in sightings if is_alarm(each)}
    if store.stored(ManifestEntry, release):
        why = f"{release} is signed without {some_of(new)}"
    elif has_own_records(store, release):
        why = f"{release} was built without {some_of(new)}"
    elif strangers:
        why = f"an alarm was raised about {some_of(strangers)} of {release}"
    else:
        return
    raise NotAdoptedError(
        f"{why}, and a host's word makes no file ours. Once you know who uploaded each, "
        "collect it from there with --adopt REASON"
    )


def _newcomers(before: Inventory, records: Sequence[Record]) -> list[Record]:
    """Those that fill a name which has no content now, be it unknown or withdrawn.

    Withdrawn bytes stay out, and other bytes beside a name's content are a conflict.
    """
    vacated, withdrawals_of = before.withdrawn_names, before.decisions.withdrawals_of
    old = {each.name for each in records if each.name in vacated and withdrawals_of(Stored(each))}
    refilled = vacated.keys() - old
    return [e for e in records if e.name in refilled or e.name not in before.records_by_name]


def is_alarm(sighting: Sighting) -> bool:
    """About a file that is not ours. Other bytes under a withdrawn name are a mismatch."""
    return sighting.outcome in ("unexpected", "mismatch")
