import json

import pytest

from ledger.core.errors import NotThereError, UnreachableError
from ledger.core.meter import sha256_hex
from ledger.core.model import Claim, Release
from tests.support.cargo import CargoIndex
from tests.support.server import Answer, Server


@pytest.fixture
def cargo():
    with CargoIndex() as index:
        index.publish("demo", "1.0.0", b"one")
        index.publish("demo", "1.1.0+zlib.3", b"two", yanked=True)
        yield index


@pytest.mark.parametrize("name", ["a", "ab", "Abc", "Demo_rs"])
@pytest.mark.parametrize(
    "dl", ["/crates", "/{prefix}/{crate}-{version}.crate", "/{lowerprefix}/{sha256-checksum}"]
)
def test_every_path_and_template(hosted, fetch, name, dl):
    with CargoIndex(dl) as cargo:
        cargo.publish(name, "1.0.0", b"crate")
        source = hosted(f"crate:{name.lower()}@1.0.0", crates=f"sparse+{cargo.index}")
        listing = source.list()
        (offer,) = listing.offers.values()
        assert offer.claim == Claim(f"{name}-1.0.0.crate", None, {"sha256": sha256_hex(b"crate")})
        assert (listing.release, source.index) == (Release(name, "1.0.0"), cargo.index)
        assert fetch(offer).body == b"crate"


def test_a_yanked_crate_with_build_metadata(cargo, hosted, fetch):
    listing = hosted("crate:demo@1.1.0", crates=cargo.index.rstrip("/")).list()
    offer = listing.offers["demo-1.1.0+zlib.3.crate"]
    assert (offer.claim.details, fetch(offer).body) == ({"yanked": "yes"}, b"two")
    assert "yanked" in listing.notes[0]


def test_what_the_index_lacks_is_not_there(cargo, hosted):
    with pytest.raises(NotThereError, match=r"nearest are 1\.0\.0, 1\.1\.0"):
        hosted("crate:demo@1.0.1", crates=cargo.index).list()
    with pytest.raises(NotThereError, match="no crate other"):
        hosted("crate:other@1.0.0", crates=cargo.index).list()


def test_an_address_that_is_no_index_is_unreachable(cargo, hosted):
    with pytest.raises(UnreachableError, match="--crate-index"):
        hosted("crate:demo@1.0.0", crates=cargo.url).list()


@pytest.mark.parametrize(
    "page", [b"", b'{"name": "demo", "ve', b'{"name": "demo", "vers": "1.0.0", "cksum": "00"}']
)
def test_a_broken_entry_is_unreachable(cargo, hosted, page):
    cargo.files["index/de/mo/demo"] = page
    with pytest.raises(UnreachableError, match="malformed"):
        hosted("crate:demo@1.0.0", crates=cargo.index).list()


def test_a_token_goes_only_to_the_index_that_it_is_for(hosted, http, fetch, monkeypatch):
    with CargoIndex(token="corp") as cargo, Server(lambda incoming: Answer(b"away")) as files:
        cargo.publish("demo", "1.0.0", b"crate")
        monkeypatch.setenv("CARGO_REGISTRY_TOKEN", "for-the-default-index")
        monkeypatch.setenv("CARGO_REGISTRIES_CORP_TOKEN", "corp")
        monkeypatch.setenv("CARGO_REGISTRIES_CORP_INDEX", f"sparse+{cargo.url}/other/")
        with pytest.raises(UnreachableError, match="CARGO_REGISTRIES_NAME_TOKEN"):
            hosted("crate:demo@1.0.0", crates=cargo.index).list()
        assert [request.headers["Authorization"] for request in cargo.requests] == [None]

        monkeypatch.setenv("CARGO_REGISTRIES_CORP_INDEX", f"sparse+{cargo.index}")
        source = hosted("crate:demo@1.0.0", crates=cargo.index)
        assert fetch(source.list().offers["demo-1.0.0.crate"]).body == b"crate"
        cargo.files["index/config.json"] = json.dumps({"dl": files.url}).encode()
        http.forget()
        assert fetch(source.list().offers["demo-1.0.0.crate"]).body == b"away"
        assert files.requests[0].headers["Authorization"] is None


@pytest.mark.parametrize("token", [None, "mine"])
def test_the_default_index_sees_its_token_only_if_it_asks(hosted, monkeypatch, token):
    with CargoIndex(token=token) as cargo:
        cargo.token = None
        cargo.publish("demo", "1.0.0", b"crate")
        monkeypatch.setattr("ledger.sources.cargo.DEFAULT_CRATE_INDEX", cargo.index)
        monkeypatch.setenv("CARGO_REGISTRY_TOKEN", "mine")
        hosted("crate:demo@1.0.0").list()
        assert [request.headers["Authorization"] for request in cargo.requests] == [None, token]
