"""From listings to claims, and from claims to a signed release."""

import csv
import hashlib
import json
from pathlib import Path

import pytest

from tests.support.archives import tar_bytes
from tests.support.cargo import CargoIndex
from tests.support.commands import write_files
from tests.support.releases import (
    COMMIT,
    DEMO,
    LINUX,
    MATRIX,
    artifacts,
    configure,
    github_job,
    sign,
    write_wheels,
)
from tests.support.server import Server, static

BUILD_STEP = ("checklist", DEMO, "--until", "build")


def digest(algorithm, data=b"a"):
    return hashlib.new(algorithm, data).hexdigest()


def take(cli, text, *options):
    return cli.json("import", "-", "--release", DEMO, *options, stdin=text.encode())


def collect_a(cli, *options):
    return cli.json("collect", write_files("dist", {"a": b"a"}), "--release", DEMO, *options)


@pytest.mark.parametrize("folder", ["listings", "gentoo", "actions"])
def test_every_public_listing_gives_its_expected_result(cli, corpus, folder):
    results = sorted((corpus / folder).glob("*.expected.json"))
    assert results
    for number, path in enumerate(results):
        listing, release = str(path).removesuffix(".expected.json"), f"demo@{number}"
        cli.ok("import", listing, "--release", release)
        expected = sorted(json.loads(path.read_bytes()), key=lambda each: each["name"])
        keys = [key for key in ("name", "size", "digests", "variant") if key in expected[0]]
        found = artifacts(cli, release=release)
        assert [[a[k] for k in keys] for a in found] == [[e[k] for k in keys] for e in expected]
        assert not any(each["measured"] for each in found)


@pytest.mark.parametrize(
    ("name", "code", "said"),
    [
        ("name-colon-digest.txt", 0, "SetUserFTA.exe"),
        ("utf16-name-then-digest.txt", 0, "CSDNBlogDownloaderV2.0.zip"),
        ("powershell-table-no-path.txt", 2, "no file name"),
        ("powershell-table-truncated.txt", 2, "truncated"),
        ("stdin-dash.CHECKSUM", 2, "standard input"),
        ("pytorch-conflict.uv.lock", 1, "conflict"),
    ],
)
def test_odd_listings(cli, corpus, name, code, said):
    result = cli("import", corpus / "listings-odd" / name, "--release", DEMO)
    assert (result.code, said in result.text) == (code, True)


def test_public_names_get_their_variants_and_no_invented_axis(cli, corpus):
    with (corpus / "names.tsv").open(encoding="utf-8") as file:
        rows = {row["name"]: row for row in csv.DictReader(file, delimiter="\t")}
    assert take(cli, "".join(f"{digest('sha256')}  {name}\n" for name in rows)).code == 0
    axes, right = ("os", "arch", "libc", "python", "cuda"), 0
    for artifact in artifacts(cli):
        stated = {axis: value for axis in axes if (value := rows[artifact["name"]][axis])}
        assert artifact["variant"].keys() <= stated.keys(), artifact["name"]
        right += artifact["variant"] == stated
    assert right >= 0.98 * len(rows)


def test_one_damaged_line_imports_nothing(cli):
    good = f"{digest('sha256')}  a\n"
    write_files(".", {"good": good.encode(), "bad": f"{good}{good[1:]}".encode()})
    result = cli("import", "good", "bad", "--release", DEMO)
    assert (result.code, "bad, line 2" in result.err) == (2, True)
    assert not Path("ledger.db").exists()
    assert "--release" in cli("import", "good").err


def test_a_clearsigned_listing_says_that_it_was_not_verified(cli, corpus):
    listing = corpus / "listings" / "fedora-clearsigned.CHECKSUM"
    assert "not checked" in " ".join(cli.ok("import", listing, "--release", DEMO)["notes"])


@pytest.mark.parametrize(
    ("claim", "measured", "codes"),
    [
        (digest("sha256"), [True], []),
        (digest("sha256", b"b"), [False, True], ["conflict", "unmeasured"]),
        (digest("sha512"), [False, True], ["unmeasured"]),
    ],
)
def test_a_claim_beside_a_measurement(cli, claim, measured, codes):
    take(cli, f"{claim}  a\n")
    collect_a(cli)
    assert sorted(each["measured"] for each in artifacts(cli)) == measured
    assert cli.json(*BUILD_STEP).codes == codes


def test_a_claim_in_another_algorithm_names_its_cure(cli):
    take(cli, f"{digest('sha512')}  a\n")
    collect_a(cli)
    assert "--digest sha512" in cli(*BUILD_STEP).out
    collect_a(cli, "--digest", "sha512")
    cli.ok(*BUILD_STEP)


@pytest.mark.parametrize(
    ("listing", "shared"),
    [
        (f"{digest('md5')}  a\n", digest("md5")),
        (f"name,size,sha256\na,2,{digest('sha256')}\n", digest("sha256")),
    ],
)
def test_a_weak_or_wrong_claim_can_be_withdrawn_alone(cli, listing, shared):
    take(cli, listing)
    collect_a(cli, "--digest", "md5")
    assert "unmeasured" in cli.json(*BUILD_STEP).codes
    cli.ok("withdraw", DEMO, "a", "--sha256", shared, "--reason", "of no use")
    assert cli.ok(*BUILD_STEP)["steps"][0]["summary"].startswith("1 artifact")


