"""Which hosts are trusted, and proving that once for each host and not for each connection."""

import ssl
from typing import ClassVar

import httpx

from ledger.core.errors import LedgerError


class ResumingSocket(ssl.SSLSocket):
    """Takes up the session of an earlier connection, which spares checking certificates again.

    A session stands for the name that was verified in it, so it is offered to that name alone.
    """

    sessions: ClassVar[dict[str | None, ssl.SSLSession | None]]
    refusing: ClassVar[set[str | None]]

    def do_handshake(self, block: bool = False) -> None:
        host = self.server_hostname
        if host not in self.refusing and (session := self.sessions.get(host)):
            self.session = session
        try:
            super().do_handshake(block)
        except OSError:
            # A faulty host hangs up where it should decline, and the retry must get through.
            self.refusing.add(host)
            raise

    def remember_session(self) -> None:
        """Call it after a read, since TLS 1.3 sends its ticket only after the handshake."""
        self.sessions[self.server_hostname] = self.session


def client_context() -> ssl.SSLContext:
    """Make one for all connections: loading the certificates takes some 30 ms."""
    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        raise LedgerError("SSL_CERT_FILE names no readable file of PEM certificates") from error

    class Socket(ResumingSocket):
        sessions, refusing = {}, set()  # A session works only in the context that made it.

    context.sslsocket_class = Socket
    return context
