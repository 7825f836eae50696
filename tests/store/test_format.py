"""The stored format, read and written by a plain implementation of docs/formats.md."""

import hashlib
import json
import random
import re
import shutil
import zlib
from pathlib import Path

import pytest

from ledger.core.attestations import Attestation, Certificate
from ledger.core.entries import KINDS, Adoption, Origin, Record, Subject, WithdrawnContent
from ledger.core.items import MemberItem, Sighting, Visit
from ledger.core.model import Build, BuildInput, Release
from ledger.core.plan import Block, Plan, PlannedLocation
from ledger.store.batches import Header
from ledger.store.database import writing
from ledger.store.strangers import has_own_records
from tests.store.ledgers import query
from tests.support.commands import write_files

PAGE = (Path(__file__).parents[2] / "docs/formats.md").read_text("utf-8")

NESTED = (Subject, WithdrawnContent, Plan, Block, PlannedLocation, MemberItem, Sighting, Visit)


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def verified_entries():
    assert query("PRAGMA application_id") == [(0x524C4752,)]
    assert query("PRAGMA user_version") == [(2,)]
    seen, cited, entries = set(), set(), []
    for position, (seq, batch_id, text) in enumerate(query("SELECT * FROM batches ORDER BY 1"), 1):
        header = json.loads(text)
        assert (seq, batch_id) == (position, sha256(text.encode()))
        assert header["format"] in (1, 2)
        assert canonical(header) == text.encode()
        assert set(header["parents"]) <= seen
        rows = query("SELECT line, checksum, body FROM entries WHERE batch = ? ORDER BY 1", seq)
        assert [row[0] for row in rows] == list(range(1, header["entries"] + 1))
        assert sha256("".join(f"{row[2]}\n" for row in rows).encode()) == header["sha256"]
        for _, checksum, body in rows:
            assert zlib.crc32(body.encode()) == checksum
            assert canonical(json.loads(body)) == body.encode()
            entries.append(json.loads(body))
        seen.add(batch_id)
        cited.update(header["parents"])
    assert {head for (head,) in query("SELECT id FROM heads")} == seen - cited
    assert query("SELECT count(*) FROM entries") == [(len(entries),)]
    assert verified_lists(entries) == {each for (each,) in query("SELECT sha256 FROM lists")}
    return entries


def verified_lists(citing):
    """The digests of the lists that these entries or items cite, and that those cite in turn."""
    select = (
        "SELECT body FROM lists l JOIN list_items ON list_items.list = l.id"
        " JOIN items i ON i.id = item WHERE l.sha256 = ? ORDER BY position"
    )
    found = {each["list"] for each in citing if "list" in each}
    for digest in list(found):
        lines = [body for (body,) in query(select, digest)]
        assert sha256("".join(f"{line}\n" for line in lines).encode()) == digest
        assert [canonical(json.loads(line)).decode() for line in lines] == lines
        found |= verified_lists(map(json.loads, lines))
    return found


def write_receipt(entries, **changes):
    lines = [each if isinstance(each, bytes) else canonical(each) for each in entries]
    body = b"".join(line + b"\n" for line in lines)
    header = {"at": "2030-01-01T00:00:00.000000Z", "command": "collect", "tool": "another 1"}
    header |= {"format": 1, "parents": [], "entries": len(lines), "sha256": sha256(body)}
    first = canonical(header | changes)
    path = Path(f"{sha256(first)}.jsonl")
    path.write_bytes(first + b"\n" + body)
    return path


RECORD = {"kind": "artifact", "project": "a", "version": "1", "name": "x", "measured": True}
RECORD |= {"size": 1, "digests": {"sha256": sha256(b"x")}}
CHECK = {"kind": "check", "project": "a", "version": "1", "name": "x", "outcome": "ok"}
CHECK |= {"location": "https://example.org/", "at": "2030-01-01T00:00:00.000000Z"}


def test_an_independent_reader_verifies_every_kind_of_entry(past):
    odd = 'é\u2028😀 \x7f\x1b\t\n"\\/'
    past.ok("collect", "next.txt", "--release", "Demo@3.0")
    served = {"kind": "provenance", "project": "demo", "version": "3.0", "name": "next.txt"}
    served |= {"sha256": sha256(b"x"), "location": "pypi:demo==3.0", "attestations": [{"id": "0"}]}
    past.ok("merge", write_receipt([served]))
    for options in ([], ["--revoke"]):
        past.ok("retire", "demo@2.0", "--reason", odd, *options)
    entries = verified_entries()
    assert {entry["kind"] for entry in entries} == set(KINDS) - {"member", "check", "survey"}
    assert entries[-1]["reason"] == odd


def test_the_page_names_every_kind_and_field():
    for kind, struct in KINDS.items():
        section = PAGE.partition(f"### `{kind}`")[2].partition("\n##")[0]
        fields = set(struct.__struct_fields__) - {"project", "version"}
        assert fields <= set(re.findall(r"`(\w+)`", section)), kind
    for struct in (Header, Origin, Build, BuildInput, Adoption, Attestation, Certificate, *NESTED):
        assert set(struct.__struct_fields__) <= set(re.findall(r"`(\w+)`", PAGE))


def test_the_example_receipt_merges_under_the_id_that_the_page_gives(cli):
    example = re.search(r"```jsonl\n(.*?)```", PAGE, re.DOTALL)[1]
    Path("example.jsonl").write_text(example)
    cli.ok("merge", "example.jsonl")
    assert cli.ok("audit")["heads"][0] in PAGE


