"""Keys that never leave their vault: a KMS, or a hardware token."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ledger.core.errors import LedgerError
from ledger.core.text import StrPath
from ledger.signing.libraries import signing_libraries
from ledger.signing.programs import output_of, up_to_a_blank


class ExternalSigner(Protocol):
    """Whatever can sign with a key that it does not give out."""

    def public_key(self) -> bytes:
        """In PEM."""

    def sign(self, data: bytes, /) -> bytes:
        """As `openssl dgst -sha256 -sign` does: ECDSA in DER, or RSA with PKCS #1 v1.5.

        Ed25519 signs `data` itself.
        """


class CommandSigner:
    """Runs `command`, which signs its standard input to its standard output.

    Text is split into words as a shell would do it, but no shell runs.
    """

    def __init__(self, command: str | Sequence[str], public_key: StrPath) -> None:
        self._words = _split(command) if isinstance(command, str) else list(command)
        self._public_key = Path(public_key)
        if not (self._words and self._words[0]):
            raise LedgerError("--sign-command is empty. Is a variable not set?")
        program = self._words[0]
        if "=" in up_to_a_blank(program) and not os.path.exists(program):  # Not echoed: a PIN?
            raise LedgerError("no shell runs --sign-command. Set its variables outside it")

    def public_key(self) -> bytes:
        with signing_libraries():
            from ledger.signing.keys import load_public_key, public_pem

        return public_pem(load_public_key(self._public_key))

    def sign(self, data: bytes, /) -> bytes:
        try:
            return output_of(self._words, data)
        except LedgerError as error:
            raise type(error)(f"nothing was signed: {error}. Check --sign-command") from None


def _split(command: str) -> list[str]:
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if os.name == "nt":
        words.escape = ""  # There a backslash is part of a path.
    try:
        return list(words)
    except ValueError as error:
        raise LedgerError(f"--sign-command cannot be split into words: {error}") from None
