"""`ledger export`."""

from collections.abc import Iterator
from getpass import getpass
from typing import Annotated

from typer import Option

import ledger
from ledger.cli.options import (
    Commit,
    Common,
    ReleaseArgument,
    Variables,
    key_values,
)
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line
from ledger.cli.output.progress import Notices
from ledger.cli.prompts import if_it_can_ask, is_interactive
from ledger.core.model import plural
from ledger.core.signers import describe_signer


def command(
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
        password=if_it_can_ask(lambda: getpass("Password of the key: ")),
        identity_token=identity_token,
        trust_config=trust_config,
        interactive=is_interactive(),
        supersede=supersede,
        variables=key_values(var, "--var"),
        commit=commit,
        db=common.db,
        config=common.config,
        progress=Notices(),
    )

    def page() -> Iterator[Line]:
        if result.ok:
            what = f"{result.release}, {plural(result.signed, 'artifact')}"
            yield Line(f"Signed {what}, with {describe_signer(result.signer)}", "good")
            yield from (Line(f"Wrote {path}") for path in result.files)
        else:
            yield Line(f"{result.release} was not signed", "bad")

    return Outcome(result, page)
