"""What the finding about a served file tells its reader to do."""

from collections.abc import Sequence

from ledger.core.addresses import is_remote, is_run
from ledger.core.artifacts import Artifact
from ledger.core.clock import to_the_second
from ledger.core.findings import WAIVABLE, Finding
from ledger.core.manifest import EXPORT_FILES
from ledger.judge.inventory import Inventory
from ledger.judge.publish.places import Place
from ledger.judge.remedies import Commands

_REPAIRS = {"missing": "Upload it", "renamed": "Rename it", "yanked": "Undo that"}
_REVOKE = "If it is not yours, first revoke your tokens for that host (docs/alarm.md)"


def cure_for(
    finding: Finding, place: Place, inventory: Inventory, *, is_ours: bool, retire_all: str | None
) -> tuple[str, str]:
    """A sentence for the message, and the command to run once the host has been put right.

    `retire_all` is the command to give, if the whole release has left this place.
    """
    commands = Commands(inventory.release)
    name, code = finding.name or "", finding.code
    check = commands.check(place.called)
    if code in WAIVABLE:
        repair = f"{_REPAIRS.get(code, 'Remove it')} and check again"
        if not inventory.history.records:
            repair, check = "Remove it and watch again", commands.watch()
        waive = commands.waive(code, name, place.called)
        if code in ("missing", "yanked") and retire_all:
            return (
                f"{repair}; if the whole version is meant to go: {retire_all}; or: {waive}",
                check,
            )
        if code == "yanked":
            return f"{repair}; if it is meant: {commands.withdraw(name)}; or: {waive}", check
        if code == "unexpected" and name in inventory.withdrawn_names:
            repair = "Yank or remove it and check again"
        elif code == "unexpected":
            if is_remote(place.address) and not is_run(place.address):
                repair = f"{_REVOKE}. {repair}"
            repair += "; if it is yours, collect it with --adopt"
        return f"{repair}, or: {waive}", check
    if code != "mismatch":
        retire = commands.retire(place.called)
        return f"Check again or, if it is no longer kept there: {retire}", check
    if not place.keeps_mismatches:
        return "Put the recorded file there", check
    repair = "Upload the right file" if is_ours or name in EXPORT_FILES else "Remove it"
    retire = commands.retire_host(place.name) if place.name else commands.retire(place.address)
    if is_ours and name not in EXPORT_FILES:
        rebuilt = (
            "only if you built the served bytes yourself, collect your own copy with --replace"
        )
        return f"{repair} and check again; {rebuilt}; or, to give up this host: {retire}", check
    return f"{repair} and check again or, to give up this host: {retire}", check


def retirement_of_all(place: Place, inventory: Inventory, elsewhere: Sequence[Place]) -> str | None:
    """The command that accepts it, if the release was here and every file is gone or yanked."""
    by_name = place.evidence.by_name
    latest = (next(iter(by_name.get(each.name, ())), None) for each in place.due)
    if not all(each and (each.outcome == "missing" or each.sighting.yanked) for each in latest):
        return None
    was_here = place.evidence.has_found_anything or any(
        each.came_from(place.address) or by_name[each.name][0].sighting.yanked for each in place.due
    )
    others = (e for e in elsewhere if e.address != place.address and not e.retirements)
    is_last = place.is_host and not any(each.is_host for each in others)
    return (
        Commands(inventory.release).retire(None if is_last else place.called) if was_here else None
    )


def whereabouts(artifact: Artifact, place: Place, elsewhere: Sequence[Place]) -> str:
    name, evidence = artifact.name, place.evidence
    last = evidence.last_match(name, artifact.sha256)
    if last and last in evidence.latest(evidence.by_name[name]):
        return "A check that overlapped with this one found it, so check again first"
    text = "Never seen here"
    if last:
        text = f"Last seen here at {to_the_second(evidence.last_time(last))}"
    matching = [
        each.address
        for each in elsewhere
        if each.address != place.address
        and (match := each.evidence.last_match(name, artifact.sha256))
        and match is each.evidence.by_name[name][0]
    ]
    return f"{text}; still matches at {', '.join(matching)}" if matching else text
