"""Taking files from a host: never as if they were built, and for a stranger only by decision."""

from collections.abc import Sequence

from ledger.core.entries import Adoption, ManifestEntry, Record
from ledger.core.errors import LedgerError
from ledger.core.model import Release, some_of
from ledger.judge.adoption import is_a_hosts_word
from ledger.operations.decide.decision import Grounds
from ledger.store.reader import Reader
from ledger.store.strangers import has_own_records


class NotAdoptedError(LedgerError):
    pass


def adoption_for(reason: str, by: str | None) -> Adoption:
    grounds = Grounds.of(reason, by, "--adopt")
    return Adoption(grounds.reason, grounds.by)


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
