"""Signing one statement."""

from ledger.signing.signer import sign_all


def sign(statement, signing):
    (signed,) = sign_all([statement], signing)
    return signed
