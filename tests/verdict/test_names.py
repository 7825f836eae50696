"""What a file's name says of its version, and whether it is a build at all."""

import pytest

from tests.support.commands import write_files
from tests.support.releases import built, configure

TWO_SYSTEMS = '[[project.t.expect]]\nos = ["linux", "windows"]\n'


def collect(cli, version, *names):
    folder = write_files(version, {name: name.encode() for name in names})
    cli.ok("collect", folder, "--release", f"t@{version}", "--no-contents")
    return built(cli, release=f"t@{version}")


def builds(version):
    return [f"t-{version}-{system}-amd64.bin" for system in ("linux", "windows")]


@pytest.mark.parametrize(
    "ending",
    [".pdb", ".debug", ".dSYM.bin", "-symbols.bin", ".zip.part", ".zip.torrent", ".txt", ".json"],
)
def test_a_by_product_fills_only_a_cell_that_asks_for_it(cli, ending):
    configure(TWO_SYSTEMS)
    names = ["t-1.0-linux-amd64.bin", f"t-1.0-windows-amd64{ending}"]
    assert collect(cli, "1.0", *names) == (1, "missing")
    wanted = f'os = "windows"\nname = "*{ending}"\n'
    configure(f'[[project.t.expect]]\nos = "linux"\n[[project.t.expect]]\n{wanted}')
    assert built(cli, release="t@1.0") == (0,)


@pytest.mark.parametrize(
    ("stale", "version"),
    [
        *(("1.1.0-" + label, "1.1.0") for label in ("beta", "SNAPSHOT", "next.3", "nightly.2026")),
        ("1.1.0-rc", "1.1.0-rc.2"),
        ("1.1.0+k3s1", "1.1.0+k3s2"),
    ],
)
def test_the_files_of_a_forerunner_are_not_this_release(cli, stale, version):
    configure(TWO_SYSTEMS)
    assert collect(cli, stale, *builds(stale)) == (0,)
    assert collect(cli, version, builds(version)[0], builds(stale)[1]) == (
        1,
        "missing",
        "unexpected",
    )


def test_a_later_version_fills_no_cell_of_a_backport(cli):
    configure(TWO_SYSTEMS)
    mixed = (builds("1.1.0")[0], builds("1.2.0")[1])
    assert collect(cli, "1.1.0", *mixed) == (1, "missing", "unexpected")


@pytest.mark.parametrize(
    ("name", "versions"),
    [
        ("tool-linux-amd64-python3.12.bin", ("3.12", "3.13")),
        ("tool-ubuntu22.04-arm64.bin", ("22.04", "24.10")),
        ("tool-ubuntu-22.04-arm64.bin", ("22.04", "24.10")),
    ],
)
def test_the_version_of_a_platform_is_not_an_earlier_release(cli, name, versions):
    configure(TWO_SYSTEMS)
    assert [collect(cli, each, name, *builds(each)) for each in versions] == [(0,), (0,)]


@pytest.mark.parametrize("first", ["1.1.0", "1.2.0-beta.1"])
def test_each_package_format_spells_a_candidate_in_its_own_way(cli, first):
    def packages(version):
        tilde, joined = version.replace("-", "~"), "".join(version.rsplit(".", "-" in version))
        return [f"t_{tilde}_amd64.deb", f"t-{tilde}-1.x86_64.rpm", f"t-{joined}-full.bin"]

    collect(cli, first, *packages(first))
    cli.ok("init", "--from", f"t@{first}")
    assert [collect(cli, each, *packages(each)) for each in ("1.2.0-rc.1", "1.2.0")] == [(0,), (0,)]
