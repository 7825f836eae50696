"""conda and npm packages, whose names and versions are not spelt as Python's are."""

import hashlib
import json
import shlex
from pathlib import Path

import pytest

from ledger.core.model import Member, Release
from ledger.core.names.conda import SUBDIRS
from ledger.core.names.npm import registry_name
from ledger.core.names.variants import variant_of
from ledger.core.names.versions import recorded_spelling
from tests.support.archives import tar_bytes
from tests.support.commands import write_files
from tests.support.conda import conda_package
from tests.support.releases import built, configure, names, sign
from tests.support.server import Server, static


def npm_pack(name, version, code=b""):
    about = json.dumps({"name": name, "version": version}).encode()
    file = f"{name.removeprefix('@').replace('/', '-')}-{version}.tgz"
    return {file: tar_bytes({"package/package.json": about, "package/index.js": code})}


class Host(Server):
    """Both an npm registry and a conda channel."""

    def __init__(self):
        self.files = {"noarch/repodata.json": b"{}"}
        super().__init__(static(self.files))

    def publish(self, name, version, packed):
        [self.files[version]] = packed.values()
        page = json.loads(self.files.get(name, "{}")) or {"name": name, "versions": {}}
        page["versions"][version] = {"dist": {"tarball": f"/{version}"}}
        self.files[name] = json.dumps(page).encode()

    def upload(self, packages):
        for path, body in packages.items():
            subdir, file = path.split("/")
            name, version, _ = file.rsplit("-", 2)
            record = {"name": name, "version": version, "sha256": hashlib.sha256(body).hexdigest()}
            index = json.dumps({"packages.conda": {file: record}}).encode()
            self.files |= {path: body, f"{subdir}/repodata.json": index}


@pytest.fixture
def host(cli, monkeypatch):
    with Host() as server:
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", server.url)
        yield server


def collect_conda(cli, version, builds, extension=".conda", name="demo"):
    files = {}
    for subdir, build in builds:
        files |= conda_package(name, version, subdir, build, extension)
    cli.ok("collect", write_files(version, files))
    return files


@pytest.mark.parametrize("build", ["0", "12", "h1234567_0", "custom", "py312_0"])
def test_the_subdir_decides_for_both_kinds_of_package(build):
    for subdir in SUBDIRS:
        old, new = (variant_of(f"{subdir}/demo-1.0-{build}{e}") for e in (".tar.bz2", ".conda"))
        assert old == new != {}


def test_outside_a_subdir_the_content_decides():
    name = "conda-linux-64/demo-1.0-0.tar.bz2"
    assert variant_of(name) == variant_of("linux-64/demo-1.0-src.tar.bz2") == {}
    index = Member("info/index.json", 2, "file", "")
    assert variant_of(name, [index]) == {"os": "linux", "arch": "x86_64"}


def test_losing_a_platform_of_numbered_builds_fails(cli):
    collect_conda(cli, "1.0", [(e, "0") for e in ("linux-64", "osx-arm64", "win-64")], ".tar.bz2")
    collect_conda(cli, "1.1", [("linux-64", "0")], ".tar.bz2")
    assert built(cli, release="demo@1.1") == (1, "missing")


@pytest.mark.parametrize("extension", [".conda", ".tar.bz2"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("0 mkl_0", "3 mkl_3"),
        ("py312h7864ebf_0 py312h7864ebf_0_gpu", "py312habcdef0_11 py312h0000000_1_gpu"),
        ("mkl_h1111111_0 blis_h2222222_0", "mkl_h3333333_100 blis_h4444444_100"),
    ],
)
def test_init_outlasts_a_new_hash_and_build_number(cli, extension, first, second):
    collect_conda(cli, "1.0", [("linux-64", each) for each in first.split()], extension)
    cli.ok("init", "--from", "demo@1.0")
    builds = [("linux-64", each) for each in second.split()]
    collect_conda(cli, "1.1", builds, extension)
    assert built(cli, release="demo@1.1") == (0,)
    for version, build in zip(("1.2", "1.3"), builds, strict=True):
        collect_conda(cli, version, [build], extension)
        assert built(cli, release=f"demo@{version}") == (1, "missing")


