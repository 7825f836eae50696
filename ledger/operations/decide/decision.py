"""What all decisions share: a reason, an author, and the way to take them back."""

from collections.abc import Sequence
from dataclasses import dataclass

from ledger.core.clock import now
from ledger.core.entries import Revocation
from ledger.core.findings import Result
from ledger.core.history import Decision, Stored
from ledger.core.model import Release, required_text, storable
from ledger.operations.shared.provenance import detect_person


@dataclass(frozen=True, kw_only=True)
class AmendResult(Result):
    """`subjects` says what was decided on, or taken back. `withdrawn` counts records."""

    release: Release | None
    by: str
    subjects: tuple[str, ...] = ()
    withdrawn: int = 0


@dataclass(frozen=True)
class Grounds:
    reason: str
    by: str
    at: str

    @classmethod
    def of(cls, reason: str, by: str | None) -> "Grounds":
        return cls(
            required_text(reason, "--reason"), storable(by or detect_person(), "--by"), now()
        )

    def revoking(self, decisions: Sequence[Stored[Decision]]) -> list[Revocation]:
        return [
            Revocation(
                project=each.entry.project,
                version=each.entry.version,
                revokes=each.id,
                reason=self.reason,
                by=self.by,
                at=self.at,
            )
            for each in decisions
        ]
