"""Naming a public key without the signing libraries, which a build job may not have."""

import base64
import hashlib
import re
from contextlib import suppress
from pathlib import Path

from ledger.core.errors import LedgerError
from ledger.core.text import read_unicode

_PEM = re.compile(r"-----BEGIN PUBLIC KEY-----(.+?)-----END PUBLIC KEY-----", re.DOTALL)


def fingerprint_of_file(path: Path) -> str:
    """The body of the PEM block is the SubjectPublicKeyInfo that a fingerprint is taken of."""
    if block := _PEM.search(read_unicode(path, 2**20)):
        with suppress(ValueError):
            return f"sha256:{hashlib.sha256(base64.b64decode(block[1])).hexdigest()}"
    raise LedgerError(f"the signer {path} is not a public key in PEM. Name the PREFIX.pub file")
