"""Builds, hosts, ledgers and clocks. Each action is done for real, and told to the model."""

import json
import random
import shutil
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import count
from pathlib import Path

from ledger.core.clock import using_clock
from tests.stories.model import Event, Release, Settings
from tests.support.commands import write_files
from tests.support.releases import COMMIT, OTHER_COMMIT, github_job, write_key
from tests.support.server import Answer

SYSTEMS = ("linux", "macos", "windows")
VERSIONS = ("1.0", "1.1")
HOSTS = ("east", "west")
ADDRESSES = (*HOSTS, "staging")
START = datetime(2030, 1, 1, tzinfo=UTC)


def name_of(version, system):
    return f"demo-{version}-{system}-x86_64.bin"


class World:
    def __init__(self, cli, server, seed):
        self.cli, self.server, self.chance = cli, server, random.Random(seed)
        server.handler = self._answer
        self.served, self.down = {}, set()
        self.ledgers = {"0.db": frozenset()}
        self.db, self.version = "0.db", VERSIONS[0]
        self.receipts, self.log = [], []
        self.day, self.skew, self.numbers = 0.0, 0.0, count(1)
        self.configure(Settings(frozenset(SYSTEMS), frozenset(HOSTS)))
        for key in ("release", "throwaway"):
            write_key(key)

    def _answer(self, incoming):
        host, _, name = incoming.path.strip("/").split("/")
        if host in self.down:
            return Answer(status=403)
        content = self.served.get((host, name))
        return Answer(content.encode()) if content else Answer(status=404)

    def address(self, host, version=None):
        return f"{self.server.url}/{host}/{version or self.version}/"

    def configure(self, settings):
        self.settings = settings
        text = f"[[project.demo.expect]]\nos = {json.dumps(sorted(settings.systems))}\n"
        for host in sorted(settings.hosts):
            text += f'[location.{host}]\nsource = "{self.address(host, "{version}")}"\n'
        Path("ledger.toml").write_text(text)

    def run(self, *words, db=None):
        self.day += 1e-4
        with using_clock(lambda: START + timedelta(days=self.day + self.skew)):
            result = self.cli.json(*words, "--db", db or self.db)
        self.log.append(f"{' '.join(map(str, words))} --db {db or self.db}  # {result.code}")
        return result

    @property
    def release(self):
        return f"demo@{self.version}"

    def model(self, version=None):
        return Release(self.ledgers[self.db], version or self.version, self.settings, self.day)

    def event(self, kind, *, of_release=True, **facts):
        return Event(kind, self.version if of_release else None, self.ledgers[self.db], facts)

    def tell(self, *events, db=None):
        self.ledgers[db or self.db] |= set(events)

    def pick(self, options):
        """Sorted first, since a set's order would not follow the seed."""
        return self.chance.choice(sorted(options, key=str)) if options else None

    def records(self):
        return sorted(self.model().current(), key=lambda each: each.content)

    def build(self, system=None, run=None, attempt=1, commit=COMMIT, by_receipt=False):
        system, number = system or self.pick(SYSTEMS), next(self.numbers)
        content = f"content {number:04}"
        facts = {
            "system": system,
            "content": content,
            "run": run or number,
            "attempt": attempt,
            "commit": commit,
        }
        folder = write_files(f"dist/{number}", {name_of(self.version, system): content.encode()})
        with github_job(facts["run"], attempt, system, commit):
            receipt = ("--receipt", "receipts") if by_receipt else ()
            result = self.run("collect", folder, "--release", self.release, *receipt)
        if by_receipt:
            self.receipts.append(
                (None, result.data["receipt"], [Event("record", self.version, frozenset(), facts)])
            )
        else:
            self.tell(self.event("record", **facts))

    def build_elsewhere(self):
        self.build(commit=self.pick([COMMIT, OTHER_COMMIT]), by_receipt=self.chance.random() < 0.5)

    def fill_a_cell(self):
        for system in sorted(self.settings.systems - {each.system for each in self.records()})[:1]:
            self.build(system)

    def build_late(self):
        """One file is rebuilt from a fix."""
        self.withdraw()
        for system in sorted(self.settings.systems - {each.system for each in self.records()}):
            self.build(system, commit=OTHER_COMMIT)

    def rerun(self):
        if records := self.records():
            record = self.chance.choice(records)
            self.build(record.system, record.run, next(self.numbers) + 1, record.commit)

    def collect_again(self):
        withdrawn = sorted(self.model().events("withdraw"), key=lambda each: each.content)
        for each in withdrawn[:1]:
            record = next(e for e in self.model().events("record") if e.content == each.content)
            with github_job(record.run, record.attempt, record.system, record.commit):
                folder = f"dist/{int(record.content.split()[1])}"
                self.run("collect", folder, "--release", self.release, "--digest", "sha512")

    def upload(self, hosts=HOSTS):
        for host in hosts:
            self.down.discard(host)
            for system in SYSTEMS:
                self.served.pop((host, name_of(self.version, system)), None)
            for each in self.records():
                self.served[host, name_of(self.version, each.system)] = each.content

    def damage(self):
        host, name = self.pick(ADDRESSES), name_of(self.version, self.pick(SYSTEMS))
        if (host, name) in self.served:
            self.served[host, name] = f"damaged {next(self.numbers):04}"
        self.check(host)

    def delete(self):
        host = self.pick(HOSTS)
        self.served.pop((host, name_of(self.version, self.pick(SYSTEMS))), None)
        self.check(host)

    def relapse(self):
        """A loss is waived and mended, and then happens again."""
        host, name = self.pick(self.settings.hosts), name_of(self.version, self.pick(SYSTEMS))
        for is_first in (True, False):
            self.mend_all()
            self.served.pop((host, name), None)
            self.check(host, is_direct=True)
            if is_first:
                self.waive()

    def outage(self):
        self.down.add(host := self.pick(ADDRESSES))
        self.check(host)
        self.down.discard(host)

    def mend(self):
        self.upload([host := self.pick(ADDRESSES)])
        self.check(host)

    def mend_all(self):
        self.upload()
        for host in HOSTS:
            self.check(host, is_direct=True)

    def check(self, host=None, is_direct=False):
        host, model = host or self.pick(ADDRESSES), self.model()
        at = ("check", self.release, "--at", self.address(host))
        sought = {s: {e.content for e in model.current() if e.system == s} for s in SYSTEMS}
        asked = [
            s for s in SYSTEMS if sought[s] or s in {e.system for e in model.events("withdraw")}
        ]
        if host in self.down:
            asked = [each for each in asked if sought[each]] or asked

        def event(systems):
            served = {
                s: "down"
                if host in self.down
                else self.served.get((host, name_of(self.version, s)))
                for s in systems
            }
            known = {each.content for each in model.events("record")}
            return self.event(
                "check",
                host=host,
                served=served,
                sought=sought,
                known=known,
                day=self.day + self.skew,
            )

        way = "direct" if is_direct else self.chance.choice(["direct"] * 4 + ["receipt", "shards"])
        if way == "direct":
            self.run(*at)
            self.tell(event(asked))
            return
        for shard in ["1/1"] if way == "receipt" else ["1/2", "2/2"]:
            before = len(self.server.requests)
            result = self.run(*at, "--shard", shard, "--receipt", "receipts")
            paths = {each.path for each in self.server.requests[before:]}
            share = [s for s in asked if any(name_of(self.version, s) in each for each in paths)]
            self.receipts += [(self.db, each, [event(share)]) for each in result.data["receipts"]]

    def deliver(self):
        self.chance.shuffle(self.receipts)
        while self.receipts and self.chance.random() < 0.8:
            db, path, events = self.receipts.pop()
            self.run("merge", path, db=db)
            self.tell(*events, db=db)

    def fork(self):
        if len(self.ledgers) < 3:
            self.ledgers[shutil.copy(self.db, f"{len(self.ledgers)}.db")] = self.ledgers[self.db]
        self.db = self.pick(self.ledgers)

    def merge(self):
        if other := self.pick(self.ledgers.keys() - {self.db}):
            self.run("merge", other)
            self.tell(*self.ledgers[other])

    def export(self, key=None):
        key, model = key or self.chance.choice(["release", "release", "throwaway"]), self.model()
        options = (
            "-o",
            f"signed/{next(self.numbers)}",
            "--key",
            f"{key}.key",
            "--supersede",
            "anew",
        )
        if self.run("export", self.release, *options).code == 0:
            matrix = json.loads(Path(options[1], "manifest.json").read_bytes())["matrix"]
            systems = frozenset(each["os"] for each in matrix)
            assert systems in model.matrices() and model.is_built(systems)
            self.tell(
                self.event(
                    "sign",
                    key=key,
                    contents=model.contents(),
                    systems=systems,
                    supersedes=model.manifests(),
                )
            )

    def withdraw(self):
        if records := self.records():
            record = self.chance.choice(records)
            which = (
                name_of(self.version, record.system),
                "--sha256",
                sha256(record.content.encode()).hexdigest(),
            )
            assert self.run("withdraw", self.release, *which, "--reason", "bad").code == 0
            self.tell(self.event("withdraw", system=record.system, content=record.content))

    def waive(self):
        """What the checklist calls missing. The model then says how far the waiver reaches."""
        missing = [
            e
            for e in self.run("checklist", self.release).data["findings"]
            if e["code"] == "missing"
        ]
        for each in self.chance.sample(missing, min(len(missing), 1)):
            system, host = each["variant"]["os"], each.get("location", "").split("/")[3:4]
            if not host and sum(e["variant"]["os"] == system for e in missing) > 1:
                continue
            at = ("--at", host[0]) if host else ()
            if (
                self.run(
                    "waive",
                    self.release,
                    "missing",
                    "--variant",
                    f"os={system}",
                    *at,
                    "--reason",
                    "known",
                ).code
                == 0
            ):
                sought = (
                    [e.content for e in self.records() if e.system == system] if host else [None]
                )
                self.tell(
                    *(
                        self.event(
                            "waive", host=host[0] if host else None, system=system, content=e
                        )
                        for e in sought
                    )
                )

    def retire(self):
        host = self.pick([None, *self.settings.hosts, "staging"])
        of_release = host in (None, "staging") or self.chance.random() < 0.5
        at = ("--at", self.address(host) if host == "staging" else host) if host else ()
        if self.run("retire", *[self.release] * of_release, *at, "--reason", "old").code == 0:
            self.tell(self.event("retire", of_release=of_release, host=host))

    def revoke(self):
        model = self.model()
        decisions = [*model.events("withdraw"), *model.events("retire")]
        if not (each := self.pick(decisions)):
            return
        if each.kind == "withdraw":
            words = (
                "withdraw",
                self.release,
                name_of(self.version, each.system),
                "--sha256",
                sha256(each.content.encode()).hexdigest(),
            )
        else:
            at = self.address(each.host) if each.host == "staging" else each.host
            words = ("retire", *[self.release] * bool(each.version), *(("--at", at) if at else ()))
        assert self.run(*words, "--revoke", "--reason", "a slip").code == 0
        same = [
            e
            for e in decisions
            if (e.kind, e.version, e.facts) == (each.kind, each.version, each.facts)
        ]
        self.tell(self.event("revoke", targets=same))

    def change_settings(self):
        systems = self.chance.sample(SYSTEMS, self.chance.choice([2, 3, 3]))
        hosts = self.chance.sample(HOSTS, self.chance.choice([1, 2, 2]))
        self.configure(Settings(frozenset(systems), frozenset(hosts)))

    def pass_time(self):
        self.day += self.chance.choice([0.3, 12.1, 40.2])

    def check_by_a_wrong_clock(self):
        self.skew = self.chance.choice([-400, -0.002, 0.002, 365])
        self.chance.choice([self.damage, self.mend, self.mend_all])()
        self.skew = 0.0

    def switch_version(self):
        self.version = self.pick(set(VERSIONS) - {self.version})
