"""Deciding which bytes a host served, when encodings and cut connections blur the answer."""

import tempfile
from collections.abc import Collection
from contextlib import ExitStack
from typing import IO
from urllib.parse import urlsplit

from msgspec import Struct

from ledger.core.digests import Comparison, Content, compare
from ledger.core.errors import UnreachableError, file_errors
from ledger.core.formats import START_SIZE
from ledger.core.meter import Meter
from ledger.transfer.download import Delivery, Download, can_decode, decoded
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
        self._start = b""

    @property
    def size(self) -> int:
        return self._meter.size

    @property
    def is_full(self) -> bool:
        return self._meter.size > self._limit

    def restart(self, encoded: bool) -> None:
        self.close()
        self._meter = Meter(self._algorithms)
        self._start = b""
        # Compressing what is already compressed makes it slightly larger.
        self._limit = self._size + (self._size // 32 + 2**16 if encoded else 0)
        if self._keep or encoded:
            self.file = tempfile.SpooledTemporaryFile(2**18)  # noqa: SIM115

    def write(self, chunk: bytes) -> None:
        if len(self._start) < START_SIZE:
            self._start += chunk[: START_SIZE - len(self._start)]
        self._meter.update(chunk)
        if self.file:
            with file_errors("write", "a temporary file (set TMPDIR)"):
                self.file.write(chunk)

    def close(self) -> None:
        if self.file:
            self.file.close()
            self.file = None

    def release(self) -> IO[bytes] | None:
        """The kept bytes, which are the caller's to close from now on."""
        file, self.file = self.file, None
        return file

    def starts_as_gzip(self) -> bool:
        return self._start.startswith(b"\x1f\x8b")

    def measurement(self, delivery: Delivery) -> Measurement:
        if self.size > MAX_DOWNLOAD:
            raise UnreachableError(f"the download is over the limit of {MAX_DOWNLOAD >> 30} GiB")
        is_whole = not self.is_full or self.size == delivery.length
        digests = self._meter.digests if is_whole else {}
        return Measurement(self.size, digests, delivery.reply, self._start)

    def decode(self, encoding: str) -> _Reading:
        assert self.file
        self.file.seek(0)
        plain = _Reading(self._algorithms, self._size, self._keep)
        plain.restart(encoded=False)
        for chunk in decoded(self.file, encoding):
            plain.write(chunk)
            if plain.is_full:
                break
        return plain


class _Served(Struct, frozen=True):
    """One understanding of one download."""

    measurement: Measurement
    reading: _Reading
    delivery: Delivery
    is_decoded: bool = False


def measure_served(
    session: Session,
    request: Request,
    algorithms: Collection[str],
    expected: Content | None,
    keep: bool,
) -> tuple[Measurement, IO[bytes] | None]:
    """The measurement, and with `keep` an open file that the caller closes."""
    size = expected.size if expected else None
    readings = ExitStack()

    def fetch(accept_encoding: str, use_ranges: bool) -> _Served:
        reading = _Reading(algorithms, size, keep)
        readings.callback(reading.close)
        delivery = Download(
            session,
            request,
            reading,
            expected_size=size,
            accept_encoding=accept_encoding,
            use_ranges=use_ranges,
        ).run()
        raw = _Served(reading.measurement(delivery), reading, delivery)
        return _as_meant(raw, expected, readings) if delivery.encoding else raw

    with readings:
        served = fetch("identity", use_ranges=True)
        if served.delivery.spliced and _differs(served.measurement, expected):
            # Before raising an alarm, rule out a host that mixes up ranges.
            served = fetch("identity", use_ranges=False)
        maybe_unpacked = served.delivery.length is None and not served.delivery.encoding
        if maybe_unpacked and _differs(served.measurement, expected):
            # Google Cloud Storage unpacks a gzip-encoded object unless it is asked for as stored.
            # Any other second answer is no excuse for the first, which installers would get.
            stored = fetch("gzip", use_ranges=False)
            if stored.delivery.encoding and not stored.is_decoded:
                served = stored
        if not served.delivery.framed and _may_be_short(served.measurement, expected):
            raise UnreachableError(
                "the host gave no length, and the download may have been cut off. Try again later"
            )
        return served.measurement, served.reading.release() if keep else None


def _differs(measurement: Measurement, expected: Content | None) -> bool:
    return expected is not None and compare(measurement, expected) is Comparison.DIFFER


def _fits(measurement: Measurement, expected: Content | None) -> bool:
    is_described = expected is not None and (bool(expected.digests) or expected.size is not None)
    return is_described and not _differs(measurement, expected)


def _may_be_short(measurement: Measurement, expected: Content | None) -> bool:
    if expected is None or not _differs(measurement, expected):
        return False
    return expected.size is None or measurement.size < expected.size


def _as_meant(raw: _Served, expected: Content | None, readings: ExitStack) -> _Served:
    """A Content-Encoding may be the transfer's, or only describe the file, as on a `.tar.gz`.

    The form that was expected decides. Failing that, the file's name and first bytes do.
    """
    delivery = raw.delivery
    if raw.reading.is_full or _fits(raw.measurement, expected):
        return raw
    if "gzip" in delivery.encoding and not raw.reading.starts_as_gzip():
        return raw
    path = urlsplit(delivery.reply.url).path.lower()
    is_named_gzip = "gzip" in delivery.encoding and path.endswith(_GZIP_SUFFIXES)
    try:
        reading = raw.reading.decode(delivery.encoding)
    except UnreachableError:
        if is_named_gzip and can_decode(delivery.encoding):
            return raw  # The file itself is damaged.
        raise
    readings.callback(reading.close)
    plain = _Served(reading.measurement(delivery), reading, delivery, is_decoded=True)
    is_label = is_named_gzip and not reading.starts_as_gzip()
    return raw if is_label and not _fits(plain.measurement, expected) else plain
