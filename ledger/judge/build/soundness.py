"""What is wrong with an artifact by itself."""

from collections.abc import Iterator, Sequence

from ledger.core.artifacts import Artifact
from ledger.core.digests import WEAK, Comparison, compare, describe
from ledger.core.findings import Finding
from ledger.core.model import plural, some_of
from ledger.judge.remedies import Commands

MOST_CLAIMS_NAMED = 1000


def bad_archives(artifacts: Sequence[Artifact], commands: Commands) -> Iterator[Finding]:
    for each in artifacts:
        if each.records[0].problems or len(each.records) > 1:
            for problem in each.problems:
                waive = commands.waive("bad-archive", each.name)
                message = f"{each.name}: {problem}. Rebuild it, or: {waive}"
                variant, sha256 = each.variant or None, each.sha256
                yield Finding(
                    "bad-archive", message, each.name, None, variant, sha256=sha256, remedy=waive
                )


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
