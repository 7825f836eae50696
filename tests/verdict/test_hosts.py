"""Which places count, and what must be shown there."""

import shutil
from pathlib import Path

import pytest

from tests.store.ledgers import contents_of
from tests.support.archives import tar_bytes
from tests.support.cargo import CargoIndex
from tests.support.commands import write_files
from tests.support.releases import (
    COMMIT,
    DEMO,
    LINUX,
    THREE,
    THREE_CELLS,
    WINDOWS,
    built,
    configure,
    days_ago,
    decide,
    named_command,
    sign,
    verdict,
    wheel_name,
    write_wheels,
)

WHEEL = wheel_name(WINDOWS)
SDIST = {"demo-1.0.tar.gz": tar_bytes({"demo-1.0/PKG-INFO": b""})}


def test_a_local_folder_is_no_host_unless_it_is_configured(cli, signed):
    cli.ok("check", DEMO, "--at", "dist")
    assert verdict(cli) == (3, "unchecked")
    assert {row["gap"] for row in cli.rows("gaps", "--release", DEMO)} == {"never published"}
    configure(THREE_CELLS + '[location.main]\nsource = "dist"')
    assert verdict(cli) == (0,)
    assert cli.rows("gaps", "--release", DEMO) == []


def test_every_artifact_is_due_somewhere_unless_it_is_unpublished(cli, host):
    cli.ok("collect", write_files(write_wheels("dist", ["py3-none-any"]), SDIST))
    location = host.upload().location() + 'include = ["*.whl"]\n'
    configure(location)
    assert (sign(cli).code, cli("check", DEMO).code) == (0, 0)
    assert cli.json("checklist", DEMO).findings == [("unchecked", "demo-1.0.tar.gz")]
    configure('[project.demo]\nunpublished = ["demo-{version}.tar.gz"]' + location)
    assert verdict(cli) == (0,)


@pytest.mark.parametrize(
    "glob", ["demo-{version}-tests.bin", "./demo-{version}-*", "*-{version}-t?sts.bin"]
)
def test_all_globs_know_the_version(cli, host, glob):
    write_files("dist", {"demo-1.0-tests.bin": b"x"})
    cli.ok("collect", "dist", "--release", DEMO, "--include", glob)
    configure(host.upload().location() + f'include = ["{glob}"]')
    assert cli.ok("check", DEMO)["locations"][0]["matched"] == 1
    configure(f'[project.demo]\nignore = ["{glob}"]')
    assert built(cli) == (3, "unmeasured")


def test_a_mistyped_address_has_no_effect(cli, signed, host):
    cli.ok("check", DEMO, "--at", host.upload().base)
    assert cli.json("check", DEMO, "--at", f"{host.base}typo/").codes == ["missing"] * 3
    assert verdict(cli) == (0,)
    assert cli.rows("incidents") == []
    assert len(cli.ok("check", "--all")["locations"]) == 1


@pytest.mark.parametrize(
    ("setting", "code"), [("", 3), ('max-age = "2y"', 2), ('max-age = "500d"', 0)]
)
def test_a_match_grows_old(cli, signed, host, setting, code):
    configure(THREE_CELLS + host.upload().location())
    with days_ago(400):
        cli.ok("check", DEMO)
    configure(THREE_CELLS + host.location() + setting)
    assert cli("checklist", DEMO).code == code


def test_the_next_write_ages_the_status_of_other_releases(cli, served):
    select = "select state from status where project = 'demo' and step = 'publish'"
    with days_ago(-400):
        assert cli.rows(select) == [{"state": "passed"}]
        assert len(cli.rows("gaps", "--release", DEMO)) == 3
        cli.ok("collect", write_files("more", {"a": b"a"}), "--release", "other@1")
    assert cli.rows(select) == [{"state": "unproved"}]


@pytest.mark.parametrize("name", ["manifest.json", "SHA256SUMS", "manifest.sigstore.json"])
@pytest.mark.parametrize("is_listed", [True, False])
def test_a_served_export_must_stand(cli, served, host, name, is_listed):
    location = '[location.main]\nsource = "mirror"\n' if is_listed else host.location()
    configure(THREE_CELLS + location)

    def check_with(files):
        host.files |= files
        write_files("mirror", host.files)
        return cli.json("check", DEMO).findings

    first = contents_of("signed")
    assert check_with({path.name: data for path, data in first.items()}) == []
    assert (sign(cli).code, verdict(cli), check_with({})) == (0, (0,), [])
    assert check_with({name: b"other text"}) == [("mismatch", name)]
    assert verdict(cli) == (1, "mismatch")
    assert check_with({name: first[Path("signed", name)]}) == []
    sign(cli, "--supersede", "signed anew")
    assert verdict(cli) == (3, "unchecked")
    assert ("mismatch", "manifest.json") in check_with({})
    assert check_with({path.name: data for path, data in contents_of("signed").items()}) == []
    assert verdict(cli) == (0,)


def test_another_tools_sums_can_be_ignored(cli, served, host):
    host.files["SHA256SUMS"] = b"made by another tool"
    assert cli("check", DEMO).code == 1
    configure(THREE_CELLS + host.location() + 'ignore = ["SHA256SUMS"]')
    assert (verdict(cli), cli("check", DEMO).code) == ((0,), 0)


