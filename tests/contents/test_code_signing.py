"""`collect --replace`, and the proof that only a signature differs, with real signers."""

import json
import struct
from hashlib import sha256, sha512
from pathlib import Path

import pytest

from tests.support.archives import executable, tar_bytes, wheel_bytes, zip_bytes
from tests.support.commands import write_files
from tests.support.manual import Reader
from tests.support.programs import launcher
from tests.support.releases import (
    COMMIT,
    DEMO,
    OTHER_COMMIT,
    THREE,
    artifacts,
    built,
    configure,
    decide,
    github_job,
    sign,
    write_wheels,
)
from tests.support.server import Answer, Server

ONLY = "nly the code signature differs"
REPLACE = ("--replace", "signed")


def digest(data):
    return sha256(data).hexdigest()


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.fixture(scope="session")
def pairs(signers, modules):
    """By name: the unsigned bytes and the signed ones."""
    rpm, intel, fat = signers.unsigned_rpm(), modules("10_9_x86_64"), modules("universal2")
    programs = {
        "demo64.exe": (launcher("t64"), signers.authenticode),
        "demo32.exe": (launcher("t32") + b"odd", signers.authenticode),
        "demo-intel": (intel, signers.apple),
        "demo-fat": (fat, signers.apple),
        "demo-again": (signers.apple(intel, "a-first-and-longer-identifier"), signers.apple),
        "demo.rpm": (rpm, signers.rpm),
    }
    found = {name: (data, signer(data)) for name, (data, signer) in programs.items()}
    exe, mac = found["demo64.exe"], found["demo-fat"]
    return found | {
        "demo.zip": [zip_bytes({"demo.exe": each, "README": b"Hi"}) for each in exe],
        "demo.tar.gz": [tar_bytes({executable("bin/demo"): each}) for each in mac],
        "demo-1.0-py3-none-win_amd64.whl": [
            wheel_bytes("demo", "1.0", "py3-none-win_amd64", {"demo/d.exe": each}) for each in exe
        ],
    }


def side(pairs, which):
    return {name: pair[which] for name, pair in pairs.items()}


def test_every_format_is_proved_without_the_old_bytes(cli, collect, pairs):
    assert all(old != new for old, new in pairs.values())
    with github_job():
        collect(side(pairs, 0))
    for each in Path("files-0").iterdir():
        each.unlink()
    conflicts = collect(side(pairs, 1)).data["findings"]
    assert {each["name"] for each in conflicts if ONLY in each["message"]} == pairs.keys()
    replaced = collect(side(pairs, 1), *REPLACE).data["replaced"]
    assert {each["name"] for each in replaced if each["signature_only"]} == pairs.keys()
    assert built(cli, "--commit", COMMIT) == (3, "unchecked")  # For want of a matrix alone.
    assert sign(cli, "--commit", COMMIT).code == 0
    cli.ok("audit")


def test_a_mismatch_says_so_too(cli, collect, pairs):
    collect(side(pairs, 0))
    run = cli.json("check", DEMO, "--at", write_files("host", side(pairs, 1)))
    assert {e["name"] for e in run.data["findings"] if ONLY in e["message"]} == pairs.keys()


