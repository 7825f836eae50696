"""S3 as a home: signatures, listings and refusals."""

from datetime import UTC, datetime

import pytest

from ledger.transfer import buckets
from ledger.transfer.buckets import Bucket
from ledger.transfer.client import Http
from ledger.transfer.sigv4 import AwsSignature
from tests.support.server import Answer, Server, _Handler, in_turn, redirect
from tests.syncing.copies import batches, grow, rebuilt, record


def listing(body="", truncated="false"):
    text = f"<ListBucketResult><IsTruncated>{truncated}</IsTruncated>{body}</ListBucketResult>"
    return Answer(text.encode())


@pytest.fixture
def endpoint(monkeypatch):
    """A server for the answers that MinIO never gives."""

    def do_put(handler):
        handler.rfile.read(int(handler.headers["Content-Length"]))
        handler.do_GET()

    monkeypatch.setattr(_Handler, "do_PUT", do_put, raising=False)
    with Server(None) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "s3cret")
        monkeypatch.setenv("AWS_SESSION_TOKEN", "s3cret-session")
        yield server


def test_the_signature_is_that_of_amazons_own_example():
    """The listing from "Signature Calculations for the Authorization Header". Nothing is sent."""
    signature = AwsSignature(
        "us-east-1",
        "AKIAIOSFODNN7EXAMPLE",
        "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        clock=lambda: datetime(2013, 5, 24, tzinfo=UTC),
    )
    headers = signature("GET", "https://examplebucket.s3.amazonaws.com/?prefix=J&max-keys=2", b"")
    expected = "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"
    assert headers["authorization"].endswith(f"Signature={expected}")


@pytest.mark.parametrize("name", ["", "a b+c/é=%41&~*(x)?#/", "no-slash"])
def test_any_prefix_will_do(cli, prefix, name):
    prefix.name = f"s3://{prefix.bucket}/{name}"
    record(cli, "a.db", "1.0")
    cli.ok("sync", prefix.name, "--db", "a.db")
    assert rebuilt(cli, prefix) == batches("a.db")


def test_a_listing_is_followed_to_its_last_page(cli, prefix, monkeypatch):
    grow(cli, prefix, "a.db", "1.0", "2.0", "3.0")
    encode = buckets.urlencode
    monkeypatch.setattr(buckets, "urlencode", lambda q, **how: encode({**q, "max-keys": 1}, **how))
    assert rebuilt(cli, prefix) == batches("a.db")


def test_an_object_is_not_overwritten_unasked(prefix):
    large = bytes(range(256)) * 4000
    with Http() as http:
        bucket = Bucket(prefix.bucket, http)
        assert bucket.put("key", large) == next(bucket.objects("")).etag
        assert bucket.put("key", b"other") is None
        assert bucket.get("key", len(large)) == large


@pytest.mark.parametrize(
    ("variables", "code", "said"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong-s3cret"}, 3, "SignatureDoesNotMatch. Check AWS_"),
        ({"AWS_ACCESS_KEY_ID": "nobody"}, 3, "InvalidAccessKeyId"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, 3, "Set AWS_ACCESS_KEY_ID"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, 2, "set both"),
        ({"AWS_SESSION_TOKEN": "s3cret\nx"}, 2, "does not belong"),
        ({"AWS_REGION": "example.org/"}, 2, "no name of a region"),
    ],
)
def test_wrong_keys_are_no_empty_home(cli, prefix, monkeypatch, variables, code, said):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = cli("sync", prefix.name, "--pull")
    assert (result.code, said in result.err, "s3cret" in result.text) == (code, True, False)


def test_a_mistyped_bucket_is_no_empty_home(cli, prefix):
    result = cli("sync", "s3://no-such-bucket/ledger/", "--pull")
    assert (result.code, "NoSuchBucket" in result.err) == (3, True)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Answer(b"<html><body>Log in</body></html>"), "is no listing"),
        (Answer(listing().body[:-5]), "is no listing"),
        (listing(truncated="true"), "does not advance"),
        (listing("<NextContinuationToken>1</NextContinuationToken>", "true"), "does not advance"),
        (Answer(b"", 301, {"x-amz-bucket-region": "eu-west-1"}), "Set AWS_REGION to eu-west-1"),
        (redirect("/elsewhere"), "answered 302"),
    ],
)
def test_a_doubtful_listing_is_no_empty_home(cli, endpoint, answer, said):
    endpoint.handler = lambda incoming: answer
    result = cli("sync", "s3://bucket/ledger/", "--pull")
    assert (result.code, said in result.err) == (3, True)
    assert {each.path for each in endpoint.requests} == {"/bucket/"}


@pytest.mark.parametrize(("last", "code"), [(200, 0), (412, 0), (403, 3)])
def test_an_upload_outlasts_a_race_and_an_outage(cli, endpoint, last, code):
    uploads = [Answer(status=status) for status in (409, 503, last)]
    endpoint.handler = in_turn(listing(), listing(), *uploads)
    record(cli, "ledger.db", "1.0")
    assert cli("sync", "s3://bucket/ledger/").code == code
    sent = [each.headers for each in endpoint.requests[2:]]
    assert [each["If-None-Match"] for each in sent] == ["*"] * 3
    assert "x-amz-security-token" in sent[0]["Authorization"]
