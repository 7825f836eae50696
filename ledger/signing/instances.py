"""Which Sigstore instance to sign with or to trust: the public one, or one named in a file."""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from sigstore.models import ClientTrustConfig
from sigstore.sign import SigningContext
from sigstore.verify import Verifier
lazy from sigstore._internal.tuf import DEFAULT_TUF_URL
lazy from sigstore._utils import read_embedded

from ledger.core.errors import LedgerError, UnreachableError
from ledger.core.text import read_unicode
from ledger.signing.client_calls import cause, within_deadline
from ledger.signing.root_files import MAX_TRUST_FILE, read_roots, unusable_root

# The client reports a bad document through its own errors, pydantic's, cryptography's and plain
# lookups, so the handlers below catch Exception.


def load_trust_config(path: Path | None) -> ClientTrustConfig:
    """The services to sign with, and the root that vouches for them."""
    if path is None:
        return _fetch_public_config("Check the network, or sign with --key or --trust-config")
    text = read_unicode(path, MAX_TRUST_FILE)
    try:
        config = ClientTrustConfig.from_json(json.dumps(json.loads(text)))
        # Both halves are checked only when used, and a mistake should show before any signing.
        SigningContext.from_trust_config(config)
        Verifier(trusted_root=config.trusted_root)
    except Exception as error:
        raise LedgerError(
            f"{path} is not a usable Sigstore trust configuration: {cause(error)}. "
            "Give the JSON file that holds both trustedRoot and signingConfig"
        ) from error
    return config


def load_verifiers(path: Path | None, *, offline: bool) -> list[Verifier]:
    """A verifier for each trusted root. Roots stay apart: one alone must vouch for a bundle."""
    if path is None:
        advice = "Use --offline for the cached root, or name one with --trusted-root"
        if offline:
            return [_offline_verifier()]
        return [Verifier(trusted_root=_fetch_public_config(advice).trusted_root)]
    roots = read_roots(path)
    try:
        return list(map(_verifier, roots))
    except Exception as error:
        raise unusable_root(path, error) from error


def _fetch_public_config(advice: str) -> ClientTrustConfig:
    try:
        return within_deadline(ClientTrustConfig.production)
    except Exception as error:
        raise UnreachableError(
            f"cannot fetch the public Sigstore trust root: {cause(error.__cause__ or error)}. "
            f"{advice}"
        ) from error


def _offline_verifier() -> Verifier:
    try:
        with suppress(OSError):  # The client first copies the root that it ships into its cache.
            return Verifier(trusted_root=ClientTrustConfig.production(offline=True).trusted_root)
        return _verifier(json.loads(read_embedded("trusted_root.json", DEFAULT_TUF_URL)))
    except Exception as error:
        raise LedgerError(
            f"cannot use the cached public Sigstore trust root: {cause(error)}. "
            "Name a root with --trusted-root"
        ) from error


def _verifier(root: dict[str, Any]) -> Verifier:
    for authority in root.get("timestampAuthorities", ()):
        _include_last_instant(authority.get("validFor", {}))
    # The client's one public way to read a root from memory is as part of a configuration.
    config = {
        "mediaType": "application/vnd.dev.sigstore.clienttrustconfig.v0.1+json",
        "trustedRoot": root,
        "signingConfig": {"mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json"},
    }
    return Verifier(trusted_root=ClientTrustConfig.from_json(json.dumps(config)).trusted_root)


def _include_last_instant(period: dict[str, Any]) -> None:
    """Sigstore's periods include their end; the client excludes it for timestamp authorities."""
    if period.get("end"):
        end = datetime.fromisoformat(period["end"])
        period["end"] = (end + timedelta(microseconds=1)).isoformat()