@pytest.mark.parametrize("name", ["demo64.exe", "demo-intel", "demo-fat", "demo.rpm"])
@pytest.mark.parametrize("damage", ["a flipped bit", "data at the end"])
def test_no_other_change_passes_for_a_signature(collect, pairs, name, damage):
    old, new = pairs[name]
    new = flipped(new, len(old) * 2 // 3) if damage == "a flipped bit" else new + b"12345678" * 2
    collect({name: old})
    (replaced,) = collect({name: new}, *REPLACE).data["replaced"]
    assert not replaced["signature_only"]


def test_data_in_the_certificate_table_is_no_signature(collect, pairs):
    old, new = pairs["demo64.exe"]
    padded = bytearray(new + b"a payload here..")
    entry = struct.unpack_from("<I", new, 60)[0] + 168
    at, size = struct.unpack_from("<2I", new, entry)
    struct.pack_into("<I", padded, entry + 4, size + 16)
    struct.pack_into("<I", padded, at, size + 16)
    collect({"demo.exe": old})
    assert not collect({"demo.exe": padded}, *REPLACE).data["replaced"][0]["signature_only"]


@pytest.mark.parametrize(
    ("others", "launch"),
    [
        ({"README": b"Ho"}, b""),
        ({"README": b"Hi", "a.pth": b""}, b""),
        ({"README": b"Hi"}, b"#!/bin/sh\n"),
    ],
)
def test_in_an_archive_all_else_must_be_the_same(collect, pairs, others, launch):
    collect({"demo.zip": pairs["demo.zip"][0]})
    new = launch + zip_bytes({"demo.exe": pairs["demo64.exe"][1], **others})
    (replaced,) = collect({"demo.zip": new}, *REPLACE).data["replaced"]
    assert not replaced["signature_only"]
    assert "demo.exe changed" in replaced["difference"]


def test_the_published_bytes_lead_back_to_the_build(cli, collect, pairs):
    old, new = pairs["demo64.exe"]
    configure('[[project.demo.expect]]\nflavor = "full"')
    with github_job(job="compile"):
        collect({"demo.exe": old}, "--label", "flavor=full")
    with github_job(run=9, job="codesign", commit=OTHER_COMMIT):
        assert collect({"demo.exe": new}, *REPLACE, "--receipt", "receipts").code == 0
    cli.ok("merge", "receipts")
    assert sign(cli, "--commit", COMMIT).code == 0
    (story,) = cli.ok("show", digest(new))["artifacts"]
    assert (story["build"]["job"], story["replaces"]["sha256"]) == ("compile", digest(old))
    assert cli.ok("show", digest(old))["artifacts"][0]["replaced_by"] == [digest(new)]
    manifest = json.loads(Path("signed/manifest.json").read_text())
    (signed,) = manifest["artifacts"]
    assert signed["replaces"] == {"sha256": digest(old), "signature_only": True}
    assert [manifest["builds"][each]["commit"] for each in signed["builds"]] == [COMMIT]
    cli.ok("import", "signed", "--key", "signer.pub", "--db", "rebuilt.db")
    for db in ("ledger.db", "rebuilt.db"):
        (row,) = cli.rows("origin", "--param", f"digest={digest(new)}", "--db", db)
        assert (row["commit_sha"], row["job"], row["replaces"]) == (COMMIT, "compile", digest(old))


def test_a_rebuild_is_one_command_and_is_of_its_own_commit(cli):
    configure('[[project.demo.expect]]\npython = "3.12"')
    with github_job():
        cli.ok("collect", write_wheels("dist", THREE))
    sign(cli)
    with github_job(run=8, commit=OTHER_COMMIT):
        cli.ok("collect", write_wheels("one", THREE[:1], code=b"fixed"), *REPLACE)
        assert built(cli) == (1, "other-commit")
        run = cli("collect", write_wheels("dist", THREE, code=b"fixed"), *REPLACE)
    assert (run.code, run.out.count("main.py changed")) == (0, 2)
    assert built(cli, "--commit", OTHER_COMMIT) == (0,)
    assert sign(cli).code == 2
    assert sign(cli, "--supersede", "rebuilt").code == 0


def test_replacing_twice_changes_nothing_and_can_be_undone(cli, collect):
    collect({"a.dat": b"old"})
    for data, count in ((b"new", 1), (b"new", 0), (b"old", 1), (b"new", 1)):
        assert len(collect({"a.dat": data}, *REPLACE).data["replaced"]) == count
        assert [each["digests"]["sha256"] for each in artifacts(cli)] == [digest(data)]
    collect({"a.dat": b"old"})
    assert built(cli) == (0,)


@pytest.mark.parametrize("release", [DEMO, "demo@1.1"])
def test_replacing_does_not_bring_back_a_withdrawn_file_that_lies_beside(cli, release):
    version = release.partition("@")[2]
    write_wheels("dist", THREE)
    cli.ok("collect", write_wheels("dist", THREE, version))
    decide(cli, "withdraw", DEMO, "*win*")
    done = cli.ok("collect", write_wheels("dist", THREE[:1], version, code=b"fixed"), *REPLACE)
    assert len(done["replaced"]) == 1
    assert any(note.startswith("withdrawn, and so left out") for note in done["notes"])
    assert [each["variant"]["os"] for each in artifacts(cli)] == ["macos", "linux"]


def test_a_withdrawn_file_does_not_displace_its_successor(cli, collect):
    collect({"a.dat": b"old"})
    collect({"a.dat": b"new"}, *REPLACE)
    collect({"a.dat": b"old"}, *REPLACE)
    decide(cli, "withdraw", DEMO, "a.dat")
    for data in (b"old", b"new"):
        collect({"a.dat": data}, *REPLACE)
        assert artifacts(cli) == []
    collect({"a.dat": b"third"})
    assert collect({"a.dat": b"old"}, *REPLACE).data["replaced"] == []
    assert [each["digests"]["sha256"] for each in artifacts(cli)] == [digest(b"third")]


def test_what_cannot_be_a_replacement_records_nothing(cli, collect):
    assert "no ledger" in collect({"a.dat": b"new"}, *REPLACE, "--receipt", "receipts").err
    collect({"a.dat": b"old"})
    assert "Did you mean a.dat" in collect({"A.dat": b"new"}, *REPLACE).err
    assert collect({"a.dat": b"new"}, *REPLACE, release="demo@1.1").code == 2
    assert collect({"a.dat": b"new"}, "--replace", " ").code == 2
    with Server(lambda incoming: Answer(b"theirs")) as host:
        theirs = ("collect", f"{host.url}/a.dat", "--release", DEMO, *REPLACE)
        assert "--adopt" in cli(*theirs).err
        assert cli.rows("select count(*) as n from records") == [{"n": 1}]
        cli.ok(*theirs, "--adopt", "ours after all")


@pytest.mark.parametrize("release", [DEMO, "demo@0.9"])
def test_bytes_of_a_known_build_do_not_borrow_another(cli, collect, release):
    with github_job():
        collect({"a.dat": b"old", "b.dat": b"b"})
    with github_job(run=8, commit=OTHER_COMMIT):
        collect({"a.dat": b"new"}, release=release)
    collect({"a.dat": b"new"}, *REPLACE)
    assert built(cli, "--commit", COMMIT) == (1, "other-commit")


def test_a_program_that_a_rebuild_reproduces_is_of_the_new_commit_too(cli, collect, pairs):
    with github_job():
        collect({"demo": pairs["demo-intel"][0], "a.dat": b"old"})
    with github_job(run=8, commit=OTHER_COMMIT):
        collect({"demo": pairs["demo-intel"][1], "a.dat": b"new"}, *REPLACE)
    assert built(cli, "--commit", OTHER_COMMIT) == (0,)


def test_a_file_in_another_folder_is_refused(collect):
    collect({"win/a.dat": b"old", "notes": b""})
    assert "recorded as win/a.dat" in collect({"a.dat": b"new", "notes": b""}, *REPLACE).err


def test_signing_keeps_a_waiver_and_outdates_a_checksum_file(cli, collect, pairs):
    old, new = pairs["demo64.exe"]
    collect(
        {"demo-arm64.exe": old, "SHA512SUMS": f"{sha512(old).hexdigest()}  demo-arm64.exe".encode()}
    )
    decide(cli, "waive", DEMO, "mislabelled", "--rule", "program")
    assert collect({"demo-arm64.exe": new}, *REPLACE).code == 0
    assert sign(cli).findings == [("mismatch", "SHA512SUMS")]


def test_a_signature_may_be_a_member(collect):
    collect({"a.nupkg": zip_bytes({"a": b""})})
    new = zip_bytes({"a": b"", ".signature.p7s": b"0"})
    assert collect({"a.nupkg": new}, *REPLACE).data["replaced"][0]["signature_only"]


def test_the_guide_runs(cli, pairs, program):
    for folder, data in zip(("build", "codesigned"), pairs["demo64.exe"], strict=True):
        write_files(folder, {"demo-1.0-windows-x64.exe": data})
    configure('[[project.demo.expect]]\nos = "windows"')
    Reader("code-signing.md", program).finish()
