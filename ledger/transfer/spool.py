"""A document that is too large for memory, in a nameless file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from ledger.transfer.client import Http
from ledger.transfer.request import Request
lazy from ledger.transfer.download import whole_reply

_IN_MEMORY = 2**20


@contextmanager
def spooled(http: Http, request: Request, limit: int) -> Iterator[IO[bytes]]:
    """A whole 2xx reply of at most `limit` bytes, with any Content-Encoding undone."""
    session = http.session  # First, so that httpx is loaded without its command line.
    with ExitStack() as files:

        def new_file() -> IO[bytes]:
            return files.enter_context(SpooledTemporaryFile(_IN_MEMORY))

        yield whole_reply(session, request, limit, new_file)[1]
