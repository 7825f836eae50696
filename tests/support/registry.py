"""The real `docker-registry` on loopback, with ways to push images to it and to damage them."""

import hashlib
import json
import re
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.archives import tar_bytes

INDEX = "application/vnd.oci.image.index.v1+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"


@contextmanager
def serving(command, log_path=None):
    """Run `command(port)` for the length of the block. Gives the port once it is listened on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with open(log_path, "a+b") if log_path else tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command(port), stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 60
            while not _is_listened_on(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{process.args[0]} did not start: {log.read().decode()}")
                time.sleep(0.05)
            yield port
        finally:
            process.kill()
            process.wait()


def _is_listened_on(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def digest_of(body):
    return f"sha256:{hashlib.sha256(body).hexdigest()}"


def descriptor_of(body, media_type):
    return {"mediaType": media_type, "digest": digest_of(body), "size": len(body)}


@dataclass(frozen=True)
class Image:
    """The digests of what was pushed. The dicts are keyed by platform, such as `linux/amd64`."""

    spec: str
    digest: str
    manifests: dict[str, str]
    configs: dict[str, str]
    layers: dict[str, str]


@dataclass(frozen=True)
class Registry:
    host: str
    storage: Path
    client: httpx.Client

    def push_image(
        self, repository, tag, platforms=("linux/amd64", "linux/arm64"), content="", attest=False
    ):
        """An index with one manifest for each platform. Its blobs are shared with no other tag."""
        entries, manifests, configs, layers = [], {}, {}, {}
        for name in platforms:
            platform = dict(zip(("os", "architecture", "variant"), name.split("/"), strict=False))
            about = f"{repository}:{tag} {name} {content}"
            config = self.push_blob(repository, _encode({**platform, "author": about}), CONFIG)
            layer = self.push_blob(repository, tar_bytes({"about": about.encode()}), LAYER)
            entry = self.push_manifest(repository, {"config": config, "layers": [layer]})
            entries.append({**entry, "platform": platform})
            manifests[name], configs[name] = entry["digest"], config["digest"]
            layers[name] = layer["digest"]
            if attest:
                entries.append(self._push_attestation(repository, entry["digest"]))
        index = self.push_manifest(repository, {"manifests": entries}, tag)
        spec = f"oci:{self.host}/{repository}:{tag}"
        return Image(spec, index["digest"], manifests, configs, layers)

    def push_blob(self, repository, body, media_type):
        """Returns its descriptor."""
        started = self.client.post(f"/v2/{repository}/blobs/uploads/").raise_for_status()
        url = httpx.URL(started.headers["Location"]).copy_add_param("digest", digest_of(body))
        self.client.put(url, content=body).raise_for_status()
        return descriptor_of(body, media_type)

    def push_manifest(self, repository, fields, tag=None):
        """An index if `fields` has `manifests`. Returns its descriptor."""
        media_type = INDEX if "manifests" in fields else MANIFEST
        body = _encode({"schemaVersion": 2, "mediaType": media_type, **fields})
        url = f"/v2/{repository}/manifests/{tag or digest_of(body)}"
        self.client.put(url, content=body, headers={"Content-Type": media_type}).raise_for_status()
        return descriptor_of(body, media_type)

    def manifest_requests(self):
        """The path of each, from the access log."""
        log = (self.storage.parent / "log").read_text()
        return re.findall(r'"GET (\S+/manifests/\S+) HTTP', log)

    def stored(self, digest):
        """The file in which the registry keeps a layer, config, manifest or index."""
        value = digest.removeprefix("sha256:")
        return self.storage / "docker/registry/v2/blobs/sha256" / value[:2] / value / "data"

    def corrupt_blob(self, digest):
        """Change one stored byte. JSON stays valid, or the registry would refuse to serve it."""
        body = self.stored(digest).read_bytes()
        is_json = body.startswith(b"{")
        changed = body.replace(b" ", b"\t", 1) if is_json else body[:-1] + bytes([body[-1] ^ 1])
        self.stored(digest).write_bytes(changed)

    def _push_attestation(self, repository, subject):
        unknown = {"os": "unknown", "architecture": "unknown"}
        config = self.push_blob(repository, _encode({**unknown, "author": subject}), CONFIG)
        statement = _encode({"subject": subject})
        layer = self.push_blob(repository, statement, "application/vnd.in-toto+json")
        entry = self.push_manifest(repository, {"config": config, "layers": [layer]})
        annotations = {
            "vnd.docker.reference.type": "attestation-manifest",
            "vnd.docker.reference.digest": subject,
        }
        return {**entry, "platform": unknown, "annotations": annotations}


@contextmanager
def docker_registry(folder, program="docker-registry"):
    """A `Registry` that keeps its files in `folder`."""
    storage, settings = Path(folder, "storage"), Path(folder, "registry.yml")
    storage.mkdir(parents=True, exist_ok=True)

    def command(port):
        document = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(storage)}},
            "http": {"addr": f"127.0.0.1:{port}"},
        }
        settings.write_bytes(_encode(document))  # JSON is YAML.
        return [program, "serve", str(settings)]

    with (
        serving(command, Path(folder, "log")) as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30) as client,
    ):
        yield Registry(f"127.0.0.1:{port}", storage, client)


def _encode(document):
    return json.dumps(document).encode()
