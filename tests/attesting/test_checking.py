"""What `collect` and `check` record of attestations, and what the judge makes of it."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ledger.core.attestations import Certificate
from ledger.core.errors import LedgerError
from ledger.core.meter import sha256_hex
from ledger.core.model import Build, Claim
from ledger.judge.publish.attestations import _fits
from ledger.operations.shared.attesting import MAX_OUTAGES, Attestor
from ledger.sources.protocol import Offer
from ledger.transfer.client import Http
from ledger.transfer.request import Request
from tests.attesting.index import BYTES, COMMIT, OTHER_COMMIT, WHEEL, attestation
from tests.support.server import Answer
from tests.support.sigstore_double import SigstoreDouble

ATTESTED = "attested = true"


def decision_in(run):
    """The command that the message of the one finding ends with."""
    (finding,) = run.data["findings"]
    return shlex.split(finding["message"].rpartition(": ledger ")[2])


def test_an_adopted_file_gets_its_origin_and_stays_adopted(project, cli, sigstore):
    project.index.serve(attestation(sigstore), attestation(sigstore))
    assert project.adopt().code == 0
    expected = {"repository": "https://github.com/acme/demo", "commit_sha": COMMIT, "run": "77"}
    expected |= {"attempt": 2, "attested": 1}
    (build,) = cli.rows("SELECT * FROM builds")
    origins = cli.rows("origin", "--param", f"digest={sha256_hex(BYTES)}")
    assert origins
    assert all(expected.items() <= row.items() for row in (build, *origins))
    assert cli.rows("SELECT build_id FROM artifacts") == [{"build_id": None}]
    assert "commit aaaaaaaaaaaa run 77 attempt 2, says an attestation" in cli("show", WHEEL).out
    assert cli.ok("show", WHEEL)["artifacts"][0]["attested"][0]["commit"] == COMMIT
    assert project.adopt().code == project.check().code == 0
    assert project.entries() == 1


def test_a_built_file_keeps_its_own_build(project, cli, sigstore):
    project.build(ATTESTED)
    project.index.serve(attestation(sigstore))
    assert project.check().code == 0
    assert cli.rows("SELECT run, attested FROM builds") == [{"run": "5", "attested": 0}]
    assert cli.rows("SELECT outcome, run FROM attestations") == [{"outcome": "ok", "run": "77"}]


@pytest.mark.parametrize(("data", "code"), [(BYTES, 0), (b"other", 1)], ids=["valid", "failing"])
def test_an_unchanged_night_records_nothing_and_loads_no_sigstore(project, sigstore, data, code):
    project.build()
    project.index.serve(attestation(sigstore, data=data))
    assert project.check().code == code
    script = (
        "import sys, ledger; result = ledger.check('demo@1.0', trusted_root='root.json');"
        f"assert result.exit_code == {code} and 'sigstore' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert project.entries() == 1


def test_gains_and_losses_are_noticed(project, cli, sigstore):
    project.build()
    first = attestation(sigstore)
    for count, served in enumerate([[], [first], [first, attestation(sigstore)], [first], []]):
        project.index.serve(*served)
        run = project.check()
        assert (run.code, project.entries()) == (0, count)
    assert "no longer attested" in run.text
    assert "once attested here" in cli("checklist", "demo@1.0").text


@pytest.mark.parametrize(
    "fault",
    [
        {"data": b"other"},
        {"name": "demo-1.0-py2-none-any.whl"},
        {"predicate": "https://example.org/scan"},
        {"subjects": 2},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_a_failure_outlasts_an_outage_and_ends_by_repair(project, sigstore, fault):
    project.build()
    good = attestation(sigstore)
    project.index.serve(good, attestation(sigstore, **fault))
    assert project.check().codes == project.standing() == ["bad-signature"]
    project.index.answer = Answer(status=403)
    assert project.check().codes == project.standing() == ["bad-signature"]
    project.index.serve(good)
    assert project.check().codes == project.standing() == []


@pytest.mark.parametrize("groups", ["1", '[{"attestations":[null]}]', '[{"attestations":{}}]'])
def test_collect_reports_a_failure_and_its_decision_ends_it(project, cli, groups):
    project.index.answer = Answer(b'{"attestation_bundles":%b}' % groups.encode())
    assert project.adopt("--receipt", "receipts").codes == ["bad-signature"]
    run = project.adopt()
    assert run.codes == project.adopt().codes == ["bad-signature"]
    assert "bad-signature" in project.standing()
    assert cli.rows("SELECT * FROM builds") == []
    cli.ok(*decision_in(run))
    assert "bad-signature" not in project.standing()


def test_the_right_root_ends_what_a_wrong_one_found(project, sigstore):
    project.build()
    project.index.serve(attestation(sigstore))
    with SigstoreDouble() as other:
        other.write_trusted_root(Path("other.json"))
    assert project.check(root="other.json").codes == ["bad-signature"]
    Path("broken.json").write_text('{"tlogs": [{}]}')
    assert project.check(root="broken.json").codes == ["bad-signature"]
    assert project.check().codes == project.standing() == []
    assert project.check(root="absent.json").code == 2


@pytest.mark.parametrize("claims", [{"sha": OTHER_COMMIT}, {"repository": "other/demo"}])
def test_another_origin_stays_until_it_is_waived(project, cli, sigstore, claims):
    project.build()
    foreign = attestation(sigstore, **claims)
    project.index.serve(foreign)
    assert project.check().codes == ["other-commit"]
    project.index.serve()
    run = project.check()
    assert run.codes == project.standing() == ["other-commit"]
    cli.ok(*decision_in(run))
    project.index.serve(foreign)
    assert project.check().codes == project.standing() == []
    project.index.serve(foreign, attestation(sigstore, sha="c" * 40))
    assert project.check().codes == ["other-commit"]
    project.index.serve(attestation(sigstore))
    assert project.check().codes == []
    project.index.serve(foreign)
    assert project.check().codes == ["other-commit"]


@pytest.mark.parametrize(
    ("system", "repository", "fits"),
    [
        ("github-actions", "Acme/Demo", True),
        ("gitlab-ci", "acme/demo", False),
        ("git", "github.com:acme/demo.git", True),
        ("git", "work-alias:acme/demo", True),
        ("git", "ssh://ssh.github.com:443/acme/demo.git", True),
        ("git", "https://git.example/acme/demo", False),
        ("git", "https://github.com/acme/demo2", False),
        ("git", None, True),
    ],
)
def test_spellings_of_a_repository(system, repository, fits):
    certificate = Certificate(
        identity="x", issuer="y", system="github-actions", repository="https://github.com/acme/demo"
    )
    assert _fits(certificate, Build(system=system, repository=repository)) == fits


def test_a_demanded_attestation_is_unsigned_until_it_is_served(project, sigstore):
    project.configure(ATTESTED)
    assert project.adopt().codes == ["unsigned"]
    run = project.check()
    assert (run.code, run.codes, project.standing()) == (3, ["unsigned"], ["unsigned"])
    project.index.serve(attestation(sigstore))
    assert project.check().codes == project.standing() == []
    project.index.serve()
    assert project.check().codes == ["unsigned"]
    later = 'source = "pypi:{project}=={version}"\nwhen = { version = ">=2" }'
    project.configure(f'[location.new]\n{later}\nindex = "{project.index_url}"\n{ATTESTED}')
    assert project.check().codes == project.standing() == []


@pytest.mark.parametrize("obstacle", ["refusal", "login page", "size", "root", "library"])
def test_what_cannot_be_verified_blocks_only_where_demanded(
    project, sigstore, monkeypatch, obstacle
):
    project.build()
    good = attestation(sigstore)
    project.index.serve(good)
    answers = {"refusal": Answer(status=403), "login page": Answer(b"<html>")}
    answers["size"] = Answer(b" " * 5 * 2**20)
    project.index.answer = answers.get(obstacle, project.index.answer)
    Path("broken.json").write_text('{"tlogs": [{}]}')
    root = Path("broken.json" if obstacle == "root" else "root.json").absolute()
    with monkeypatch.context() as patch:
        if obstacle == "library":
            patch.setitem(sys.modules, "ledger.signing.instances", None)
        run = project.check(root=root)
        assert run.code == 0
        assert "not verified" in run.text
        project.configure(ATTESTED)
        code = "unreachable" if obstacle in answers else "unsigned"
        assert project.check(root=root).codes == project.standing() == [code]
    assert project.entries() == 1
    assert str(Path.cwd()).encode() not in Path("ledger.db").read_bytes()
    project.index.serve(good)
    assert project.check().codes == project.standing() == []


def test_of_two_checks_that_overlap_the_failure_wins(project, cli, sigstore):
    project.build()
    shutil.copy("ledger.db", "fork.db")
    project.index.serve(attestation(sigstore, data=b"other"))
    assert project.check().code == 1
    project.index.serve(attestation(sigstore))
    assert project.check("--db", "fork.db").code == 0
    cli.json("merge", "fork.db")
    assert project.standing() == ["bad-signature"]
    assert project.check().codes == project.standing() == []


def test_a_failed_write_keeps_the_failure(project, cli, sigstore, monkeypatch):
    def refuse(*arguments, **options):
        raise LedgerError("the disk is full")

    project.build()
    project.index.serve(attestation(sigstore, data=b"other"))
    with monkeypatch.context() as patch:
        patch.setattr("ledger.store.writer.Writer.append", refuse)
        assert project.check().code == 1
    assert "bad-signature" in cli.json("checklist", "demo@1.0").codes


@pytest.mark.parametrize(
    "text", ['source = "mirror"\nattested = true', 'source = "pypi:a==1"\nattested = "true"']
)
def test_a_demand_that_cannot_work_is_refused(cli, text):
    Path("ledger.toml").write_text(f"[location.x]\n{text}\n")
    run = cli("collect", "ledger.toml", "--release", "a@1")
    assert run.code == 2
    assert "location.x.attested" in run.err


def test_a_stranger_is_described(project, sigstore):
    offer = Offer(Claim(WHEEL), "", provenance=Request(f"{project.server.url}/provenance"))
    project.index.serve(attestation(sigstore))
    with Http() as http:
        describe, sha256 = Attestor(http, "root.json").describe, sha256_hex(BYTES)
        assert describe(Offer(Claim(WHEEL), ""), sha256) == "not attested"
        assert describe(offer, sha256).startswith("attested by https://github.com/acme/demo commit")
        assert describe(offer, "0" * 64).startswith("its attestation fails: it covers other bytes")
        project.index.answer = Answer(status=403)
        project.server.requests.clear()
        for _ in range(2 * MAX_OUTAGES):
            assert "could not be verified" in describe(offer, sha256)
    assert len(project.server.requests) == MAX_OUTAGES


def test_a_root_that_is_none_does_not_switch_verifying_off(project, sigstore):
    project.build()
    project.index.serve(attestation(sigstore, data=b"other"))
    Path("page.json").write_text("<html>")
    assert project.check(root="page.json").code == 2


def test_adopting_again_tries_again_and_show_and_watch_tell(project, cli, sigstore):
    project.configure()
    trust = ("--trusted-root", "root.json")
    adopt = ("collect", "pypi:demo", "--index-url", project.index_url, *trust)
    project.index.serve(attestation(sigstore, data=b"other"))
    assert [cli(*adopt).code for _ in range(2)] == [1, 1]
    assert "fails: it covers other bytes" in cli("show", WHEEL).out
    project.check()
    assert "still has a finding (bad-signature)" in cli("watch", *trust).out
    project.index.serve(attestation(sigstore))
    assert cli(*adopt).code == 0
    assert len(cli.rows("SELECT * FROM builds")) == 1


def test_a_strangers_attestation_is_tried_again_and_it_is_named_once(project, cli, sigstore):
    second = (
        f'[location.new]\nsource = "pypi:{{project}}=={{version}}"\nindex = "{project.index_url}"'
    )
    project.configure(f"{second}\n{ATTESTED}\n[project.demo]")
    project.index.answer = Answer(b"<html>")
    watch = ("watch", "--trusted-root", "root.json")
    assert "could not be verified" in cli(*watch).out
    project.index.serve(attestation(sigstore))
    (finding,) = cli.json(*watch).data["findings"]
    assert "attested by" in finding["message"]
    assert "attested by" in cli.rows("strangers")[0]["message"]