def test_unknown_kinds_and_fields_survive_merges(cli):
    entries = [RECORD | {"colour": {"of": ["box", None]}}, {"kind": "sbom", "name": ["odd", 1]}]
    receipt = write_receipt(entries, weather="fine")
    cli.ok("merge", receipt, "--db", "first.db")
    cli.ok("merge", "first.db")
    assert verified_entries() == entries
    assert cli.ok("audit")["heads"] == [receipt.stem]
    assert [each["name"] for each in cli.ok("list", "a@1")["artifacts"]] == ["x"]


@pytest.mark.parametrize(
    "entry",
    [
        canonical(RECORD)[:-1] + b',"size":2}',
        json.dumps(RECORD).encode(),
        b"[]",
        b"{",
        b'{"a":' + b"[" * 5000 + b"]" * 5000 + b',"kind":"deep"}',
        {"name": "x"},
        RECORD | {"kind": "artifact\0", "size": "big"},
        RECORD | {"size": -1},
        RECORD | {"digests": {}},
        CHECK | {"at": "2030-00-01T00:00:00.000000Z"},
        {"kind": "round", "at": CHECK["at"], "list": sha256(b"no such list")},
    ],
    ids=range(11),
)
def test_a_well_hashed_receipt_of_unsound_entries_is_refused(cli, entry):
    assert cli.json("merge", write_receipt([entry])).codes == ["tampered"]
    assert not Path("ledger.db").exists()


def test_a_newer_batch_is_no_damage(cli):
    run = cli("merge", write_receipt([RECORD], format=3, parents="spelt otherwise"))
    assert run.code == 2
    assert "Upgrade" in run.err


def test_any_changed_byte_of_a_receipt_is_found(cli):
    receipt = write_receipt([RECORD])
    data = receipt.read_bytes()
    for at in range(0, len(data), 5):
        receipt.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        assert cli.json("merge", receipt).codes == ["tampered"]
    receipt.write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    assert cli.ok("merge", receipt)["added"] == 1


@pytest.mark.parametrize("seed", range(3))
def test_random_forks_signings_and_merges_audit_clean(cli, seed):
    choose = random.Random(seed).choice
    cli.ok("keygen", "release")
    write_files(".", {f"file-{n}": b"%d" % n for n in range(25)})
    cli.ok("collect", "file-24", "--release", "a@1", "--db", "0.db")
    signed = {"0.db": set()}
    for step in range(24):
        db, other = choose(sorted(signed)), choose(sorted(signed))
        action = choose(["collect", "receipt", "fork", "merge", "merge", "sign"])
        collect = ("collect", f"file-{step}", "--release", "a@1")
        if action == "collect":
            cli.ok(*collect, "--db", db)
        elif action == "receipt":
            cli.ok("merge", cli.ok(*collect, "--receipt", "receipts")["receipt"], "--db", db)
        elif action == "sign":
            keyed = ("--key", "release.key", "--supersede", "again")
            cli.ok("export", "a@1", "-o", f"signed-{step}", *keyed, "--db", db)
            signed[db].add(f"--against=signed-{step}")
        elif action == "merge" and db != other:
            cli.ok("merge", other, "--db", db)
            signed[db] |= signed[other]
        else:
            signed[shutil.copy(db, f"{step + 1}.db")] = set(signed[db])
        cli.ok("audit", *signed[db], *(["--key=release.pub"] if signed[db] else []), "--db", db)
    cli.ok("merge", *signed)
    cli.ok("merge", *reversed(signed), "--db", "reversed.db")
    assert cli.ok("merge", "reversed.db")["added"] == 0
    everything = ("audit", *set().union(*signed.values()), "--key", "release.pub")
    assert cli.ok(*everything) == cli.ok(*everything, "--db", "reversed.db")
    assert cli.ok("list", "a@1") == cli.ok("list", "a@1", "--db", "reversed.db")
    assert verified_entries()


def test_a_bulk_write_leaves_the_schema_as_it_was(cli, monkeypatch):
    monkeypatch.setattr("ledger.store.writer.BULK_ENTRIES", 2)
    for version, count in ((1, 3), (2, 9)):
        listing = "".join(f"{number:064x}  file-{number}\n" for number in range(count))
        cli.ok("import", "-", "--release", f"a@{version}", stdin=listing.encode())
    cli.ok("merge", "ledger.db", "--db", "copy.db")
    for db in ("ledger.db", "copy.db"):
        assert cli.ok("audit", "--db", db)["entries"] == 12
        assert len(cli.ok("show", f"{1:064x}", "--db", db)["artifacts"]) == 2


@pytest.mark.parametrize(
    ("fields", "is_own"),
    [
        ({"measured": True}, True),
        ({"measured": False}, False),
        ({"measured": True, "listed_by": "https://host.example/SUMS"}, False),
        ({"measured": False, "listed_by": "https://host.example/SUMS", "build": "b" * 64}, True),
    ],
)
def test_one_own_record_is_found_behind_many_of_a_hosts(tmp_path, fields, is_own):
    def record(name, **fields):
        digests = {"sha256": "a" * 64}
        return Record(project="a", version="1", name=name, size=1, digests=digests, **fields)

    adopted = {"measured": True, "adoption": Adoption("ours", "ada")}
    with writing(tmp_path / "ledger.db", create=True) as store:
        store.append("collect", [record(f"a{number}", **adopted) for number in range(1100)])
        store.append("collect", [record("z", **fields)])
        assert has_own_records(store, Release("a", "1")) is is_own
