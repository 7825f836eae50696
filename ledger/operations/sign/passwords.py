"""Where the password of a key comes from."""

import os
from collections.abc import Callable

from ledger.core.errors import LedgerError

PASSWORD_VARIABLE = "LEDGER_KEY_PASSWORD"


Password = str | Callable[[], str] | None


def password_source(password: Password) -> Callable[[], str] | None:
    given = os.environ.get(PASSWORD_VARIABLE) if password is None else password

    def ask() -> str:
        answer = given() if callable(given) else given
        if not isinstance(answer, str):
            raise LedgerError(f"the password must be text, not {type(answer).__name__}")
        return answer

    return None if given is None else ask
