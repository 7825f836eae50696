"""What is wrong with an artifact by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ledger.core.artifacts import Artifact
from ledger.core.code_signing import SIGNATURE_ALONE, differ_in_signature_alone, looked_at
from ledger.core.digests import WEAK, Comparison, compare, describe
from ledger.core.findings import Finding
from ledger.core.model import plural, some_of
from ledger.judge.inventory import Inventory
from ledger.judge.remedies import REBUILD, Commands

MOST_CLAIMS_NAMED = 1000


def bad_archives(artifacts: Sequence[Artifact], commands: Commands) -> Iterator[Finding]:
    for each in artifacts:
        if each.records[0].problems or len(each.records) > 1:
            for problem in each.problems:
                waive = commands.waive("bad-archive", each.name)
                message = f"{each.name}: {problem}. {REBUILD}, or: {waive}"
                variant, sha256 = each.variant or None, each.sha256
                yield Finding(
                    "bad-archive", message, each.name, None, variant, sha256=sha256, remedy=waive
                )


def with_replacing(conflict: Finding, inventory: Inventory) -> Finding:
    """Code signing and a rebuild make a second content on purpose."""
    contents = [each for each in inventory.artifacts if each.name == conflict.name]
    if not all(each.measured for each in contents):
        return conflict
    remedy = Commands(inventory.release).replace()
    first, *others = (looked_at(each, inventory.history.members) for each in contents)
    if all(differ_in_signature_alone(first, each) for each in others):
        facts = conflict.message.rpartition(". ")[0]
        message = f"{facts}. {SIGNATURE_ALONE.capitalize()}. To keep the signed one, run: {remedy}"
        return replace(conflict, message=message, remedy=remedy)
    return replace(conflict, message=f"{conflict.message}, or collect the right one with --replace")


def unmeasured(artifacts: Sequence[Artifact], commands: Commands) -> Iterator[Finding]:
    claimed = [each for each in artifacts if not each.measured]
    measured = {each.name: each for each in artifacts if each.measured} if claimed else {}
    check = commands.of("check", "--at", "LOCATION")
    if len(claimed) > MOST_CLAIMS_NAMED:
        names = some_of([each.name for each in claimed], 3)
        message = f"{plural(len(claimed), 'artifact')} are only claimed: {names}"
        yield Finding("unmeasured", f"{message}. Check them, or collect them", remedy=check)
        return
    for each in claimed:
        remedy = commands.withdraw(each.name, "--sha256", "HEX") if each.name in measured else check
        if each.name not in measured:
            cure = "Check it, or collect it"
        elif compare(each, measured[each.name]) is Comparison.DIFFER:
            cure = "The file contradicts the claim: withdraw the wrong one"
        elif strong := each.digests.keys() - WEAK:
            cure = f"To compare it with the file, collect that with --digest {min(strong)}"
            remedy = f"{commands.collect()} --digest {min(strong)}"
        else:
            cure = f"Nothing can tie {describe(each)} to the file: withdraw it with --sha256"
        yield Finding(
            "unmeasured", f"{each.name} is only claimed. {cure}", each.name, remedy=remedy
        )
