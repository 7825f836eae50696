"""Reading the file that `--trusted-root` names. This loads no sigstore."""

import json
from pathlib import Path
from typing import Any

from ledger.core.errors import LedgerError
from ledger.core.text import read_unicode
from ledger.signing.client_calls import cause

MAX_TRUST_FILE = 16 * 2**20


def read_roots(path: Path) -> list[dict[str, Any]]:
    text = read_unicode(path, MAX_TRUST_FILE)
    try:
        roots = [document.get("trustedRoot", document) for document in _documents(text)]
        # gh lists GitHub's own instance too, which has no log and so can vouch for nothing here.
        if with_logs := [root for root in roots if root.get("tlogs")]:
            return with_logs
        raise ValueError("it names no transparency log")
    except (ValueError, AttributeError, RecursionError) as error:
        raise unusable_root(path, error) from error


def unusable_root(path: Path, error: Exception) -> LedgerError:
    return LedgerError(
        f"{path} is not a usable Sigstore trusted root: {cause(error)}. Give a "
        "trusted_root.json, a trust configuration, or the output of `gh attestation trusted-root`"
    )


def _documents(text: str) -> list[dict[str, Any]]:
    """The JSON objects that follow one another in `text`."""
    documents = []
    while text := text.lstrip():
        document, end = json.JSONDecoder().raw_decode(text)
        if not isinstance(document, dict):
            raise ValueError("it holds JSON that is not an object")
        documents.append(document)
        text = text[end:]
    return documents
