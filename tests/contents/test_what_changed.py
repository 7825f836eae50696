"""What a release manager is shown: in the checklist, in a diff and in a mismatch."""

import os

from tests.support.archives import executable, tar_bytes, wheel_bytes
from tests.support.commands import write_files
from tests.support.releases import DEMO, THREE

PACKAGE = {"demo/__init__.py": b"", "demo/plugins/__init__.py": b"", "demo/cli.py": b"a\nb\n"}


def wheels(version, tags, files=PACKAGE, requires=""):
    metadata = f"Name: demo\nVersion: {version}\n{requires}".encode()
    files = files | {f"demo-{version}.dist-info/METADATA": metadata}
    return {f"demo-{version}-{tag}.whl": wheel_bytes("demo", version, tag, files) for tag in tags}


def changes(cli, collect, old, new):
    collect(old)
    collect(new, release="demo@1.1")
    data = cli.json("checklist", "demo@1.1", "--until", "build").data
    assert data["previous"] == "1.0"
    return data["changes"]


def test_an_ordinary_release_has_nothing_to_show(cli, collect):
    assert changes(cli, collect, wheels("1.0", THREE), wheels("1.1", THREE)) == []
    assert "Changed since" not in cli("checklist", "demo@1.1").out


def test_raised_floors_and_variants(cli, collect):
    old = ["py3-none-macosx_14_0_arm64", "py3-none-manylinux2014_x86_64", "py3-none-win32"]
    new = ["py3-none-macosx_26_0_arm64", "py3-none-manylinux_2_27_x86_64", "py3-none-win_arm64"]
    assert [
        each.partition(" (")[0]
        for each in changes(cli, collect, wheels("1.0", old), wheels("1.1", new))
    ] == [
        "1 variant gained: os=windows arch=aarch64 python=py3",
        "1 variant lost: os=windows arch=i686 python=py3",
        "the macOS floor rose from 14.0 to 26.0",
        "the glibc floor rose from 2.17 to 2.27",
    ]


def test_a_change_that_all_wheels_share_is_one_line(cli, collect):
    old = wheels("1.0", THREE, requires="Requires-Dist: a>=1\n")
    new = wheels(
        "1.1", THREE, {"x.pth": os.urandom(5000), "x/run.exe": b""}, "Requires-Dist: a>=2\n"
    )
    found = changes(cli, collect, old, new)
    assert [each.partition(" (3 files")[0] for each in found[:-1]] == [
        "dependencies added: a>=2",
        "dependencies dropped: a>=1",
        "package gone: demo, demo.plugins",
        "new .pth file: x.pth",
        "new program: x/run.exe",
    ]
    assert found[-1].endswith("and 2 others grew too")
    assert cli("checklist", "demo@1.1", "--until", "build").code == 0


def test_a_wheel_that_holds_only_its_metadata(cli, collect):
    found = changes(cli, collect, wheels("1.0", THREE[:1]), wheels("1.1", THREE[:1], {}))
    assert found[0].startswith("package gone: demo")


def test_a_lost_executable_bit(cli, collect):
    old = {
        "demo-1.0.tgz": tar_bytes(
            {executable("demo-1.0/run", 0o775): b"x", executable("demo-1.0/a", 0o664): b"a"}
        )
    }
    new = {"demo-1.1.tgz": tar_bytes({"demo-1.1/run": b"x", "demo-1.1/a": b"a"})}
    assert changes(cli, collect, old, new) == ["no longer executable: demo-1.1/run (demo-1.1.tgz)"]
    (pair,) = cli.ok("diff", DEMO, "demo@1.1", "--no-fetch")["pairs"]
    changed = [
        (e["path"], e["old_mode"], e["new_mode"])
        for e in pair["members"]
        if e["change"] == "changed"
    ]
    assert changed == [("demo-1.1/run", "755", "644")]
    assert "mode 755 to 644" in cli("diff", "files-0", "files-1").out


def test_a_source_archive_is_paired_with_its_wheel(cli):
    source = {f"demo-abc/src/{path}": data for path, data in PACKAGE.items()}
    source["demo-abc/docs/demo/cli.py"] = b"another file"
    write_files(".", {"v1.0.tar.gz": tar_bytes(source)})
    (wheel,) = write_files(
        "dist", wheels("1.0", THREE[:1], PACKAGE | {"demo/cli.py": b"a\nevil\n"})
    ).iterdir()
    (pair,) = cli.ok("diff", "v1.0.tar.gz", wheel)["pairs"]
    (changed,) = (each for each in pair["members"] if each["change"] == "changed")
    assert (changed["old_path"], changed["path"]) == ("demo-abc/src/demo/cli.py", "demo/cli.py")
    assert changed["patch"].endswith("-b\n+evil\n")


def test_diff_prints_a_shared_change_once(cli):
    write_files("old", wheels("1.0", THREE))
    write_files("new", wheels("1.1", THREE[:2], PACKAGE | {"demo/cli.py": b"a\nshared\n"}))
    write_files("new", wheels("1.1", THREE[2:], PACKAGE | {"demo/cli.py": b"a\nalone\n"}))
    out = cli("diff", "old", "new").out
    assert [out.count(line) for line in ("+shared\n", "+alone\n", "+Version: 1.1\n")] == [1, 1, 1]
    assert "Alike in all 3 pairs" in out


def test_archives_with_top_folders_of_their_own_share_a_change_too(cli):
    for folder, text in (("old", b"a\n"), ("new", b"b\n")):
        write_files(folder, {f"{each}.tgz": tar_bytes({f"{each}/README": text}) for each in "xy"})
    assert cli("diff", "old", "new").out.count("+b\n") == 1


def test_a_mismatch_keeps_every_changed_member_with_added_ones_first(cli, collect):
    files = {f"demo/m{number:02}.py": b"" for number in range(13)}
    collect(wheels("1.0", THREE[:1], files))
    served = wheels("1.0", THREE[:1], dict.fromkeys(files, b"x") | {"zzz.pth": b"import os"})
    cli("check", DEMO, "--at", write_files("host", served))
    (check,) = cli.rows("select message, served_sha256 from checks")
    assert "members: zzz.pth added, " in check["message"]
    assert all(f"{path} changed" in check["message"] for path in files)
    kept = cli.rows(f"select path from members where archive_sha256 = '{check['served_sha256']}'")
    assert {"path": "zzz.pth"} in kept
