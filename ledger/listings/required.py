"""What a writer cannot do without."""

from ledger.core.errors import LedgerError
from ledger.core.model import Claim


def required_digest(claim: Claim, algorithm: str) -> str:
    if algorithm not in claim.digests:
        raise _lacks(claim, f"{algorithm} digest", algorithm)
    return claim.digests[algorithm]


def required_size(claim: Claim, algorithm: str) -> int:
    if claim.size is None:
        raise _lacks(claim, "exact size", algorithm)
    return claim.size


def _lacks(claim: Claim, what: str, algorithm: str) -> LedgerError:
    return LedgerError(
        f"{claim.name} has no {what}, which this format needs. "
        f"Measure the file with `ledger collect --digest {algorithm}`"
    )
