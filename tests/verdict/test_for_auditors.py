"""The page, the views and `show` neither raise a false alarm nor count a thing twice."""

import hashlib
from pathlib import Path

import ledger
from tests.reporting.test_report import words
from tests.support.archives import wheel_bytes
from tests.support.commands import write_files
from tests.support.releases import (
    DEMO,
    LINUX,
    THREE,
    THREE_CELLS,
    WINDOWS,
    built,
    configure,
    github_job,
    wheel_name,
    write_wheels,
)


def page(cli):
    cli.ok("report", "-o", "report.html")
    return words()


def test_an_adopted_release_is_not_held_to_a_later_matrix(cli, host):
    host.upload(write_wheels("old", version="0.8")).upload(write_wheels("new", THREE, "0.9"))
    cli.ok("collect", "pypi:demo", "--index-url", host.index)
    configure(THREE_CELLS + host.index_location())
    cli.ok("check", "--all")
    assert "Nothing is wrong" in page(cli) and "✕" not in words()
    assert built(cli, release="demo@0.8") == (1, "missing")
    host.files[wheel_name(LINUX, "0.8")] = b"other"
    cli("check", "--all")
    assert "Something is wrong with 1 of 2 releases" in page(cli)


def test_a_stranger_version_is_a_fault_while_served_and_never_a_release(cli, signed, host):
    unpassed = "SELECT version, step, state FROM status WHERE version <> '1.0'"
    configure(THREE_CELLS + host.upload().index_location())
    cli.ok("check", DEMO)
    host.upload(write_wheels("evil", version="1.5"))
    assert cli("watch").code == 1
    assert cli.rows(unpassed) == [{"version": "1.5", "step": "publish", "state": "failed"}]
    assert "Newest recorded release demo@1.0 ✓ ok All releases ✕ 1 failed ✓ 1 ok" in page(cli)
    host.files.clear()
    host.upload()
    cli.ok("watch")
    assert cli.rows(unpassed) == []
    assert "All releases ✓ 1 ok" in page(cli) and "demo@1.5 ~ removed stranger" in words()


def test_a_conflict_that_was_ended_by_replacing_leaves_one_origin(cli):
    with github_job():
        cli.ok("collect", write_wheels("dist", [LINUX]))
    with github_job(run=8):
        assert cli.json("collect", write_wheels("dist", [LINUX], code=b"x")).codes == ["conflict"]
        cli.ok("collect", "dist", "--replace", "rebuilt")
    digest = hashlib.sha256(Path("dist", wheel_name(LINUX)).read_bytes()).hexdigest()

    def told():
        return cli.ok("show", digest)["artifacts"], cli.rows("origin", f"--param=digest={digest}")

    [story], [row] = told()
    assert story["replaces"]["sha256"] == row["replaces"]
    with github_job(run=9):
        cli.ok("collect", "dist")
    assert list(map(len, told())) == [2, 2]


def test_a_flawed_file_marks_the_cell_that_it_fills(cli):
    expect = '[[project.demo.expect]]\nos = ["linux", "windows"]\n'
    configure(f'[project.demo]\nforbid = ["secret.txt"]\n{expect}')
    leaky = {wheel_name(LINUX): wheel_bytes("demo", "1.0", LINUX, {"secret.txt": b"x"})}
    cli("collect", write_files(write_wheels("dist", [WINDOWS]), leaky))
    rows = ledger.checklist(DEMO, until="build").grid.rows
    assert [(each.platform, *each.states) for each in rows] == [
        ("linux", "forbidden"),
        ("windows", "ok"),
    ]
