"""A CI run keeps its uploads only for a time. That is no loss once they are served elsewhere."""

from collections.abc import Iterable, Sequence

from ledger.core.addresses import is_run
from ledger.core.artifacts import Artifact
lazy from ledger.judge.publish.places import Place


def is_relieved(address: str, due: Sequence[Artifact], places: Iterable[Place]) -> bool:
    """Whether `address` is a run, and other hosts owe all that it has besides its packaging."""
    if not is_run(address):
        return False
    hosts = [e for e in places if e.is_host and not e.retirements and not is_run(e.address)]
    owed = {each.name for host in hosts for each in host.due}
    return bool(hosts) and all(e.name in owed or (e.is_wrapper and e.measured) for e in due)
