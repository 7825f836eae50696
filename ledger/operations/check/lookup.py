"""Asking the ledger, in the middle of a check, about files that a release does not have."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from ledger.core.artifacts import Artifact, by_name
from ledger.core.entries import Record
from ledger.core.errors import LedgerError
from ledger.core.model import Member, Release
from ledger.core.names.forms import other_forms
from ledger.core.names.versions import earlier_versions, later_versions, version_order
from ledger.judge.inventory import Inventory
from ledger.judge.verdict import export_of
from ledger.operations.shared.examine import Examined
from ledger.store.database import reading
from ledger.store.reader import Reader

PATIENCE = 5.0
"""How long a check that has findings to print waits for a locked ledger."""


class Lookup(Struct, dict=True):
    """A ledger that cannot be read just now knows nothing: that must not cost a finding.

    `measured` keeps the files of other releases by location and name, for the whole run.
    """

    ledger: Path
    measured: dict[tuple[str, str], Examined] = field(default_factory=dict)
    _named: dict[str, list[Record]] = field(default_factory=dict)
    _is_closed: bool = False

    def records_named(self, names: Collection[str]) -> dict[str, list[Record]]:
        if new := [name for name in names if name not in self._named and name.isprintable()]:
            forms = {name: (name, *other_forms(name)) for name in new}
            asked = [*{form for each in forms.values() for form in each}]
            found = by_name(self._ask(lambda store: store.records_where("name", asked)) or ())
            # Added whole, for other threads.
            self._named |= {n: [e for form in forms[n] for e in found.get(form, ())] for n in new}
        return {name: self._named.get(name, []) for name in names}

    def records_of(self, sha256: str) -> Sequence[Record]:
        return self._ask(lambda store: store.records_where("sha256", [sha256])) or ()

    def nearest(self, release: Release) -> Sequence[Artifact]:
        """Its own artifacts, else those of the version before it, else of the one after."""

        def read(store: Reader) -> Sequence[Artifact]:
            known = store.versions(release.project)
            near = (
                *earlier_versions(release.version, known),
                *later_versions(release.version, known),
            )
            versions = (release.version, *near, *sorted(known, key=version_order)[-1:])
            found = (
                Inventory(store.history(Release(release.project, e))).artifacts for e in versions
            )
            return next(filter(None, found), ())

        return self._ask(read) or ()

    def members(self, sha256: str) -> list[Member] | None:
        return self._ask(lambda store: store.members(sha256))

    @cached_property
    def exported_files(self) -> dict[tuple[str, str], Release]:
        """By name and SHA-256, the files of every export that stands."""

        def read(store: Reader) -> dict[tuple[str, str], Release]:
            return {
                file: release
                for release in store.releases()
                for pair in Inventory(store.history(release, ())).standing_manifests
                for file in export_of(*pair).items()
            }

        return self._ask(read) or {}

    def _ask[Answer](self, question: Callable[[Reader], Answer]) -> Answer | None:
        try:
            if not self._is_closed:
                with reading(self.ledger, patience=PATIENCE) as store:
                    return question(store)
        except LedgerError:
            self._is_closed = True
        return None
