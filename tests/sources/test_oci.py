"""Images in the real registry."""

import pytest

from ledger.core.errors import MismatchError, NotThereError, UnreachableError
from ledger.core.meter import sha256_hex
from tests.support.registry import docker_registry


@pytest.fixture(scope="module")
def registry(tmp_path_factory, program):
    with docker_registry(tmp_path_factory.mktemp("oci"), program("docker-registry")) as running:
        yield running


@pytest.fixture
def damaged(fetch):
    """The names of an offer's files that are not what they are claimed to be."""

    def names(offer):
        bodies = [(part.claim, fetch(part).body) for part in (offer, *offer.parts)]
        return [
            claim.name
            for claim, body in bodies
            if (claim.size, claim.digests) != (len(body), {"sha256": sha256_hex(body)})
        ]

    return names


def test_one_offer_for_each_platform(registry, hosted, damaged):
    platforms = ("linux/amd64", "linux/arm/v7", "linux/arm64/v8")
    image = registry.push_image("team/demo", "1.0", platforms, attest=True)
    listing = hosted(image.spec).list()
    assert (listing.pin, listing.release) == (image.digest, None)
    assert {name: offer.variant for name, offer in listing.offers.items()} == {
        "demo/linux-amd64": {"os": "linux", "arch": "x86_64"},
        "demo/linux-arm-v7": {"os": "linux", "arch": "armv7"},
        "demo/linux-arm64-v8": {"os": "linux", "arch": "aarch64"},
    }
    for platform, offer in zip(platforms, listing.offers.values(), strict=True):
        assert f"sha256:{offer.claim.digests['sha256']}" == image.manifests[platform]
        roles = [part.claim.name.split()[0] for part in offer.parts]
        assert roles == ["config", "layer", "config", "layer"]
        assert damaged(offer) == []


def test_a_single_manifest_has_the_name_that_it_has_in_an_index(registry, hosted):
    image = registry.push_image("single", "1")
    digest = image.manifests["linux/arm64"]
    listing = hosted(f"oci:{registry.host}/single@{digest}").list()
    (alone,) = listing.offers.values()
    in_index = hosted(image.spec).list().offers["single/linux-arm64"]
    assert (alone.claim, alone.variant, listing.pin) == (in_index.claim, in_index.variant, digest)


def test_a_moved_tag_has_another_pin(registry, hosted):
    first = registry.push_image("moving", "1")
    second = registry.push_image("moving", "1", content="rebuilt")
    assert hosted(first.spec).list().pin == second.digest != first.digest
    assert hosted(f"{first.spec}@{first.digest}").list().pin == first.digest


def test_a_corrupted_layer_shows_in_its_platform_alone(registry, hosted, damaged):
    image = registry.push_image("layer", "1")
    registry.corrupt_blob(image.layers["linux/arm64"])
    offers = hosted(image.spec).list().offers.values()
    assert [damaged(offer) for offer in offers] == [[], [f"layer {image.layers['linux/arm64']}"]]


def test_a_corrupted_or_lost_manifest_shows_in_its_platform_alone(registry, hosted, damaged):
    image = registry.push_image("manifest", "1", ("linux/386", "linux/amd64", "linux/arm64"))
    registry.corrupt_blob(image.manifests["linux/amd64"])
    registry.stored(image.manifests["linux/arm64"]).unlink()
    sound, corrupted, lost = hosted(image.spec).list().offers.values()
    assert damaged(sound) == []
    assert isinstance(corrupted.address, MismatchError)
    assert isinstance(lost.address, NotThereError)


def test_a_corrupted_index_is_a_mismatch(registry, hosted):
    image = registry.push_image("index", "1")
    registry.corrupt_blob(image.digest)
    for spec in (image.spec, f"{image.spec}@{image.digest}"):
        with pytest.raises(MismatchError, match=image.digest):
            hosted(spec).list()


def test_an_absent_image_is_not_there(registry, hosted):
    with pytest.raises(NotThereError, match="no image"):
        hosted(f"oci:{registry.host}/absent:1").list()


def index_entry(registry, image):
    size = registry.stored(image.digest).stat().st_size
    media_type = "application/vnd.oci.image.index.v1+json"
    return {"mediaType": media_type, "digest": image.digest, "size": size}


def test_namesakes_in_nested_indexes_get_names_of_their_own(registry, hosted):
    images = [registry.push_image("nested", tag, ("linux/amd64",)) for tag in "ab"]
    entries = [index_entry(registry, image) for image in images]
    names = [f"nested/linux-amd64-{image.manifests['linux/amd64'][7:19]}" for image in images]
    for order in (entries, entries[::-1] * 2):
        registry.push_manifest("nested", {"manifests": order}, "all")
        assert list(hosted(f"oci:{registry.host}/nested:all").list().offers) == sorted(names)


@pytest.mark.parametrize(("depth", "width", "message"), [(5, 1, "deep"), (2, 30, "over 500")])
def test_nesting_is_bounded(registry, hosted, depth, width, message):
    entry = index_entry(registry, registry.push_image("deep", "0"))
    for _ in range(depth):
        entry = registry.push_manifest("deep", {"manifests": [entry] * width}, "top")
    with pytest.raises(UnreachableError, match=message):
        hosted(f"oci:{registry.host}/deep:top").list()
