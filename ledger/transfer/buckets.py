"""Listing, reading and writing an S3 bucket. AWS's own settings say where, and as whom."""

import configparser
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

from msgspec import Struct

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.text import read_unicode
from ledger.transfer.client import Http
from ledger.transfer.request import Reply, Request, public_url
from ledger.transfer.sigv4 import AwsSignature

MAX_PAGE_SIZE = 16 * 2**20
_CHECK_KEYS = "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
_CURES = {
    "NoSuchBucket": "Check the bucket's name, or create it",
    "InvalidAccessKeyId": _CHECK_KEYS,
    "SignatureDoesNotMatch": _CHECK_KEYS,
    "InvalidToken": _CHECK_KEYS,
    "ExpiredToken": _CHECK_KEYS,
    "RequestTimeTooSkewed": "Set this machine's clock",
    "AccessDenied": "The key needs s3:ListBucket and s3:GetObject, and s3:PutObject to write",
    "InvalidObjectState": "Restore the object from its archive",
}
_KEY_NAMES = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")


class DeniedError(UnreachableError):
    """The keys, if any, are valid, and lack the right."""


class StoredObject(Struct, frozen=True):
    """An `etag` changes with the content, but is no digest. A folder's key ends in `/`."""

    key: str
    size: int = 0
    etag: str = ""
    modified: str = ""


def split_address(address: str) -> tuple[str, list[str]]:
    """The bucket of `BUCKET/PREFIX/`, and the parts of the prefix."""
    name, *steps = address.split("/")
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{1,254}", name, re.ASCII):
        raise LedgerError("that is no name of a bucket. Write s3://BUCKET/PREFIX/")
    if not is_addressable(address):
        raise LedgerError("a prefix in a bucket cannot have . or .. as a folder")
    return name, [*filter(None, steps)]


def is_addressable(key: str) -> bool:
    """A URL drops `.` and `..`, and would lead to another object."""
    return {".", ".."}.isdisjoint(key.split("/"))


