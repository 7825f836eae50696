"""One pass over all releases and their locations, which share one pool of connections."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from zlib import crc32

from msgspec import Struct

from ledger.core.artifacts import Key
from ledger.judge.inventory import Inventory
from ledger.operations.check.explain import explain_mismatches
from ledger.operations.check.others import OtherFiles
from ledger.operations.check.progress import LocationProgress
from ledger.operations.check.recording import Recording
from ledger.operations.check.report import CheckReport
from ledger.operations.check.strangers import Strangers
from ledger.operations.check.survey import LocationSurvey
from ledger.operations.check.targets import Target
from ledger.operations.shared.context import Fetcher
from ledger.store.database import preload_writer
from ledger.transfer.parallel import giving_way, in_parallel

_LONGEST_PAUSE = 30.0

Visited = list[LocationProgress]


class Visiting(Struct, frozen=True):
    strangers: Strangers
    shard: tuple[int, int]
    deadline: float
    writes_ledger: bool

    def visit_all(
        self, targets: Sequence[Target], recording: Recording, report: CheckReport
    ) -> None:
        """Each release is judged as it finishes, while the others are still downloading."""
        unrecorded = {
            position: [LocationProgress(target.verdict.release, e) for e in target.locations]
            for position, target in enumerate(targets)
        }
        try:
            with self._visits(targets, unrecorded) as finished:
                for position in finished:
                    target, visited = targets[position], unrecorded.pop(position)
                    report.add(target, visited, *recording.add(target, visited))
        finally:
            for position, visited in unrecorded.items():
                if any(each.sightings() for each in visited):
                    recording.add(targets[position], visited)
        report.sort([each.verdict.release for each in targets])

    @contextmanager
    def _visits(
        self, targets: Sequence[Target], visited: dict[int, Visited]
    ) -> Iterator[Iterator[int]]:
        """The position of each target, once it has been visited."""
        fetcher, positions = self.strangers.fetcher, range(len(targets))
        sources = (each.source for target in targets for each in target.locations)
        # For folders, threads would only fight for the interpreter's lock.
        is_alone = len(targets) == 1 or all(each and each.is_local for each in sources)
        own = fetcher if is_alone else fetcher.quiet()

        def visit(position: int) -> int:
            self._visit_until_settled(targets[position], visited[position], own)
            if not is_alone:
                fetcher.progress.advance(1)
            return position

        if is_alone:
            yield map(visit, positions)
            return
        fetcher.progress.start("Releases", len(targets))
        _ = fetcher.http.session
        with in_parallel(visit, positions, fetcher.network.connections) as finished:
            if self.writes_ledger:  # While the first replies are awaited.
                with giving_way():
                    preload_writer()
            yield finished

    def _visit_until_settled(self, target: Target, visited: Visited, fetcher: Fetcher) -> None:
        inventory = target.verdict.inventory
        share, pause, waiting = _share_of(inventory, *self.shard), 1.0, visited
        while True:
            for each in waiting:
                self._visit(target, each, share, fetcher)
            waiting = [each for each in waiting if _is_worth_waiting(target, each)]
            left = self.deadline - time.monotonic()
            if not waiting or left <= 0:
                break
            fetcher.progress.notify(
                f"{waiting[0].location.label} does not serve everything yet: "
                f"waiting up to {left:.0f} s more"
            )
            time.sleep(min(pause, left))
            pause = min(1.5 * pause, _LONGEST_PAUSE)
            fetcher.http.forget()
        for each in visited:
            self._explain(each, inventory, fetcher)

    def _explain(self, progress: LocationProgress, inventory: Inventory, fetcher: Fetcher) -> None:
        explained = []
        if mismatches := [each for each in progress.having("mismatch") if each.artifact]:
            explained += explain_mismatches(mismatches, inventory, self.strangers.lookup, fetcher)
        withdrawn = inventory.decisions.withdrawals_by_name
        unknown = (e for e in progress.having("unexpected") if e.offer and e.name not in withdrawn)
        if strangers := [(inventory.release, each) for each in unknown]:
            explained += self.strangers.explained(strangers, fetcher)
        for each in explained:
            progress.note(each)

    def _visit(
        self, target: Target, progress: LocationProgress, share: set[Key], fetcher: Fetcher
    ) -> None:
        progress.forget_listing()
        location = progress.location
        # Fixed beforehand: a right copy must not settle an artifact before a wrong one is seen.
        due = {e.key for e in location.expected if e.key in share and not progress.is_settled(e)}
        survey = LocationSurvey(
            OtherFiles(location, target.verdict, fetcher, self.strangers.lookup),
            lambda artifact: artifact.key in due,
            is_first_share=self.shard[0] == 1,
            doubted=target.doubted.get(location.label, ()),
            attestor=self.strangers.attestor,
        )
        is_loaded = not self.writes_ledger
        for observation in survey.observations():
            progress.note(observation)
            progress.is_draft = survey.is_draft
            if not is_loaded:
                preload_writer()  # While the other downloads go on, rather than after them.
                is_loaded = True
        progress.is_listed, progress.notes = survey.is_listed, survey.notes


def _is_worth_waiting(target: Target, progress: LocationProgress) -> bool:
    is_retired = target.verdict.inventory.decisions.release_retirement
    excused = target.excused.get(progress.location.label, set())
    return not is_retired and bool(progress.waits_for() - excused)


def _share_of(inventory: Inventory, index: int, count: int) -> set[Key]:
    """Deals the artifacts out in turn. Each release starts elsewhere, so small ones spread too."""
    start = crc32(str(inventory.release).encode())
    return {each.key for n, each in enumerate(inventory.artifacts, start) if n % count == index - 1}
