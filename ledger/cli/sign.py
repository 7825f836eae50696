"""The commands that deal in signatures: export, verify and keygen."""

import os
import sys
from collections.abc import Callable, Iterator
from getpass import getpass
from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import (
    Commit,
    Common,
    ReleaseArgument,
    ReleaseOption,
    Trusting,
    Variables,
    key_values,
)
from ledger.cli.outcome import Outcome
from ledger.cli.page import Line
from ledger.cli.progress import shown_progress
from ledger.core.model import plural


def export_command(
    common: Common,
    release: ReleaseArgument,
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="For the three files.")],
    key: Annotated[
        str | None, Option("--key", metavar="FILE", help="Sign with this key. Default: keyless.")
    ] = None,
    identity_token: Annotated[
        str | None,
        Option("--identity-token", metavar="T", help="Default: the CI job's, or a login."),
    ] = None,
    trust_config: Annotated[
        str | None, Option("--trust-config", metavar="FILE", help="A private Sigstore instance.")
    ] = None,
    supersede: Annotated[
        str | None, Option("--supersede", metavar="REASON", help="Replace the signed manifest.")
    ] = None,
    var: Variables = None,
    commit: Commit = None,
) -> Outcome:
    """Sign a manifest of a completely built release.

    A key's password comes from LEDGER_KEY_PASSWORD, or is asked for.

    Example: ledger export demo@1.0 -o signed/ --key release.key
    """
    result = ledger.export(
        release,
        output,
        key=key,
        password=_if_it_can_ask(lambda: getpass("Password of the key: ")),
        identity_token=identity_token,
        trust_config=trust_config,
        interactive=_is_interactive(),
        supersede=supersede,
        variables=key_values(var, "--var"),
        commit=commit,
        db=common.db,
        config=common.config,
    )

    def page() -> Iterator[Line]:
        if result.ok:
            what = f"{result.release}, {plural(result.signed, 'artifact')}"
            yield Line(f"Signed {what}, with {_signer(result.signer)}", "good")
            yield from (Line(f"Wrote {path}") for path in result.files)
        else:
            yield Line(f"{result.release} was not signed", "bad")

    return Outcome(result, page)


def verify_command(
    common: Common,
    trust: Trusting,
    export: Annotated[str, Argument(metavar="DIR|BUNDLE", help="An export, or any bundle.")],
    files: Annotated[
        list[str] | None,
        Argument(metavar="FILE|DIR|sha256:HEX", help="Default: what lies beside the bundle."),
    ] = None,
    complete: Annotated[bool, Option("--complete", help="Demand every signed file.")] = False,
    release: ReleaseOption = None,
) -> Outcome:
    """Verify a signed export, or anyone's Sigstore bundle, against files. Needs no ledger.

    Example: ledger verify signed/ dist/ --key release.pub --complete
    """
    with shown_progress() as progress:
        result = ledger.verify(
            export,
            files or (),
            complete=complete,
            release=release,
            progress=progress,
            **trust.keywords,
        )

    def page() -> Iterator[Line]:
        if result.signer:
            yield Line(f"{result.release or export} is signed by {_signer(result.signer)}")
            seen = f"{result.seen:,} of {plural(result.total, 'file')} seen and verified"
            yield Line(seen, "good" if result.ok else "bad")

    return Outcome(result, page)


def keygen_command(
    common: Common,
    prefix: Annotated[str, Argument(metavar="PREFIX", help="For PREFIX.key and PREFIX.pub.")],
) -> Outcome:
    """Make a key pair in cosign's format.

    Its password comes from LEDGER_KEY_PASSWORD, or is asked for.

    Example: ledger keygen release
    """
    result = ledger.keygen(prefix, password=_if_it_can_ask(_new_password))
    text = f"Wrote {result.private_key} (keep it secret) and {result.public_key} (hand it out)"
    return Outcome(result, lambda: [Line(text)])


def _is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _if_it_can_ask(ask: Callable[[], str]) -> Callable[[], str] | None:
    return ask if _is_interactive() and "LEDGER_KEY_PASSWORD" not in os.environ else None


def _new_password() -> str:
    password = getpass("Password for the new key: ")
    if password != getpass("The same again: "):
        raise ledger.LedgerError("the two passwords differ. Try again")
    return password


def _signer(signer: dict[str, str]) -> str:
    return (
        f"the key {signer['key']}" if "key" in signer else "{identity} ({issuer})".format(**signer)
    )
