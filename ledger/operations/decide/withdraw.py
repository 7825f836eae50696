"""Taking artifacts out of a release."""

from ledger.core.artifacts import unify
from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import Withdrawal, now
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.history import History, Recorded
from ledger.core.model import Release, required_text
from ledger.core.text import StrPath
from ledger.operations.decide.decision import AmendResult, author
from ledger.store.database import ledger_path, writing

_SHORTEST_PREFIX = 8


def withdraw(
    release: str | Release,
    name: str,
    *,
    reason: str,
    sha256: str | None = None,
    by: str | None = None,
    db: StrPath | None = None,
) -> AmendResult:
    """Take an artifact out of a release. Its records stay, marked as withdrawn.

    `sha256` picks one content of the name. A prefix will do, as will a claim's other digests.
    """
    release, person = Release.parse(release), author(by)
    required_text(reason, "--reason")
    with writing(ledger_path(db)) as store:
        history = store.known_history(release)
        chosen = _records_to_withdraw(history, name, sha256)
        entry = Withdrawal(
            project=release.project,
            version=release.version,
            name=name,
            sha256=_sha256(chosen),
            removes=tuple(sorted(each.entry_id for each in chosen)),
            reason=reason,
            by=person,
            at=now(),
        )
        store.append("withdraw", [entry])
    signed = any(name == n for m in history.standing_manifests.values() for n, _ in m.contents)
    notes = (f"{name} was signed: a changed release needs export --supersede",) if signed else ()
    return AmendResult(release=release, by=person, withdrawn=len(chosen), notes=notes)


def _records_to_withdraw(history: History, name: str, digest: str | None) -> list[Recorded]:
    artifacts = [each for each in history.artifacts if each.name == name]
    if not artifacts:
        hint = did_you_mean(name, (each.name for each in history.artifacts))
        raise LedgerError(f"{history.release} has no artifact {name}.{hint or ' See ledger list'}")
    live = [e for e in history.recorded if e.record.name == name and e.state != "withdrawn"]
    contents = "; ".join(map(describe, artifacts))
    if digest is None:
        if len(artifacts) > 1:
            raise LedgerError(f"{name} has several contents. Pick one with --sha256: {contents}")
        return live
    prefix = digest.lower().rpartition(":")[2]
    picked = [
        each
        for each in live
        if len(prefix) >= _SHORTEST_PREFIX
        and each.state == "current"
        and any(value.startswith(prefix) for value in each.record.digests.values())
    ]
    if len(unify(each.record for each in picked)) > 1:
        # A claim may share a digest with a measurement, yet be too weak or have another size.
        picked = [each for each in picked if not each.record.measured]
    if len(unify(each.record for each in picked)) != 1:
        raise LedgerError(f"--sha256 {digest} does not pick one content of {name}: {contents}")
    # Claims about the same bytes go too, unless the digest singles out a wrong claim.
    measured = [each.record for each in picked if each.record.measured]
    return [
        each
        for each in live
        if each in picked or any(compare(each.record, m) is Comparison.AGREE for m in measured)
    ]


def _sha256(chosen: list[Recorded]) -> str | None:
    return unify(each.record for each in chosen if each.state == "current")[0].sha256
