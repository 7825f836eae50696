"""What verifying a PEP 740 attestation showed. This is the stored format: see docs/formats.md."""

from typing import Annotated

from msgspec import Meta, Struct


class Certificate(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What Sigstore certified about the job that published, which may not be the one that built."""

    identity: str
    issuer: str
    system: str | None = None
    repository: str | None = None
    repository_id: str | None = None
    commit: str | None = None
    ref: str | None = None
    workflow: str | None = None
    run: str | None = None
    attempt: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None


class Attestation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """It holds if it has a `certificate`. With no `failure` either, it could not be verified."""

    id: str
    certificate: Certificate | None = None
    failure: str | None = None
    root: str | None = None
    verifier: str | None = None

    def __post_init__(self) -> None:
        if self.certificate and self.failure is not None:
            raise ValueError("an attestation cannot both hold and fail")


def describe_certificate(certificate: Certificate) -> str:
    parts = (
        certificate.repository or certificate.identity,
        certificate.commit and f"commit {certificate.commit[:12]}",
        certificate.run and f"run {certificate.run}",
        certificate.attempt and f"attempt {certificate.attempt}",
    )
    return " ".join(str(part) for part in parts if part)
