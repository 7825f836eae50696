"""Where the password of a key comes from."""

import os
from collections.abc import Callable

PASSWORD_VARIABLE = "LEDGER_KEY_PASSWORD"


Password = str | Callable[[], str] | None


def password_source(password: Password) -> Callable[[], str] | None:
    given = os.environ.get(PASSWORD_VARIABLE) if password is None else password
    return (lambda: given) if isinstance(given, str) else given
