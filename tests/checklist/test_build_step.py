"""Is this the whole release, from one commit, and nothing else?"""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from ledger.core.names.variants import variant_of
from tests.support.archives import tar_bytes
from tests.support.commands import write_files
from tests.support.releases import (
    COMMIT,
    DEMO,
    LINUX,
    MATRIX,
    OTHER_COMMIT,
    WINDOWS,
    configure,
    github_job,
    sign,
    wheel_name,
    write_wheels,
)

EXAMPLE = Path(__file__).parents[2] / "data" / "cuda-bindings"
SDIST = {"demo-1.0.tar.gz": tar_bytes({"demo-1.0/PKG-INFO": b""})}


def build_step(cli, *options, release=DEMO):
    return cli.json("checklist", release, "--until", "build", *options)


def missing(result):
    assert (result.code, set(result.codes)) == (1, {"missing"}), result.text
    return [each["variant"] for each in result.data["findings"]]


@pytest.mark.parametrize("version", ["12.9.8", "13.3.0", "13.4.1"])
def test_a_real_release_passes_and_each_dropped_wheel_is_its_cell(cli, corpus, version):
    shutil.copy(EXAMPLE / "ledger.toml", ".")
    wheels = (corpus / "matrix" / f"cuda-bindings-{version}.txt").read_text().split()
    release = f"cuda-bindings@{version}"
    write_files("dist", {name: name.encode() for name in wheels})
    cli.ok("collect", "dist", "--no-contents")
    assert build_step(cli, release=release).code == 0
    for name in wheels:
        Path("ledger.db").unlink()
        cli.ok("collect", "dist", "--no-contents", "--exclude", name)
        cell = {axis: variant_of(name)[axis] for axis in ("os", "arch", "python")}
        assert missing(build_step(cli, release=release)) == [cell]


def test_the_grid_and_the_next_commands_are_shown(cli):
    configure(MATRIX)
    cli.ok("collect", write_wheels("dist", [LINUX]))
    result = cli("checklist", DEMO)
    lines = [line.split() for line in result.out.splitlines()]
    assert lines[1:4] == [["platform", "3.12"], ["linux", "ok"], ["windows", "missing"]]
    for command in ("collect", "export", "check"):
        assert f": ledger {command} " in result.out
    assert (result.code, "1 of 2 cells filled" in result.out) == (1, True)
    assert "unbuilt" in cli("check", DEMO, "--at", "dist").out
    assert sign(cli).codes == ["missing"]


def test_the_next_command_keeps_the_options(cli):
    cli.ok("collect", write_wheels("dist"), "--db", "other.db")
    steps = cli.json("checklist", DEMO, "--db", "other.db", "--var", "tier=a").data["steps"]
    assert steps[1]["next"] == "ledger export demo@1.0 --db=other.db --var=tier=a -o DIR"


def test_an_extra_file_is_unexpected_until_ignored(cli):
    configure(MATRIX)
    cli.ok("collect", write_files(write_wheels("dist"), {"demo-tests": b"x"}))
    assert build_step(cli).findings == [("unexpected", "demo-tests")]
    configure(f'[project.demo]\nignore = ["*-tests"]\n{MATRIX}')
    assert sign(cli).data["signed"] == 2


STAND_INS = {
    "old wheel": lambda: write_wheels("dist", [WINDOWS], version="0.9"),
    "other project": lambda: write_wheels("dist", [WINDOWS], project="helper"),
    "checksum file": lambda: write_files("dist", {f"{wheel_name(WINDOWS)}.sha256": b"x"}),
    "free-threaded": lambda: write_wheels("dist", ["cp312-cp312t-win_amd64"]),
    "pure": lambda: write_wheels("dist", ["py3-none-any"]),
}


@pytest.mark.parametrize("has_matrix", [True, False])
@pytest.mark.parametrize("stand_in", STAND_INS)
def test_nothing_stands_in_for_a_lost_wheel(cli, stand_in, has_matrix):
    configure(MATRIX if has_matrix else "")
    cli.ok("collect", write_wheels("old", version="0.9"))
    STAND_INS[stand_in]()
    cli.ok("collect", write_wheels("dist", [LINUX]), "--release", DEMO)
    findings = build_step(cli).data["findings"]
    assert [each["variant"]["os"] for each in findings if each["code"] == "missing"] == ["windows"]


def test_without_a_matrix_the_previous_version_is_the_measure(cli):
    cli.ok("collect", write_files(write_wheels("a"), SDIST))
    assert build_step(cli).codes == ["unchecked"]
    cli.ok("collect", write_wheels("b", [LINUX], version="1.1rc1"))
    cli.ok("collect", write_wheels("c", [LINUX], version="1.1"))
    assert missing(build_step(cli, release="demo@1.1")) == [
        {"os": "windows", "arch": "x86_64", "python": "3.12"},
        {"name": "*.tar.gz"},
    ]
    assert build_step(cli).codes == ["unchecked"]


def test_all_must_come_from_one_commit(cli):
    configure('[[project.demo.expect]]\nname = "demo-*"')
    with github_job():
        cli.ok("collect", write_wheels("a"))
    assert build_step(cli, "--commit", COMMIT[:8].upper()).code == 0
    assert build_step(cli, "--commit", OTHER_COMMIT).codes == ["other-commit"] * 2
    assert build_step(cli, "--commit", "main").code == 2
    with github_job(run=8, commit=OTHER_COMMIT):
        cli.ok("collect", write_files("b", SDIST))
    assert build_step(cli).findings == [("other-commit", "demo-1.0.tar.gz")]


