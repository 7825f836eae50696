"""Adding to a failed check what the ledger knows: whose bytes those are, and how they differ."""

from collections.abc import Sequence

from msgspec import structs

from ledger.contents.changes import changes_in_words
from ledger.core.code_signing import SIGNATURE_ALONE, Looked, differ_in_signature_alone
from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import Record
from ledger.core.errors import LedgerError
from ledger.core.model import Claim, Release, describe_variant
from ledger.core.names.kinds import kind_of
from ledger.judge.inventory import Inventory
from ledger.operations.check.lookup import Lookup
from ledger.operations.check.observations import Observation
from ledger.operations.shared.context import Fetcher
from ledger.operations.shared.examine import Examined, examine
from ledger.transfer.request import Measurement, byte_count

_MEMBERS_SHOWN = 1000
"""In the message. The ledger keeps all members of the served archive."""


def explain_mismatches(
    observations: Sequence[Observation], inventory: Inventory, lookup: Lookup, fetcher: Fetcher
) -> list[Observation]:
    """The same observations, with fuller messages. A mismatch stays a mismatch."""
    largest = max((each.entry.size or 0 for each in inventory.history.records), default=0)

    def explain(observation: Observation) -> Observation:
        artifact, examined = observation.artifact, observation.examined
        if not (artifact and examined):
            return observation
        if compare(examined.measurement, artifact) is not Comparison.DIFFER:
            return observation
        is_archive = kind_of(artifact.name) or artifact.is_wrapper
        members = lookup.members(artifact.sha256 or "") if is_archive else None
        message = observation.message
        is_signable = artifact.traits and artifact.traits.unsigned
        if members is not None or is_signable or not examined.measurement.digests:
            bound = max(largest, 2 * (artifact.size or 0) + 2**16)
            examined = _look_again(observation, bound, fetcher) or examined
        if served := examined.measurement.digests.get("sha256"):
            message = str(message).replace("a larger file", describe(examined.measurement))
            owners = lookup.records_of(served)
        else:
            owners = []
        cause = _whose(owners, artifact.name, inventory) or _how(
            Looked(artifact.traits, members, not artifact.problems), examined
        )
        message = f"{message}. {cause}" if cause else message
        return structs.replace(observation, message=message, examined=examined)

    with fetcher.each(
        "Mismatches", explain, [(each.offer, each) for each in observations]
    ) as explained:
        return list(explained)


def _look_again(observation: Observation, bound: int, fetcher: Fetcher) -> Examined | None:
    """The first reading kept no bytes and stopped at the recorded size. This one is bounded too."""
    assert observation.examined
    first = observation.examined.measurement
    size = first.size if first.digests else _size_to_allow(first, bound)
    if not observation.offer or observation.offer.parts or size is None or size > bound:
        return None
    try:
        again = examine(observation.offer, fetcher.http, (), Claim("", size), read_members=True)
    except LedgerError:
        return None
    is_same = compare(again.measurement, first) is Comparison.AGREE or not first.digests
    is_other = (
        observation.artifact
        and compare(again.measurement, observation.artifact) is Comparison.DIFFER
    )
    return again if is_same and is_other else None


def _size_to_allow(unfinished: Measurement, bound: int) -> int | None:
    headers = unfinished.reply.headers if unfinished.reply else {}
    if "content-encoding" in headers or "transfer-encoding" in headers:
        return bound  # Such a body marks its own end, and no header has its size.
    return byte_count(headers.get("content-length", ""))


def _whose(owners: Sequence[Record], name: str, inventory: Inventory) -> str | None:
    def is_ours(owner: Record) -> bool:
        return Release(owner.project, owner.version) == inventory.release

    record = min(owners, key=lambda each: (not is_ours(each), each.name != name), default=None)
    if record is None:
        return None
    if not is_ours(record):
        return f"These are the bytes of {record.name} in {Release(record.project, record.version)}"
    if record.name != name:
        variant = f" ({describe_variant(record.variant)})" if record.variant else ""
        return f"These are the bytes of {record.name}{variant}"
    states = {inventory.state_of(e) for e in inventory.records_by_name[name] if e.entry == record}
    kind = "the other recorded content"
    if "current" not in states and states:
        kind = "a withdrawn file" if "withdrawn" in states else "an earlier attempt"
    return f"These are the bytes of {kind}, from {inventory.history.provenance(record)}"


def _how(recorded: Looked, examined: Examined) -> str | None:
    reply = examined.measurement.reply
    is_page = reply and reply.headers.get("content-type", "").startswith("text/html")
    if is_page and not examined.name.endswith((".html", ".htm")):
        return "The host calls it a web page: perhaps a login or an error page"
    if differ_in_signature_alone(recorded, examined.looked):
        return SIGNATURE_ALONE.capitalize()
    if recorded.members is None or not examined.contents:
        return None
    if not examined.contents.complete:
        return f"The served archive is damaged: {examined.contents.problems[0]}"
    words = changes_in_words(recorded.members, examined.contents.members, _MEMBERS_SHOWN)
    return words[0].upper() + words[1:]
