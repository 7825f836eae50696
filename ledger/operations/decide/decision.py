"""What all decisions share."""

from dataclasses import dataclass

from ledger.core.findings import Result
from ledger.core.model import Release, storable
from ledger.operations.shared.provenance import detect_person


@dataclass(frozen=True, kw_only=True)
class AmendResult(Result):
    release: Release
    by: str
    withdrawn: int = 0


def author(by: str | None) -> str:
    return storable(by or detect_person(), "--by")
