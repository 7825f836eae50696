"""What must not ship, and checksum files that contradict their release."""

import base64
import hashlib
import subprocess

import pytest

from tests.support.archives import tar_bytes, wheel_bytes, zip_bytes
from tests.support.commands import write_files
from tests.support.releases import DEMO, configure, decide, named_command, rules, sign

SECRET = b"[pypi]\nusername = __token__\npassword = pypi-SECRET\n"


def build(cli, release=DEMO):
    run = cli.json("checklist", release, "--until", "build")
    return [each for each in rules(run) if each != ("unchecked", "")]


def wheel(tag):
    return {f"demo-1.0-{tag}.whl": wheel_bytes("demo", "1.0", tag)}


@pytest.mark.parametrize(
    ("path", "text", "is_forbidden"),
    [
        ("gha-creds-0123456789abcdef.json", b"{}", True),
        (".pypirc", SECRET, True),
        (".pypirc", SECRET.decode().encode("utf-16"), True),
        ("ci/.aws/credentials", b"x", True),
        (".pypirc", b"[distutils]\nindex-servers = a\n[a]\nrepository: https://a.example\n", False),
        (".netrc", b"", False),
        ("tests/data/.pypirc", SECRET, False),
        ("src/demo/test_data/.netrc", b"x", False),
        ("demo/credentials.py", b"x", False),
    ],
)
def test_credentials_are_forbidden_and_fixtures_are_not(cli, collect, path, text, is_forbidden):
    for name, pack in (("demo-1.0.tar.gz", tar_bytes), ("demo-1.0.zip", zip_bytes)):
        run = collect({name: pack({f"demo-1.0/{path}": text})})
        assert rules(run) == [("forbidden", "credentials")] * is_forbidden
    with open("ledger.db", "rb") as file:
        assert b"SECRET" not in file.read()


def test_forbid_judges_what_was_recorded_before_it_was_set(cli, collect):
    files = {"demo-1.0/web/app.js.map": b"", "demo-1.0/tests/test_a.py": b""}
    collect({"demo-1.0.tar.gz": tar_bytes(files)})
    fitting = ("*.map", "tests/*", "tests/", "tests", "/tests/*", "**/tests/**", "web/**/*.map")
    for glob in (*fitting, "./tests/*", "*.pdb", "test"):
        configure(f'[project.demo]\nforbid = ["{glob}"]')
        assert build(cli) == [("forbidden", "forbid")] * (glob in fitting)


def test_forbid_fails_the_build_job_and_is_not_met_by_not_looking(cli, collect):
    configure('[project.demo]\nforbid = "*.map"')
    files = {"demo.zip": zip_bytes({"a.map": b""})}
    assert rules(collect(files, "--receipt", "receipts")) == [("forbidden", "forbid")]
    assert rules(collect(files, "--no-contents")) == [("unchecked", "forbid")]
    assert sign(cli).code == 3
    collect(files, release="other@2")
    assert cli.rows("select code from findings where project = 'demo' and rule = 'forbid'") == [
        {"code": "forbidden"}
    ]
    cli.ok("audit")


def test_the_waiver_that_a_message_names_is_for_its_rule_alone(cli, collect):
    configure('[project.demo]\nforbid = "*.map"')
    findings = collect({"demo.zip": zip_bytes({".netrc": b"x", "a.map": b""})}).data["findings"]
    cli.ok(*named_command(findings[-1]["message"]))
    assert build(cli) == [("forbidden", "credentials")]


def test_a_waiver_does_not_cover_a_rule_that_is_broken_later(cli, collect):
    collect({"demo.zip": zip_bytes({".netrc": b"x", "a.map": b""})})
    decide(cli, "waive", DEMO, "forbidden", "--name", "demo.zip")
    configure('[project.demo]\nforbid = "*.map"')
    assert build(cli) == [("forbidden", "forbid")]


@pytest.mark.parametrize(
    ("platform", "is_forbidden"),
    [
        ("manylinux2014_x86_64", False),
        ("manylinux_2_17_x86_64.manylinux_2_28_x86_64", False),
        ("manylinux_2_27_x86_64", True),
        ("manylinux_2_5_x86_64", False),
        ("musllinux_1_2_x86_64", False),
        ("macosx_10_13_x86_64", False),
        ("macosx_10_15_x86_64", True),
        ("macosx_11_0_arm64", False),
        ("macosx_26_0_arm64", True),
    ],
)
def test_floor(collect, platform, is_forbidden):
    configure('[project.demo]\nfloor = { glibc = "2.17", macos = "10.13" }')
    assert rules(collect(wheel(f"py3-none-{platform}"))) == [("forbidden", "floor")] * is_forbidden


