"""Getting the OpenID Connect token that says who is signing.

Errors are raised `from None`, since a library's own error may hold the token.
"""

import json
import os
import re
from base64 import urlsafe_b64decode

from sigstore.models import ClientTrustConfig
from sigstore.oidc import IdentityError, IdentityToken, Issuer, detect_credential

from ledger.core.errors import LedgerError, UnreachableError
from ledger.core.signers import Signer
from ledger.signing.client_calls import cause, within_deadline
from ledger.signing.programs import output_of

_TOKEN_COMMANDS = {
    "BUILDKITE": ("buildkite-agent", "oidc", "request-token", "--audience", "sigstore"),
    "CIRCLECI": (
        "circleci",
        "run",
        "oidc",
        "get",
        "--claims",
        '{"aud": "sigstore"}',
        "--root-issuer",
    ),
}
_GITHUB_REQUEST = ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_URL")
_TOKEN_SHAPE = re.compile(r"[\w=-]+\.[\w=-]+\.[\w=-]*", re.ASCII)
_REFUSAL = re.compile(r"code=40[0134]\b")
_NO_TOKEN = (
    "cannot get an identity token from the CI system: {}. "
    "Check the job's permissions and run it again, or give --identity-token"
)


def parse_token(text: str, origin: str) -> IdentityToken:
    problem = "it is not a JSON Web Token"
    if _TOKEN_SHAPE.fullmatch(text := text.strip()):
        try:
            return IdentityToken(text)
        except (IdentityError, TypeError) as error:
            problem = cause(error.__cause__ or error)
    raise LedgerError(
        f"the identity token from {origin} cannot be used: {problem}. "
        "Get a fresh one with the audience 'sigstore'"
    ) from None


def likely_signer(token: IdentityToken) -> Signer | None:
    """What the certificate will say, for an e-mail address and for a GitHub or GitLab job."""
    payload = str(token).split(".")[1]
    claims = json.loads(urlsafe_b64decode(payload))
    if workflow := claims.get("job_workflow_ref"):
        identity = f"{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}/{workflow}"
    elif pipeline := claims.get("ci_config_ref_uri"):
        identity = f"https://{pipeline}"
    elif not (identity := claims.get("email")):
        return None
    return {"identity": str(identity), "issuer": token.federated_issuer}


def ambient_token() -> IdentityToken | None:
    """The token of the CI job that this runs in, or None off CI.

    The client's detection is used on GitHub alone, where it looks no further. Anywhere else it asks
    a cloud's metadata address first, and would sign as the machine under the job.
    """
    if os.environ.get("GITLAB_CI"):
        if not os.environ.get("SIGSTORE_ID_TOKEN"):
            raise LedgerError(
                "this GitLab job has no identity token. Declare SIGSTORE_ID_TOKEN under "
                "`id_tokens` with `aud: sigstore`, or sign with --key"
            )
        return parse_token(os.environ["SIGSTORE_ID_TOKEN"], "SIGSTORE_ID_TOKEN")
    if os.environ.get("GITHUB_ACTIONS"):
        return _github_token()
    for variable, command in _TOKEN_COMMANDS.items():
        if os.environ.get(variable):
            try:
                printed = output_of(command)
            except LedgerError as error:
                raise type(error)(_NO_TOKEN.format(error)) from None
            return parse_token(printed.decode(errors="replace"), command[0])
    return None


def _github_token() -> IdentityToken | None:
    if not all(map(os.environ.get, _GITHUB_REQUEST)):
        raise LedgerError(
            "this GitHub Actions job may not request an identity token. Give it the permission "
            "`id-token: write`, or sign with --key"
        )
    try:
        text = within_deadline(detect_credential)
    except Exception as error:
        kind = LedgerError if _REFUSAL.search(str(error)) else UnreachableError
        raise kind(_NO_TOKEN.format(cause(error))) from None
    return None if text is None else parse_token(text, "the CI system")


def browser_token(config: ClientTrustConfig) -> IdentityToken:
    """Have the user log in. The wait for the user has no deadline."""
    advice = "Try again, or give --identity-token or --key"
    try:
        url = config.signing_config.get_oidc_url()
    except Exception as error:
        raise LedgerError(f"cannot log in: {cause(error)}. Give --identity-token") from None
    try:
        return within_deadline(lambda: Issuer(url)).identity_token()
    except (IdentityError, EOFError) as error:
        raise LedgerError(f"the login at {url} failed: {cause(error)}. {advice}") from None
    except Exception as error:
        raise UnreachableError(f"cannot log in at {url}: {cause(error)}. {advice}") from None
