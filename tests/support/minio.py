"""The real MinIO, on loopback. It checks signatures, which simulators do not."""

import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote

import httpx

from ledger.transfer.sigv4 import AwsSignature
from tests.support.registry import serving

KEY_ID, SECRET = "acme-key", "minio-s3cret/word+"


@dataclass(frozen=True)
class Minio:
    url: str
    client: httpx.Client

    @property
    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def request(self, method, path, body=b"", query=""):
        """`path` is `BUCKET` or `BUCKET/KEY`."""
        url = f"{self.url}/{quote(path)}{query}"
        headers = AwsSignature("us-east-1", KEY_ID, SECRET)(method, url, body)
        return self.client.request(method, url, content=body, headers=headers).raise_for_status()


@contextmanager
def minio(program="minio"):
    with tempfile.TemporaryDirectory() as home, httpx.Client(timeout=60) as client:
        variables = [
            f"HOME={home}",
            "MINIO_UPDATE=off",
            "MINIO_BROWSER=off",
            "MINIO_CALLHOME_ENABLE=off",
            f"MINIO_ROOT_USER={KEY_ID}",
            f"MINIO_ROOT_PASSWORD={SECRET}",
        ]

        def command(port):
            address = f"127.0.0.1:{port}"
            return ["env", *variables, program, "server", f"{home}/data", "--address", address]

        with serving(command) as port:
            url = f"http://127.0.0.1:{port}"
            deadline = time.monotonic() + 60
            while client.get(f"{url}/minio/health/cluster").status_code != 200:
                assert time.monotonic() < deadline, "MinIO did not become ready"
                time.sleep(0.05)
            yield Minio(url, client)
