"""Adding to a failed check what the ledger knows: whose bytes those are, when it last matched."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ledger.contents.kinds import kind_of
from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import Check
from ledger.core.errors import LedgerError
from ledger.core.history import History, Recorded
from ledger.core.model import Claim, Member, Release, describe_variant, plural
from ledger.operations.check.observations import Observation
from ledger.operations.shared.context import Fetcher
from ledger.operations.shared.examine import Examined, examine
from ledger.store.database import reading
from ledger.transfer.request import Measurement

_MEMBERS_SHOWN = 3

Whereabouts = dict[tuple[str, str | None], dict[str, list[Check]]]
"""By an artifact's name and SHA-256, its checks at each location, oldest first."""


def explain_mismatches(
    observations: Sequence[Observation], history: History, ledger: Path, fetcher: Fetcher
) -> list[Observation]:
    """The same observations, with fuller messages. A mismatch stays a mismatch."""
    largest = max((each.record.size or 0 for each in history.recorded), default=0)

    def explain(observation: Observation) -> Observation:
        artifact, examined = observation.artifact, observation.examined
        if not (artifact and examined):
            return observation
        if compare(examined.measurement, artifact) is not Comparison.DIFFER:
            return observation
        is_archive = kind_of(artifact.name) or artifact.is_wrapper
        with reading(ledger) as store:
            members = store.members(artifact.sha256 or "") if is_archive else None
        message = observation.message
        if members is not None or not examined.measurement.digests:
            bound = max(largest, 2 * (artifact.size or 0) + 2**16)
            examined = _look_again(observation, bound, fetcher) or examined
        if served := examined.measurement.digests.get("sha256"):
            message = str(message).replace("a larger file", describe(examined.measurement))
            with reading(ledger) as store:
                owners = store.with_sha256(served)
        else:
            owners = []
        cause = _whose(owners, artifact.name, history) or _how(members, examined)
        message = f"{message}. {cause}" if cause else message
        return replace(observation, message=message, examined=examined)

    with fetcher.each(
        "Mismatches", explain, [(each.offer, each) for each in observations]
    ) as explained:
        return list(explained)


def whereabouts(checks: Sequence[Check]) -> Whereabouts:
    found: Whereabouts = defaultdict(dict)
    for check in checks:
        found[check.name, check.sha256].setdefault(check.location, []).append(check)
    return found


def last_seen(location: str, checks: dict[str, list[Check]]) -> str:
    """Sentences on a missing artifact, from its checks by location."""
    good = [check.at for check in checks.get(location, ()) if check.outcome == "ok"]
    text = f"Last seen here at {good[-1][:19]}Z" if good else "Never seen here"
    matching = sorted(label for label, each in checks.items() if each[-1].outcome == "ok")
    return f"{text}; still matches at {', '.join(matching)}" if matching else text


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
    stated = headers.get("content-length", "")
    return int(stated) if stated.isdecimal() and len(stated) < 20 else None


def _whose(owners: Sequence[Recorded], name: str, history: History) -> str | None:
    def is_ours(owner: Recorded) -> bool:
        return Release(owner.record.project, owner.record.version) == history.release

    owner = min(
        owners, key=lambda each: (not is_ours(each), each.record.name != name), default=None
    )
    if owner is None:
        return None
    record = owner.record
    if not is_ours(owner):
        return f"These are the bytes of {record.name} in {record.project}@{record.version}"
    if record.name != name:
        variant = f" ({describe_variant(record.variant)})" if record.variant else ""
        return f"These are the bytes of {record.name}{variant}"
    kind = {"superseded": "an earlier attempt", "withdrawn": "a withdrawn file"}.get(
        owner.state, "the other recorded content"
    )
    return f"These are the bytes of {kind}, from {history.provenance(record)}"


def _how(members: Sequence[Member] | None, examined: Examined) -> str | None:
    reply = examined.measurement.reply
    is_page = reply and reply.headers.get("content-type", "").startswith("text/html")
    if is_page and not examined.name.endswith((".html", ".htm")):
        return "The host calls it a web page: perhaps a login or an error page"
    if members is None or not examined.contents:
        return None
    if not examined.contents.complete:
        return f"The served archive is damaged: {examined.contents.problems[0]}"
    from ledger.contents.changes import compare_members

    changes = compare_members(members, examined.contents.members)
    if not changes:
        return "It was repackaged: all of its members are the same"
    shown = ", ".join(f"{each.path} {each.change}" for each in changes[:_MEMBERS_SHOWN])
    more = ", ..." if len(changes) > _MEMBERS_SHOWN else ""
    return f"It differs in {plural(len(changes), 'member')}: {shown}{more}"
