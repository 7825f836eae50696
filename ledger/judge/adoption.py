"""Files that were first seen at a host: they are watched like any other, and never ours."""

from ledger.core.artifacts import Artifact
from ledger.core.entries import Record
from ledger.judge.inventory import Inventory


def is_a_hosts_word(record: Record) -> bool:
    """Whether it was taken from a host or its listing. A CI run's files count as built by us."""
    return bool(record.origin or record.listed_by or record.adoption) and not record.build


def is_from_a_host(artifact: Artifact) -> bool:
    return all(map(is_a_hosts_word, artifact.records))


def is_adopted(inventory: Inventory, artifact: Artifact) -> bool:
    """Whether it was collected from a host with `--adopt`, or before anything was built here."""
    if not is_from_a_host(artifact):
        return False
    if any(each.adoption for each in artifact.records):
        return True
    first = inventory.records_by_name[artifact.name][-1].batch
    return not any(inventory.saw(first, each) for each in inventory.batches_built_here)


def is_vouched_for(inventory: Inventory, artifact: Artifact) -> bool:
    """Whether somebody measured it here, built it or decided to adopt it."""
    if any(each.adoption or each.build for each in artifact.records):
        return True
    # `check` turns a claim into a measurement of the host's bytes, which looks like a local one.
    # So beside a claim, only a record with a `folder` shows that the file was here.
    own = [each for each in artifact.records if not is_a_hosts_word(each)]
    return any(e.measured and e.folder for e in own) or (bool(own) and all(e.measured for e in own))
