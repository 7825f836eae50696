"""Receipts from CI jobs: merging, re-runs and promotion."""

import random
from pathlib import Path

import pytest

from tests.support.archives import zip_bytes
from tests.support.commands import write_files
from tests.support.github import COMMIT as RUN_COMMIT
from tests.support.github import GitHub
from tests.support.releases import (
    COMMIT,
    DEMO,
    LINUX,
    MATRIX,
    WINDOWS,
    artifacts,
    configure,
    github_job,
    names,
    sign,
    wheel_name,
    write_wheels,
)

WHEEL = wheel_name(LINUX)


def job(cli, *options, tag=LINUX, code=b"", **identity):
    """The receipt of a job that built one wheel."""
    wheel = write_wheels("dist", [tag], code=code) / wheel_name(tag)
    with github_job(**identity):
        return cli.ok("collect", wheel, "--receipt", "receipts", *options)["receipt"]


def test_23_jobs_give_one_release_in_any_order(cli):
    tags = [f"cp3{minor}-cp3{minor}-win_amd64" for minor in range(23)]
    receipts = [job(cli, tag=tag) for tag in tags]
    receipts.append(job(cli, tag=tags[0], code=b"again", attempt=2))
    assert not Path("ledger.db").exists()

    def state(db):
        views = ("artifacts", "builds", "members", "heads")
        rows = [sorted(map(repr, cli.rows(f"SELECT * FROM {v}", "--db", db))) for v in views]
        return artifacts(cli, "--db", db), rows

    cli.ok("merge", "receipts")
    expected = state("ledger.db")
    assert len(expected[0]) == 23
    for seed in range(8):
        chance, db = random.Random(seed), f"{seed}.db"
        order = receipts + chance.sample(receipts, 5)
        chance.shuffle(order)
        cut = chance.randrange(1, len(order))
        cli.ok("merge", *order[:cut], "--db", db)
        cli.ok("merge", *order[cut:], "--db", f"other-{db}")
        cli.ok("merge", f"other-{db}", "--db", db)
        assert state(db) == expected, seed
    assert cli.ok("merge", "receipts")["added"] == 0
    cli.ok("audit")


def test_members_travel_in_receipts(cli):
    cli.ok("merge", job(cli), job(cli, job="twin"))
    paths = [row["path"] for row in cli.rows("SELECT path FROM members")]
    assert (len(paths), paths.count("main.py")) == (4, 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[: data.rindex(b"\n", 0, -1)],
        lambda data: data.replace(b"win_amd64", b"win_arm64"),
        lambda data: data.replace(b'"collect"', b'"import"'),
        lambda data: b"\xff\xfa" + data,
    ],
)
def test_a_damaged_receipt_is_named_and_nothing_is_merged(cli, damage):
    job(cli)
    victim = Path(job(cli, tag=WINDOWS))
    victim.write_bytes(damage(victim.read_bytes()))
    result = cli("merge", "receipts")
    assert result.code in (1, 2)
    assert victim.name in result.text
    assert not Path("ledger.db").exists()


def test_a_receipt_survives_windows_line_ends(cli):
    receipt = Path(job(cli))
    receipt.write_bytes(receipt.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    cli.ok("merge", "receipts")
    assert names(cli) == [WHEEL]


@pytest.mark.parametrize("path", ["absent", "other", "other/notes.txt"])
def test_merging_nothing_is_an_error(cli, path):
    write_files("other", {"notes.txt": b"notes"})
    result = cli("merge", path)
    assert (result.code, path in result.err.replace("\\", "/")) == (2, True)


def test_a_rerun_supersedes_visibly(cli):
    first, second = job(cli), job(cli, attempt=2, code=b"again")
    assert "superseded" in cli.ok("merge", second, first)["notes"][0]
    assert cli.rows("SELECT attempt FROM artifacts JOIN builds USING (build_id)") == [
        {"attempt": 2}
    ]


@pytest.mark.parametrize(
    ("options", "identity", "named"),
    [
        ((), {"run": 8, "attempt": 2}, "run 8"),
        ((), {"job": "other", "attempt": 2}, "job other"),
        (("--label", "cuda=13"), {"attempt": 2}, "attempt 2"),
    ],
)
def test_another_build_conflicts_and_both_are_named(cli, options, identity, named):
    result = cli.json("merge", job(cli), job(cli, *options, code=b"other", **identity))
    assert (result.code, result.findings) == (1, [("conflict", WHEEL)])
    assert named in result.out
    assert "run 7 attempt 1 job build" in result.out


def test_a_rerun_does_not_replace_signed_bytes(cli):
    cli.ok("merge", job(cli))
    assert sign(cli).code == 0
    assert cli.json("merge", job(cli, attempt=2, code=b"again")).codes == ["conflict"]
    assert sign(cli, "--supersede", "rebuilt").codes == ["conflict"]


def test_an_old_receipt_does_not_revive_what_was_withdrawn(cli):
    cli.ok("merge", job(cli))
    cli.ok("withdraw", DEMO, WHEEL, "--reason", "broken")
    cli.ok("merge", "receipts")
    assert names(cli) == []
    cli.ok("merge", job(cli))
    assert names(cli) == []
    cli.ok("withdraw", DEMO, WHEEL, "--revoke", "--reason", "it was sound")
    assert names(cli) == [WHEEL]


def test_promotion_keeps_the_build_and_follows_a_rerun(cli):
    build = f"demo@{COMMIT}"
    for attempt in (1, 2):
        cli.ok("merge", job(cli, "--release", build, attempt=attempt, code=b"x" * attempt))
        cli.ok("promote", build, DEMO)
        assert artifacts(cli) == artifacts(cli, release=build)
    assert cli.ok("promote", build, DEMO)["added"] == 0
    cli.ok("init", "--from", DEMO)
    cli.ok("checklist", DEMO, "--until", "build", "--commit", COMMIT)
    assert cli("promote", build, "demo@2.0", "--include", "*.exe").code == 2


def test_promotion_keeps_the_last_labels_and_applies_the_targets_patterns(cli):
    configure("[project.demo]\npatterns = ['-(?P<flavor>slim)']")
    write_files("dist", {"tool-slim": b"x"})
    for tier in "ba":
        cli.ok("collect", "dist", "--release", "acme/demo@main", "--label", f"tier={tier}")
    cli.ok("promote", "acme/demo@main", DEMO)
    assert [each["variant"] for each in artifacts(cli)] == [{"flavor": "slim", "tier": "a"}]


@pytest.mark.parametrize("options", [(), ("--include", "*.whl")])
def test_an_actions_run_is_promoted_and_an_empty_upload_fills_no_cell(cli, monkeypatch, options):
    configure(MATRIX)
    with GitHub() as github:
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        run = github.add_run("acme/demo", 7)
        wheel = (write_wheels("dist") / WHEEL).read_bytes()
        run.add("wheel-linux-python312", zip_bytes({WHEEL: wheel}))
        run.add("wheel-windows-python312", zip_bytes({"build.log": b"cancelled"}))
        cli.ok("collect", run.spec)
    cli.ok("promote", f"acme/demo@{RUN_COMMIT}", DEMO, *options)
    findings = cli.json("checklist", DEMO, "--until", "build").data["findings"]
    assert [(each["code"], each["variant"]["os"]) for each in findings] == [("missing", "windows")]


def test_receipts_that_are_still_zipped_are_to_be_unpacked(cli):
    Path("receipts.zip").write_bytes(zip_bytes({"a.jsonl": b"{}"}))
    result = cli("merge", "receipts.zip")
    assert result.code == 2
    assert "unpack it" in result.text
