"""Fetching and verifying the attestations of offered files, for `collect`, `check` and `watch`."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from msgspec import structs

from ledger.core.addresses import conceal
from ledger.core.attestations import Attestation, describe_certificate
from ledger.core.entries import Entry, Provenance
from ledger.core.errors import BadSignatureError, LedgerError, UnreachableError
from ledger.core.findings import Finding
from ledger.core.history import History, Stored
from ledger.core.meter import sha256_hex
from ledger.core.text import StrPath, spelt_out
from ledger.judge.publish.attestations import Attestations, unanswered
from ledger.judge.publish.places import places_of
from ledger.judge.verdict import Verdict
from ledger.signing.attestations import (
    MAX_PROVENANCE_SIZE,
    AttestationVerifier,
    Unverified,
    read_attestations,
)
from ledger.signing.client_calls import cause
from ledger.sources.protocol import Offer
from ledger.transfer.client import Http
from ledger.transfer.request import Request, origin_of

MAX_OUTAGES = 8
"""In a row at one host, after which its other provenance is not asked for."""

UNVERIFIED = "its attestation could not be verified"

Found = tuple[tuple[Attestation, ...], str | None]
"""The attestations that are served, and why some or all could not be verified."""


class Attestor:
    """One for each command, safe to share between threads.

    Only creating it can raise, for a `trusted_root` that is none.
    """

    def __init__(
        self, http: Http, trusted_root: StrPath | None = None, offline: bool = False
    ) -> None:
        self._http = http
        self._path = None if trusted_root is None else Path(trusted_root)
        self._verifier = AttestationVerifier(self._path, offline=offline)
        self._lock = threading.Lock()
        self._notes: set[str] = set()
        self._outages: Counter[str] = Counter()
        self._last_outage: dict[str, str] = {}
        self._verified: dict[tuple[str, str, str], Attestation] = {}

    @property
    def notes(self) -> list[str]:
        """One for each cause, however many files it concerns."""
        with self._lock:
            return sorted(self._notes)

    def attest(
        self, history: History, location_label: str, offer: Offer, sha256: str
    ) -> list[Entry]:
        """What to record about a file that was measured as `sha256`: nothing, if nothing is new."""
        name = offer.claim.name
        anywhere = history.provenance_by_file.get((name, sha256), ())
        here = [each for each in anywhere if each.entry.location == location_label]
        if not (offer.provenance or here):
            return []
        known = [each for look in anywhere for each in look.entry.attestations]
        attestations, problem = self._look(offer, sha256, known)
        latest = [each.entry for each in unanswered(history, here, here)]
        # The wording of an outage varies from night to night, and is no news.
        states = {(each.attestations, bool(each.problem)) for each in latest} or {((), False)}
        if states == {(attestations, bool(problem))}:
            return []
        before = {each.id for look in latest for each in look.attestations}
        if before and not problem and before != {each.id for each in attestations}:
            what = "its attestations have changed" if attestations else "no longer attested"
            self._note(f"{name} at {location_label}: {what}")
        return [
            Provenance(
                project=history.release.project,
                version=history.release.version,
                name=name,
                sha256=sha256,
                location=location_label,
                attestations=attestations,
                problem=problem,
            )
        ]

    def describe(self, offer: Offer, sha256: str) -> str:
        """A phrase for the finding about a stranger."""
        attestations, problem = self._look(offer, sha256, ())
        if failure := next((each.failure for each in attestations if each.failure), None):
            return f"its attestation fails: {failure}"
        if signers := {describe_certificate(e.certificate) for e in attestations if e.certificate}:
            return f"attested by {' and '.join(sorted(signers))}"
        return f"{UNVERIFIED}: {problem}" if problem else "not attested"

    def _look(self, offer: Offer, sha256: str, known: Sequence[Attestation]) -> Found:
        if offer.provenance is None:
            return (), None
        data = b""
        try:
            data = self._fetch(offer.provenance)
            served = read_attestations(data)
        except BadSignatureError as error:
            return (Attestation(id=sha256_hex(data), failure=str(error)),), None
        except Exception as error:  # One file's provenance must not cost a run its other findings.
            return (), self._problem(error)
        attestations, problem = [], None
        for each in served:
            earlier = [one for one in known if one.id == each.id]
            try:
                attestations.append(self._outcome(each, offer.claim.name, sha256, earlier))
            except Exception as error:
                text = self._problem(error)
                failed = [one for one in earlier if one.failure]
                attestations.append(failed[-1] if failed else Attestation(id=each.id))
                problem = problem if failed else text
        return tuple(attestations), problem

    def _outcome(
        self, served: Unverified, name: str, sha256: str, earlier: Sequence[Attestation]
    ) -> Attestation:
        """A failure is tried again under another root or newer code, or it could never end."""
        verifier, key = self._verifier, (served.id, name, sha256)
        if held := next((each for each in earlier if each.certificate), None):
            return held
        for each in earlier:
            if each.failure and (each.root, each.verifier) == (verifier.root, verifier.versions):
                return each
        if key not in self._verified:
            try:
                certificate = verifier.verify(served, name, sha256)
                outcome = Attestation(id=served.id, certificate=certificate, root=verifier.root)
            except BadSignatureError as error:
                outcome = Attestation(
                    id=served.id, failure=str(error), root=verifier.root, verifier=verifier.versions
                )
            self._verified[key] = outcome
        return self._verified[key]

    def _fetch(self, request: Request) -> bytes:
        host = origin_of(request.url)
        with self._lock:
            if self._outages[host] >= MAX_OUTAGES:
                raise UnreachableError(self._last_outage[host])
        try:
            body = self._http.get(request, MAX_PROVENANCE_SIZE).body
        except LedgerError as error:
            message = f"cannot fetch the provenance: {error}"
            with self._lock:
                self._outages[host] += isinstance(error, UnreachableError)
                self._last_outage[host] = message
            raise UnreachableError(message) from error
        with self._lock:
            self._outages[host] = 0
        return body

    def _problem(self, error: Exception) -> str:
        """As it is stored, which is without a path of this machine."""
        text = conceal(str(error))
        self._note(f"some attestations were not verified: {spelt_out(text)[:1000]}")
        if self._path:
            text = text.replace(str(self._path), self._path.name)
        return cause(LedgerError(text.replace(str(Path.home()), "~") or type(error).__name__))

    def _note(self, text: str) -> None:
        with self._lock:
            self._notes.add(text)


def with_provenance(
    history: History, entries: Iterable[Entry], batch: str = "", at: str = ""
) -> History:
    """`history` as it will be once what `attest` returned is written as `batch`."""
    found = (each for each in entries if isinstance(each, Provenance))
    unsaved = [Stored(each, batch, at, line) for line, each in enumerate(found)]
    return (
        structs.replace(history, provenances=[*history.provenances, *unsaved])
        if unsaved
        else history
    )


def attestation_findings(verdict: Verdict, location: str, served: Collection[str]) -> list[Finding]:
    """The judge's findings about the names that a command has just measured at one location.

    Those that a decision excuses are included.
    """
    inventory, terms = verdict.inventory, verdict.terms
    # Another location's fault in the settings is no concern of this one.
    locations = tuple(each for each in terms.plan.locations if each.address == location)
    if not (inventory.history.provenances or any(each.attested for each in locations)):
        return []
    here = structs.replace(terms, plan=structs.replace(terms.plan, locations=locations))
    try:
        places = places_of(inventory, here)
    except LedgerError:  # `collect` knows no variables, and a condition may need one.
        places = places_of(
            inventory, structs.replace(terms, plan=structs.replace(terms.plan, locations=()))
        )
    return [
        finding
        for place in places
        if place.address == location
        for finding in Attestations(place, inventory, served).findings()
        if finding.name in served
    ]