def test_an_unknown_commit_is_not_the_one_asked_for(cli):
    cli.ok("collect", write_wheels("dist"))
    assert build_step(cli, "--commit", COMMIT).code == 3


def test_a_condition_needs_its_variable(cli):
    configure(f'{MATRIX}[[project.demo.expect]]\nos = "macos"\nwhen = {{ tier = "full" }}')
    cli.ok("collect", write_wheels("dist"))
    assert "--var tier=" in build_step(cli).data["error"]
    assert build_step(cli, "--var", "tier=slim").code == 0
    assert missing(build_step(cli, "--var", "tier=full")) == [{"os": "macos"}]


def test_a_mistake_in_the_settings_names_the_near_match(cli):
    cli.ok("collect", write_wheels("dist"))
    configure(MATRIX.replace("expect", "expects"))
    result = cli("checklist", DEMO)
    assert (result.code, "expects" in result.err, "mean expect?" in result.err) == (2, True, True)


def test_init_writes_a_matrix_that_its_release_passes(cli):
    write_wheels("dist", [LINUX, "py3-none-any"], project="helper")
    cli.ok("collect", write_files(write_wheels("dist"), SDIST), "--release", DEMO)
    cli.ok("init", "--from", DEMO)
    assert cli("init").code == 2
    assert build_step(cli).findings == []
    for name in sorted(path.name for path in Path("dist").iterdir()):
        cli.ok("withdraw", DEMO, name, "--reason", "a test")
        assert len(missing(build_step(cli))) == 1
        cli.ok("withdraw", DEMO, name, "--reason", "a test", "--revoke")


def test_a_waiver_covers_only_what_it_names_and_is_signed(cli):
    configure(f'{MATRIX}[[project.demo.expect]]\nname = "demo-{{version}}.tar.gz"')
    cli.ok("collect", write_wheels("dist", [LINUX]))
    waive = ("waive", DEMO, "missing", "--reason", "no runner")
    assert cli(*waive, "--variant", "os=windows", "python=3.13").code == 2
    assert len(missing(build_step(cli))) == 2
    with github_job():
        cli.ok(*waive, "--variant", "os=windows", "--variant", "python=3.12")
    assert missing(build_step(cli)) == [{"name": "demo-1.0.tar.gz"}]
    cli.ok(*waive, "--name", "*.tar.gz", "--by", "Ann")
    assert [each["reason"] for each in sign(cli).data["waived"]] == ["no runner"] * 2
    manifest = json.loads(Path("signed/manifest.json").read_bytes())
    assert [each["by"] for each in manifest["waivers"]] == ["octocat", "Ann"]
    assert (len(manifest["matrix"]), len(manifest["unfilled"])) == (3, 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["waive", DEMO, "mismatch", "--name", "*"], "cannot be waived"),
        (["waive", DEMO, "missing"], "--name GLOB"),
        (["waive", "demo@1.1", "missing", "--name", "*"], "Did you mean demo@1.0"),
        (["withdraw", DEMO, wheel_name(LINUX)[:-1]], "Did you mean"),
        (["withdraw", DEMO, wheel_name(LINUX), "--sha256", "0" * 64], "does not pick"),
    ],
)
def test_a_wrong_decision_is_not_recorded(cli, arguments, cause):
    cli.ok("collect", write_wheels("dist"))
    before = Path("ledger.db").read_bytes()
    result = cli(*arguments, "--reason", "why not")
    assert (result.code, cause in result.err) == (2, True)
    assert Path("ledger.db").read_bytes() == before


def test_withdrawing_one_content_ends_a_conflict(cli):
    for data in (b"right", b"wrong"):
        cli("collect", write_files("dist", {"a": data}), "--release", DEMO)
    assert build_step(cli).codes == ["conflict"]
    withdraw = ("withdraw", DEMO, "a", "--reason", "stale")
    assert "--sha256" in cli(*withdraw).err
    cli.ok(*withdraw, "--sha256", hashlib.sha256(b"wrong").hexdigest()[:12])
    assert build_step(cli).code == 0
    cli.ok(*withdraw)
    assert build_step(cli).code == 3


@pytest.mark.parametrize(
    ("loose", "exact", "look_alike"),
    [
        ("*-linux-*", "*-linux-*.sha256", "demo-1.0-linux-x64.zip.sha256"),
        ("*.tar.gz", "*helper-*.tar.gz", "demo_helper-1.0.tar.gz"),
    ],
)
def test_a_look_alike_fills_only_a_glob_that_tells_it_apart(cli, loose, exact, look_alike):
    configure(f"[[project.demo.expect]]\nname = {['*.whl', loose, exact]}")
    write_files(write_wheels("dist", [LINUX]), {look_alike: b"x"})
    cli.ok("collect", "dist", "--release", DEMO, "--no-contents")
    assert missing(build_step(cli)) == [{"name": loose}]


def test_a_matrix_under_a_misspelt_project_is_an_error(cli):
    cli.ok("collect", write_wheels("dist", [LINUX]))
    misspelt = '[[project.dmeo.expect]]\nos = "macos"\n'
    configure(misspelt)
    result = build_step(cli)
    assert result.code == 2
    assert "Did you mean demo?" in result.text
    for other_project in (misspelt + "[project.demo]", misspelt.replace("dmeo", "demo2")):
        configure(other_project)
        assert build_step(cli).codes == ["unchecked"]


@pytest.mark.parametrize("slip", ["oss=windows", "os=windwos"])
def test_a_misspelt_waiver_is_refused(cli, slip):
    cli.ok("collect", write_wheels("dist", [LINUX]))
    result = cli("waive", DEMO, "missing", "--variant", slip, "--reason", "no runner")
    assert result.code == 2
    assert "Did you mean os=windows?" in result.text