@pytest.mark.parametrize(
    ("version", "known", "meant"),
    [
        ("1.1.0-b.1", ["1.1.0-beta.1"], "1.1.0-b.1"),
        ("1.0.0-post.0", ["1.0.0-0"], "1.0.0-post.0"),
        ("v1.1.0-beta.1", ["1.1.0-b.1", "1.1.0-beta.1"], "1.1.0-beta.1"),
        ("v1.0.0-rc.1", ["1.0.0rc1"], "1.0.0rc1"),
        ("1.0.0rc1", ["v1.0.0-rc.1"], "v1.0.0-rc.1"),
        ("v1.0.0", ["1.0"], "1.0"),
    ],
)
def test_which_spellings_are_one_version(version, known, meant):
    assert recorded_spelling(version, known) == meant


def test_two_prereleases_that_python_would_spell_alike(cli, host):
    configure('[location.npm]\nsource = "npm:{project}@{version}"\n')
    for version in ("1.1.0-beta.1", "1.1.0-b.1"):
        host.publish("demo", version, packed := npm_pack("demo", version))
        cli.ok("collect", write_files(version, packed))
        assert names(cli, release=f"demo@{version}") == [*packed]
    cli.ok("check", "--all")


@pytest.mark.parametrize("order", [1, -1])
def test_a_tarball_is_one_artifact_in_either_order(cli, host, order):
    host.publish("@priv/demo", "1.0.0", packed := npm_pack("@priv/demo", "1.0.0"))
    for source in ["npm:@priv/demo@1.0.0", write_files("dist", packed)][::order]:
        cli.ok("collect", source)
    assert len(names(cli, release="@priv/demo@1.0.0")) == 1
    cli.ok("check", "@priv/demo@1.0.0")


def test_other_bytes_than_the_registrys_are_a_conflict(cli, host):
    host.publish("@priv/demo", "1.0.0", npm_pack("@priv/demo", "1.0.0"))
    cli.ok("collect", "npm:@priv/demo@1.0.0")
    other = write_files("dist", npm_pack("@priv/demo", "1.0.0", b"other"))
    assert cli.json("collect", other).codes == ["conflict"]


def test_another_scopes_tarball_keeps_its_name(cli, host):
    host.publish("demo", "1.0.0", npm_pack("demo", "1.0.0"))
    cli.ok("collect", "npm:demo@1.0.0")
    cli.ok("collect", write_files("d", npm_pack("@a/demo", "1.0.0")), "--release", "demo@1.0.0")
    assert names(cli, release="demo@1.0.0") == ["a-demo-1.0.0.tgz", "demo-1.0.0.tgz"]


@pytest.mark.parametrize("folder", [".", "output/win-64"])
def test_a_conda_package_keeps_the_name_that_its_channel_gave(cli, host, folder):
    packages = conda_package("demo", "1.0", "linux-64") | conda_package("demo", "1.0", "win-64")
    host.upload(packages)
    cli.ok("collect", f"conda:{host.url}::demo==1.0")
    write_files("work/output", packages)
    cli.ok("collect", Path("work", folder))
    assert names(cli) == [*packages]


def test_a_version_with_build_metadata_is_found_without_it(cli, host):
    configure('[location.npm]\nsource = "npm:{project}@{version}"\n')
    host.publish("plain", "1.0.0", packed := npm_pack("plain", "1.0.0+b5"))
    cli.ok("collect", write_files("dist", packed))
    cli.ok("check", "--all")


@pytest.mark.parametrize(
    ("name", "package", "served"),
    [
        ("js/my_org-a.b-1.0.0-rc.1+b5.tgz", "@my-org/a-b", "a.b-1.0.0-rc.1.tgz"),
        ("demo-demo-1.0.0.tgz", "@demo/demo", "demo-1.0.0.tgz"),
        ("demo-1.0.0.tgz", "@demo/demo", "demo-1.0.0.tgz"),
        ("other-demo-1.0.0.tgz", "@priv/demo", None),
        ("priv-demo-1.0.0.tgz", "demo", None),
    ],
)
def test_the_registrys_name_for_a_tarball(name, package, served):
    assert registry_name(name, package) == served


