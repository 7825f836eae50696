"""`ledger watch`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from typer import Argument

import ledger
from ledger.cli.options import Common, Hosts, Offline, TrustedRoot
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Element, Line
from ledger.cli.output.progress import shown_progress
from ledger.core.findings import Finding
from ledger.core.model import plural


def command(
    common: Common,
    hosts: Hosts,
    projects: Annotated[
        list[str] | None, Argument(metavar="PROJECT", help="Default: every project.")
    ] = None,
    trusted_root: TrustedRoot = None,
    offline: Offline = False,
) -> Outcome:
    """Read the hosts' listings, and report files that are unknown, changed or gone.

    Example: ledger watch
    """
    with shown_progress() as progress:
        result = ledger.watch(
            projects or (),
            db=common.db,
            config=common.config,
            trusted_root=trusted_root,
            offline=offline,
            network=hosts.network,
            progress=progress,
        )

    def page() -> Iterator[Element]:
        for each in result.hosts:
            listed = f"{plural(each.versions, 'version')}, {plural(each.files, 'file')}"
            yield Line(
                f"{each.project} at {each.location}: {listed if each.listed else 'not listed'}"
            )
        if result.ok:
            yield Line("Nothing is listed that we did not record", "good")

    return Outcome(result if common.json else _by_release(result), page)


def _by_release(result: ledger.WatchResult) -> ledger.WatchResult:
    """A retirement is one decision about all of a release's files, so it gets one line."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for number, each in enumerate(result.waived):
        is_retired = each.code in ("missing", "yanked") and str(each.reason).startswith("retired: ")
        key = each.release, each.location, each.code, each.reason
        groups[key if is_retired else number].append(each)
    waived = (
        replace(first, message=f"{1 + len(rest):,} files of {first.release} at {first.location}")
        if rest
        else first
        for first, *rest in groups.values()
    )
    return replace(result, waived=tuple(waived))
