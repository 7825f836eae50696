"""The indexes of multi-platform images, whose digests are what users pin."""

from collections import defaultdict
from collections.abc import Sequence

from ledger.core.artifacts import Artifact
from ledger.core.entries import Record
from ledger.core.model import Release
from ledger.store.reader import Reader


def whole_indexes(store: Reader, artifacts: Sequence[Artifact]) -> dict[str, list[str]]:
    """By digest, with their images' names: the indexes that lead to nothing but `artifacts`.

    Whoever pulls an index may get any of its images, so one that was withdrawn, ignored or never
    collected must keep the index from being vouched for.
    """
    names: dict[str, set[str]] = defaultdict(set)
    for artifact in artifacts:
        for record in artifact.records:
            if record.pin and record.pin != f"sha256:{artifact.sha256}":
                names[record.pin].add(artifact.name)
    if not names:
        return {}
    signed = {each.sha256 for each in artifacts}
    # A promoted release may hold only a part of what was collected under its commit.
    images = [each.sha256 for each in artifacts if each.sha256 and any(r.pin for r in each.records)]
    releases = {Release(e.project, e.version) for e in store.records_where("sha256", images)}
    records = [each.entry for release in releases for each in store.history(release).records]

    def is_whole(listed: Sequence[Record]) -> bool:
        is_all_known = any(e.origin and not (e.origin.include or e.origin.exclude) for e in listed)
        return is_all_known and all(each.digests.get("sha256") in signed for each in listed)

    return {
        pin: sorted(names[pin])
        for pin in sorted(names)
        if is_whole([each for each in records if each.pin == pin])
    }
