"""What only the bytes can settle about a name."""

import pytest

from tests.listings.samples import digest
from tests.support.archives import tar_bytes
from tests.support.commands import write_files
from tests.support.releases import DEMO, artifacts
from tests.support.server import Server, static


@pytest.mark.parametrize("path", ["/Users/builder/out/demo.gz", "D:\\out\\demo.gz"])
@pytest.mark.parametrize("is_listed", [False, True])
def test_a_path_of_the_build_machine_is_renamed_at_a_host(cli, path, is_listed):
    cli.ok("import", "-", "--release", DEMO, stdin=f"{digest(b'a')} *{path}\n".encode())
    with Server(static({"demo.gz": b"a"})) as host:
        at = write_files("dist", {"demo.gz": b"a"}) if is_listed else f"{host.url}/"
        assert cli.json("check", DEMO, "--at", at).findings == [("renamed", path)]


@pytest.mark.parametrize("is_imported", [False, True])
def test_the_content_tells_an_sdist_from_a_build(cli, is_imported):
    files = {
        "demo-linux-1.0.tar.gz": tar_bytes({"demo/bin/demo": b"program"}),
        "demo-macos-1.0.tar.gz": tar_bytes({"demo-macos-1.0/PKG-INFO": b""}),
    }
    write_files("dist", files)
    if is_imported:
        listing = "".join(f"{digest(data)}  {name}\n" for name, data in files.items())
        cli.ok("import", "-", "--release", DEMO, stdin=listing.encode())
        cli.ok("check", DEMO, "--at", "dist")
    else:
        cli.ok("collect", "dist", "--release", DEMO)
    assert [each["variant"] for each in artifacts(cli)] == [{"os": "linux"}, {}]
