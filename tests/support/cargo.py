"""A sparse Cargo index with its downloads, simulated from Cargo's documents."""

import hashlib
import json

from tests.support.server import Answer, Server, static


class CargoIndex(Server):
    """`with CargoIndex() as cargo:`; `cargo.index` is the value for `--crate-index`.

    `dl` is the download template, after this server's URL. With a `token`, every request needs
    it. `files` maps paths to what is served, for a test to damage.
    """

    def __init__(self, dl="/crates", token=None):
        super().__init__(self._answer)
        self.index = f"{self.url}/index/"
        self.token = token
        self._dl = dl if "{" in dl else dl + "/{crate}/{version}/download"
        config = {"dl": self.url + dl, "api": self.url, "auth-required": token is not None}
        self.files = {"index/config.json": json.dumps(config).encode()}

    def publish(self, name, version, body, yanked=False, pubtime=None):
        """Returns the download's key in `files`."""
        prefix = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
        checksum = hashlib.sha256(body).hexdigest()
        entry = {"name": name, "vers": version, "deps": [], "cksum": checksum, "yanked": yanked}
        entry |= {"pubtime": pubtime} if pubtime else {}
        page = f"index/{prefix}/{name}".lower()
        self.files[page] = self.files.get(page, b"") + json.dumps(entry).encode() + b"\n"
        markers = {"crate": name, "version": version, "prefix": prefix}
        markers |= {"lowerprefix": prefix.lower(), "sha256-checksum": checksum}
        path = self._dl.format_map(markers).lstrip("/")
        self.files[path] = body
        return path

    def _answer(self, incoming):
        if self.token and incoming.headers["Authorization"] != self.token:
            return Answer(status=401, headers={"WWW-Authenticate": "Cargo"})
        return static(self.files)(incoming)
