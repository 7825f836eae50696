"""Taking files from a host: never as if they were built, and for a stranger only by decision."""

import shlex
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct, field

from ledger.core.addresses import as_written
from ledger.core.entries import Adoption, ManifestEntry, Record
from ledger.core.errors import LedgerError
from ledger.core.model import Release, some_of
from ledger.core.names.versions import order_key, version_order
from ledger.judge.adoption import is_a_hosts_word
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


class Novelty(Struct, frozen=True):
    """Warns of what is adopted though it cannot be from before the ledger.

    A reason answers for the version that it was given for. One that `is_sweeping` was given for
    all versions, so it is mostly meant for the past, and takes whatever else is there.
    """

    is_sweeping: bool = False
    _first_built: dict[str, Release | None] = field(default_factory=dict)

    def warnings(self, store: Reader, verdict: Verdict, new: Collection[str]) -> Iterator[str]:
        """`new` are the names that a write has added."""
        release, records = verdict.release, verdict.inventory.history.records
        if not new:
            return
        if any(each.entry.adoption for each in records):
            is_unanswered = self.is_sweeping
        else:
            is_unanswered = verdict.is_adopted
        if not is_unanswered:
            return
        if release.project not in self._first_built:
            self._first_built[release.project] = first_built(store, release.project)
        first = self._first_built[release.project]
        if is_of_the_past(release.version, first) or (release == first and not self.is_sweeping):
            return
        is_whole = all(each.entry.name in new for each in records)
        for glob in ["*"] if is_whole else sorted(new):
            what = release if is_whole else f"{glob} into {release}"
            how_new = "not older" if release == first else "newer"
            undo = Commands(release).of("withdraw", glob, "--reason", "TEXT")
            yield (
                f"adopted {what}, which is {how_new} than {first}, built here. It now raises no "
                "alarm. If you do not know who uploaded it, a token may have been stolen. "
                f"To undo this: {undo}"
            )


def refuse_unadopted(store: Reader, release: Release, records: Sequence[Record]) -> None:
    """Other bytes under a recorded name need no refusal, since they are a conflict."""
    names = {e.name for e in records if is_a_hosts_word(e) and not e.adoption}
    names -= {each.name for each in records if not is_a_hosts_word(each)}
    if not names:
        return
    history = store.history(release, sorted(names), visits=True)
    if not (new := names - {each.entry.name for each in history.records}):
        return
    sightings = (each for visit in history.visits for each in visit.sightings)
    strangers = new & {each.name for each in sightings if each.outcome == "unexpected"}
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
