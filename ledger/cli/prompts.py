"""Asking for a password, where there is someone to ask."""

import os
import sys
from collections.abc import Callable

from ledger.operations.sign.passwords import PASSWORD_VARIABLE


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def if_it_can_ask(ask: Callable[[], str]) -> Callable[[], str] | None:
    return ask if is_interactive() and PASSWORD_VARIABLE not in os.environ else None
