"""Saying once what repeats: findings of a kind, the files of an outage, releases alike."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

import msgspec
from msgspec import Struct, field

from ledger.core.findings import EXIT_CODES, Finding
from ledger.core.model import Release
from ledger.operations.report.standing import UNCOUNTED, Standing, newest_of_each_project
from ledger.store.derived.rows import Row

FOLDED_FROM = 3
"""Fewer than this are easier to read one by one."""
_NAMES_KEPT = 3


class FindingGroup(Struct, frozen=True):
    """Findings with one code, rule and excuse, at one host or in one step."""

    findings: Sequence[Finding]
    host: str | None
    is_stranger: bool

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def releases(self) -> list[Release | None]:
        return list(dict.fromkeys(each.release for each in self.findings))

    @property
    def since(self) -> str | None:
        return min(filter(None, map(since_of, self.findings)), default=None)


def since_of(finding: Finding) -> str | None:
    """A match that has grown too old was not lacking all the time since its file was recorded."""
    return None if finding.code == "unchecked" else finding.since


def group_findings(standings: Sequence[Standing]) -> list[FindingGroup]:
    """Strangers first, then wrong bytes, other faults, and last what is only not known."""
    alike = defaultdict(list)
    for standing in standings:
        hosts = {e.location for e in standing.every_finding}
        host_of = {address: address and standing.host_of(address) for address in hosts}
        for each in standing.every_finding:
            kind = (each.step, each.code, each.rule, each.reason, each.by)
            alike[host_of[each.location], standing.is_about_stranger(each), kind].append(each)
    groups = [FindingGroup(found, host, stranger) for (host, stranger, _), found in alike.items()]
    return sorted(groups, key=lambda each: (not each.is_stranger, _gravity([each.first.code])))


class Outage(Struct):
    """The incidents at one host that began and ended together. `names` are the first few."""

    host: str
    outcomes: list[str]
    first_bad_at: str
    mended_at: str | None
    ended_by: str | None
    last_good_at: str | None
    files: int = 0
    names: list[str] = field(default_factory=list)
    releases: list[Release] = field(default_factory=list)


class Outages:
    def __init__(self) -> None:
        self._alike: dict[tuple[object, ...], Outage] = {}

    def add(self, standing: Standing, incidents: Iterable[Row]) -> None:
        hosts: dict[object, str] = {}
        for address, names, outcomes, *times in incidents:
            good, bad, mended, how = (None if each is None else str(each) for each in times)
            if address not in hosts:
                hosts[address] = standing.host_of(str(address))
            new = Outage(hosts[address], str(outcomes).split(","), str(bad), mended, how, good)
            outage = self._alike.setdefault((new.host, outcomes, *times), new)
            files = msgspec.json.decode(str(names))
            outage.files += len(files)
            outage.names += files[: _NAMES_KEPT - len(outage.names)]
            if standing.release not in outage.releases[-1:]:
                outage.releases.append(standing.release)

    def in_order(self) -> list[Outage]:
        """The open ones first; then the gravest, and the latest."""
        latest = sorted(self._alike.values(), key=lambda each: each.first_bad_at, reverse=True)
        return sorted(latest, key=lambda each: (bool(each.ended_by), _gravity(each.outcomes)))


def _gravity(codes: Sequence[str]) -> tuple[int, bool]:
    return min((EXIT_CODES.get(each, 3), each != "mismatch") for each in codes)


def runs_of(standings: Sequence[Standing]) -> list[list[Standing]]:
    """Neighbours that stand alike. Strangers that are still served come first."""
    alone = {each.release for each in newest_of_each_project(standings)}

    def likeness(each: Standing) -> tuple[object, ...]:
        own = each.release if each.release in alone else each.release.project
        return own, each.state, each.step_states, each.tags, each.why

    ordered = sorted(
        standings, key=lambda each: not (each.is_stranger and each.state not in UNCOUNTED)
    )
    return [list(run) for _, run in groupby(ordered, likeness)]
