"""`gentoo:MIRROR_URL`: a Gentoo distfiles mirror, laid out as its `layout.conf` says (GLEP 75)."""

import configparser
import re
from urllib.parse import quote, urlsplit

from msgspec import Struct

from ledger.core.addresses import is_url
from ledger.core.digests import parse_algorithm
from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.meter import Meter
from ledger.core.model import Claim
from ledger.sources.protocol import Indexes, Offer, Source
from ledger.sources.replies import MIB, malformed
from ledger.transfer.client import Http
from ledger.transfer.logins import credential_in
from ledger.transfer.request import Request, public_url

_FILENAME_HASH = re.compile(r"filename-hash (\w+) ([1-9]\d?(?::[1-9]\d?)*)")


class _Layout(Struct, frozen=True):
    """Each cutoff takes the next bits of the file name's digest for a folder; flat has none."""

    algorithm: str = "sha256"
    cutoffs: tuple[int, ...] = ()

    def bits_of(self, filename: str) -> str:
        meter = Meter([self.algorithm])
        meter.update(filename.encode())
        return "".join(f"{int(digit, 16):04b}" for digit in meter.digests[self.algorithm])

    def path_of(self, filename: str) -> str:
        bits = self.bits_of(filename)
        folders = []
        for cutoff in self.cutoffs:
            folders.append(f"{int(bits[:cutoff], 2):0{(cutoff + 3) // 4}x}")
            bits = bits[cutoff:]
        return "/".join([*folders, quote(filename, safe="")])


class Mirror(Source):
    """A mirror holds far too many files to list, so it can only be asked for them by name."""

    def __init__(self, url: str, http: Http) -> None:
        root = public_url(url).rstrip("/").removesuffix("/distfiles")
        self.spec = self.label = f"gentoo:{root}/"
        self._distfiles = f"{root}/distfiles/"
        self._login = credential_in(url)
        self._http = http
        self._layout = _Layout()

    def list(self) -> None:
        url = f"{self._distfiles}layout.conf"
        try:
            reply = self._http.get(Request(url, credential=self._login), MIB)
        except NotThereError:
            self._layout = _Layout()
        else:
            self._layout = _read_layout(reply.body, url)

    def locate(self, name: str) -> Offer | None:
        filename = name.rpartition("/")[2]
        if filename in ("", ".", ".."):
            return None
        url = self._distfiles + self._layout.path_of(filename)
        return Offer(Claim(name), Request(url, credential=self._login))


def open_source(text: str, http: Http, indexes: Indexes) -> Mirror:
    if not is_url(text) or not urlsplit(public_url(text)).hostname:
        raise LedgerError(
            "a Gentoo mirror is written gentoo:MIRROR_URL, as in gentoo:https://example.org/gentoo/"
        )
    return Mirror(text, http)


def _read_layout(body: bytes, url: str) -> _Layout:
    """The most preferred structure that can be computed from a name."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(body.decode("utf-8-sig"))
    except (configparser.Error, UnicodeDecodeError) as error:
        raise malformed(url, "it is not a file of sections and keys") from error
    structures: list[str] = []
    while structure := parser.get("structure", str(len(structures)), fallback=None):
        structures.append(" ".join(structure.split()))
    for structure in structures or ["flat"]:
        if layout := _layout_named(structure):
            return layout
    # Guessing "flat" here would report every file as missing.
    raise UnreachableError(
        f"{url} names no structure that can be followed (first: {structures[0][:80]!a}). "
        "Use a mirror with a flat or filename-hash layout"
    )


def _layout_named(structure: str) -> _Layout | None:
    if structure == "flat":
        return _Layout()
    parts = _FILENAME_HASH.fullmatch(structure)
    if not parts:
        return None
    try:
        layout = _Layout(parse_algorithm(parts[1]), tuple(map(int, parts[2].split(":"))))
    except LedgerError:
        return None
    return layout if sum(layout.cutoffs) <= len(layout.bits_of("")) else None
