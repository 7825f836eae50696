"""With many releases or a slip of the hand, the output still says what to do."""

import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.commands import write_files

VERSIONS = [f"1.{number}" for number in range(1, 13)]


@pytest.fixture
def hosted(cli):
    """Twelve releases of four files at a host, and no ledger yet."""
    parts = ("cli", "docs", "gui", "sdk")
    write_files(
        "host", {f"{v}/{part}.bin": f"{v} {part}".encode() for v in VERSIONS for part in parts}
    )
    settings = '[project.demo]\n[location.main]\nsource = "host/{version}/"\n'
    Path("ledger.toml").write_text(settings)


def adopt(cli):
    last = cli("watch").out.splitlines()[-1]
    return cli(*shlex.split(last[last.index("ledger collect") :])[1:])


def test_a_first_watch_fits_a_screen_and_names_every_release(cli, hosted):
    result = cli("watch")
    assert (result.code, len(result.out.splitlines()) < 12) == (1, True)
    assert f"45 more like these, in 12 releases: demo@{', demo@'.join(VERSIONS)}." in result.out
    assert "Not ok: 48 unexpected" in result.out
    assert cli.json("watch").codes == ["unexpected"] * 48


def test_its_last_line_adopts_and_a_check_of_all_is_next(cli, hosted):
    adopted = adopt(cli)
    assert adopted.out.splitlines()[-1] == "Next: ledger check --all"
    assert "12 releases, demo@1.1 to demo@1.12" in adopted.out
    assert cli("watch").code == 0


def test_the_newest_is_next_in_whatever_order_files_come(cli):
    write_files("dist", {f"demo-{v}.tar.gz": v.encode() for v in ("1.10", "1.9", "1.2")})
    shown = cli("collect", "dist", "--no-contents").out
    assert "demo@1.2, demo@1.9, demo@1.10: " in shown
    assert shown.endswith("Next: ledger checklist demo@1.10\n")


def test_a_finding_of_another_kind_is_not_lost_among_repeats(cli, hosted):
    adopt(cli)
    write_files("host", {f"1.3/extra-{n}.bin": b"x" for n in range(40)} | {"1.5/gui.bin": b"?"})
    shown = cli("check", "--all").out.splitlines()
    assert shown[-2].startswith("mismatch: gui.bin at host/1.5/")
    assert shown[-3].startswith("unexpected: and 37 more like these: extra-")


def test_the_checklist_ends_with_the_next_step(cli, hosted):
    adopt(cli)
    Path("host/1.12/gui.bin").write_bytes(b"other")
    cli("check", "demo@1.12")
    shown = cli("checklist", "demo@1.12").out.splitlines()
    assert any(line.startswith("mismatch: ") for line in shown)
    assert shown[-1].startswith("Next, to publish: ")


@pytest.fixture
def signed(cli):
    write_files("dist", {"a.bin": b"a", "sbom.json": b'{"mediaType": "x"}'})
    cli.ok("collect", "dist", "--release", "demo@1")
    cli.ok("keygen", "release")
    cli.ok("export", "demo@1", "-o", "signed", "--key", "release.key")
    shutil.copy("signed/manifest.sigstore.json", "oddly.named")


def test_verify_explains_swapped_arguments(cli, signed):
    for first in (["dist"], ["dist/a.bin"], ["dist/sbom.json", "dist/a.bin"]):
        for export in ("signed", "signed/manifest.sigstore.json", "oddly.named"):
            result = cli("verify", *first, export, "--key", "release.pub")
            assert (result.code, "Name the export first" in result.err) == (2, True)


def test_a_bundle_beside_the_files_is_not_taken_for_a_swap(cli, signed):
    shutil.copytree("signed", "dist", dirs_exist_ok=True)
    assert cli.ok("verify", "oddly.named", "dist", "--key", "release.pub")["seen"] == 2
    Path("signed/manifest.sigstore.json").write_bytes(b"damaged")
    for export in ("signed", "signed/manifest.sigstore.json"):
        assert cli.json("verify", export, "dist", "--key", "release.pub").codes == ["bad-signature"]
