"""Sending a body with PUT, which may be repeated without harm."""

from dataclasses import replace

from ledger.core.errors import LedgerError
from ledger.transfer.request import Reply, Request
from ledger.transfer.retry import TransientError
from ledger.transfer.session import Session


class _ConditionFailedError(LedgerError):
    pass


def upload(session: Session, request: Request) -> Reply | None:
    """The host's reply without its body, or None if a condition of the request did not hold."""

    def explain(refusal: Reply) -> LedgerError | None:
        if refusal.status == 409:
            raise TransientError("the host was busy with another upload of the same name")
        if refusal.status == 412:
            return _ConditionFailedError()
        return request.explain(refusal) if request.explain else None

    def attempt() -> Reply:
        with session.open(replace(request, explain=explain), {}) as response:
            next(response.iter_raw(), b"")  # A body read to its end frees the connection.
            return Reply(response.status_code, request.url, dict(response.headers.items()), b"")

    try:
        return session.retry_policy().run(attempt)
    except _ConditionFailedError:
        return None
