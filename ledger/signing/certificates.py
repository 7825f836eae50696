"""Verifying a bundle whose signer is not known beforehand, and reading who that was."""

import re
from collections.abc import Sequence

from cryptography import x509
from sigstore import models
from sigstore.errors import CertValidationError, MetadataError
from sigstore.verify import Verifier

from ledger.core.attestations import Certificate
from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.model import MAX_NAME_LENGTH
from ledger.core.text import spelt_out
from ledger.signing import log_entries
from ledger.signing.client_calls import cause
from ledger.signing.statement import Statement, read_statement

_FULCIO = "1.3.6.1.4.1.57264.1."
_OLDER_FORM = range(1, 7)
"""These extensions hold bare text. The later ones hold a DER UTF8String."""
_UTF8_STRING = 0x0C
_GITHUB_RUN = re.compile(r"/actions/runs/(\d+)(?:/attempts/(\d{1,18}))?\Z", re.ASCII)
_GITLAB_JOB = re.compile(r"/-/jobs/(\d+)\Z", re.ASCII)


class _AnySigner:
    """The client's own such policy logs a warning for each use."""

    def verify(self, cert: x509.Certificate) -> None:
        """The caller judges the signer, by the facts that it is given."""


def verify_for_any_signer(
    bundle: str, verifiers: Sequence[Verifier]
) -> tuple[Statement, Certificate, bool]:
    """The last value says whether the time of signing is proved. If not, nothing is proved."""
    failures: list[Exception] = []
    is_dated = not log_entries.is_undated(bundle)
    for verifier in verifiers:
        try:
            if is_dated:
                parsed = models.Bundle.from_json(bundle)
                signed = verifier.verify_dsse(parsed, _AnySigner())
            else:
                parsed, signed = log_entries.verify_all_but_the_time(bundle, verifier, _AnySigner())
            certificate = _facts_of(parsed.signing_certificate)
        except Exception as error:
            # A malformed bundle surfaces as an error of whichever parser met it first.
            failures.append(error)
            continue
        try:
            return read_statement(*signed), certificate, is_dated
        except LedgerError as error:
            raise BadSignatureError(cause(error)) from error
    failure = telling_failure(failures)
    if isinstance(failure, CertValidationError):
        raise BadSignatureError("the trusted root does not vouch for its certificate") from failure
    raise BadSignatureError(f"it does not verify: {cause(failure)}") from failure


def telling_failure(failures: Sequence[Exception]) -> Exception:
    """Of each trusted root's failure, the one to report. Raises if the root itself is at fault."""
    # The root that knows the certificate has the most to say about what is wrong.
    failure = min(failures, key=lambda error: isinstance(error, CertValidationError))
    if isinstance(failure, MetadataError):
        raise LedgerError(
            f"the trusted root is incomplete: {cause(failure)}. Get the instance's whole root"
        ) from failure
    return failure


def identities_in(certificate: x509.Certificate) -> list[str]:
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return [
        *names.get_values_for_type(x509.UniformResourceIdentifier),
        *names.get_values_for_type(x509.RFC822Name),
    ]


def _facts_of(certificate: x509.Certificate) -> Certificate:
    identities = identities_in(certificate)

    def fact(number: int) -> str | None:
        return _extension(certificate, number)

    if not (identities and (issuer := fact(8) or fact(1))):
        raise ValueError("its certificate lacks an identity or an issuer")
    run = fact(21)
    github, gitlab = _GITHUB_RUN.search(run or ""), _GITLAB_JOB.search(run or "")
    return Certificate(
        identity=_storable(identities[0]),
        issuer=issuer,
        system="github-actions" if github else "gitlab-ci" if gitlab else None,
        repository=fact(12),
        repository_id=fact(15),
        commit=fact(13) or fact(3),
        ref=fact(14) or fact(6),
        workflow=fact(18),
        run=found[1] if (found := github or gitlab) else run,
        attempt=int(github[2]) if github and github[2] else None,
    )


def _extension(certificate: x509.Certificate, number: int) -> str | None:
    identifier = x509.ObjectIdentifier(f"{_FULCIO}{number}")
    try:
        data = certificate.extensions.get_extension_for_oid(identifier).value.public_bytes()
    except x509.ExtensionNotFound:
        return None
    return _storable((data if number in _OLDER_FORM else _der_text(data)).decode()) or None


def _der_text(data: bytes) -> bytes:
    if len(data) >= 2 and data[0] == _UTF8_STRING:
        start = 2 if data[1] < 0x80 else 2 + data[1] - 0x80
        if len(data) - start == (int.from_bytes(data[2:start]) if start > 2 else data[1]):
            return data[start:]
    raise ValueError("an extension of its certificate is malformed")


def _storable(text: str) -> str:
    return spelt_out(text)[:MAX_NAME_LENGTH]
