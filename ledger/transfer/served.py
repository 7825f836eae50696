"""Deciding which bytes a host served, when encodings and cut connections blur the answer."""

import tempfile
from collections.abc import Collection
from typing import IO
from urllib.parse import urlsplit

from ledger.core.digests import Comparison, Content, Meter, compare
from ledger.core.errors import UnreachableError, file_errors
from ledger.transfer.download import Delivery, Download, decoded
from ledger.transfer.request import Measurement, Request
from ledger.transfer.session import Session

MAX_DOWNLOAD = 256 * 2**30
"""Ends an endless body whose size was never recorded."""

_GZIP_SUFFIXES = (".gz", ".tgz", ".crate")


class _Reading:
    """A sink that measures, stops at a limit, and keeps the bytes where they are needed again."""

    def __init__(self, algorithms: Collection[str], size: int | None, keep: bool) -> None:
        self._algorithms = algorithms
        self._size = MAX_DOWNLOAD if size is None else size
        self._keep = keep
        self.file: IO[bytes] | None = None
        self._meter = Meter()
        self._limit = self._size

    @property
    def size(self) -> int:
        return self._meter.size

    @property
    def is_full(self) -> bool:
        return self._meter.size > self._limit

    def restart(self, encoded: bool) -> None:
        self.close()
        self._meter = Meter(self._algorithms)
        # Compressing what is already compressed makes it slightly larger.
        self._limit = self._size + (self._size // 32 + 2**16 if encoded else 0)
        if self._keep or encoded:
            self.file = tempfile.SpooledTemporaryFile(2**18)  # noqa: SIM115

    def write(self, chunk: bytes) -> None:
        self._meter.update(chunk)
        if self.file:
            with file_errors("write", "a temporary file (set TMPDIR)"):
                self.file.write(chunk)

    def close(self) -> None:
        if self.file:
            self.file.close()
            self.file = None

    def measurement(self, delivery: Delivery) -> Measurement:
        if self.size > MAX_DOWNLOAD:
            raise UnreachableError(f"the download is over the limit of {MAX_DOWNLOAD >> 30} GiB")
        is_whole = not self.is_full or self.size == delivery.length
        return Measurement(self.size, self._meter.digests if is_whole else {}, delivery.reply)

    def decode(self, encoding: str) -> "_Reading":
        assert self.file
        self.file.seek(0)
        plain = _Reading(self._algorithms, self._size, self._keep)
        plain.restart(encoded=False)
        for chunk in decoded(self.file, encoding):
            plain.write(chunk)
            if plain.is_full:
                break
        return plain


def measure_served(
    session: Session,
    request: Request,
    algorithms: Collection[str],
    expected: Content | None,
    keep: bool,
) -> tuple[Measurement, IO[bytes] | None]:
    """The measurement, and with `keep` an open file that the caller closes."""

    def fetch(accept_encoding: str, use_ranges: bool) -> tuple[Measurement, _Reading, Delivery]:
        size = expected.size if expected else None
        reading = _Reading(algorithms, size, keep)
        try:
            delivery = Download(
                session,
                request,
                reading,
                expected_size=size,
                accept_encoding=accept_encoding,
                use_ranges=use_ranges,
            ).run()
            if delivery.encoding and not _is_meant_raw(reading, delivery, expected):
                raw, reading = reading, reading.decode(delivery.encoding)
                raw.close()
            return reading.measurement(delivery), reading, delivery
        except BaseException:
            reading.close()
            raise

    measurement, reading, delivery = fetch("identity", use_ranges=True)
    if _differs(measurement, expected):
        # Before raising an alarm, rule out a host that mixes up ranges, and one that unpacks
        # gzip-encoded objects unless asked for them as stored (Google Cloud Storage).
        maybe_unpacked = delivery.length is None and not delivery.encoding
        if delivery.spliced or maybe_unpacked:
            reading.close()
            encoding = "gzip" if maybe_unpacked else "identity"
            measurement, reading, delivery = fetch(encoding, use_ranges=False)
    may_be_cut = not delivery.framed and _may_be_short(measurement, expected)
    if may_be_cut or not keep:
        reading.close()
    if may_be_cut:
        raise UnreachableError("the host gave no length, and the download may have been cut off")
    return measurement, reading.file


def _differs(measurement: Measurement, expected: Content | None) -> bool:
    return expected is not None and compare(measurement, expected) is Comparison.DIFFER


def _may_be_short(measurement: Measurement, expected: Content | None) -> bool:
    if expected is None or not _differs(measurement, expected):
        return False
    return expected.size is None or measurement.size < expected.size


def _is_meant_raw(reading: _Reading, delivery: Delivery, expected: Content | None) -> bool:
    """Whether a Content-Encoding only describes the file, as hosts often label a `.tar.gz`."""
    if reading.is_full:
        return True
    if expected and expected.digests and not _differs(reading.measurement(delivery), expected):
        return True
    path = urlsplit(delivery.reply.url).path.lower()
    if "gzip" not in delivery.encoding:
        return False
    assert reading.file
    reading.file.seek(0)
    if reading.file.read(2) != b"\x1f\x8b":
        return True
    if expected and expected.digests:
        # Decoding decides; a mismatch is then reported against the decoded bytes.
        return False
    reading.file.seek(0)
    packed_twice = next(decoded(reading.file, delivery.encoding), b"").startswith(b"\x1f\x8b")
    return path.endswith(_GZIP_SUFFIXES) and not packed_twice
