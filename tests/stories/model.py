"""A plain model of docs/verdict.md, which shares no code with the product.

A ledger is a set of events, and each event holds the set of those that its command had read.
"""

from dataclasses import dataclass, field

MAX_AGE = 30


@dataclass(eq=False)
class Event:
    kind: str
    version: str | None
    saw: frozenset
    facts: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.kind} {self.version} {self.host} {self.content}"

    def __getattr__(self, name):
        return self.facts.get(name)


@dataclass(frozen=True)
class Settings:
    systems: frozenset
    hosts: frozenset


def last(events):
    return [each for each in events if not any(each in other.saw for other in events)]


class Release:
    """What one ledger shows of one version. A file is named by its system."""

    def __init__(self, ledger, version, settings, day):
        self.ledger, self.version, self.settings, self.day = ledger, version, settings, day
        self.revoked = {one for each in ledger if each.kind == "revoke" for one in each.targets}

    def events(self, kind):
        ours = (each for each in self.ledger if each.version in (self.version, None))
        return [each for each in ours if each.kind == kind and each not in self.revoked]

    def is_withdrawn(self, record):
        return any(each.content == record.content for each in self.events("withdraw"))

    def current(self):
        records = self.events("record")
        signed = {content for each in self.events("sign") for content in each.contents}

        def is_superseded(record):
            return record.content not in signed and any(
                (each.system, each.run) == (record.system, record.run)
                and each.attempt > record.attempt
                for each in records
            )

        return [each for each in records if not (self.is_withdrawn(each) or is_superseded(each))]

    def contents(self):
        return frozenset(each.content for each in self.current())

    def manifests(self):
        replaced = {old for each in self.events("sign") for old in each.supersedes}
        return [each for each in self.events("sign") if each not in replaced]

    def is_as_signed(self):
        return bool(self.manifests()) and all(
            e.contents == self.contents() for e in self.manifests()
        )

    def matrices(self):
        """Several, where manifests that did not see each other leave the choice open."""
        if self.is_as_signed():
            return {each.systems for each in last(self.manifests())}
        return {self.settings.systems}

    def empty_cells(self, matrix):
        def is_waived(system):
            gone = [e for e in self.events("record") if e.system == system and self.is_withdrawn(e)]
            return any(
                (each.host, each.system) == (None, system) and each.saw.issuperset(gone)
                for each in self.events("waive")
            )

        systems = {each.system for each in self.current()}
        return {each for each in matrix - systems if not is_waived(each)}

    def is_built(self, matrix):
        systems = [each.system for each in self.current()]
        return (
            len(systems) == len(set(systems)) > 0
            and set(systems) <= matrix
            and not self.empty_cells(matrix)
            and len({each.commit for each in self.current()}) == 1
        )

    def keys(self, previous):
        """Those of the manifests that stand, as far as they are the previous release's."""
        expected = previous.keys(None) if previous else None
        return {each.key for each in self.manifests() if not expected or each.key in expected}

    def is_signed(self, previous):
        return self.is_as_signed() and bool(self.keys(previous))

    def checks(self, host, system):
        return [
            each for each in self.events("check") if each.host == host and system in each.served
        ]

    def is_retired(self, host):
        return any(each.host in (host, None) for each in self.events("retire"))

    def owed_hosts(self):
        return [each for each in self.settings.hosts if not self.is_retired(each)]

    def has_mismatch(self, host, system):
        contents = {each.content for each in self.current() if each.system == system}
        checks = self.checks(host, system)
        is_configured = host in self.settings.hosts

        def is_mended_by(check):
            served = check.served[system]
            if served is None:  # Taking a wrong file away is enough where it is not owed.
                return not contents or not check.sought[system] or self.is_retired(host)
            return (
                served in check.sought[system]
                or served in contents
                or (not contents and served in check.known)
            )

        mends = [each for each in checks if each.served[system] != "down" and is_mended_by(each)]
        giving_up = [
            each
            for each in self.events("retire")
            if each.host == host and (each.version is None or not is_configured)
        ]
        wrong = [
            each
            for each in checks
            if each.served[system] not in (None, "down", *contents)
            and (
                each.served[system] not in (each.sought[system] or each.known)
                or each.sought[system] & contents
            )
            and not any(each in mend.saw for mend in mends)
        ]
        return bool(wrong) and not any(each.saw.issuperset(wrong) for each in giving_up)

    def state_at(self, host, record):
        """`ok`, `waived` or `bad`."""
        system = record.system
        checks = self.checks(host, system)
        answered = [each for each in checks if each.served[system] != "down"]

        def is_missing(check):
            return check.served[system] is None and record.content in check.sought[system]

        if any(map(is_missing, last(answered))):
            others = [each for each in answered if not is_missing(each)]
            run = {e for e in answered if is_missing(e) and not any(e in one.saw for one in others)}
            waivers = (
                e for e in self.events("waive") if (e.host, e.content) == (host, record.content)
            )
            return "waived" if any(each.saw & run for each in waivers) else "bad"
        latest = last(checks)
        is_match = all(
            e.served[system] == record.content and record.content in e.sought[system]
            for e in latest
        )
        is_fresh = any(-1 < self.day - each.day < MAX_AGE for each in latest)
        return "ok" if is_match and is_fresh else "bad"

    def still_serves(self, host, system):
        """Whether a withdrawn file was there when the host last answered."""
        answered = [each for each in self.checks(host, system) if each.served[system] != "down"]
        return any(each.served[system] for each in last(answered))

    def is_published(self, systems, addresses):
        if any(self.has_mismatch(host, system) for host in addresses for system in systems):
            return False
        current, hosts = self.current(), self.owed_hosts()
        withdrawn = {e.system for e in self.events("withdraw")} - {e.system for e in current}
        if any(self.still_serves(host, system) for host in hosts for system in withdrawn):
            return False
        if self.is_retired(None) or not current:
            return True
        states = [self.state_at(host, record) for host in hosts for record in current]
        return "ok" in states and "bad" not in states