def test_a_tag_that_hides_a_later_macos_is_a_note_until_a_floor_is_set(cli, collect, modules):
    tag = "cp312-cp312-macosx_10_6_x86_64"
    data = modules.in_wheel(tag, "10_9_x86_64", ".cpython-312-darwin.so")
    assert collect({f"demo-1.0-{tag}.whl": data}).code == 0
    assert "a later macOS than the tag" in cli("checklist", DEMO).text
    configure('[project.demo]\nfloor = { macos = "10.7" }')
    assert build(cli) == [("forbidden", "floor")]


def test_max_size_concerns_the_files_that_belong_at_that_location(cli, collect):
    location = '[location.a]\nsource = "mirror"\ninclude = "*.dat"\nmax-size = "{}"'
    configure(location.format("1KiB"))
    assert collect({"a.dat": bytes(1024), "b.other": bytes(5000)}).code == 0
    configure(location.format("1 kB"))
    assert sign(cli).findings == [("forbidden", "a.dat")]
    configure(location.format("1kB") + '\nwhen = { version = ">=2" }')
    assert build(cli) == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[project.demo]\nallow = ["wheel-tag"]', "Did you mean wheel-tags"),
        ("[project.demo]\nfloor = { glibc = 2.17 }", "in quotes"),
        ('[project.demo]\nfloor = { glibc = ">=2.17" }', "Give one version"),
        ('[project.demo]\nfloor = { libc = "2.17" }', "Did you mean glibc"),
        ('[location.a]\nsource = "a"\nmax-size = "100"', "with its unit"),
    ],
)
def test_a_slip_in_these_settings_is_refused(collect, text, said):
    configure(text)
    run = collect({"a": b""})
    assert (run.code, said in run.err) == (2, True), run.text


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("checksums.txt", "sha256sum app.dat"),
        ("demo_1.0_checksums.txt", 'sha256sum "$PWD/app.dat"'),
        ("app.dat.sha256", "sha256sum < app.dat | cut -c-64"),
        ("sha256.sum", "sha256sum app.dat"),
        ("checksums.txt", "b2sum app.dat"),
        ("app.dat.sha256", "sha256sum app.dat | sed s/app/before/"),
        ("SHA512SUMS", "sha512sum --tag app.dat"),
        ("app.dat.md5", "md5sum -b app.dat | iconv -t utf-16"),
    ],
)
def test_a_stale_checksum_file_is_a_mismatch_until_it_is_replaced(cli, program, name, command):
    def write_sums():
        subprocess.run([program("sh"), "-c", f"{command} > {name}"], cwd="dist", check=True)

    write_files("dist", {"app.dat": b"old"})
    write_sums()
    write_files("dist", {"app.dat": b"new"})
    cli.ok("collect", "dist", "--release", DEMO)
    assert sign(cli).findings == [("mismatch", name)]
    write_sums()
    cli.ok("collect", "dist", "--release", DEMO, "--replace", "written anew")
    assert sign(cli).code == 0


def test_an_update_feed_from_before_code_signing_is_a_mismatch(cli, collect):
    digest = base64.b64encode(hashlib.sha512(b"unsigned").digest()).decode()
    feed = f"version: 1.0\nfiles:\n  - url: app.dat\n    sha512: {digest}\npath: app.dat\n"
    feed += f"sha512: {digest}\n"
    collect(
        {"beta.yml": feed.replace("app.dat", "My-App-1.dat").encode(), "My App 1.dat": b"codesign"}
    )
    assert build(cli) == [("mismatch", "checksums")]


def test_lines_that_are_about_nothing_here_raise_no_alarm(cli, collect):
    lines = [f"{'0' * 64}  {name}\n" for name in ("SHA256SUMS", "other", "a/tool", "b/tool")]
    files = {"SHA256SUMS": "".join(lines).encode(), "tool": b"x", "tool.b3": b"1" * 64}
    collect(
        files
        | {"checksums.txt": b"See the web site.", "x/B3SUMS": lines[1].encode(), "x/other": b"x"}
    )
    assert build(cli) == []


@pytest.mark.parametrize("listed", ["caf\xe9.dat ", "cafe\u0301.dat"])
def test_a_line_is_compared_though_it_spells_the_name_otherwise(cli, collect, listed):
    sums = f"{'0' * 64}  {listed}\n{'0' * 64}  other.dat\n"
    collect({"caf\xe9.dat": b"x", "SHA256SUMS": sums.encode()})
    assert build(cli) == [("mismatch", "checksums")]


def test_a_digest_that_was_not_computed_is_said(cli, collect):
    collect({"app.dat": b"new"})
    collect({"SHA512SUMS": f"{'0' * 128}  app.dat\n".encode()})
    collect({"a.sha256": b"", "SHA256SUMS": f"{'0' * 64}  older.dat\n".encode()})
    assert cli("checklist", DEMO).text.count("was not compared") == 3
