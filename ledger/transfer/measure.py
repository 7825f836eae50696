"""Measuring the bytes at an address, be it a local path or a URL."""

import io
import os
import stat
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from ledger.core.digests import Content
from ledger.core.errors import LedgerError, NotThereError
from ledger.core.formats import START_SIZE
from ledger.core.meter import Meter
from ledger.transfer.client import Http
from ledger.transfer.head_start import OPEN_FLAGS, READ_SIZE, state_of, take_begun
from ledger.transfer.request import Measurement, Request
lazy from ledger.transfer.served import measure_served

_FRESH_FOR = 60.0
"""Seconds."""


def measure(
    address: str | Request | bytes | LedgerError,
    http: Http,
    algorithms: Collection[str] = (),
    expected: Content | None = None,
) -> Measurement:
    """Size and digests in one pass. A download stops once it outgrows the `expected` size."""
    if isinstance(address, LedgerError):
        raise address
    if isinstance(address, bytes):
        meter = Meter(algorithms).read(io.BytesIO(address))
        return Measurement(meter.size, meter.digests)
    if isinstance(address, Request):
        return measure_served(http.session, address, algorithms, expected, keep=False)[0]
    descriptor, before = _open(address)
    try:
        measurement = _read(address, descriptor, before, algorithms)
        _require_unchanged(address, descriptor, before, measurement)
    finally:
        os.close(descriptor)
    return measurement


@contextmanager
def measured_file(
    address: str | Request | bytes | LedgerError,
    http: Http,
    algorithms: Collection[str] = (),
    expected: Content | None = None,
) -> Iterator[tuple[Measurement, IO[bytes]]]:
    """As `measure`, and also the measured bytes. A download is kept in a nameless file."""
    if isinstance(address, LedgerError):
        raise address
    if isinstance(address, bytes):
        yield measure(address, http, algorithms), io.BytesIO(address)
        return
    if isinstance(address, Request):
        measurement, kept = measure_served(http.session, address, algorithms, expected, keep=True)
        assert kept
        with kept:
            kept.seek(0)
            yield measurement, kept
        return
    descriptor, before = _open(address)
    with open(descriptor, "rb") as file:
        measurement = _read(address, descriptor, before, algorithms)
        os.lseek(descriptor, 0, os.SEEK_SET)
        yield measurement, file
        _require_unchanged(address, descriptor, before, measurement)


def _open(path: str) -> tuple[int, os.stat_result]:
    try:
        descriptor = os.open(path, OPEN_FLAGS)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise NotThereError("there is no such file") from error
    except OSError as error:
        raise _unreadable(path, error) from error
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise LedgerError(f"{os.path.basename(path)} is not a regular file. Remove or exclude it")
    return descriptor, status


def _read(
    path: str, descriptor: int, status: os.stat_result, algorithms: Collection[str]
) -> Measurement:
    meter, start, size = Meter(algorithms), b"", status.st_size
    try:
        if not algorithms and (begun := take_begun(status)) and begun.size <= size:
            meter, start = begun, os.read(descriptor, START_SIZE)
            os.lseek(descriptor, meter.size, os.SEEK_SET)
        # Asking for one byte more than is left finds growth without a further call, and ends
        # the reading of a file that never stops growing.
        while chunk := os.read(descriptor, min(READ_SIZE, size + 1 - meter.size)):
            meter.update(chunk)
            start = start or chunk[:START_SIZE]
            if meter.size >= size:
                break
    except OSError as error:
        raise _unreadable(path, error) from error
    is_fresh = time.time() - max(status.st_mtime, status.st_ctime) < _FRESH_FOR
    return Measurement(
        meter.size, meter.digests, None, start, state_of(status) if is_fresh else None
    )


def require_as_measured(path: str, measurement: Measurement) -> None:
    """A last look at a fresh file: its writer may only have paused while it was read."""
    with suppress(OSError):  # To move a file away does not alter it.
        if measurement.fresh_state not in (None, state_of(os.stat(path))):
            raise _changed(path)


def _require_unchanged(
    path: str, descriptor: int, before: os.stat_result, measurement: Measurement
) -> None:
    if before.st_size != measurement.size or state_of(before) != state_of(os.fstat(descriptor)):
        raise _changed(path)


def _changed(path: str) -> LedgerError:
    return LedgerError(
        f"{os.path.basename(path)} changed while it was read. "
        "Wait for whatever writes it, then try again"
    )


def _unreadable(path: str, error: OSError) -> LedgerError:
    # The message may be recorded, so it holds no absolute path.
    return LedgerError(f"cannot read {os.path.basename(path)}: {error.strerror}")
