"""`ledger keygen`."""

from getpass import getpass
from typing import Annotated

from typer import Argument

import ledger
from ledger.cli.options import Common
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line
from ledger.cli.prompts import if_it_can_ask


def command(
    common: Common,
    prefix: Annotated[str, Argument(metavar="PREFIX", help="Writes PREFIX.key and PREFIX.pub.")],
) -> Outcome:
    """Make a key pair in cosign's format.

    Its password comes from LEDGER_KEY_PASSWORD, or is asked for.

    Example: ledger keygen release
    """
    result = ledger.keygen(prefix, password=if_it_can_ask(_new_password))
    text = f"Wrote {result.private_key} (keep it secret, and never commit it) "
    text += f"and {result.public_key} (hand it out)"
    return Outcome(result, lambda: [Line(text)])


def _new_password() -> str:
    password = getpass("Password for the new key: ")
    if password != getpass("The same again: "):
        raise ledger.LedgerError("the two passwords differ. Try again")
    return password
