"""AWS Signature Version 4, as S3 wants it."""

import hashlib
import hmac
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import urlsplit

_ALGORITHM = "AWS4-HMAC-SHA256"


@dataclass(frozen=True)
class AwsSignature:
    """A `Signature`. The URL must be percent-encoded already, all but `A-Za-z0-9-._~`."""

    region: str
    key_id: str = field(repr=False)
    secret: str = field(repr=False)
    session_token: str = field(default="", repr=False)
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)

    def __call__(self, method: str, url: str, body: bytes) -> dict[str, str]:
        parts = urlsplit(url)
        moment = self.clock().strftime("%Y%m%dT%H%M%SZ")
        headers = {
            "host": parts.netloc,
            "x-amz-content-sha256": hashlib.sha256(body).hexdigest(),
            "x-amz-date": moment,
            **({"x-amz-security-token": self.session_token} if self.session_token else {}),
        }
        names = ";".join(headers)
        query = sorted(pair.partition("=")[::2] for pair in parts.query.split("&") if pair)
        canonical = [
            method,
            parts.path or "/",
            "&".join(map("=".join, query)),
            "".join(f"{name}:{value}\n" for name, value in headers.items()),
            names,
            headers["x-amz-content-sha256"],
        ]
        scope = f"{moment[:8]}/{self.region}/s3/aws4_request"
        digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
        signature = f"AWS4{self.secret}".encode()
        for text in (*scope.split("/"), f"{_ALGORITHM}\n{moment}\n{scope}\n{digest}"):
            signature = hmac.digest(signature, text.encode(), "sha256")
        headers["authorization"] = (
            f"{_ALGORITHM} Credential={self.key_id}/{scope}, "
            f"SignedHeaders={names}, Signature={signature.hex()}"
        )
        return headers
