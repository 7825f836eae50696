"""What the finding about a served file tells its reader to do."""

from collections.abc import Sequence

from ledger.core.artifacts import Artifact
from ledger.core.clock import to_the_second
from ledger.core.findings import WAIVABLE, Finding
from ledger.core.manifest import EXPORT_FILES
from ledger.judge.inventory import Inventory
from ledger.judge.publish.places import Place
from ledger.judge.remedies import Commands

_REPAIRS = {"missing": "Upload it", "renamed": "Rename it", "yanked": "Undo that"}


def cure_for(
    finding: Finding, place: Place, inventory: Inventory, *, is_ours: bool
) -> tuple[str, str]:
    """A sentence for the message, and the command to run once the host has been put right."""
    commands = Commands(inventory.release)
    name, code = finding.name or "", finding.code
    check = commands.check(place.called)
    if code in WAIVABLE:
        repair = f"{_REPAIRS.get(code, 'Remove it')} and check again"
        if not inventory.history.records:
            repair, check = "Remove it and watch again", commands.watch()
        if code == "unexpected" and name not in inventory.withdrawn_names:
            repair += "; if it is yours, collect it with --adopt"
        return f"{repair}, or: {commands.waive(code, name, place.called)}", check
    if code != "mismatch":
        retire = commands.retire(place.called)
        return f"Check again or, if it is no longer kept there: {retire}", check
    if not place.keeps_mismatches:
        return "Put the recorded file there", check
    repair = "Upload the right file" if is_ours or name in EXPORT_FILES else "Remove it"
    retire = commands.retire_host(place.name) if place.name else commands.retire(place.address)
    return f"{repair} and check again or, to give up this host: {retire}", check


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
