"""What an auditor finds of attestations in the views and the questions."""

import shutil

import pytest

from ledger.core.meter import sha256_hex
from tests.attesting.index import BYTES, COMMIT, OTHER_COMMIT, WHEEL, attestation
from tests.support.commands import write_files
from tests.support.server import Answer

ATTESTED = "attested = true"


def incidents(cli):
    """Oldest first, with each time as the number of the check that was made then."""
    checks = cli.rows("SELECT DISTINCT checked_at FROM checks ORDER BY 1")
    numbers = {row["checked_at"]: number for number, row in enumerate(checks)}
    times = ("last_good_at", "first_bad_at", "mended_at")
    return [
        (row["outcomes"], *(numbers.get(row[each]) for each in times), row["ended_by"])
        for row in sorted(cli.rows("incidents"), key=lambda row: row["first_bad_at"])
    ]


def check_each(project, *nights):
    for served in nights:
        project.index.serve(*served)
        project.check()


def test_a_failing_attestation_is_an_incident_until_it_is_replaced_or_removed(
    project, cli, sigstore
):
    project.build()
    good, bad = attestation(sigstore), attestation(sigstore, data=b"other")
    check_each(project, [good], [good], [bad], [bad])
    project.index.answer = Answer(status=403)
    project.check()
    assert incidents(cli) == [("bad-signature", 1, 2, None, None)]
    cli.ok("report", "-o", "report.html")
    with open("report.html", encoding="utf-8") as page:
        assert "1 open, 0 ended" in page.read()
    check_each(project, [good], [bad], [])
    assert incidents(cli) == [
        ("bad-signature", 1, 2, 5, "match"),
        ("bad-signature", 5, 6, 7, "removal"),
    ]


@pytest.mark.parametrize(
    "decision",
    [
        ("waive", "demo@1.0", "other-commit", "--name", WHEEL, "--at", "index"),
        ("withdraw", "demo@1.0", WHEEL),
        ("retire", "demo@1.0"),
    ],
    ids=lambda each: each[0],
)
def test_another_origin_is_an_incident_until_a_decision(project, cli, sigstore, decision):
    project.build()
    check_each(project, [], [attestation(sigstore, sha=OTHER_COMMIT)], [])
    assert incidents(cli) == [("other-commit", 0, 1, None, None)]
    cli.ok(*decision, "--reason", "it was looked into")
    [row] = cli.rows("incidents")
    assert (row["ended_by"], row["mended_at"]) == ("decision", cli.rows("decisions")[-1]["at"])


def test_a_lack_is_an_incident_from_the_first_check_that_demanded_one(project, cli, sigstore):
    project.build()
    check_each(project, [])
    assert incidents(cli) == []
    project.configure(ATTESTED)
    assert [(row["outcomes"], row["ended_by"]) for row in cli.rows("incidents")] == [
        ("unsigned", None)
    ]
    good = attestation(sigstore)
    check_each(project, [], [good], [good])
    project.index.answer = Answer(status=503, headers={"Retry-After": "0"})
    run = project.check()
    assert (run.code, run.codes, project.standing()) == (3, ["unreachable"], ["unreachable"])
    check_each(project, [])
    assert incidents(cli) == [
        ("unsigned", None, 1, 2, "match"),
        ("unreachable,unsigned", 3, 4, None, None),
    ]
    cli.ok("retire", "demo@1.0", "--reason", "it is old")
    assert [each[-1] for each in incidents(cli)] == ["match", "decision"]


def test_a_check_that_did_not_see_the_failure_leaves_its_incident_open(project, cli, sigstore):
    project.build()
    shutil.copy("ledger.db", "fork.db")
    check_each(project, [attestation(sigstore, data=b"other")])
    project.index.serve(attestation(sigstore))
    project.check("--db", "fork.db")
    cli.json("merge", "fork.db")
    assert incidents(cli) == [("bad-signature", None, 0, None, None)]


def test_what_collect_found_is_an_incident_too(project, cli, sigstore):
    project.index.serve(attestation(sigstore, data=b"other"))
    project.adopt()
    [row] = cli.rows("incidents")
    assert (row["name"], row["outcomes"], row["ended_by"]) == (WHEEL, "bad-signature", None)


def test_the_view_has_a_row_for_each_attestation_that_vanished(project, cli, sigstore):
    project.build()
    first, second = attestation(sigstore), attestation(sigstore)
    check_each(project, [first, second], [first])
    project.index.answer = Answer(status=403)
    project.check()
    check_each(project, [], [])
    rows = cli.rows("SELECT * FROM attestations ORDER BY recorded_at, outcome")
    outcomes = ["ok", "ok", "ok", "removed", "unreachable", "removed"]
    assert [each["outcome"] for each in rows] == outcomes
    ids = [each["attestation_id"] for each in rows]
    assert ids[5] == ids[2] and {ids[3], ids[5]} == set(ids[:2]) and "403" in rows[4]["message"]


def test_a_file_adopted_from_a_folder_gets_the_origin_that_a_check_proves(project, cli, sigstore):
    project.configure()
    cli.ok("collect", write_files("dist", {WHEEL: BYTES}), "--adopt", "it was built by hand")
    check_each(project, [attestation(sigstore)], [])
    for rows in (
        cli.rows("SELECT * FROM builds"),
        cli.rows("origin", "--param", f"digest={sha256_hex(BYTES)}"),
    ):
        assert [(e["commit_sha"], e["run"], e["attested"]) for e in rows] == [(COMMIT, "77", 1)]
