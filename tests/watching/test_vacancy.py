"""A host that lists nothing."""

from pathlib import Path

import pytest

from tests.support.releases import MATRIX, configure, decide, sign, write_wheels


def build_and_sign(cli, version):
    cli.ok("collect", write_wheels(version, version=version))
    assert sign(cli, release=f"demo@{version}").code == 0
    Path("signed").rename(f"signed-{version}")


def test_a_location_that_was_mistyped_after_it_matched(cli, index, published):
    configure(MATRIX + index.location.replace("/simple/", "/simpel/"))
    result = cli.json("watch")
    assert (result.code, result.codes) == (3, ["unchecked"])
    assert "demo@1.1 matched at its earlier address" in result.out
    configure(MATRIX + index.location)
    cli.ok("watch")


@pytest.mark.parametrize("cure", ["upload", "when", "retire"])
def test_one_signed_release_may_be_in_flight_and_two_are_not(cli, index, cure):
    configure(MATRIX + index.location)
    build_and_sign(cli, "1.0")
    assert "lists no version" in cli.ok("watch")["notes"][0]
    build_and_sign(cli, "1.1")
    assert cli.json("watch").codes == ["unchecked"]
    if cure == "upload":
        index.upload("1.0")
    elif cure == "when":
        configure(MATRIX + index.location + 'when = { version = ">=1.1" }')
    else:
        decide(cli, "retire", "demo@1.0")
    cli.ok("watch")
