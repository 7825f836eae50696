"""What all decisions share: a reason, an author, and the way to take them back."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from ledger.core.artifacts import unify
from ledger.core.clock import now
from ledger.core.entries import Record, Revocation, Withdrawal, WithdrawnContent, canonical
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


class Grounds(Struct, frozen=True):
    reason: str
    by: str
    at: str

    @classmethod
    def of(cls, reason: str, by: str | None, option: str = "--reason") -> Grounds:
        return cls(required_text(reason, option), storable(by or detect_person(), "--by"), now())

    def withdrawing(self, records: Sequence[Record], *, displaced: bool = False) -> Withdrawal:
        """Of one content of one name."""
        contents = (WithdrawnContent(each.digests, each.size) for each in records)
        return Withdrawal(
            project=records[0].project,
            version=records[0].version,
            name=records[0].name,
            sha256=unify(records)[0].sha256,
            contents=tuple({canonical(each): each for each in contents}.values()),
            displaced=displaced,
            reason=self.reason,
            by=self.by,
            at=self.at,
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