def test_a_release_that_begins_with_an_underscore_is_no_option(cli):
    collect_conda(cli, "1.0", [("noarch", "0")], name="_mutex")
    printed = str(Release.parse("_mutex@1.0"))
    assert printed == "_mutex@1.0"
    assert " -mutex" not in cli("checklist", printed).out
    assert built(cli, release=printed) == (0,)


@pytest.mark.parametrize("heading", ["my-pkg", "My.Pkg", "My_Pkg"])
def test_a_packages_own_name_wins_over_a_heading(cli, host, heading):
    location = f'[location.channel]\nsource = "conda:{host.url}::{{project}}=={{version}}"\n'
    Path("ledger.toml").write_text(f'[project."{heading}"]\n{location}')
    host.upload(collect_conda(cli, "1.0", [("linux-64", "0")], name="my_pkg"))
    cli.ok("check", "my-pkg@1.0")


def test_verify_takes_the_registrys_name_for_a_packed_tarball(cli):
    cli.ok("collect", write_files("dist", packed := npm_pack("@priv/demo", "1.0.0")))
    sign(cli, release="@priv/demo@1.0.0")
    [body] = packed.values()
    for content, codes in ((body, []), (body + b"x", ["mismatch"])):
        file = write_files("got", {"demo-1.0.0.tgz": content}) / "demo-1.0.0.tgz"
        assert cli.json("verify", "signed", file, "--key", "signer.pub").codes == codes


def test_init_suggests_the_channel(cli):
    collect_conda(cli, "1.0", [("linux-64", "0")])
    cli.ok("init", "--from", "demo@1.0")
    text = Path("ledger.toml").read_text()
    assert '# source = "conda:' in text and "gh-release" not in text


@pytest.mark.parametrize("extension", [".conda", ".tar.bz2"])
def test_a_platform_is_missed_though_packages_were_collected_without_their_subdirs(cli, extension):
    for version, subdirs in (("1.0", ["linux-64", "win-64"]), ("1.1", ["linux-64"])):
        for number, subdir in enumerate(subdirs):
            files = conda_package("demo", version, subdir, str(number), extension)
            cli.ok("collect", write_files(version, files) / subdir)
    [finding] = cli.json("checklist", "demo@1.1", "--until", "build").data["findings"]
    assert (finding["code"], finding["variant"]["os"]) == ("missing", "windows")


@pytest.mark.parametrize("project", ["MyTool", "my_tool", "my.tool"])
def test_an_added_version_is_noticed_however_the_project_is_spelt(cli, project):
    configure('[location.main]\nsource = "host/{project}/{version}/"\n')
    folder = write_files(f"host/{project}/1.0", {"a.txt": b"a"})
    cli.ok("collect", folder, "--release", f"{project}@1.0")
    write_files(f"host/{project}/1.1", {"b.txt": b"b"})
    for command in (["watch"], ["check", "--all"], ["watch"]):
        run = cli.json(*command)
        assert run.findings == [("unexpected", "b.txt")]
    assert cli.rows("select name from findings where code = 'unexpected'") == [{"name": "b.txt"}]
    [advice] = [each for each in run.data["notes"] if "--adopt" in each]
    cli.ok("collect", *shlex.split(advice.partition("ledger collect")[2]))
    cli.ok("check", "--all")


def test_an_added_npm_version_is_noticed_by_the_packages_own_name(cli, host):
    configure('[location.npm]\nsource = "npm:{project}@{version}"\n')
    cli.ok("collect", write_files("dist", packed := npm_pack("chart.kit", "1.0.0")))
    host.publish("chart.kit", "1.0.0", packed)
    host.publish("chart.kit", "1.0.1", npm_pack("chart.kit", "1.0.1"))
    assert cli.json("watch").findings == [("unexpected", "chart.kit-1.0.1.tgz")]
