"""The guides for a project that has released once, followed as printed."""

import shutil

from tests.support.archives import wheel_bytes
from tests.support.commands import write_files
from tests.support.manual import TAGS, write_demo
from tests.support.releases import LINUX, WINDOWS, wheel_name
from tests.watching.conftest import Index, smuggling

NEWEST_WINDOWS = TAGS[-1]


def test_release_day(read, release_to, index):
    release_to(index)
    for folder in ("dist", "signed"):
        shutil.rmtree(folder)
    write_demo("dist", "1.1", TAGS[:-1])
    reader = read("release-day.md")
    reader.through("ledger export")
    index.upload("dist")
    reader.through("--wait")
    index.delete("demo-1.0-*")
    reader.finish()


def test_yanking_and_replacing(read, release_to, git, monkeypatch):
    with Index() as index:  # pypi-server cannot yank.
        monkeypatch.setenv("PIP_INDEX_URL", f"{index.url}/simple/")
        release_to(index)
        reader = read("yanking.md")
        reader.through("--supersede")
        index.yanked.add(wheel_name(NEWEST_WINDOWS))
        reader.through("ledger checklist")

        git("commit", "--allow-empty", "--message", "Fix")
        fixed = wheel_bytes("demo", "1.0", NEWEST_WINDOWS)
        write_files("fixed", {wheel_name(f"1-{NEWEST_WINDOWS}"): fixed})
        reader.through("--supersede")
        index.upload("fixed")
        reader.through("ledger checklist")

        git("checkout", "HEAD~")
        write_demo("rebuilt", tags=[LINUX], code=b"# rebuilt")
        reader.through("--supersede")
        index.upload("rebuilt")
        reader.through("ledger checklist")

        index.yanked.update(index.files)
        reader.finish()


def test_watching(read, release_to, index):
    release_to(index)
    read("watching.md").finish()


def test_alarms(cli, read, release_to, index):
    release_to(index)
    reader = read("alarm.md")
    write_files(index.folder, smuggling("1.0.1", WINDOWS))
    reader.through("ledger sync")
    index.delete("demo-1.0.1-*")
    reader.through("ledger watch")

    write_demo(index.folder, tags=[WINDOWS], code=b"import os")
    reader.through("ledger diff")
    index.upload("dist")
    reader.through("ledger check")

    index.delete(wheel_name(NEWEST_WINDOWS))
    reader.through("ledger watch")
    index.upload("dist")
    reader.finish()
    ended = {row["outcomes"]: row["ended_by"] for row in cli.rows("incidents")}
    assert ended == {"unexpected": "removal", "mismatch": "match", "missing": "match"}
    cli.ok("checklist", "demo@1.0")