class Bucket:
    def __init__(self, name: str, http: Http) -> None:
        """`name` is from `split_address`."""
        region = _variable("AWS_REGION") or _variable("AWS_DEFAULT_REGION") or "us-east-1"
        if not re.fullmatch(r"[\w-]+", region):
            raise LedgerError("AWS_REGION is no name of a region, such as eu-west-1")
        self.name = name
        self.endpoint = _endpoint()
        """Empty for Amazon's own."""
        self._url = f"{self.endpoint}/{name}" if self.endpoint else _amazon_url(name, region)
        self._region = region
        self._signature = _signature(region)
        self._http = http

    def objects(self, prefix: str, *, deep: bool = True) -> Iterator[StoredObject]:
        """Everything below `prefix`; unless `deep`, only the objects and folders right in it."""
        query = {"list-type": "2", "encoding-type": "url", "prefix": prefix}
        query |= {} if deep else {"delimiter": "/"}
        tokens = set[str]()
        while True:
            request = self._request(f"?{urlencode(query, quote_via=quote)}")
            found, token = self._page(self._http.get(request, MAX_PAGE_SIZE).body)
            yield from found
            if token is None:
                return
            if not token or token in tokens:
                raise UnreachableError(f"the listing of the bucket {self.name} does not advance")
            tokens.add(token)
            query["continuation-token"] = token

    def get(self, key: str, limit: int) -> bytes:
        return self._http.get(self.request_for(key), limit).body

    def request_for(self, key: str) -> Request:
        return self._request(quote(key))

    def put(self, key: str, body: bytes, *, overwrite: bool = False) -> str | None:
        """The new object's ETag; None if the key was taken, and so left alone."""
        headers = {} if overwrite else {"if-none-match": "*"}
        reply = self._http.put(self._request(quote(key), headers, body))
        return reply.headers.get("etag", "").strip('"') if reply else None

    def _request(
        self, target: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> Request:
        url = f"{self._url}/{target}"
        return Request(
            url, headers or {}, explain=self._explain, body=body, signature=self._signature
        )

    def _page(self, body: bytes) -> tuple[list[StoredObject], str | None]:
        """With the token of the next page, if any. A login page must not pass for an empty one."""
        try:
            page = ElementTree.fromstring(body)
            is_truncated = {"true": True, "false": False}[page.findtext("{*}IsTruncated", "")]
            decode = unquote_plus if page.findtext("{*}EncodingType") == "url" else str
            found = [
                StoredObject(
                    decode(each.findtext("{*}Key", "")),
                    int(each.findtext("{*}Size", "")),
                    each.findtext("{*}ETag", "").strip('"'),
                    each.findtext("{*}LastModified", ""),
                )
                for each in page.iterfind("{*}Contents")
            ]
        except ElementTree.ParseError, LookupError, ValueError:
            raise UnreachableError(
                f"the answer for the bucket {self.name} is no listing. "
                "Check AWS_ENDPOINT_URL, or try again later"
            ) from None
        folders = page.iterfind("{*}CommonPrefixes/{*}Prefix")
        found += [StoredObject(decode(each.text or "")) for each in folders]
        return found, page.findtext("{*}NextContinuationToken", "") if is_truncated else None

    def _explain(self, refusal: Reply) -> LedgerError:
        """Only the error's code is quoted, since the rest may repeat a token."""
        stated = re.search(rb"<Code>(\w{1,60})</Code>", refusal.body)
        code = stated[1].decode() if stated else ""
        message = f"the bucket {self.name} answered {refusal.status} {code}".rstrip()
        region = refusal.headers.get("x-amz-bucket-region", self._region)
        if code == "NoSuchKey":
            return NotThereError(message)
        if region != self._region:
            return UnreachableError(f"{message}. Set AWS_REGION to {region[:40]}")
        cure = _CURES.get(code, "Check AWS_ENDPOINT_URL and AWS_REGION")
        if refusal.status == 403 and not self._signature:
            cure = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        return (DeniedError if code == "AccessDenied" else UnreachableError)(f"{message}. {cure}")


def _variable(name: str) -> str:
    return _checked(name, os.environ.get(name, "").strip())


def _checked(name: str, value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise LedgerError(f"{name} holds a character that does not belong there")
    return value


def _endpoint() -> str:
    endpoint = _variable("AWS_ENDPOINT_URL_S3") or _variable("AWS_ENDPOINT_URL")
    if endpoint and not re.match(r"https?://[^/]", endpoint):
        raise LedgerError("AWS_ENDPOINT_URL is neither http://HOST nor https://HOST")
    return endpoint and public_url(endpoint).rstrip("/")


def _amazon_url(bucket: str, region: str) -> str:
    host = f"s3.{region}.amazonaws.com{'.cn' if region.startswith('cn-') else ''}"
    # The certificate covers one label before the host, so a name with a dot goes into the path.
    is_label = re.fullmatch(r"[a-z0-9-]+", bucket)
    return f"https://{bucket}.{host}" if is_label else f"https://{host}/{bucket}"


def _signature(region: str) -> AwsSignature | None:
    """None without keys, which will do for a public bucket."""
    keys = [_variable(name.upper()) for name in _KEY_NAMES]
    key_id, secret, token = keys if any(keys[:2]) else _stored_keys()
    if bool(key_id) != bool(secret):
        raise LedgerError("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
    return AwsSignature(region, key_id, secret, token) if key_id else None


def _stored_keys() -> list[str]:
    """Those that `aws configure` keeps for the profile in use."""
    named = os.environ.get("AWS_SHARED_CREDENTIALS_FILE") or "~/.aws/credentials"
    path, profiles = Path(os.path.expanduser(named)), configparser.RawConfigParser()
    try:
        profiles.read_string(read_unicode(path, 2**20) if os.path.isfile(path) else "")
    except configparser.Error:  # Its message may quote a key.
        raise LedgerError("AWS's credentials file is malformed. Run aws configure") from None
    profile = _variable("AWS_PROFILE") or "default"
    return [_checked(name, profiles.get(profile, name, fallback="")) for name in _KEY_NAMES]