def test_a_gentoo_manifest_is_checked_signed_and_written_back(cli):
    files = {name: tar_bytes({name: b"source"}) for name in ("zlib-1.tar.gz", "acl-2.tar.gz")}
    manifest = "".join(
        f"DIST {name} {len(data)} BLAKE2B {digest('blake2b', data)} "
        f"SHA512 {digest('sha512', data)}\n"
        for name, data in files.items()
    )
    served = {f"distfiles/{digest('blake2b', n.encode())[:2]}/{n}": d for n, d in files.items()}
    served["distfiles/layout.conf"] = b"[structure]\n0=filename-hash BLAKE2B 8\n"
    with Server(static(served | {"Manifest": manifest.encode()})) as mirror:
        cli.ok("import", f"{mirror.url}/Manifest", "--release", DEMO)
        assert sign(cli).codes == ["unmeasured"] * 2
        cli.ok("check", DEMO, "--at", f"gentoo:{mirror.url}/")
    assert sign(cli).code == 0
    cli.ok("checklist", DEMO)
    cli.ok("verify", "signed", write_files("files", files), "--key", "signer.pub", "--complete")
    assert cli("list", DEMO, "--format", "gentoo").out == manifest


def test_the_public_manifest_is_written_back(cli, corpus):
    manifest = corpus / "gentoo" / "Manifest"
    cli.ok("import", manifest, "--release", DEMO)
    assert cli("list", DEMO, "--format", "gentoo").out.encode() == manifest.read_bytes()


def test_a_python_lock_is_checked_at_its_urls(cli):
    with Server(static({"a.bin": b"a"})) as host:
        archive = f'url = "{host.url}/a.bin", hashes = {{ sha256 = "{digest("sha256")}" }}'
        top = 'lock-version = "1.0"\ncreated-by = "pip"\n'
        assert take(cli, f'{top}[[packages]]\nname = "a"\narchive = {{ {archive} }}\n').code == 0
        cli.ok("check", DEMO)
    assert [each["measured"] for each in artifacts(cli)] == [True]


def test_a_cargo_lock_is_checked_at_its_registry(cli):
    with CargoIndex() as cargo:
        lock = "version = 4\n"
        for name in ("left", "right"):
            crate = tar_bytes({f"{name}-1.0.0/Cargo.toml": b""})
            path = cargo.publish(name, "1.0.0", crate)
            lock += f'\n[[package]]\nname = "{name}"\nversion = "1.0.0"\n'
            lock += f'source = "sparse+{cargo.index}"\nchecksum = "{digest("sha256", crate)}"\n'
        assert take(cli, lock).code == 0
        cli.ok("check", DEMO)
        assert cli.json("checklist", DEMO).codes == ["unsigned"]
        cargo.files[path] = b"other"
        assert cli.json("check", DEMO).findings == [("mismatch", "right-1.0.0.crate")]


@pytest.mark.parametrize("format", ["sha256sums", "bsd", "gentoo", "record", "csv"])
def test_what_is_written_is_read_back_and_holds(cli, format):
    write_files(write_wheels("dist"), {"sub/é, x": b"x"})
    cli.ok("collect", "dist", "--digest", "blake2b", "--digest", "sha512")
    listing = cli("list", DEMO, "--format", format).out
    assert take(cli, listing, "--db", "copy.db").code == 0
    assert not any(each["measured"] for each in artifacts(cli, "--db", "copy.db"))
    assert cli.ok("check", DEMO, "--at", "dist", "--db", "copy.db")["locations"][0]["matched"] == 3


def test_variant_columns_are_respelt_and_shown_where_they_contradict_the_name(cli):
    row = f"demo-1.0-cp310-cp310-win_amd64.whl;{digest('sha256')}; Windows ;AMD64;3.1"
    result = take(cli, f"name;sha256;variant.os;variant.arch;variant.python\n{row}\n")
    assert artifacts(cli)[0]["variant"] == {"os": "windows", "arch": "x86_64", "python": "3.1"}
    assert [note.partition(": ")[2][:15] for note in result.data["notes"]] == ["python=3.1 for "]


def test_a_lost_ledger_is_rebuilt_from_an_export(cli):
    configure(MATRIX + '[location.main]\nsource = "dist"')
    with github_job():
        cli.ok("collect", write_wheels("dist", [LINUX]), "--label", "flavor=slim")
    cli.ok("waive", DEMO, "missing", "--variant", "os=windows", "--reason", "no runner")
    assert sign(cli).code == 0
    before = artifacts(cli)
    Path("ledger.db").unlink()
    for _ in range(2):
        cli.ok("import", "signed", "--key", "signer.pub")
    cli.ok("check", DEMO, "--at", "dist")
    assert artifacts(cli) == before
    assert cli.ok(*BUILD_STEP, "--commit", COMMIT)["waived"][0]["reason"] == "no runner"
    assert len(cli.rows("SELECT * FROM waivers")) == 1
    cli.ok("checklist", DEMO)
    cli.ok("audit")


def test_an_export_is_imported_only_if_it_verifies(cli):
    cli.ok("collect", write_wheels("dist"))
    assert sign(cli).code == 0
    assert cli("import", "signed", "--db", "new.db").code == 2
    manifest = Path("signed/manifest.json")
    manifest.write_bytes(manifest.read_bytes().replace(b"win_amd64", b"win_arm64"))
    result = cli.json("import", "signed", "--key", "signer.pub", "--db", "new.db")
    assert (result.code, result.codes) == (1, ["bad-signature"])
    assert not Path("new.db").exists()