def test_a_yank_is_a_finding_until_it_is_undone_or_decided_on(cli, served, host):
    configure(THREE_CELLS + host.index_location())
    host.yanked = set(host.files)
    assert cli.json("check", DEMO).codes == ["yanked"] * 3
    assert verdict(cli) == (1, "yanked")
    host.yanked = {WHEEL}
    cli("check", DEMO)
    cli.ok(*named_command(cli.json("checklist", DEMO).data["findings"][0]["message"]))
    assert verdict(cli) == (0,)


def test_a_withdrawn_file_may_stay_if_it_is_yanked(cli, served, host):
    configure(THREE_CELLS + host.index_location())
    decide(cli, "withdraw", DEMO, WHEEL)
    assert cli.json("check", DEMO).findings == [("unexpected", WHEEL)]
    host.yanked = {WHEEL}
    cli.ok("check", DEMO)
    host.files[WHEEL] = b"swapped"
    assert cli.json("check", DEMO).findings == [("mismatch", WHEEL)]


def test_what_was_yanked_before_it_was_recorded_is_no_finding(cli, host):
    host.upload(write_wheels("dist")).yanked = {WHEEL}
    cli.ok("collect", "pypi:demo==1.0", "--index-url", host.index)
    cli.ok("check", DEMO)


def test_a_draft_is_not_published(cli, signed, github):
    release = github.add_release(
        "acme/demo", "v1.0", {p.name: b for p, b in contents_of("dist").items()}, draft=True
    )
    configure(THREE_CELLS + f'[location.main]\nsource = "{release.spec}"')
    cli.ok("check", DEMO)
    assert verdict(cli) == (3, "unchecked")
    release.draft = False
    cli.ok("check", DEMO)
    assert verdict(cli) == (0,)


@pytest.mark.parametrize("way", ["when", "retire"])
def test_a_new_mirror_need_not_fail_old_releases(cli, served, host, other_host, way):
    settings = THREE_CELLS + host.location() + other_host.location("mirror")
    configure(settings)
    assert (cli("check", "--all").code, verdict(cli)) == (1, (1, "missing"))
    if way == "when":
        configure(settings + 'when = { version = ">=2.0" }')
    else:
        decide(cli, "retire", DEMO, "--at", "mirror")
    assert (verdict(cli), cli("check", "--all").code) == ((0,), 0)


@pytest.mark.parametrize("sibling", [{"version": "1.1"}, {"project": "helper"}])
def test_releases_may_share_a_folder_but_only_with_their_own_bytes(cli, signed, sibling):
    cli.ok("collect", write_wheels("dist", THREE, **sibling))
    shutil.copytree("signed", "dist", dirs_exist_ok=True)
    other = f"{sibling.get('project', 'demo')}@{sibling.get('version', '1.0')}"
    cli.ok("export", other, "-o", "other", "--key", "signer.key")
    assert cli.ok("check", "--all", "--at", "dist")["findings"] == []
    write_files("dist", {wheel_name(LINUX, **sibling): b"planted"})
    assert cli.json("check", DEMO, "--at", "dist").findings == [
        ("unexpected", wheel_name(LINUX, **sibling))
    ]


@pytest.mark.parametrize("version", ["1.0", "1000000", COMMIT])
def test_check_all_goes_back_to_where_a_signed_release_was_found(cli, host, version):
    release = f"demo@{version}"
    cli.ok("collect", write_files("dist", {"tool": b"x"}), "--release", release)
    sign(cli, release=release)
    assert cli.json("check", "--all").codes == ["unchecked"]
    cli.ok("check", release, "--at", host.upload().base)
    host.files["tool"] = b"y"
    assert cli.json("check", "--all").findings == [("mismatch", "tool")]


def test_a_query_is_the_configured_location_only_by_its_name(cli, signed, host):
    configure(THREE_CELLS + f'[location.main]\nsource = "{host.upload().base}?channel=stable"')
    cli.ok("check", DEMO, "--at", f"{host.base}?channel=staging")
    cli.ok("check", DEMO, "--at", host.base)
    assert verdict(cli) == (3, "unchecked")
    cli.ok("check", DEMO, "--at", "main")
    assert verdict(cli) == (0,)


@pytest.mark.parametrize("typed", ["serde_json@1.0.0", "serde-json@1.0.0", "--all"])
def test_a_template_gets_the_name_as_it_was_written(cli, typed):
    crate = tar_bytes({"serde_json-1.0.0/Cargo.toml": b""})
    cli.ok("collect", write_files("dist", {"serde_json-1.0.0.crate": crate}))
    with CargoIndex() as cargo:
        cargo.publish("serde_json", "1.0.0", crate)
        cli.ok("check", typed, "--at", "crate:{project}@{version}", "--crate-index", cargo.index)


def test_the_name_given_with_release_is_remembered(cli, host):
    cli.ok("collect", write_files("dist", {"tool": b"x"}), "--release", "My_Tool@1.0")
    host.files["My_Tool/tool"] = b"x"
    cli.ok("check", "--all", "--at", host.base + "{project}/")


def test_the_publishing_actions_attestations_are_companions(cli, host):
    attestations = {f"{wheel_name(tag)}.publish.attestation": b"{}" for tag in THREE}
    configure(THREE_CELLS + host.upload(write_wheels("dist", THREE)).index_location())
    cli.ok("collect", "dist", "--db", "before.db")
    write_files("dist", attestations)
    cli.ok("check", DEMO, "--at", "dist", "--db", "before.db")
    cli.ok("collect", "dist")
    assert (sign(cli).code, cli("check", DEMO).code, verdict(cli)) == (0, 0, (0,))
