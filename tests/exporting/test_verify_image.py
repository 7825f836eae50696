"""`ledger verify` with the digests of an image in the real registry."""

import pytest

from tests.support.registry import docker_registry
from tests.support.releases import DEMO, decide, sign


@pytest.fixture(scope="module")
def images(tmp_path_factory, program):
    with docker_registry(tmp_path_factory.mktemp("oci"), program("docker-registry")) as registry:
        yield [registry.push_image("team/demo", tag, attest=True) for tag in ("1.0", "2.0")]


def verify(cli, digest, *more):
    assert sign(cli).code == 0
    return cli.json("verify", "signed", digest, "--key", "signer.pub", *more)


def test_the_digest_of_the_index_stands_for_every_platform(cli, images):
    image, other = images
    cli.ok("collect", image.spec, "--release", DEMO)
    run = verify(cli, image.digest, "--complete")
    assert (run.code, run.data["seen"]) == (0, 2)
    assert verify(cli, image.manifests["linux/arm64"]).data["seen"] == 1
    assert verify(cli, other.digest).codes == ["mismatch"]


@pytest.mark.parametrize("how", ["withdrawn", "excluded", "not promoted", "withdrawn, promoted"])
def test_an_index_that_leads_to_an_unsigned_image_is_not_vouched_for(cli, images, how):
    image, first = images[0], "demo@abcdef1" if "promoted" in how else DEMO
    only = ("--include", "*amd64")
    cli.ok("collect", image.spec, "--release", first, *(only if how == "excluded" else ()))
    if "withdrawn" in how:
        decide(cli, "withdraw", first, "*arm64")
    if "promoted" in how:
        cli.ok("promote", first, DEMO, *(only if how == "not promoted" else ()))
    assert verify(cli, image.manifests["linux/amd64"]).code == 0
    assert verify(cli, image.digest).codes == ["mismatch"]
