"""Making a key pair."""

import os
from dataclasses import dataclass
from pathlib import Path

from ledger.core.errors import LedgerError, file_errors
from ledger.core.files import write_new
from ledger.core.findings import Result
from ledger.core.text import StrPath
from ledger.operations.sign.passwords import PASSWORD_VARIABLE, Password, password_source
from ledger.signing.libraries import signing_libraries


@dataclass(frozen=True, kw_only=True)
class KeygenResult(Result):
    private_key: Path
    public_key: Path


def keygen(prefix: StrPath, *, password: Password = None) -> KeygenResult:
    """Write `PREFIX.key`, in cosign's encrypted format, and `PREFIX.pub`. Never overwrites."""
    with signing_libraries():
        from ledger.signing.keys import generate_key_pair

    private, public = Path(f"{os.fspath(prefix)}.key"), Path(f"{os.fspath(prefix)}.pub")
    for path in (private, public):
        if os.path.lexists(path):
            raise LedgerError(f"{path} exists, and keys are never overwritten. Choose another name")
    source = password_source(password)
    if source is None:
        raise LedgerError(f"the new key needs a password. Set {PASSWORD_VARIABLE}; it may be empty")
    private_pem, public_pem = generate_key_pair(source())
    with file_errors("write", private):
        private.parent.mkdir(parents=True, exist_ok=True)
        write_new(private, private_pem, mode=0o600)
        try:
            write_new(public, public_pem)
        except OSError:
            private.unlink()
            raise
    return KeygenResult(private_key=private, public_key=public)
