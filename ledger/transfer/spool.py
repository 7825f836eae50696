"""A document that is too large for memory, in a nameless file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from ledger.core.errors import UnreachableError, file_errors
from ledger.transfer.client import Http
from ledger.transfer.request import Request

_IN_MEMORY = 2**20


class _Spool:
    is_full = False

    def __init__(self, files: ExitStack, limit: int) -> None:
        self.file: IO[bytes] = files.enter_context(SpooledTemporaryFile(_IN_MEMORY))  # noqa: SIM115
        self.size = 0
        self._limit = limit

    def restart(self, encoded: bool) -> None:
        self.size = self.file.seek(0)
        self.file.truncate()

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self.size > self._limit:
            raise UnreachableError(f"the host's reply is over the limit of {self._limit:,} bytes")
        with file_errors("write", "a temporary file (set TMPDIR)"):
            self.file.write(chunk)


@contextmanager
def spooled(http: Http, request: Request, limit: int) -> Iterator[IO[bytes]]:
    """A whole 2xx reply of at most `limit` bytes, with any Content-Encoding undone."""
    session = http.session
    from ledger.transfer.download import Download, decoded

    with ExitStack() as files:
        spool = _Spool(files, limit)
        if encoding := Download(session, request, spool, use_ranges=False).run().encoding:
            raw, spool = spool.file, _Spool(files, limit)
            raw.seek(0)
            for chunk in decoded(raw, encoding):
                spool.write(chunk)
        spool.file.seek(0)
        yield spool.file
