"""`ledger export`."""

from collections.abc import Iterator
from getpass import getpass
from typing import Annotated

from typer import Option

import ledger
from ledger.cli.options import (
    Common,
    ReleaseArguments,
    SelectingCommit,
    Variables,
    key_values,
    one_or_several,
)
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line
from ledger.cli.output.progress import Notices
from ledger.cli.prompts import if_it_can_ask, is_interactive
from ledger.core.model import plural
from ledger.core.signers import describe_signer


def command(
    common: Common,
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="DIR",
            help="Where to write the export. Several releases get a subfolder each.",
        ),
    ],
    releases: ReleaseArguments = None,
    key: Annotated[
        str | None, Option("--key", metavar="FILE", help="Sign with this key. Default: keyless.")
    ] = None,
    sign_command: Annotated[
        str | None,
        Option(
            "--sign-command",
            metavar="CMD",
            help="Sign with this command, which works like openssl dgst -sign.",
        ),
    ] = None,
    public_key: Annotated[
        str | None, Option("--public-key", metavar="PUB", help="The public key of that command.")
    ] = None,
    identity_token: Annotated[
        str | None,
        Option(
            "--identity-token",
            metavar="T",
            help="For keyless signing. Default: the CI job's, or a browser login.",
        ),
    ] = None,
    trust_config: Annotated[
        str | None,
        Option("--trust-config", metavar="FILE", help="Sign with a private Sigstore instance."),
    ] = None,
    supersede: Annotated[
        str | None,
        Option("--supersede", metavar="REASON", help="Replace the manifest signed earlier."),
    ] = None,
    var: Variables = None,
    commit: SelectingCommit = None,
) -> Outcome:
    """Sign a manifest of each release, if all are completely built.

    A key's password comes from LEDGER_KEY_PASSWORD, or is asked for.

    Example: ledger export demo@1.0 -o signed/ --key release.key
    """
    signer = None
    if sign_command is not None and public_key is not None:
        signer = ledger.CommandSigner(sign_command, public_key)
    elif sign_command is not None or public_key is not None:
        raise ledger.LedgerError("--sign-command and --public-key go together. Give both")
    result = ledger.export(
        one_or_several(releases),
        output,
        key=key,
        password=if_it_can_ask(lambda: getpass("Password of the key: ")),
        signer=signer,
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

    results = result.results if isinstance(result, ledger.SeveralResult) else [result]

    def page() -> Iterator[Line]:
        for each in results:
            if each.manifest:
                what = f"{each.release}, {plural(each.signed, 'artifact')}"
                yield Line(f"Signed {what}, with {describe_signer(each.signer)}", "good")
                yield from (Line(f"Wrote {path}") for path in each.files)
            else:
                why = ", since another release is not ready" if each.ok else ""
                yield Line(f"{each.release} was not signed{why}", "bad")

    return Outcome(result, page, names_releases=isinstance(result, ledger.SeveralResult))
